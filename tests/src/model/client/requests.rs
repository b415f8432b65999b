//! What each API is sent. `.ci/checks/requests` checks the bodies that these tests keep.

use std::path::Path;

use serde_json::json;
use tooldef::agent::{Agent, Loops, RunEvent, Stop};
use tooldef::format::{Delta, ToolChoice};
use tooldef::model::{Model, ModelErrorKind, Request};
use tooldef::{Cancellation, DynamicTool, Format, ToolManager};

use super::{APIS, Answer, KEY, QUESTION, Server, chat_text, client, weather};

fn keep(format: &Format, case: &str, server: &Server) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("requests")
        .join(format.name());
    std::fs::create_dir_all(&folder).unwrap();
    for (number, request) in server.received().iter().enumerate() {
        std::fs::write(
            folder.join(format!("{case}-{number}.json")),
            request.body.to_string(),
        )
        .unwrap();
    }
}

#[tokio::test]
async fn each_api_calls_a_tool_and_answers() {
    for api in APIS {
        let server =
            Server::start([Answer::json(200, api.call), Answer::json(200, api.answer)]).await;
        let mut model = client(&api.format, &server).max_tokens(128);
        if api.format != Format::ANTHROPIC {
            model = model.temperature(0.5);
        }
        let model = model.build().unwrap();
        let agent = Agent::builder(model)
            .system("Be brief.")
            .tool(weather())
            .tool_choice(ToolChoice::Required)
            .build()
            .unwrap();
        let run = agent.run(QUESTION).await.unwrap();
        assert!(
            run.answer()
                .unwrap()
                .starts_with("The weather in Paris is sunny"),
            "{run:?}"
        );
        assert!(run.usage().input_tokens() >= 100);

        let [first, second] = &server.received()[..] else {
            panic!("two requests")
        };
        assert_eq!(first.path, api.path);
        assert_eq!(
            first.headers[api.key_header].trim_start_matches("Bearer "),
            KEY
        );
        let (system, limit, choice) = match api.format.name() {
            "openai" => (
                "/messages/0/content",
                "/max_completion_tokens",
                "tool_choice",
            ),
            "openai-responses" => ("/instructions", "/max_output_tokens", "tool_choice"),
            "anthropic" => ("/system", "/max_tokens", "tool_choice"),
            _ => (
                "/systemInstruction/parts/0/text",
                "/generationConfig/maxOutputTokens",
                "toolConfig",
            ),
        };
        assert_eq!(first.body.pointer(system).unwrap(), "Be brief.");
        assert_eq!(first.body.pointer(limit).unwrap(), 128);
        assert_eq!(
            first.body[choice],
            api.format.tool_choice(ToolChoice::Required).unwrap()
        );
        assert!(second.body.get(choice).is_none() && second.body.get("stream").is_none());
        assert!(second.body.to_string().contains("temperature_c"));
        assert_eq!(
            second.body.to_string().contains("c2ln"),
            api.format == Format::GEMINI
        );
        keep(&api.format, "plain", &server);
    }
}

