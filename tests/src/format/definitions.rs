//! Rust types, as each provider is sent them.

use serde_json::json;
use tooldef::format::{ChangeKind, FormatErrorKind};
use tooldef::{Format, ToolManager};

use super::awkward::{self, ForecastTool};
use super::{answer, changes, echo, entries, manager, object, schema_in, sent, snapshot};

/// The format whose snapshot this one shares.
fn twin(format: &Format) -> Option<Format> {
    match format.name() {
        "groq" | "mistral" | "vllm" => Some(Format::OPENAI),
        "react" | "hermes" | "llama-text" | "mistral-text" | "json-text" => Some(Format::OPENAI),
        "vertex" => Some(Format::GEMINI),
        "mcp-2025" => Some(Format::MCP),
        _ => None,
    }
}

/// Compact JSON with a line for each tool. A `Value` would lose the order of the keys.
fn by_line(definitions: &str) -> String {
    let starts = [r#",{"type":"function""#, r#",{"name":"#, r#",{"toolSpec":"#];
    starts.iter().fold(definitions.to_owned(), |text, start| {
        text.replace(start, &start.replacen(',', ",\n", 1))
    })
}

#[test]
fn awkward_types_in_every_format() {
    let tools = awkward::tools();
    for format in Format::all() {
        let definitions = tools.definitions(format).unwrap();
        assert_eq!(definitions.len(), 8);
        let text = definitions.to_string();
        assert_eq!(serde_json::to_string(&definitions).unwrap(), text);
        match twin(&format) {
            Some(twin) => assert_eq!(
                text,
                tools.definitions(twin).unwrap().to_string(),
                "{format}"
            ),
            None => snapshot(format!("tools.{format}"), by_line(&text)),
        }
    }
}

#[test]
fn the_report_lists_what_each_format_changed() {
    let tools = awkward::tools();
    let formats = Format::all().filter(|format| twin(format).is_none());
    let reports: String = formats
        .map(|format| format!("# {format}\n{}\n", tools.report(format).unwrap()))
        .collect();
    snapshot("reports".into(), reports);

    let report = tools.report(Format::OPENAI_STRICT).unwrap();
    let not_strict = report
        .changes()
        .iter()
        .filter(|change| change.kind() == ChangeKind::NotStrict);
    let not_strict: Vec<_> = not_strict
        .map(|change| (change.tool(), change.path()))
        .collect();
    assert_eq!(not_strict, [("maps", "labels"), ("notify", "")]);
    assert_eq!(report.for_tool("ping").count(), 0);
}

#[tokio::test]
async fn what_a_tool_takes_passes_the_schema_that_is_sent() {
    let tools = awkward::tools();
    for format in Format::all() {
        let as_sent = entries(&tools, &format);
        let as_sent = manager(
            as_sent
                .iter()
                .map(|entry| echo(entry["name"].as_str().unwrap(), schema_in(entry))),
        );
        for (name, arguments) in awkward::CALLS {
            let result = as_sent.call(name, arguments).await;
            assert!(
                !result.is_error() && result.repairs().is_empty(),
                "{format}, {name}: {}",
                result.text()
            );
            answer(&tools, &format, name, arguments).await.unwrap();
        }
    }
}

#[test]
fn descriptions_and_order_survive_and_noise_does_not() {
    let descriptions = [
        "Degrees Fahrenheit.",
        "Temperature scale.",
        "Round.",
        "Boxy.",
        "From the centre.",
        "What to do.",
        "The whole job.",
        "By phone.",
    ];
    for format in Format::all() {
        let text = awkward::tools().definitions(format).unwrap().to_string();
        for description in descriptions {
            assert!(text.contains(description), "{format} lost {description}");
        }
        for noise in ["$schema", "uint", r#""title":""#, r#""double""#] {
            assert!(!text.contains(noise), "{format} has {noise}");
        }
        let keywords = &text[text.find("named like keywords").unwrap()..];
        let places = ["title", "type", "format", "default", "pattern"]
            .map(|name| keywords.find(&format!(r#""{name}":{{"#)).unwrap());
        assert!(places.is_sorted(), "{format}");
    }
}

#[tokio::test]
async fn a_constraint_that_moves_into_the_description_is_still_enforced() {
    let (tools, format) = (manager([ForecastTool]), Format::ANTHROPIC_STRICT);
    assert_eq!(
        sent(&tools, &format)["properties"]["days"],
        json!({"type": "integer", "description": "Days ahead. At least 1. At most 16.", "default": 1})
    );
    assert!(changes(&tools, format).contains(&("days".into(), ChangeKind::Described)));
    let refusal = answer(&tools, &format, "forecast", r#"{"city":"Oslo","days":17}"#)
        .await
        .unwrap_err();
    assert!(
        refusal.contains("days") && refusal.contains("16"),
        "{refusal}"
    );
}

#[test]
fn too_many_tools_are_refused_with_the_limit() {
    let tools = manager((0..129).map(|n| echo(&format!("t{n:03}"), object(json!({})))));
    let error = tools.definitions(Format::OPENAI).unwrap_err();
    assert_eq!(error.kind(), FormatErrorKind::Definitions);
    assert!(
        error
            .to_string()
            .contains("at most 128 tools, and there are 129")
    );
    assert_eq!(
        changes(&tools, Format::OPENAI),
        [(String::new(), ChangeKind::Refused)]
    );
    assert_eq!(
        tools
            .definitions(Format::OPENAI.with_max_tools(200))
            .unwrap()
            .len(),
        129
    );
}

#[test]
fn no_tools_give_an_empty_array() {
    let tools = ToolManager::builder()
        .tool(ForecastTool)
        .customize(|offer| offer.hide())
        .build()
        .unwrap();
    for format in Format::all() {
        let definitions = tools.definitions(format.with_cache_marker(true)).unwrap();
        assert!(definitions.is_empty());
        assert_eq!(definitions.to_string(), "[]");
    }
}

#[test]
fn formats_parse_from_their_names() {
    for format in Format::all() {
        assert_eq!(format.to_string().parse(), Ok(format));
    }
    assert_eq!("Llama.cpp".parse(), Ok(Format::LLAMA_CPP));
    assert_eq!("qwen".parse(), Ok(Format::HERMES));
    let error = "claude".parse::<Format>().unwrap_err();
    assert_eq!(error.kind(), FormatErrorKind::UnknownFormat);
    assert!(error.to_string().contains("anthropic-strict"));
}
