//! A `null` that was forced, or a placeholder, never arrives as one that was meant.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use tooldef::format::ChangeKind;
use tooldef::{Format, RepairKind, tool};

use super::Bench;
use super::typed::{taking, v};

fn given<'de, T: Deserialize<'de>, D: Deserializer<'de>>(from: D) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

#[derive(Debug, Deserialize, JsonSchema)]
#[expect(dead_code)]
struct Change {
    #[serde(default)]
    size: Option<u8>,
    #[serde(default, deserialize_with = "given")]
    limit: Option<Option<u8>>,
}

/// As `serde_with` advises, which leaves no default in the schema.
#[derive(Debug, Deserialize, JsonSchema)]
#[expect(dead_code)]
struct Quiet {
    #[serde(
        default,
        deserialize_with = "given",
        skip_serializing_if = "Option::is_none"
    )]
    limit: Option<Option<u8>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "op")]
enum Tagged<T> {
    Edit(T),
    Undo,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[expect(dead_code)]
struct Flat<T> {
    #[serde(flatten)]
    inner: T,
}

/// Edit.
#[tool(register = false)]
async fn edit(#[arg(flatten)] change: Change, note: Option<u8>) -> String {
    format!("{change:?} {note:?}")
}

/// Each tool, with the text that comes before and after `limit` in a call to it.
fn double_options() -> Vec<(Bench, &'static str, &'static str)> {
    vec![
        (Bench::new(|| EditTool), "{", "}"),
        (taking!(Quiet), r#"{"v":{"#, "}}"),
        (taking!(Option<Vec<Change>>), r#"{"v":[{"#, "}]}"),
        (taking!(Tagged<Change>), r#"{"v":{"op":"Edit","#, "}}"),
        (taking!(Flat<Change>), r#"{"v":{"#, "}}"),
    ]
}

#[test]
fn a_double_option_is_cleared_by_a_meant_null_alone() {
    let hidden = [(taking!(Flat<Quiet>), r#"{"v":{"#, "}}")];
    for (tool, before, after) in double_options().into_iter().chain(hidden) {
        let with = |value: &str| format!(r#"{before}"limit":{value}{after}"#);
        assert!(
            tool.call(&with("null"))
                .text()
                .contains("limit: Some(None)")
        );
        assert!(
            tool.call_strictly(&with("null"))
                .text()
                .contains("limit: None")
        );
        assert!(tool.call(&with(r#""""#)).text().contains("limit: None"));
        for word in [r#""null""#, r#""None""#, r#""undefined""#] {
            let result = tool.call(&with(word));
            assert!(
                result.is_error() || result.text().contains("limit: None"),
                "{result:?}"
            );
        }
    }
}

#[test]
fn the_model_sees_a_double_options_null_and_the_report_says_why_it_is_not_strict() {
    for (tool, ..) in double_options() {
        for format in [Format::OPENAI_STRICT, Format::ANTHROPIC] {
            let sent = tool.exact.definitions(format).unwrap().to_string();
            assert!(
                sent.contains(r#""limit":{"type":["integer","null"]"#),
                "{sent}"
            );
            assert!(
                !sent.contains("x-null") && !sent.contains(r#""strict":true"#),
                "{sent}"
            );
        }
        let report = tool.exact.report(Format::OPENAI_STRICT).unwrap();
        assert!(
            report
                .changes()
                .iter()
                .any(|it| it.kind() == ChangeKind::NotStrict),
            "{report}"
        );
    }
}

#[test]
fn a_plain_option_costs_no_strictness() {
    #[derive(Debug, Deserialize, JsonSchema)]
    #[expect(dead_code)]
    struct Page {
        size: Option<u8>,
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    #[expect(dead_code)]
    struct Defaulted {
        #[serde(default)]
        size: Option<u8>,
    }
    for tool in [taking!(Defaulted), taking!(Flat<Page>)] {
        let sent = tool.exact.definitions(Format::OPENAI_STRICT).unwrap();
        assert_eq!(sent.to_value()[0]["function"]["strict"], true);
    }
}

#[test]
fn a_default_that_no_schema_shows_survives_a_forced_null() {
    #[derive(Debug, Deserialize, JsonSchema)]
    #[expect(dead_code)]
    struct Window {
        width: u8,
    }
    fn wide() -> Option<Window> {
        Some(Window { width: 9 })
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    #[expect(dead_code)]
    struct View {
        #[serde(default = "wide")]
        window: Option<Window>,
    }
    /// Look.
    #[tool(register = false)]
    async fn look(view: View, #[arg(default = wide())] window: Option<Window>) -> String {
        format!("{view:?} {window:?}")
    }
    let result = Bench::new(|| LookTool).call_strictly(r#"{"view":{"window":null},"window":null}"#);
    assert_eq!(result.text().matches("width: 9").count(), 2, "{result:?}");
}

#[test]
fn a_foreign_tool_can_tell_what_was_set() {
    let tool = Bench::foreign(json!({"type": "object", "properties": {
        "title": {"type": "string"},
        "limit": {"type": ["integer", "null"], "default": null},
        "owner": {"type": ["integer", "null"]},
    }}));
    let forced = r#"{"limit":null, "title":"a", "owner":1}"#;
    let seen: Value = tool.call_strictly(forced).text().parse().unwrap();
    assert_eq!(seen, json!({"title": "a", "owner": 1}));
    tool.repairs(
        r#"{"limit":"None","owner":""}"#,
        RepairKind::Placeholder,
        "{}",
    );
    tool.refuses(r#"{"owner":"None"}"#, "owner: expected an integer, or null");
}

#[test]
fn a_blank_is_no_null_where_nothing_can_be_left_out() {
    taking!(BTreeMap<String, Option<u8>>).refuses(&v(r#"{"a":""}"#), "v.a: expected");
    taking!(Vec<Option<u8>>).refuses(&v(r#"[""]"#), "v[0]: expected");
    Bench::value(json!({"type": ["integer", "null"]})).refuses(&v(r#""""#), "v: expected");
}

#[test]
fn a_field_that_its_own_decoder_needs_is_shown_as_required() {
    #[derive(Debug, Deserialize, JsonSchema)]
    #[expect(dead_code)]
    struct Page {
        host: std::net::Ipv4Addr,
        #[serde(deserialize_with = "Option::deserialize")]
        limit: Option<u8>,
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    #[expect(dead_code)]
    struct Both {
        quiet: Quiet,
        #[serde(deserialize_with = "Option::deserialize")]
        limit: Option<u8>,
    }
    for tool in [taking!(Vec<Page>), taking!(Vec<Tagged<Page>>)] {
        let tag = if tool.exact.list()[0]
            .input_schema()
            .to_string()
            .contains("Edit")
        {
            r#""op":"Edit","#
        } else {
            ""
        };
        tool.refuses(
            &v(&format!(r#"[{{{tag}"host":"1.1.1.1"}}]"#)),
            "v[0].limit: missing",
        );
        let result =
            tool.call_strictly(&v(&format!(r#"[{{{tag}"host":"1.1.1.1","limit":null}}]"#)));
        assert!(result.text().contains("limit: None"), "{result:?}");
    }
    taking!(Both).accepts(
        &v(r#"{"quiet":{},"limit":1}"#),
        "Both { quiet: Quiet { limit: None }, limit: Some(1) }",
    );
}
