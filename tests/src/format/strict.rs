//! Which tools go out strict, and what `null` then means.

use serde_json::{Map, Value, json};
use tooldef::format::ChangeKind;
use tooldef::{Format, Tool, ToolManager, tool};

use super::awkward::ForecastTool;
use super::{answer, changes, echo, entries, manager, object, sent};

const ALL_REQUIRED: [Format; 2] = [Format::OPENAI_STRICT, Format::OPENAI_RESPONSES_STRICT];

fn flags(tools: &ToolManager, format: &Format) -> Vec<bool> {
    entries(tools, format)
        .iter()
        .map(|entry| entry["strict"] == true)
        .collect()
}

fn without_repair(tool: impl Tool) -> ToolManager {
    ToolManager::builder()
        .tool(tool)
        .repair(false)
        .build()
        .unwrap()
}

fn properties(count: usize, schema: Value) -> Value {
    (0..count)
        .map(|n| (format!("p{n}"), schema.clone()))
        .collect::<Map<_, _>>()
        .into()
}

#[tokio::test]
async fn null_means_absent_with_repair_off() {
    let tools = without_repair(ForecastTool);
    let arguments = r#"{"city":"Oslo","units":null,"days":null,"note":null}"#;
    for format in ALL_REQUIRED {
        let as_sent = without_repair(echo("sent", sent(&tools, &format)));
        assert!(!as_sent.call("sent", arguments).await.is_error());
        let seen: Value = answer(&tools, &format, "forecast", arguments)
            .await
            .unwrap()
            .parse()
            .unwrap();
        assert_eq!(
            seen,
            json!({"city": "Oslo", "units": "celsius", "days": 1, "note": null})
        );
        let refusal = answer(&tools, &format, "forecast", r#"{"city":null}"#)
            .await
            .unwrap_err();
        assert!(refusal.contains("city"), "{refusal}");
    }
}

#[tokio::test]
async fn a_foreign_tool_never_sees_the_nulls_at_any_depth() {
    let stop =
        object(json!({"city": {"type": "string"}, "nights": {"type": "integer", "default": 1}}));
    let tools = without_repair(echo(
        "trip",
        object(json!({"stops": {"type": "array", "items": stop}, "class": {"enum": ["a"]}})),
    ));
    let arguments = r#"{"stops":[{"city":"Oslo","nights":null}],"class":null}"#;
    let seen = answer(&tools, &Format::OPENAI_STRICT, "trip", arguments).await;
    assert_eq!(seen.as_deref(), Ok(r#"{"stops":[{"city":"Oslo"}]}"#));
    answer(&tools, &Format::OPENAI, "trip", arguments)
        .await
        .unwrap_err();
    assert!(
        changes(&tools, Format::OPENAI_STRICT).contains(&("stops[]".into(), ChangeKind::Closed))
    );
}

/// Set a limit, or lift it with null.
#[tool(register = false)]
async fn set_limit(#[arg(default = Some(10))] limit: Option<u32>) -> String {
    format!("{limit:?}")
}

#[tokio::test]
async fn a_null_that_means_something_keeps_a_tool_from_being_strict() {
    let typed = manager([SetLimitTool]);
    let foreign = manager([echo(
        "assign",
        object(json!({"owner": {"type": ["string", "null"]}})),
    )]);
    for format in [Format::OPENAI_STRICT, Format::ANTHROPIC_STRICT] {
        let can_leave_out = format == Format::ANTHROPIC_STRICT;
        assert_eq!(flags(&typed, &format), [can_leave_out]);
        assert_eq!(flags(&foreign, &format), [can_leave_out]);
        assert_eq!(
            answer(&typed, &format, "set_limit", r#"{"limit":null}"#)
                .await
                .unwrap(),
            "None"
        );
        assert_eq!(
            answer(&typed, &format, "set_limit", "{}").await.unwrap(),
            "Some(10)"
        );
        assert_eq!(
            answer(&foreign, &format, "assign", r#"{"owner":null}"#)
                .await
                .unwrap(),
            r#"{"owner":null}"#
        );
    }
}

#[tokio::test]
async fn a_default_of_null_says_that_null_means_absent() {
    let optional = json!({"anyOf": [{"type": "integer"}, {"type": "null"}], "default": null, "title": "Limit"});
    let tools = without_repair(echo("list", object(json!({"limit": optional}))));
    assert_eq!(flags(&tools, &Format::OPENAI_STRICT), [true]);
    assert_eq!(
        sent(&tools, &Format::OPENAI_STRICT)["properties"]["limit"],
        json!({"type": ["integer", "null"]})
    );
    assert_eq!(
        sent(&tools, &Format::GEMINI)["properties"]["limit"],
        json!({"type": "integer"})
    );
    answer(&tools, &Format::OPENAI_STRICT, "list", r#"{"limit":null}"#)
        .await
        .unwrap();
}

#[test]
fn a_map_is_never_emptied() {
    let maps = [
        json!({"type": "object"}),
        json!({"type": "object", "additionalProperties": {"type": "string"}}),
        json!({"type": "object", "properties": {"a": {"type": "string"}}, "additionalProperties": true}),
        json!({"type": "object", "patternProperties": {"^x": {"type": "string"}}, "additionalProperties": false}),
        json!({}),
    ];
    for map in maps {
        let tools = manager([echo("t", object(json!({"p": map})))]);
        for (strict, plain) in [
            (Format::OPENAI_STRICT, Format::OPENAI),
            (Format::ANTHROPIC_STRICT, Format::ANTHROPIC),
        ] {
            assert_eq!(entries(&tools, &strict), entries(&tools, &plain));
            assert_eq!(
                changes(&tools, strict),
                [("p".into(), ChangeKind::NotStrict)],
                "{map}"
            );
        }
    }
}

#[test]
fn anthropic_budgets_hold_for_the_whole_request() {
    for format in [Format::ANTHROPIC_STRICT, Format::BEDROCK_STRICT] {
        let format = format.with_strict_limit(usize::MAX);
        let many = manager((0..22).map(|n| echo(&format!("t{n:02}"), object(json!({})))));
        assert_eq!(
            flags(&many, &format),
            [[true; 20].as_slice(), &[false; 2]].concat()
        );

        let optional =
            |name, count| echo(name, object(properties(count, json!({"type": "string"}))));
        let tools = manager([
            optional("a", 20),
            optional("b", 5),
            optional("c", 4),
            optional("d", 1),
        ]);
        assert_eq!(flags(&tools, &format), [true, false, true, false]);
        assert!(
            tools
                .report(format)
                .unwrap()
                .to_string()
                .contains("24 optional parameters")
        );

        let unions = |name, count| {
            echo(
                name,
                object(properties(count, json!({"type": ["string", "integer"]}))),
            )
        };
        assert_eq!(
            flags(&manager([unions("a", 16), unions("b", 1)]), &format),
            [true, false]
        );
    }
}

#[test]
fn one_tool_may_not_spend_all_of_anthropics_budgets() {
    let optional = |count| object(properties(count, json!({"type": "string"})));
    let tools = manager([echo("a", optional(13)), echo("b", optional(12))]);
    let format = Format::ANTHROPIC_STRICT;
    assert_eq!(flags(&tools, &format), [false, true]);
    assert_eq!(flags(&tools, &format.with_strict_limit(13)), [true, false]);
    let report = tools.report(format).unwrap().to_string();
    assert!(report.contains("with_strict_limit"), "{report}");
}

#[test]
fn openai_limits_hold_for_each_tool() {
    let nested = |levels| {
        (0..levels).fold(json!({"type": "string"}), |inner, _| {
            object(json!({"p": inner}))
        })
    };
    let listing = |count| {
        let mut schema = object(json!({"p": {"enum": (0..count).collect::<Vec<u32>>()}}));
        schema["required"] = json!(["p"]);
        schema
    };
    let tools = manager([
        echo("a", nested(10)),
        echo("b", nested(11)),
        echo("c", listing(1_000)),
        echo("d", listing(1_001)),
    ]);
    assert_eq!(
        flags(&tools, &Format::OPENAI_STRICT),
        [true, false, true, false]
    );
}

#[test]
fn an_example_that_the_strict_schema_refuses_is_left_out() {
    let tool = echo("t", object(json!({"p": {"type": "string"}})));
    let tools = manager([tool.map_spec(|spec| {
        spec.with_example(r#"{"p":"a"}"#)
            .with_example(r#"{"unlisted":1}"#)
    })]);
    assert_eq!(
        entries(&tools, &Format::ANTHROPIC)[0]["input_examples"],
        json!([{"p": "a"}, {"unlisted": 1}])
    );
    assert_eq!(
        entries(&tools, &Format::ANTHROPIC_STRICT)[0]["input_examples"],
        json!([{"p": "a"}])
    );
    assert!(
        changes(&tools, Format::ANTHROPIC_STRICT).contains(&(String::new(), ChangeKind::Omitted))
    );
}
