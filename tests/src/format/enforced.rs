//! What a format shows is what is enforced, apart from what its report lists.

use fastrand::Rng;
use serde_json::{Value, json};
use tooldef::format::ChangeKind;
use tooldef::{Format, ToolCall, ToolManager};

use super::{echo, manager, object, sent};
use crate::arguments::generate::{self, pick};

const FORMATS: [Format; 7] = [
    Format::OPENAI,
    Format::OPENAI_STRICT,
    Format::ANTHROPIC_STRICT,
    Format::GEMINI,
    Format::OLLAMA,
    Format::LLAMA_CPP,
    Format::MCP,
];

fn exact(schema: &Value) -> ToolManager {
    let builder = ToolManager::builder().tool(echo("t", schema));
    builder.repair(false).build().unwrap()
}

async fn runs(tools: &ToolManager, arguments: &Value) -> bool {
    !tools.call("t", &arguments.to_string()).await.is_error()
}

/// Respells a schema here and there as older drafts, OpenAPI and real servers do.
fn in_dialects(schema: &mut Value, random: &mut Rng) {
    let Some(keywords) = schema.as_object_mut() else {
        return;
    };
    for (keyword, value) in keywords.iter_mut() {
        match (keyword.as_str(), value) {
            ("properties" | "$defs", Value::Object(named)) => {
                named.values_mut().for_each(|it| in_dialects(it, random))
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(list)) => {
                list.iter_mut().for_each(|it| in_dialects(it, random))
            }
            ("items" | "not" | "additionalProperties", inner) => in_dialects(inner, random),
            ("$ref", reference) => {
                *reference = pick(
                    random,
                    &[
                        "#/$defs/shared",
                        "s.json#/$defs/shared",
                        "https://example.com/s.json#/%24defs/shared",
                    ],
                )
                .into()
            }
            _ => {}
        }
    }
    if random.bool()
        && let Some(prefix) = keywords.remove("prefixItems")
        && let Some(rest) = keywords.insert("items".to_owned(), prefix)
    {
        keywords.insert("additionalItems".to_owned(), rest);
    }
    let habits = [
        ("nullable", json!(true)),
        ("required", json!(true)),
        ("exclusiveMinimum", json!(true)),
        ("properties", json!([])),
        ("enum", Value::Null),
        ("pattern", json!(r"^[\w-.[]*$")),
    ];
    if random.u8(..3) == 0 {
        let (keyword, value) = pick(random, &habits);
        keywords.entry(keyword).or_insert(value);
    }
}

#[tokio::test]
async fn a_call_that_obeys_the_definition_runs() {
    let random = &mut Rng::with_seed(16);
    let (mut obeyed, mut disobeyed) = (0, 0);
    for _ in 0..400 {
        let mut schema = generate::document(random);
        in_dialects(&mut schema, random);
        schema["$id"] = "https://example.com/s.json#".into();
        if random.bool() {
            schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
        }
        let tools = exact(&schema);
        let calls: Vec<_> = (0..12)
            .map(|_| json!({"v": generate::value(random, 2)}))
            .collect();
        for format in FORMATS {
            let report = tools.report(format).unwrap();
            let has = |kind| report.changes().iter().any(|change| change.kind() == kind);
            if has(ChangeKind::Described) || has(ChangeKind::Reshaped) {
                continue;
            }
            let forces_null = format == Format::OPENAI_STRICT && !has(ChangeKind::NotStrict);
            let definition = sent(&tools, &format);
            let shown = exact(&definition);
            for arguments in &calls {
                if !runs(&shown, arguments).await {
                    disobeyed += 1;
                    continue;
                }
                obeyed += 1;
                let call =
                    ToolCall::new("t", arguments.to_string()).with_null_as_absent(forces_null);
                let result = tools.call_batch([call]).await.remove(0);
                assert!(
                    !result.is_error(),
                    "{format}\n{schema}\n{definition}\n{arguments}\n{}",
                    result.text()
                );
            }
        }
    }
    assert!(obeyed > 3_000 && disobeyed > 3_000, "{obeyed} {disobeyed}");
}

