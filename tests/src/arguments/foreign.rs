//! Schemas from elsewhere, which are followed as written.

use std::collections::BTreeMap;
use std::future::ready;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tooldef::RepairKind::*;
use tooldef::{DynamicTool, ErrorKind, ToolManager};

use super::typed::v;
use super::{Bench, block_on, echo};

#[test]
fn each_keyword_is_enforced_and_explained() {
    for (schema, valid, invalid, fault) in [
        (
            json!({"type": "integer"}),
            "1e400",
            "1.5",
            "v: expected an integer, got 1.5",
        ),
        (
            json!({"const": {"a": [1]}}),
            r#"{"a":[1.0]}"#,
            r#"{"a":[2]}"#,
            r#"v: expected {"a":[1]}, got {"a":[2]}"#,
        ),
        (
            json!({"maximum": 9007199254740992u64}),
            "9007199254740992",
            "9007199254740993",
            "a number of at most 9007199254740992",
        ),
        (
            json!({"exclusiveMinimum": 0}),
            "1e-400",
            "-0.0",
            "a number greater than 0",
        ),
        (
            json!({"maximum": 5, "exclusiveMaximum": true}),
            "4.9",
            "5",
            "a number less than 5",
        ),
        (
            json!({"multipleOf": 0.01}),
            "19.99",
            "19.991",
            "a multiple of 0.01",
        ),
        (
            json!({"maxLength": 2}),
            r#""é\ud83c\udf27""#,
            r#""abc""#,
            r#"a string of at most 2 characters, got 3 characters: "abc""#,
        ),
        (
            json!({"pattern": "^\\d+$"}),
            r#""12""#,
            r#""12\n""#,
            r"a string matching `^\d+$`",
        ),
        (
            json!({"uniqueItems": true}),
            "[1,true]",
            "[1,2,1.0]",
            "expected unique items, got 1.0 at [0] and [2]",
        ),
        (
            json!({"contains": {"const": 1}, "maxContains": 1}),
            "[1,2]",
            "[1,1]",
            "expected exactly 1 item to be 1",
        ),
        (
            json!({"prefixItems": [{"type": "null"}], "items": false}),
            "[null]",
            "[null,1]",
            "v[1]: expected nothing",
        ),
        (
            json!({"items": [true], "additionalItems": {"type": "null"}}),
            "[1,null]",
            "[1,2]",
            "v[1]: expected null",
        ),
        (
            json!({"allOf": [{"prefixItems": [true]}], "unevaluatedItems": false}),
            "[1]",
            "[1,2]",
            "v[1]: expected nothing",
        ),
        (
            json!({"minProperties": 1}),
            r#"{"a":1}"#,
            "{}",
            "an object of at least 1 key, got 0 keys",
        ),
        (
            json!({"propertyNames": {"maxLength": 1}}),
            r#"{"a":1}"#,
            r#"{"a b":1}"#,
            r#"v["a b"]: expected the key to be a string of at most 1"#,
        ),
        (
            json!({"patternProperties": {"^x": true}, "additionalProperties": false}),
            r#"{"x1":1}"#,
            r#"{"y":1}"#,
            "v.y: unknown key; allowed keys: any matching `^x`",
        ),
        (
            json!({"allOf": [{"properties": {"a": true}}], "unevaluatedProperties": false}),
            r#"{"a":1}"#,
            r#"{"b":1}"#,
            "v.b: unknown key; allowed keys: `a`",
        ),
        (
            json!({"dependencies": {"a": ["b"]}}),
            r#"{"b":1}"#,
            r#"{"a":1}"#,
            "v.b: missing, but needed with `a`",
        ),
        (
            json!({"dependentSchemas": {"a": {"required": ["b"]}}}),
            r#"{"a":1,"b":1}"#,
            r#"{"a":1}"#,
            "v.b: missing",
        ),
        (
            json!({"if": {"minimum": 10}, "then": {"multipleOf": 10}}),
            "7",
            "17",
            "a multiple of 10",
        ),
        (
            json!({"not": {"const": 0}}),
            "1",
            "0",
            "expected anything but 0",
        ),
        (
            json!({"oneOf": [{"minimum": 1}, {"maximum": 5}]}),
            "9",
            "3",
            "exactly one of these",
        ),
        (
            json!({"type": "integer", "nullable": true}),
            "null",
            "1.5",
            "an integer, or null",
        ),
        (
            json!({"properties": {"a": {"required": true}}, "enum": null}),
            r#"{"a":1}"#,
            "{}",
            "v.a: missing",
        ),
    ] {
        let tool = Bench::value(schema);
        tool.accepts(&v(valid), &v(valid));
        tool.refuses(&v(invalid), fault);
    }
}

