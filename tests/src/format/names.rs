//! Names that a provider refuses.

use serde_json::{Value, json};
use tooldef::format::{ChangeKind, ToolChoice};
use tooldef::{DynamicTool, Format, ToolManager};

use super::{APIS, answer, changes, echo, entries, manager, object, sent};

/// A tool that answers with its own name.
fn named(name: &str) -> DynamicTool {
    let own = name.to_owned();
    let run = move |_: Value, _| std::future::ready(Ok(own.clone()));
    DynamicTool::new(name, "Say the name.", object(json!({})), run).unwrap()
}

fn wire_name(name: &str, format: &Format) -> String {
    entries(&manager([named(name)]), format)[0]["name"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[tokio::test]
async fn a_wire_name_depends_on_no_other_tool_and_leads_back() {
    let long = "x".repeat(100);
    let names = [
        "files.read",
        "files/read",
        "files_read",
        "9lives",
        "天気",
        &long,
        &long[1..],
    ];
    let together = manager(names.map(named));
    for format in APIS {
        let offered = entries(&together, &format);
        for name in names {
            let wire = wire_name(name, &format);
            assert!(
                wire.len() <= 64
                    && wire
                        .bytes()
                        .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            );
            assert!(offered.iter().any(|entry| entry["name"] == wire));
            assert_eq!(
                answer(&together, &format, &wire, "{}").await.as_deref(),
                Ok(name)
            );
        }
    }
}

#[test]
fn the_mapping_never_changes_since_histories_hold_it() {
    assert_eq!(
        wire_name("files.read", &Format::OPENAI),
        "files_read_feef3122"
    );
    assert_eq!(wire_name("files.read", &Format::MCP), "files.read");
    let choice = Format::ANTHROPIC.tool_choice(ToolChoice::Tool("files.read".into()));
    assert_eq!(choice.unwrap()["name"], "files_read_feef3122");
    assert_eq!(
        changes(&manager([named("files.read")]), Format::OPENAI),
        [(String::new(), ChangeKind::Renamed)]
    );
}

#[test]
fn a_tool_cannot_take_the_wire_name_of_another() {
    let tools = manager([named("files.read")]);
    let error = tools.add(named("files_read_feef3122")).unwrap_err();
    assert!(error.to_string().contains("files.read"), "{error}");
}

fn odata() -> ToolManager {
    let mut schema = object(json!({"$filter": {"type": "string"}, "top": {"type": "object"}}));
    schema["required"] = json!(["$filter"]);
    manager([echo("query", schema).map_spec(|spec| spec.with_example(r#"{"$filter": "a"}"#))])
}

#[tokio::test]
async fn parameter_names_are_mapped_only_where_they_are_refused() {
    let tools = odata();
    assert_eq!(
        sent(&tools, &Format::OPENAI)["required"],
        json!(["$filter"])
    );
    for format in [Format::ANTHROPIC, Format::BEDROCK, Format::BEDROCK_STRICT] {
        assert_eq!(
            sent(&tools, &format)["required"],
            json!(["_filter_e2ba687d"])
        );
        assert!(changes(&tools, format).contains(&("$filter".into(), ChangeKind::Renamed)));
        let arguments = r#"{"top":{"_filter_e2ba687d":"nested"},"_filter_e2ba687d":"a, b: c"}"#;
        let seen = answer(&tools, &format, "query", arguments).await.unwrap();
        assert_eq!(
            seen.parse::<Value>().unwrap(),
            json!({"$filter": "a, b: c", "top": {"_filter_e2ba687d": "nested"}})
        );
    }
    assert_eq!(
        entries(&tools, &Format::ANTHROPIC)[0]["input_examples"],
        json!([{"_filter_e2ba687d": "a"}])
    );
}

#[tokio::test]
async fn parameter_names_are_restored_in_arguments_that_need_repair() {
    let sloppy = json!("{'_filter_e2ba687d': 'a',}").to_string();
    let seen = answer(&odata(), &Format::ANTHROPIC, "query", &sloppy).await;
    assert_eq!(seen.as_deref(), Ok(r#"{"$filter":"a"}"#));
}
