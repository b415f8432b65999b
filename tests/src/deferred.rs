//! The three kinds of deferral.

use serde_json::{Value, json};
use tooldef::guard::{Decision, Verdict};
use tooldef::testing::{Recorder, ScriptedApprover};
use tooldef::{
    Conversation, Deferral, DynamicTool, ErrorKind, Format, SetupErrorKind, ToolManager,
    ToolManagerBuilder, ToolResult, View,
};

const INPUT: &str = r#"{"input":"x"}"#;

fn tool(name: &str, about: &str) -> DynamicTool {
    let label = name.to_owned();
    DynamicTool::text(name, about, move |text, _| {
        std::future::ready(Ok(format!("{label}({text})")))
    })
}

fn builder() -> ToolManagerBuilder {
    ToolManager::builder()
        .tool(tool("help", "Explain.").map_spec(|spec| spec.with_pinned(true)))
        .tool(tool("files.delete", "Remove a file."))
        .tool(tool("files.read", "Show a file.\nAny size will do."))
        .tool(tool("weather", "Forecast for a city."))
}

fn chat(builder: ToolManagerBuilder, deferral: Deferral) -> Conversation {
    builder
        .build()
        .unwrap()
        .deferred(deferral)
        .unwrap()
        .conversation()
}

fn offered(chat: &Conversation) -> Vec<String> {
    let specs = chat.offered().unwrap();
    specs.iter().map(|spec| spec.name().to_owned()).collect()
}

async fn search(chat: &Conversation, query: &str) -> String {
    let result = chat
        .call("search_tools", &json!({"query": query}).to_string())
        .await;
    assert!(!result.is_error(), "{}", result.text());
    result.text().to_owned()
}

async fn proxy(chat: &Conversation, name: &str, arguments: impl Into<Value>) -> ToolResult {
    let wrapper = json!({"name": name, "arguments": arguments.into()});
    chat.call("call_tool", &wrapper.to_string()).await
}

#[tokio::test]
async fn what_is_found_is_offered_in_that_conversation_only() {
    let chat = chat(builder(), Deferral::Load);
    assert_eq!(offered(&chat), ["help", "search_tools"]);
    assert_eq!(chat.call("help", INPUT).await.text(), "help(x)");
    let early = chat.call("weather", INPUT).await;
    assert_eq!(early.error_kind(), Some(ErrorKind::UnknownTool));
    assert!(early.text().contains("select:weather"), "{}", early.text());

    assert_eq!(
        search(&chat, "forecast").await,
        "You can now call these:\n- weather: Forecast for a city."
    );
    assert_eq!(chat.call("weather", INPUT).await.text(), "weather(x)");
    search(&chat, "show").await;
    search(&chat, "forecast").await;
    assert_eq!(
        offered(&chat),
        ["help", "search_tools", "weather", "files.read"]
    );

    let other = chat.manager().conversation();
    assert_eq!(offered(&other), ["help", "search_tools"]);
    assert!(other.call("weather", INPUT).await.is_error());
    other.load(chat.loaded());
    assert_eq!(offered(&other), offered(&chat));
}

#[tokio::test]
async fn tools_are_listed_and_selected_by_the_names_that_a_model_sees() {
    let chat = chat(builder(), Deferral::Load);
    let listing = search(&chat, " ").await;
    let names = listing.lines().nth(1).unwrap();
    assert_eq!(names.split(", ").count(), 4, "{listing}");
    assert!(
        search(&chat, "submarine")
            .await
            .starts_with("Found no tool.")
    );
    assert!(chat.loaded().is_empty());

    let answer = search(&chat, &format!("select: nothing,{names},weather")).await;
    assert!(
        answer.starts_with("There is no tool named `nothing`."),
        "{answer}"
    );
    assert_eq!(chat.loaded(), ["files.delete", "files.read", "weather"]);
    chat.manager().remove("files.read");
    assert_eq!(
        offered(&chat),
        ["help", "search_tools", "files.delete", "weather"]
    );
}

