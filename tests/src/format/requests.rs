//! The rest of a request: tool choice, cache markers, deferral, and offers made for one conversation.

use serde_json::{Value, json};
use tooldef::format::{ChangeKind, FormatErrorKind, ToolChoice};
use tooldef::{Deferral, Format, ToolManager};

use super::awkward::ForecastTool;
use super::{APIS, changes, echo, entries, manager, object, response};

#[test]
fn tool_choice_in_each_spelling() {
    let gemini = |config| json!({"functionCallingConfig": config});
    let expected = [
        json!(["auto", "none", "required", {"type": "function", "function": {"name": "t"}}]),
        json!(["auto", "none", "required", {"type": "function", "name": "t"}]),
        json!([{"type": "auto"}, {"type": "none"}, {"type": "any"}, {"type": "tool", "name": "t"}]),
        json!([
            gemini(json!({"mode": "AUTO"})),
            gemini(json!({"mode": "NONE"})),
            gemini(json!({"mode": "ANY"})),
            gemini(json!({"mode": "ANY", "allowedFunctionNames": ["t"]})),
        ]),
        json!([{"auto": {}}, null, {"any": {}}, {"tool": {"name": "t"}}]),
        json!(["auto", null, null, null]),
        json!(["auto", "none", "required", null]),
        json!([null, null, null, null]),
    ];
    let formats = APIS
        .into_iter()
        .chain([Format::OLLAMA, Format::LLAMA_CPP, Format::REACT]);
    for (format, expected) in formats.zip(expected) {
        let choices = [
            ToolChoice::Auto,
            ToolChoice::None,
            ToolChoice::Required,
            ToolChoice::Tool("t".into()),
        ];
        let rendered = choices.map(|choice| {
            let rendered = format.tool_choice(choice);
            rendered
                .inspect_err(|error| assert_eq!(error.kind(), FormatErrorKind::Unsupported))
                .ok()
        });
        assert_eq!(json!(rendered), expected, "{format}");
    }
}

/// `a` is pinned, and `b` is not.
fn pair() -> ToolManager {
    let tool = |name| echo(name, object(json!({})));
    manager([tool("a").map_spec(|spec| spec.with_pinned(true)), tool("b")])
}

fn column(tools: &ToolManager, format: Format, key: &str) -> Value {
    entries(tools, &format)
        .iter()
        .map(|entry| entry[key].clone())
        .collect()
}

#[test]
fn a_cache_marker_ends_the_definitions() {
    let tools = pair();
    assert_eq!(
        column(&tools, Format::ANTHROPIC, "cache_control"),
        json!([null, null])
    );
    assert_eq!(
        column(
            &tools,
            Format::ANTHROPIC.with_cache_marker(true),
            "cache_control"
        ),
        json!([null, {"type": "ephemeral"}])
    );
    assert_eq!(
        column(
            &tools,
            Format::BEDROCK.with_cache_marker(true),
            "cachePoint"
        ),
        json!([null, null, {"type": "default"}])
    );
    assert_eq!(
        tools.definitions(Format::OPENAI.with_cache_marker(true)),
        tools.definitions(Format::OPENAI)
    );
}

#[test]
fn native_deferral_adds_the_providers_own_search() {
    let tools = pair().deferred(Deferral::Native).unwrap();
    let anthropic = || Format::ANTHROPIC.with_cache_marker(true);
    assert_eq!(
        column(&tools, anthropic(), "name"),
        json!(["tool_search_tool_bm25", "a", "b"])
    );
    assert_eq!(
        column(&tools, anthropic(), "defer_loading"),
        json!([null, null, true])
    );
    assert_eq!(
        column(&tools, anthropic(), "cache_control"),
        json!([null, {"type": "ephemeral"}, null])
    );
    assert_eq!(
        column(&tools, Format::OPENAI_RESPONSES, "type"),
        json!(["tool_search", "function", "function"])
    );
    assert_eq!(
        column(&tools, Format::OPENAI_RESPONSES, "defer_loading"),
        json!([null, null, true])
    );

    assert_eq!(
        tools.definitions(Format::GEMINI),
        pair().definitions(Format::GEMINI)
    );
    assert_eq!(
        changes(&tools, Format::GEMINI),
        [(String::new(), ChangeKind::Omitted)]
    );

    for format in [Format::ANTHROPIC, Format::OPENAI_RESPONSES, Format::BEDROCK] {
        let definitions = tools.definitions(format.with_cache_marker(true)).unwrap();
        super::snapshot(format!("tools.{format}.deferred"), definitions.to_string());
    }
}

struct Cities(&'static [&'static str]);

#[tokio::test]
async fn what_a_hook_offers_is_what_is_enforced() {
    let builder = ToolManager::builder()
        .tool(ForecastTool)
        .customize(|offer| {
            let Some(Cities(own)) = offer.conversation().value() else {
                return offer.hide();
            };
            let mut schema = offer.spec().input_schema().to_value();
            schema["properties"]["city"]["enum"] = json!(own);
            offer.set_input_schema(schema);
            offer.set_description(format!("Forecast for {}.", own.join(" or ")));
        });
    let tools = builder.build().unwrap();
    let north = tools.conversation().with_value(Cities(&["Oslo"]));
    let south = tools.conversation().with_value(Cities(&["Rome", "Bari"]));

    let offered = south.definitions(Format::ANTHROPIC).unwrap().to_value();
    assert_eq!(offered[0]["description"], "Forecast for Rome or Bari.");
    assert_eq!(
        offered[0]["input_schema"]["properties"]["city"]["enum"],
        json!(["Rome", "Bari"])
    );
    assert_eq!(
        offered[0].get("input_examples"),
        None,
        "the example is about Oslo"
    );
    let offered = north.definitions(Format::ANTHROPIC).unwrap().to_value();
    assert_eq!(
        offered[0]["input_schema"]["properties"]["city"]["enum"],
        json!(["Oslo"])
    );
    assert_eq!(offered[0]["input_examples"], json!([{"city": "Oslo"}]));

    let body = response(
        &Format::OPENAI_STRICT,
        &[("forecast", r#"{"city":"Oslo","days":null}"#)],
    );
    for (chat, runs) in [(north, true), (south, false), (tools.conversation(), false)] {
        let reply = chat.respond(Format::OPENAI_STRICT, &body).await.unwrap();
        assert_eq!(reply.results()[0].is_error(), !runs, "{reply}");
    }
}

#[test]
fn a_hook_that_makes_an_unusable_schema_is_an_error() {
    let builder = ToolManager::builder().tool(ForecastTool);
    let tools = builder
        .customize(|offer| offer.set_input_schema(json!({"type": 7})))
        .build()
        .unwrap();
    let error = tools.definitions(Format::OPENAI).unwrap_err();
    assert_eq!(error.kind(), FormatErrorKind::Definitions);
    assert!(error.to_string().contains("forecast"), "{error}");
}
