//! Schemas from elsewhere, in older drafts and odd shapes.

use serde_json::{Value, json};
use tooldef::Format;
use tooldef::format::{ChangeKind, FormatErrorKind};

use super::{answer, changes, echo, entries, manager, object, sent};

/// What is sent for a parameter with this schema.
fn parameter(schema: Value, format: Format) -> Value {
    sent(&manager([echo("t", object(json!({"p": schema})))]), &format)["properties"]["p"].take()
}

#[test]
fn data_is_never_taken_for_a_schema() {
    let schema = json!({"type": "object", "default": {"title": "x", "$ref": "#/nowhere", "format": "uint32"}});
    assert_eq!(parameter(schema.clone(), Format::OPENAI), schema);
}

#[test]
fn references_are_inlined_with_both_descriptions() {
    let tools = manager([echo(
        "t",
        json!({
            "$schema": "http://json-schema.org/draft-07/schema#",
            "title": "Arguments",
            "definitions": {"a/b": {"type": "string", "title": "Code", "description": "Three letters."}},
            "properties": {
                "from": {"allOf": [{"$ref": "#/definitions/a~1b"}], "description": "Where to start."},
                "to": {"$ref": "#/properties/from"},
            },
        }),
    )]);
    let code = json!({"type": "string", "description": "Where to start.\nThree letters."});
    assert_eq!(
        sent(&tools, &Format::GEMINI),
        object(json!({"from": code, "to": code}))
    );
}

#[test]
fn each_server_gets_the_spelling_that_it_takes() {
    let nullable = || json!({"type": ["string", "null"], "maxLength": 3});
    assert_eq!(parameter(nullable(), Format::OPENAI), nullable());
    assert_eq!(
        parameter(nullable(), Format::GEMINI),
        json!({"anyOf": [{"type": "string", "description": "At most 3 characters."}, {"type": "null"}]})
    );
    assert_eq!(
        parameter(json!({"const": "on"}), Format::OLLAMA),
        json!({"type": "string", "enum": ["on"]})
    );
    assert_eq!(
        parameter(json!({"type": "array"}), Format::OPENAI),
        json!({"type": "array", "items": {}})
    );
    assert!(parameter(json!(true), Format::LLAMA_CPP).is_object());
    assert_eq!(
        parameter(
            json!({"type": "string", "pattern": "[a-z]+"}),
            Format::LLAMA_CPP
        ),
        json!({"type": "string", "description": "Must match `[a-z]+`."})
    );
    assert_eq!(
        parameter(
            json!({"type": "integer", "enum": [1, 2], "exclusiveMinimum": 0}),
            Format::GEMINI
        ),
        json!({"type": "integer", "enum": [1, 2], "description": "Greater than 0."})
    );
}

#[tokio::test]
async fn a_condition_at_the_root_moves_into_the_description_and_is_enforced() {
    let mut schema = object(json!({"id": {"type": "integer"}, "name": {"type": "string"}}));
    schema["oneOf"] = json!([{"required": ["id"]}, {"required": ["name"]}]);
    let tools = manager([echo("t", schema)]);
    let entry = &entries(&tools, &Format::ANTHROPIC)[0];
    assert_eq!(entry["input_schema"].get("oneOf"), None);
    assert_eq!(
        entry["description"],
        "Echo.\n\nMust match exactly one of [{\"required\":[\"id\"]},{\"required\":[\"name\"]}]."
    );
    answer(&tools, &Format::ANTHROPIC, "t", "{}")
        .await
        .unwrap_err();
    answer(&tools, &Format::ANTHROPIC, "t", r#"{"id":1}"#)
        .await
        .unwrap();
}

#[test]
fn mcp_passes_a_foreign_schema_on_as_written() {
    let schema = r##"{"type":"object","title":"T","properties":{"z":{"$ref":"#/$defs/Z"},"a":{"maximum":18446744073709551616}},"$defs":{"Z":true}}"##;
    let definitions = manager([echo("files/read", schema)])
        .definitions(Format::MCP)
        .unwrap();
    assert_eq!(
        definitions.to_string(),
        format!(r#"[{{"name":"files/read","description":"Echo.","inputSchema":{schema}}}]"#)
    );
}

#[test]
fn a_schema_that_explodes_when_inlined_is_refused() {
    let mut schema = object(json!({"p": {"$ref": "#/$defs/d0"}}));
    for level in 0..40 {
        let next = json!({"$ref": format!("#/$defs/d{}", level + 1)});
        schema["$defs"][format!("d{level}")] = object(json!({"a": next, "b": next}));
    }
    schema["$defs"]["d40"] = json!({"type": "string"});
    let tools = manager([echo("bomb", schema)]);
    let error = tools.definitions(Format::OPENAI).unwrap_err();
    assert_eq!(error.kind(), FormatErrorKind::Definitions);
    assert!(
        error.to_string().contains("`bomb`") && error.to_string().contains("10000 nodes"),
        "{error}"
    );
    assert_eq!(
        changes(&tools, Format::OPENAI),
        [(String::new(), ChangeKind::Refused)]
    );
    let lowered = tools
        .definitions(Format::OPENAI.with_inline_limit(5))
        .unwrap_err();
    assert!(lowered.to_string().contains("than 5 nodes"), "{lowered}");
}