#[tokio::test]
async fn searches_and_the_loaded_list_are_bounded() {
    let many = (0..130).fold(builder(), |builder, n| {
        builder.tool(tool(&format!("job{n}"), "Work."))
    });
    let chat = chat(many, Deferral::Load);
    for (arguments, loaded) in [
        (r#"{"query":"work"}"#, 5),
        (r#"{"query":"work","limit":1e9}"#, 25),
    ] {
        assert!(!chat.call("search_tools", arguments).await.is_error());
        assert_eq!(chat.loaded().len(), loaded);
    }
    (0..130).for_each(|n| chat.load([format!("job{n}")]));
    assert_eq!(chat.loaded().len(), 100);
    assert_eq!(chat.loaded().last().unwrap(), "job129");
    assert_eq!(chat.definitions(Format::OPENAI).unwrap().len(), 102);
}

#[tokio::test]
async fn loading_without_a_conversation_says_what_is_wrong() {
    let tools = builder().build().unwrap().deferred(Deferral::Load).unwrap();
    let result = tools.call("search_tools", r#"{"query":"forecast"}"#).await;
    assert!(
        result.is_error() && result.text().contains("`Conversation`"),
        "{}",
        result.text()
    );
}

#[tokio::test]
async fn a_tool_may_call_one_that_is_not_loaded() {
    let outer = DynamicTool::text("outer", "Delegate.", |_, ctx| async move {
        let chat = Conversation::of(&ctx).unwrap();
        Ok(chat.call("weather", INPUT).await.text().to_owned())
    });
    let chat = chat(builder().tool(outer), Deferral::Load);
    chat.load(["outer"]);
    assert_eq!(chat.call("outer", INPUT).await.text(), "weather(x)");
}

#[tokio::test]
async fn the_fixed_pair_never_changes_the_list() {
    let chat = chat(builder(), Deferral::Proxy);
    assert_eq!(offered(&chat), ["call_tool", "help", "search_tools"]);
    let formats = [Format::ANTHROPIC, Format::OPENAI_STRICT, Format::GEMINI];
    let definitions = || formats.map(|format| chat.definitions(format).unwrap().to_value());
    let before = definitions();

    let answer = search(&chat, "forecast").await;
    let found: Value = serde_json::from_str(answer.lines().nth(1).unwrap()).unwrap();
    assert_eq!(found["name"], "weather");
    assert_eq!(found["parameters"]["required"], json!(["input"]));
    for arguments in [json!(INPUT), json!({"input": "x"}), json!("{input: 'x',}")] {
        assert_eq!(
            proxy(&chat, "weather", arguments).await.text(),
            "weather(x)"
        );
    }
    chat.manager().add(tool("late", "Added later.")).unwrap();
    assert_eq!(proxy(&chat, "late", INPUT).await.text(), "late(x)");
    assert_eq!(definitions(), before);
}

#[tokio::test]
async fn a_bad_proxied_call_is_refused_with_the_cause() {
    let chat = chat(builder(), Deferral::Proxy);
    let wrong = proxy(&chat, "weather", json!({"city": "Oslo"})).await;
    assert_eq!(wrong.error_kind(), Some(ErrorKind::InvalidArguments));
    assert!(wrong.text().contains("input"), "{}", wrong.text());
    assert_eq!(
        proxy(&chat, "nothing", "{}").await.error_kind(),
        Some(ErrorKind::UnknownTool)
    );
    assert!(
        proxy(
            &chat,
            "call_tool",
            json!({"name": "weather", "arguments": INPUT})
        )
        .await
        .is_error()
    );
    for wrapper in [
        "{}",
        r#"["weather", "{}"]"#,
        r#"{"name":"weather","arguments":"{\"input\":\"x"#,
    ] {
        let result = chat.call("call_tool", wrapper).await;
        assert!(
            result.is_error() && result.attempts() == 0,
            "{wrapper}: {}",
            result.text()
        );
    }
}

#[tokio::test]
async fn a_provider_gets_its_answer_under_the_name_that_it_called() {
    let call = json!({"name": "call_tool", "args": {"name": "weather", "arguments": INPUT}});
    let content = json!({"role": "model", "parts": [{"functionCall": call}]});
    let body = json!({"candidates": [{"content": content, "finishReason": "STOP"}]});
    let reply = chat(builder(), Deferral::Proxy)
        .respond(Format::GEMINI, &body.to_string())
        .await
        .unwrap();
    assert_eq!(reply.results()[0].text(), "weather(x)");
    let answer = reply.messages().last().unwrap();
    assert_eq!(answer["parts"][0]["functionResponse"]["name"], "call_tool");
}

#[tokio::test]
async fn native_deferral_marks_all_but_the_pinned() {
    let chat = chat(builder(), Deferral::Native);
    for format in [Format::ANTHROPIC, Format::OPENAI_RESPONSES] {
        let definitions = chat.definitions(format).unwrap().to_value();
        let entries = definitions.as_array().unwrap();
        let (deferred, at_once): (Vec<_>, Vec<_>) = entries
            .iter()
            .partition(|entry| entry["defer_loading"] == true);
        assert_eq!((deferred.len(), at_once.len()), (3, 2), "{definitions}");
        assert!(at_once.iter().any(|entry| entry["name"] == "help"));
        assert!(at_once.iter().any(|entry| {
            entry["type"]
                .as_str()
                .is_some_and(|kind| kind.starts_with("tool_search"))
        }));
    }
    assert_eq!(chat.call("weather", INPUT).await.text(), "weather(x)");

    let plain = builder()
        .build()
        .unwrap()
        .definitions(Format::GEMINI)
        .unwrap();
    assert_eq!(
        chat.definitions(Format::GEMINI).unwrap().to_value(),
        plain.to_value()
    );
}

/// Calls a tool as a model would under this deferral.
async fn reach(chat: &Conversation, deferral: Deferral, name: &str) -> ToolResult {
    if deferral == Deferral::Proxy {
        return proxy(chat, name, INPUT).await;
    }
    if deferral == Deferral::Load {
        search(chat, &format!("select:{name}")).await;
    }
    chat.call(name, INPUT).await
}

const KINDS: [Deferral; 3] = [Deferral::Load, Deferral::Proxy, Deferral::Native];

#[tokio::test]
async fn no_kind_reveals_or_reaches_what_a_view_or_a_hook_hides() {
    for deferral in KINDS {
        let view = || View::new().allow(["files.read"]);
        let tools = builder().build().unwrap();
        let hooked = builder().customize(|offer| {
            if offer.spec().name() == "files.delete" {
                offer.hide();
            }
        });
        for chat in [
            tools
                .view(view())
                .unwrap()
                .deferred(deferral)
                .unwrap()
                .conversation(),
            tools
                .deferred(deferral)
                .unwrap()
                .view(view())
                .unwrap()
                .conversation(),
            chat(hooked, deferral),
        ] {
            if deferral != Deferral::Native {
                for query in ["", "remove a file"] {
                    assert!(!search(&chat, query).await.contains("delete"));
                }
            }
            chat.load(["files.delete"]);
            let hidden = reach(&chat, deferral, "files.delete").await;
            assert_eq!(
                hidden.error_kind(),
                Some(ErrorKind::UnknownTool),
                "{deferral:?}"
            );
            assert_eq!(
                reach(&chat, deferral, "files.read").await.text(),
                "files.read(x)"
            );
            let definitions = chat.definitions(Format::ANTHROPIC).unwrap().to_value();
            assert!(!definitions.to_string().contains("delete"), "{definitions}");
        }
    }
}

#[tokio::test]
async fn guards_approvers_and_events_see_the_real_tool_under_every_kind() {
    for deferral in KINDS {
        let approver = ScriptedApprover::new([Decision::deny("Not today."), Decision::approve()]);
        let guarded = builder()
            .before(|call| async move {
                Ok(if call.name() == "weather" {
                    Verdict::block("No forecasts.")
                } else {
                    Verdict::pass()
                })
            })
            .confirm_if("Delete {input}?", |call| call.name() == "files.delete")
            .approver(approver.clone());
        let chat = chat(guarded, deferral);
        let mut recorder = Recorder::new(chat.manager());

        assert_eq!(
            reach(&chat, deferral, "weather").await.error_kind(),
            Some(ErrorKind::Blocked)
        );
        assert!(
            reach(&chat, deferral, "files.delete")
                .await
                .text()
                .contains("Not today.")
        );
        assert_eq!(
            reach(&chat, deferral, "files.delete").await.text(),
            "files.delete(x)"
        );
        assert_eq!(approver.requests()[1].question(), "Delete x?");
        let calls = recorder.calls().iter().map(|event| event.tool());
        let calls: Vec<_> = calls.filter(|name| *name != "search_tools").collect();
        assert_eq!(
            calls,
            ["weather", "files.delete", "files.delete"],
            "{deferral:?}"
        );
    }
}

#[tokio::test]
async fn the_manager_itself_is_unchanged() {
    let tools = builder().build().unwrap();
    for deferral in KINDS.repeat(2) {
        tools.deferred(deferral).unwrap();
    }
    assert_eq!(
        offered(&tools.conversation()),
        ["files.delete", "files.read", "help", "weather"]
    );
    assert!(
        proxy(&tools.conversation(), "weather", INPUT)
            .await
            .is_error()
    );
}

#[test]
fn a_taken_name_is_a_set_up_fault() {
    let tools = builder()
        .tool(tool("call_tool", "Phone the ironmonger."))
        .build()
        .unwrap();
    assert_eq!(
        tools.deferred(Deferral::Proxy).unwrap_err().kind(),
        SetupErrorKind::DuplicateName
    );
    assert!(tools.deferred(Deferral::Load).is_ok());
}
