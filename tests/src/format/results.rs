//! Results, with errors, attachments and parallel calls.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use tooldef::format::FormatErrorKind;
use tooldef::{Format, Media, ToolCall, ToolError, ToolManager, ToolOutput, ToolResult, tool};

use super::{APIS, entries, manager, response, snapshot};

#[derive(Serialize, JsonSchema)]
struct Tide {
    metres: f64,
}

/// Tide height.
#[tool(register = false)]
async fn tide(port: &str) -> Result<Tide, ToolError> {
    match port {
        "Oslo" => Ok(Tide { metres: 0.4 }),
        _ => Err(ToolError::new("No such port.")),
    }
}

/// Every port.
#[tool(register = false)]
async fn ports() -> Vec<String> {
    vec!["Oslo".into()]
}

/// An image alone.
#[tool(register = false)]
async fn chart() -> Media {
    Media::new("image/png", *b"png")
}

/// Text, and attachments that few providers take.
#[tool(register = false)]
async fn almanac() -> ToolOutput {
    ToolOutput::text("Three files.")
        .with_media(Media::new("application/pdf", *b"pdf").with_name("tides.pdf"))
        .with_media(Media::new("audio/wav", *b"wav"))
        .with_media(Media::new("text/csv", *b"a,b").with_name("tides.csv"))
}

/// No text at all.
#[tool(register = false)]
async fn silence() -> String {
    String::new()
}

fn harbour() -> ToolManager {
    let builder = ToolManager::builder()
        .tool(TideTool)
        .tool(PortsTool)
        .tool(ChartTool);
    builder.tool(AlmanacTool).tool(SilenceTool).build().unwrap()
}

const CALLS: [(&str, &str); 7] = [
    ("tide", r#"{"port":"Oslo"}"#),
    ("chart", "{}"),
    ("tide", r#"{"port":"Bern"}"#),
    ("ports", "{}"),
    ("almanac", "{}"),
    ("silence", "{}"),
    ("made up!", "{}"),
];

/// The messages that answer `CALLS`, one to a line, without whatever is random.
async fn answered(format: &Format) -> String {
    let per_request = if format.name().starts_with("mcp") {
        1
    } else {
        CALLS.len()
    };
    let mut messages = Vec::new();
    for calls in CALLS.chunks(per_request) {
        let mut reply = harbour()
            .respond(*format, &response(format, calls))
            .await
            .unwrap();
        // The manager's own wording is not what these snapshots are about.
        let results = reply
            .results()
            .iter()
            .zip(reply.turn().calls())
            .map(|(result, call)| match call.name() {
                "made up!" => ToolResult::new(call, Err(ToolError::new("No such tool."))),
                _ => result.clone(),
            });
        reply = reply.turn().clone().reply(results).unwrap();
        messages.extend(reply.raw_messages().map(|mut message| {
            for (index, call) in reply
                .turn()
                .calls()
                .iter()
                .enumerate()
                .filter(|(_, call)| call.id().len() == 9)
            {
                message = message.replace(call.id(), &format!("call{index:05}"));
            }
            if let Some(start) = message.find("document-") {
                message.replace_range(start + 9..start + 18, "random");
            }
            message
        }));
    }
    format!("[\n{}\n]", messages.join(",\n"))
}

#[tokio::test]
async fn every_format_answers_errors_images_and_parallel_calls() {
    for format in Format::all() {
        let text = answered(&format).await;
        let twin = match format.name() {
            "groq" | "ollama" | "llama-cpp" | "vllm" => Some("openai"),
            "vertex" => Some("gemini"),
            name => name.strip_suffix("-strict"),
        };
        match twin {
            Some(twin) => assert_eq!(text, answered(&twin.parse().unwrap()).await, "{format}"),
            None => snapshot(format!("messages.{format}"), text),
        }
    }
}

#[tokio::test]
async fn the_steps_stand_alone_for_users_of_other_clients() {
    let chat = harbour().conversation();
    for format in APIS {
        let turn = format.parse(&response(&format, &CALLS[..3])).unwrap();
        let results = chat.call_batch(chat.calls(&turn)).await;
        let whole: Vec<_> = chat.answer(turn.clone()).await.messages().collect();
        let apart: Vec<_> = turn
            .messages()
            .chain(format.render(results.clone()).messages())
            .collect();
        assert_eq!(apart, whole, "{format}");
        assert_eq!(
            turn.reply(results.into_iter().skip(1)).unwrap_err().kind(),
            FormatErrorKind::ResultCount
        );
        assert_eq!(format.render([]).to_string(), "[]");
    }
}

#[test]
fn an_error_is_never_empty() {
    let result = ToolResult::new(
        &ToolCall::new("t", "{}").with_id("a"),
        Err(ToolError::new("")),
    );
    let block = json!({"type": "tool_result", "tool_use_id": "a", "content": "The call failed.", "is_error": true});
    assert_eq!(
        json!(Format::ANTHROPIC.render([result]))[0]["content"],
        json!([block])
    );
}

#[test]
fn gemini_is_never_sent_a_ref_key() {
    let result = ToolResult::new(&ToolCall::new("t", "{}"), Ok(json!({"$ref": "#/a"}).into()));
    let response = json!({"name": "t", "response": {"output": r##"{"$ref":"#/a"}"##}});
    assert_eq!(
        json!(Format::GEMINI.render([result]))[0]["parts"],
        json!([{"functionResponse": response}])
    );
}

#[test]
fn mcp_promises_structured_output_only_where_the_revision_allows_it() {
    let promised = |tools: &ToolManager, format| {
        entries(tools, &format)[0]
            .pointer("/outputSchema/type")
            .cloned()
    };
    let (object, array) = (Some(Value::from("object")), Some(Value::from("array")));
    assert_eq!(promised(&manager([TideTool]), Format::MCP_2025), object);
    assert_eq!(promised(&manager([PortsTool]), Format::MCP), array);
    assert_eq!(promised(&manager([PortsTool]), Format::MCP_2025), None);
    assert_eq!(promised(&manager([SilenceTool]), Format::MCP), None);
}