#[tokio::test]
async fn each_dialect_is_shown_as_it_is_enforced() {
    let small = || json!({"type": "integer", "maximum": 5});
    let with = |mut schema: Value, p: Value| {
        schema["properties"] = json!({"p": p});
        schema
    };
    let draft7 = "http://json-schema.org/draft-07/schema#";
    for (schema, shown, valid, invalid) in [
        (
            object(json!({"p": {"type": "string", "enum": ["a"], "nullable": true}})),
            json!({"type": ["string", "null"], "enum": ["a", null]}),
            json!(null),
            json!("b"),
        ),
        (
            object(json!({"p": {"allOf": [small()], "nullable": true}})),
            json!({"anyOf": [small(), {"type": "null"}]}),
            json!(null),
            json!(6),
        ),
        (
            object(
                json!({"p": {"type": "object", "properties": {"a": {"type": "null", "required": true}}}}),
            ),
            json!({"type": "object", "properties": {"a": {"type": "null"}}, "required": ["a"]}),
            json!({"a": null}),
            json!({}),
        ),
        (
            object(
                json!({"p": {"type": "object", "properties": [], "required": {}, "additionalProperties": []}}),
            ),
            json!({"type": "object", "properties": {}, "additionalProperties": true}),
            json!({"a": 1}),
            json!([]),
        ),
        (
            object(json!({"p": {"type": "string", "pattern": r"^{[\w-.[]}$"}})),
            json!({"type": "string", "pattern": r"^\{[\w\-.\[]}$"}),
            json!("{-}"),
            json!("{,}"),
        ),
        (
            with(
                json!({"$id": "urn:example:s#", "definitions": {"n": small()}}),
                json!({"$ref": "urn:example:s#/definitions/n"}),
            ),
            small(),
            json!(5),
            json!(6),
        ),
        (
            with(
                json!({"$id": "https://example.com/a/s", "$defs": {"m": {"$id": "/b/n", "$ref": "#/$defs/n", "$defs": {"n": small()}}, "n": false}}),
                json!({"$ref": "../b/n"}),
            ),
            small(),
            json!(5),
            json!(6),
        ),
        (
            with(
                json!({"components": {"a": {"$ref": "#/components/b"}, "b": small()}}),
                json!({"$ref": "#/components/a"}),
            ),
            small(),
            json!(5),
            json!(6),
        ),
        (
            with(
                json!({"$schema": draft7, "definitions": {"n": small()}}),
                json!({"$ref": "#/definitions/n", "maximum": 1}),
            ),
            small(),
            json!(5),
            json!(6),
        ),
    ] {
        let tools = exact(&schema);
        assert_eq!(
            sent(&tools, &Format::OPENAI)["properties"]["p"],
            shown,
            "{schema}"
        );
        for tools in [&tools, &exact(&sent(&tools, &Format::MCP))] {
            assert!(runs(tools, &json!({"p": valid})).await, "{schema}");
            assert!(!runs(tools, &json!({"p": invalid})).await, "{schema}");
        }
    }
}

#[test]
fn mcp_does_not_pass_on_what_its_clients_would_refuse() {
    let tools = manager([echo(
        "t",
        json!({"type": "object", "properties": [], "additionalProperties": false}),
    )]);
    assert_eq!(sent(&tools, &Format::MCP)["properties"], json!({}));
}

#[test]
fn a_small_schema_never_becomes_a_huge_definition() {
    let long = "n".repeat(40_000);
    let shared = |schema: Value| {
        let uses: Value = (0..1_000)
            .map(|n| (format!("p{n}"), json!({"$ref": "#/$defs/d"})))
            .collect();
        json!({"properties": uses, "$defs": {"d": schema}})
    };
    let nested = |wrap: &dyn Fn(Value) -> Value| {
        object(json!({"p": (0..40).fold(json!({"type": "string"}), |inner, _| wrap(inner))}))
    };
    let short_keywords: Value = (0..100)
        .map(|n| (format!("k{n}"), json!("v".repeat(400))))
        .collect();
    for schema in [
        shared(object(json!({&long: {}}))),
        shared(json!({&long: 1})),
        shared(short_keywords),
        json!({"default": long, "anyOf": vec![json!({"type": "object"}); 1_000]}),
        nested(&|inner| json!({"prefixItems": [inner, {"type": "null"}], "items": false})),
        nested(&|inner| json!({"type": "object", "additionalProperties": inner})),
    ] {
        let error = manager([echo("t", schema)])
            .definitions(Format::OLLAMA)
            .unwrap_err();
        assert!(
            error
                .to_string()
                .contains("bytes (see `Format::with_inline_limit`)"),
            "{error}"
        );
    }

    let bounded: Value = (0..1_000)
        .map(|n| (format!("p{n}"), json!({"maximum": 1})))
        .collect();
    let tools = manager([echo("t", object(json!({&long: object(bounded)})))]);
    let report = tools.report(Format::OLLAMA).unwrap();
    assert!(
        report.changes().len() == 1_000
            && report
                .changes()
                .iter()
                .all(|change| change.path().len() < 300)
    );
}

#[test]
fn the_patterns_of_one_schema_share_a_budget() {
    let large: Value = (0..40)
        .map(|n| (format!("p{n}"), json!({"pattern": "(a{100}){100}"})))
        .collect();
    let run = |arguments: Value, _| async { Ok(arguments) };
    let error = tooldef::DynamicTool::new("t", "Echo.", object(large), run).unwrap_err();
    assert!(error.to_string().contains("more than 64 MiB"), "{error}");
}