#[test]
fn valid_text_arrives_byte_for_byte() {
    let tool = Bench::foreign(json!({"properties": {
        "max_results": {"type": "integer", "default": "many"},
        "when": {"type": "string", "format": "email"},
    }}));
    for text in [
        "{ }",
        r#"{"z": 1.10, "maxResults": "8", "max_results": 5.0, "when": "\u006eow", "id": 18446744073709551617}"#,
    ] {
        tool.accepts(text, text);
    }
    tool.repairs(
        r#"{"z":1.10,"id":18446744073709551617,}"#,
        TrailingComma,
        r#"{"z":1.10,"id":18446744073709551617}"#,
    );
}

#[test]
fn a_closure_that_takes_rust_integers_gets_whole_floats() {
    #[derive(Deserialize)]
    struct Page {
        sizes: Vec<u8>,
        label: String,
    }
    let schema = json!({"properties": {"sizes": {"items": {"type": "integer"}}}});
    let run = |page: Page, _| async move { Ok(format!("{:?} {}", page.sizes, page.label)) };
    let tool = Bench::new(|| DynamicTool::new("page", "Page.", schema.clone(), run).unwrap());
    tool.accepts(r#"{"sizes":[5.0,1e2],"label":"1.0"}"#, "[5, 100] 1.0");
    assert_eq!(
        tool.faults(r#"{"sizes":[5.0,256,300],"label":"x"}"#),
        [
            "sizes[1]: expected an integer from 0 to 255, got 256",
            "sizes[2]: expected an integer from 0 to 255, got 300",
        ]
    );
}

#[test]
fn a_closure_is_never_given_a_rounded_integer() {
    fn showing<A: DeserializeOwned + Serialize + 'static>() -> Bench {
        let show = |arguments: A, _| ready(Ok(serde_json::to_string(&arguments).unwrap()));
        Bench::new(|| DynamicTool::new("show", "Show.", json!({}), show).unwrap())
    }
    let long = v("[18446744073709551617]");
    showing::<BTreeMap<String, Vec<u128>>>().accepts(&long, &long);
    showing::<BTreeMap<String, u64>>().accepts(&v("9007199254740993.0"), &v("9007199254740993"));
    showing::<Value>().accepts(&v("[5.0,0.5]"), &v("[5.0,0.5]"));
    let through_value = long.parse::<Value>().unwrap().to_string();
    if through_value == long {
        // Under serde_json's `arbitrary_precision`.
        showing::<Value>().accepts(&long, &long);
    } else {
        showing::<Value>().refuses(&long, "v[0]: expected a number within the range");
    }
}

#[test]
fn a_rule_sees_a_whole_float_as_the_integer_that_it_is() {
    let refund = DynamicTool::text("refund", "Refund.", |text, _| ready(Ok(text)))
        .map_spec(|spec| spec.with_input_schema(json!({"type": "object"})));
    let tools = ToolManager::builder()
        .tool(refund)
        .confirm_if("Refund?", |call| {
            call.field::<u32>("amount").is_ok_and(|amount| amount > 100)
        })
        .build()
        .unwrap();
    let refusal = |text| block_on(tools.call("refund", text)).error_kind();
    assert_eq!(refusal(r#"{"input":"","amount":5.0}"#), None);
    assert_eq!(
        refusal(r#"{"input":"","amount":5e2}"#),
        Some(ErrorKind::Denied)
    );
}

#[test]
fn serde_jsons_private_keys_cannot_carry_a_value_past_the_schema() {
    let tool = Bench::value(json!({"properties": {"days": {"maximum": 14}}}));
    for key in [
        "$serde_json::private::RawValue",
        r"\u0024serde_json::private::Number",
    ] {
        tool.refuses(
            &v(&format!(r#"{{"{key}":"{{\"days\":99}}"}}"#)),
            "this key is reserved",
        );
    }
}

#[test]
fn values_are_repaired_through_references_and_unions() {
    let auto_or_count = json!({"anyOf": [{"enum": ["auto"]}, {"type": "integer"}, {"type": "array", "items": {"type": "integer"}}]});
    for (schema, sent, kind, repaired) in [
        (auto_or_count.clone(), r#""5""#, ScalarType, "5"),
        (
            auto_or_count.clone(),
            r#""AUTO""#,
            EnumSpelling,
            r#""auto""#,
        ),
        (auto_or_count, r#""[1, '2']""#, DoubleEncoding, "[1,2]"),
        (json!({"enum": [1, 2]}), r#""2""#, ScalarType, "2"),
        (json!({"enum": ["1", "2"]}), "2", ScalarType, r#""2""#),
        (
            json!({"enum": ["in_progress"]}),
            r#""In Progress""#,
            EnumSpelling,
            r#""in_progress""#,
        ),
        (
            json!({"enum": ["none", "all", null]}),
            r#""None""#,
            EnumSpelling,
            r#""none""#,
        ),
        (json!({"type": "string"}), "1.10", ScalarType, r#""1.10""#),
        (
            json!({"type": "boolean"}),
            r#""False""#,
            ScalarType,
            "false",
        ),
        (
            json!({"type": ["number", "null"]}),
            r#""null""#,
            Placeholder,
            "null",
        ),
        (
            json!({"allOf": [{"type": "integer"}, {"minimum": 1}]}),
            r#""3""#,
            ScalarType,
            "3",
        ),
        (
            json!({"anyOf": [{"type": "array", "items": {"type": "integer"}}, {"type": "null"}]}),
            r#""3""#,
            SingleItem,
            "[3]",
        ),
        (
            json!({"additionalProperties": {"type": "number"}}),
            r#"{"A":"1"}"#,
            ScalarType,
            r#"{"A":1}"#,
        ),
    ] {
        Bench::value(schema).repairs(&v(sent), kind, &v(repaired));
    }
}

#[test]
fn a_value_that_two_readings_fit_is_refused() {
    let either = |a: Value, b: Value| json!({"anyOf": [a, b]});
    let holds =
        |ty: &str| json!({"type": "object", "properties": {"a": {"type": ty}}, "required": ["a"]});
    for (schema, sent) in [
        (json!({"enum": ["mb", "MB"]}), r#""Mb""#),
        (json!({"enum": ["A", "B"]}), r#""A-""#),
        (json!({"enum": ["gzip", null]}), r#""none""#),
        (
            either(json!({"enum": ["mb", 1]}), json!({"enum": ["MB", 2]})),
            r#""Mb""#,
        ),
        (
            either(
                json!({"type": "string", "maxLength": 2}),
                json!({"type": "integer"}),
            ),
            r#""123""#,
        ),
        (either(holds("integer"), holds("array")), r#"{"a":"1"}"#),
    ] {
        assert!(Bench::value(schema).faults(&v(sent))[0].starts_with('v'));
    }
}

#[test]
fn a_union_is_explained_by_the_branch_that_was_meant() {
    let tagged = Bench::value(json!({"oneOf": [
        {"properties": {"kind": {"const": "circle"}, "radius": {"type": "number"}}, "required": ["kind", "radius"]},
        {"properties": {"kind": {"const": "square"}, "side": {"type": "number"}}, "required": ["kind", "side"]},
    ]}));
    tagged.refuses(
        &v(r#"{"kind":"square","radius":1}"#),
        "v.side: missing; expected a number",
    );
    tagged.refuses(
        &v(r#"{"kind":"Square","side":[]}"#),
        "v.side: expected a number, got []",
    );
    tagged.refuses(
        &v(r#"{"kind":"circel"}"#),
        r#"v.kind: expected one of "circle", "square", got "circel"; did you mean "circle"?"#,
    );
    tagged.refuses(
        &v(r#"{"side":1}"#),
        r#"v.kind: missing; expected one of "circle", "square""#,
    );
    tagged.repairs(
        &v(r#"{"Kind":"SQUARE","side":"2"}"#),
        EnumSpelling,
        &v(r#"{"kind":"square","side":2}"#),
    );

    let untagged = Bench::value(json!({"anyOf": [
        {"type": "object", "required": ["lat", "lon"]},
        {"type": "object", "required": ["street", "zip"]},
    ]}));
    untagged.refuses(&v(r#"{"zip":"1"}"#), "v.street: missing");
    untagged.refuses(
        &v("{}"),
        "expected an object with `lat`, `lon`, or an object with `street`, `zip`",
    );

    let sized = |ty: &str| json!({"properties": {"size": {"type": ty}}, "required": ["size"]});
    Bench::value(json!({"anyOf": [sized("integer"), sized("boolean")]}))
        .refuses(&v(r#"{"size":[]}"#), "v.size: expected an integer");
}

#[test]
fn an_open_object_has_its_keys_respelt_only_on_evidence() {
    let tool =
        Bench::foreign(json!({"properties": {"city": {}, "max_days": {}}, "required": ["city"]}));
    tool.accepts(r#"{"city":1,"maxDays":2}"#, r#"{"city":1,"maxDays":2}"#);
    tool.repairs(
        r#"{"City":1,"maxDays":2}"#,
        KeySpelling,
        r#"{"city":1,"max_days":2}"#,
    );
}

#[test]
fn null_is_absent_only_where_it_is_not_valid() {
    let tool = Bench::foreign(json!({"properties": {
        "limit": {"type": "integer"},
        "owner": {"type": ["string", "null"]},
        "rows": {"items": {"properties": {"note": {"type": "string"}}}},
    }}));
    let (sent, meant) = (
        r#"{"limit":null,"owner":null,"rows":[{"note":null}]}"#,
        r#"{"owner":null,"rows":[{}]}"#,
    );
    tool.repairs(sent, Placeholder, meant);
    let result = tool.call_strictly(sent);
    assert_eq!((result.text(), result.repairs()), (meant, &[][..]));
}

#[test]
fn references_resolve_within_the_document() {
    let tool = Bench::foreign(json!({
        "$id": "urn:example:tree",
        "properties": {
            "child": {"$ref": "#"},
            "a": {"$ref": "#/definitions/a~1b%20c"},
            "b": {"$ref": "#small", "minimum": 2},
            "c": {"$ref": "urn:example:tree#/properties/a"},
        },
        "definitions": {"a/b c": {"$anchor": "small", "maximum": 3}},
    }));
    let paths = tool.faults(r#"{"a":4,"child":{"b":1,"child":{"c":4}}}"#);
    let paths: Vec<_> = paths
        .iter()
        .map(|fault| fault.split(':').next().unwrap())
        .collect();
    assert_eq!(paths, ["a", "child.b", "child.child.c"]);

    let old = Bench::foreign(json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "properties": {"v": {"$ref": "#/definitions/n", "maximum": 1}},
        "definitions": {"n": {"type": "integer"}},
    }));
    old.accepts(&v("2"), &v("2"));
}

#[test]
fn a_schema_that_cannot_be_followed_is_refused_at_registration() {
    for (schema, pointer, words) in [
        (
            json!({"$ref": "other.json#/a"}),
            "/properties/v/$ref",
            "never fetched",
        ),
        (
            json!({"$ref": "#/nowhere"}),
            "/properties/v/$ref",
            "points to nothing",
        ),
        (json!({"$ref": "#/properties/v"}), "/properties/v", "loop"),
        (
            json!({"anyOf": [{"type": "null"}, {"$ref": "#/properties/v"}]}),
            "/properties/v",
            "loop",
        ),
        (
            json!({"type": "dict"}),
            "/properties/v/type",
            "expected null, boolean",
        ),
        (
            json!({"minimum": "1"}),
            "/properties/v/minimum",
            "expected a number",
        ),
        (
            json!({"multipleOf": 0}),
            "/properties/v/multipleOf",
            "positive",
        ),
        (
            json!({"pattern": "("}),
            "/properties/v/pattern",
            "cannot be enforced",
        ),
        (
            json!({"items": 3}),
            "/properties/v/items",
            "expected a schema",
        ),
    ] {
        let error = echo(json!({"properties": {"v": schema}})).unwrap_err();
        assert!(
            error.pointer() == pointer && error.to_string().contains(words),
            "{error}"
        );
    }
}

#[test]
fn a_malformed_pattern_is_called_so() {
    let error = super::echo(json!({"properties": {"v": {"pattern": "("}}})).unwrap_err();
    assert!(error.to_string().contains("is malformed"), "{error}");
}
