//! A tool's fields for one provider.

use serde_json::json;
use tooldef::{Format, ToolManager, ToolSpec};

use super::{echo, entries, manager, object};

fn tools(change: impl FnOnce(ToolSpec) -> ToolSpec) -> ToolManager {
    manager([echo("t", object(json!({}))).map_spec(change)])
}

#[test]
fn a_field_goes_to_its_provider_and_no_other() {
    let provider = |format: Format| format.name().replace("-strict", "").replace("-2025", "");
    for meant in Format::all() {
        let tools = tools(|spec| spec.with_provider_field(meant, "callers", ["code"]));
        for format in Format::all() {
            let expected = (provider(format) == provider(meant)).then(|| json!(["code"]));
            assert_eq!(
                entries(&tools, &format)[0].get("callers"),
                expected.as_ref(),
                "{meant} in {format}"
            );
        }
    }
}

#[test]
fn an_object_joins_the_one_that_is_there() {
    let hint = json!({"openWorldHint": false});
    let tools = tools(|spec| {
        spec.with_destructive(true)
            .with_provider_field("mcp", "annotations", hint)
    });
    assert_eq!(
        entries(&tools, &Format::MCP)[0]["annotations"],
        json!({"destructiveHint": true, "openWorldHint": false})
    );
}

#[test]
fn a_field_that_can_never_be_sent_is_refused() {
    for (format, key, cause) in [
        ("antropic", "callers", "no format is named `antropic`"),
        (
            "anthropic",
            "input_schema",
            "`input_schema` comes from the tool itself",
        ),
    ] {
        let tools = tools(|spec| spec.with_provider_field(format, key, true));
        let error = tools.definitions(Format::ANTHROPIC).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