#[tokio::test]
async fn each_api_streams_when_watched() {
    for api in APIS {
        // The second answer is whole, as from a server that does not stream after all.
        let server = Server::start([
            Answer::events(api.streamed_call),
            Answer::json(200, api.answer),
        ])
        .await;
        let agent = Agent::builder(client(&api.format, &server).build().unwrap())
            .tool(weather())
            .build()
            .unwrap();
        let (mut events, mut pieces, mut text) =
            (agent.run(QUESTION).watch(), Vec::new(), String::new());
        while let Some(event) = events.next().await {
            match event {
                RunEvent::Delta(Delta::Arguments { text, .. }) => pieces.push(text),
                RunEvent::Delta(Delta::Text(more)) => text += &more,
                RunEvent::End(run) => assert!(text.ends_with(run.unwrap().answer().unwrap())),
                _ => {}
            }
        }
        assert_eq!(pieces.concat().replace(' ', ""), r#"{"city":"Paris"}"#);
        let first = &server.received()[0];
        if api.format == Format::GEMINI {
            assert_eq!(first.path, "/v1/models/m:streamGenerateContent?alt=sse");
        } else {
            assert!(pieces.len() > 1 && first.body["stream"] == true);
        }
        keep(&api.format, "streamed", &server);
    }
}

#[tokio::test]
async fn a_cancelled_run_is_continued_in_each_api() {
    for api in APIS {
        let server =
            Server::start([Answer::json(200, api.call), Answer::json(200, api.answer)]).await;
        let signal = Cancellation::new();
        let given = signal.clone();
        let stuck = DynamicTool::new(
            "get_weather",
            "Hangs.",
            json!({"type": "object"}),
            move |_: serde_json::Value, _| {
                given.cancel();
                std::future::pending::<Result<String, _>>()
            },
        );
        let agent = Agent::builder(client(&api.format, &server).build().unwrap())
            .tool(stuck.unwrap())
            .build()
            .unwrap();
        let run = agent.run(QUESTION).cancellation(signal).await.unwrap();
        assert_eq!(run.stop(), Stop::Cancelled);
        assert_eq!(
            agent
                .run("Never mind.")
                .history(run.into_history())
                .await
                .unwrap()
                .stop(),
            Stop::Answered
        );
        assert!(
            server.received()[1]
                .body
                .to_string()
                .contains("cancelled while it ran")
        );
        keep(&api.format, "cancelled", &server);
    }
}

#[tokio::test]
async fn summaries_and_conclusions_forbid_calls_in_each_api() {
    for api in APIS {
        let server =
            Server::start([Answer::json(200, api.call), Answer::json(200, api.answer)]).await;
        let agent = Agent::builder(client(&api.format, &server).build().unwrap()).tool(weather());
        let run = agent
            .loops(Loops::Fixed(1))
            .summarize(true)
            .build()
            .unwrap()
            .run(QUESTION)
            .await
            .unwrap();
        assert!(run.answer().is_some());
        let (none, received) = (
            api.format.tool_choice(ToolChoice::None).unwrap(),
            server.received(),
        );
        assert_eq!(received.len(), 3);
        assert!(
            received[1..]
                .iter()
                .all(|it| it.body["tool_choice"] == none || it.body["toolConfig"] == none)
        );
        keep(&api.format, "concluded", &server);
    }
}

#[tokio::test]
async fn react_needs_no_tool_calling() {
    let action = "Thought: I need it.\nAction: get_weather\nAction Input: {\"city\": \"Paris\"}";
    let server = Server::start([
        chat_text(action),
        chat_text("Thought: Done.\nFinal Answer: Sunny."),
    ])
    .await;
    let agent = Agent::builder(client(&Format::REACT, &server).build().unwrap())
        .system("Be brief.")
        .tool(weather());
    assert_eq!(
        agent
            .build()
            .unwrap()
            .run(QUESTION)
            .await
            .unwrap()
            .answer()
            .unwrap(),
        "Sunny."
    );

    let body = &server.received()[1].body;
    assert!(body.get("tools").is_none());
    assert_eq!(body["stop"], json!(["\nObservation:"]));
    let content = |at: usize| body["messages"][at]["content"].as_str().unwrap();
    assert!(content(0).starts_with("Be brief.\n\nYou can use these tools:"));
    assert!(content(3).starts_with("Observation: {"));
    keep(&Format::OPENAI, "react", &server);
}

#[tokio::test]
async fn a_choice_that_the_server_lacks_is_met_otherwise_or_refused() {
    let server = Server::start([chat_text("Hi.")]).await;
    let model = client(&Format::OLLAMA, &server).build().unwrap();
    let tools = ToolManager::builder()
        .tool(weather())
        .build()
        .unwrap()
        .definitions(Format::OLLAMA)
        .unwrap();
    let ask = |choice| {
        model.complete(
            Request::new("Hi.")
                .with_tools(tools.clone())
                .with_tool_choice(choice),
        )
    };
    assert_eq!(
        ask(ToolChoice::Required).await.unwrap_err().kind(),
        ModelErrorKind::Setup
    );
    assert_eq!(ask(ToolChoice::None).await.unwrap().text(), "Hi.");
    assert_eq!(
        server.received()[0].body,
        json!({"model": "m", "messages": [{"role": "user", "content": "Hi."}]})
    );
}
