//! `Patch` keeps its three states apart wherever it stands, and however the call comes.

use schemars::{JsonSchema, schema_for};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tooldef::guard::{ApprovalRequest, Decision};
use tooldef::{DynamicTool, Format, Outcome, Patch, Schema, ToolManager, tool};

use super::typed::taking;
use super::{Bench, block_on};

#[derive(Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
struct Forgetful {
    age: Patch<u8>,
}

#[derive(Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
struct Careful {
    #[serde(default, skip_serializing_if = "Patch::is_keep")]
    age: Patch<u8>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "op")]
#[expect(dead_code)]
enum Step {
    Edit {
        #[serde(flatten)]
        change: Forgetful,
    },
    Undo,
}

/// Set the age.
#[tool(register = false)]
async fn set_age(#[arg(max = 150)] age: Patch<u8>) -> String {
    format!("age: {age:?}")
}

fn dynamic(schema: Schema) -> Bench {
    let show = |change: Forgetful, _| async move { Ok(format!("{change:?}")) };
    Bench::new(|| DynamicTool::new("show", "Show.", schema.clone(), show).unwrap())
}

/// Each tool, with the text that comes before and after `age` in a call to it.
fn tools() -> Vec<(Bench, &'static str, &'static str)> {
    vec![
        (Bench::new(|| SetAgeTool), "{", "}"),
        (taking!(Careful), r#"{"v":{"#, "}}"),
        (taking!(Vec<Forgetful>), r#"{"v":[{"#, "}]}"),
        (taking!(Patch<Forgetful>), r#"{"v":{"#, "}}"),
        (taking!(Step), r#"{"v":{"#, r#","op":"Edit"}}"#),
        (dynamic(Schema::of::<Forgetful>()), "{", "}"),
        (dynamic(schema_for!(Forgetful).into()), "{", "}"),
    ]
}

#[test]
fn it_has_three_states_at_any_depth() {
    for (tool, before, after) in tools() {
        let absent = [before, after.trim_start_matches(',')].concat();
        let with = |value: &str| format!(r#"{before}"age":{value}{after}"#);
        for (text, meant) in [
            (absent, "age: Keep"),
            (with("null"), "age: Clear"),
            (with("5"), "age: Set(5)"),
            (with(r#""5""#), "age: Set(5)"),
            (with(r#""""#), "age: Keep"),
            (with(r#""None""#), "age: expected"),
        ] {
            let result = tool.call(&text);
            assert!(result.text().contains(meant), "{text}: {}", result.text());
        }
    }
    Bench::new(|| SetAgeTool).refuses(r#"{"age":151}"#, "to 150");
}

#[test]
fn every_format_shows_all_three() {
    for (tool, ..) in tools() {
        for format in Format::all() {
            let definitions = tool.exact.definitions(format).unwrap();
            let sent = definitions
                .prompt()
                .map_or_else(|| definitions.to_string(), str::to_owned);
            assert!(
                sent.contains(r#""null""#) || sent.contains("nullable"),
                "{format}: {sent}"
            );
            assert!(!sent.contains(r#""age"]"#), "{format}: {sent}");
        }
        let sent = tool
            .exact
            .definitions(Format::OPENAI_STRICT)
            .unwrap()
            .to_string();
        assert!(
            sent.contains("Send null to clear it") && !sent.contains("x-null"),
            "{sent}"
        );
    }
}

#[test]
fn a_null_clears_in_the_strict_formats() {
    let tools = Bench::new(|| SetAgeTool).exact;
    let function = json!({"name": "set_age", "arguments": r#"{"age":null}"#});
    let block = json!({"type": "tool_use", "id": "c1", "name": "set_age", "input": {"age": null}});
    for (format, message) in [
        (
            Format::OPENAI_STRICT,
            json!({"role": "assistant", "tool_calls": [{"id": "c1", "type": "function", "function": function}]}),
        ),
        (
            Format::ANTHROPIC_STRICT,
            json!({"role": "assistant", "content": [block]}),
        ),
    ] {
        let reply = block_on(tools.respond(format, &message.to_string())).unwrap();
        assert_eq!(reply.results()[0].text(), "age: Clear");

        let calls = format.parse_value(&message).unwrap().calls().to_vec();
        assert_eq!(
            block_on(tools.call_batch(calls.clone()))[0].text(),
            "age: Clear"
        );
        let Outcome::Finished(results) = block_on(tools.conversation().call_batch_or_pause(calls))
        else {
            panic!("nothing is asked");
        };
        assert_eq!(results[0].text(), "age: Clear");
    }
}

/// Edit.
#[tool(register = false, confirm)]
async fn edit(
    #[arg(default)] name: Patch<String>,
    phone: Patch<String>,
    people: Vec<Forgetful>,
) -> String {
    format!("{name:?} {phone:?} {people:?}")
}

#[test]
fn keep_survives_a_typed_call_and_an_approver() {
    let approve = |_: ApprovalRequest| async { Ok(Decision::approve()) };
    let tools = ToolManager::builder()
        .tool(EditTool)
        .approver(approve)
        .build()
        .unwrap();
    let arguments = EditArgs {
        name: Patch::Keep,
        phone: Patch::Keep,
        people: vec![Forgetful::default(), Forgetful { age: Patch::Clear }],
    };
    assert_eq!(
        block_on(tools.call_typed(arguments)).unwrap(),
        "Keep Keep [Forgetful { age: Keep }, Forgetful { age: Clear }]"
    );
}

#[test]
fn keep_is_never_written_as_a_change() {
    for (age, text) in [
        (Patch::Keep, "{}"),
        (Patch::Clear, r#"{"age":null}"#),
        (Patch::Set(1), r#"{"age":1}"#),
    ] {
        assert_eq!(serde_json::to_string(&Careful { age }).unwrap(), text);
        assert_eq!(
            serde_json::from_str::<Forgetful>(text).unwrap(),
            Forgetful { age }
        );
    }
    let error = serde_json::to_string(&Forgetful::default()).unwrap_err();
    assert!(error.to_string().contains("skip_serializing_if"), "{error}");
}

#[test]
fn a_field_missing_inside_the_value_is_no_keep() {
    let error = serde_json::from_str::<Patch<std::ops::Range<u8>>>("{}").unwrap_err();
    assert!(error.to_string().contains("missing field"), "{error}");
}
