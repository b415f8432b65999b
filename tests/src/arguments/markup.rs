//! What is left in the arguments when a model writes its call as markup, and a server translates it.

use serde_json::json;
use tooldef::RepairKind::*;

use super::Bench;
use super::typed::{taking, v};

#[test]
fn an_item_wrapper_is_the_list_that_it_holds() {
    let strings = taking!(Vec<String>);
    strings.repairs(&v(r#"{"item":["a","b"]}"#), Wrapper, r#"["a", "b"]"#);
    strings.repairs(&v(r#"{"item":"a"}"#), Wrapper, r#"["a"]"#);
    let rows = r#"{"item":[{"item":["1","2"]},{"item":"3"}]}"#;
    taking!(Vec<Vec<u8>>).repairs(&v(rows), Wrapper, "[[1, 2], [3]]");
    taking!(Option<Vec<u8>>).repairs(&v(r#""{\"item\":[1]}""#), Wrapper, "Some([1])");

    for open in [
        json!({"type": "array"}),
        json!({"type": "array", "items": {"type": "object"}}),
    ] {
        let tool = Bench::value(open);
        tool.repairs(
            &v(r#"{"item":[{"a":1},{"a":2}]}"#),
            Wrapper,
            &v(r#"[{"a":1},{"a":2}]"#),
        );
        tool.repairs(&v(r#"{"a":1}"#), SingleItem, &v(r#"[{"a":1}]"#));
        for list_in_disguise in [r#"{"rows":[{},{}]}"#, r#"{"0":{},"1":{}}"#] {
            tool.refuses(&v(list_in_disguise), "expected an array");
        }
    }
}

#[test]
fn an_item_key_that_could_be_an_items_own_is_not_unwrapped() {
    let list_of = |item| {
        Bench::value(
            json!({"type": "array", "items": {"type": "object", "properties": {"item": item}}}),
        )
    };
    list_of(json!({"type": "string"})).repairs(
        &v(r#"{"item":"tea"}"#),
        SingleItem,
        &v(r#"[{"item":"tea"}]"#),
    );
    list_of(json!({})).refuses(&v(r#"{"item":[{},{}]}"#), "expected an array");
    taking!(Vec<Vec<u8>>).refuses(&v(r#"{"item":[1,2]}"#), "expected an array");
}

#[test]
fn an_empty_tag_is_an_empty_list_unless_it_could_be_no_list() {
    let tool = taking!(Vec<String>);
    for empty in [r#""""#, r#""\n""#, r#""<item/>""#, r#""<v></v>""#] {
        tool.repairs(&v(empty), EmptyList, "[]");
    }
    tool.repairs(&v(r#""<br/>""#), SingleItem, r#"["<br/>"]"#);
    taking!(Option<Vec<String>>).refuses(&v(r#""""#), "expected an array");
}

fn order() -> Bench {
    let line = json!({"type": "object", "properties": {"sku": {"type": "string"}, "count": {"type": "integer"}}});
    Bench::foreign(
        json!({"type": "object", "additionalProperties": false, "properties": {
            "lines": {"type": "array", "items": line},
            "to": {"type": "object", "properties": {"zip": {"type": "string"}, "a": {}, "a.b": {}}},
            "labels": {"type": "object"},
            "to.city": {"type": "string"},
        }}),
    )
}

#[test]
fn path_keys_are_nested() {
    for (sent, nested) in [
        (
            r#"{"lines[1].sku":"b","lines[0].sku":"a","lines[1].count":"2"}"#,
            r#"{"lines":[{"sku":"a"},{"sku":"b","count":2}]}"#,
        ),
        (
            r#"{"lines.0.sku":"a","to[zip]":"1"}"#,
            r#"{"lines":[{"sku":"a"}],"to":{"zip":"1"}}"#,
        ),
        (
            r#"{"to.city":"Oslo","labels.7":"x"}"#,
            r#"{"to.city":"Oslo","labels":{"7":"x"}}"#,
        ),
    ] {
        order().repairs(sent, PathKey, nested);
    }
    let open = Bench::foreign(json!({"properties": {"to": {"type": "object"}}}));
    open.accepts(r#"{"to.zip":1}"#, r#"{"to.zip":1}"#);
}

#[test]
fn path_keys_that_leave_a_doubt_are_refused() {
    for sent in [
        r#"{"lines[1].sku":"a"}"#,
        r#"{"lines[99999999999].sku":"a"}"#,
        r#"{"lines":[],"lines[0].sku":"a"}"#,
        r#"{"lines[0].sku":"a","lines.0.sku":"b"}"#,
        r#"{"labels.app.example.com":"a"}"#,
        r#"{"to.a.b":1}"#,
        r#"{"to.":1}"#,
        r#"{"lines[0":1}"#,
    ] {
        assert!(order().faults(sent)[0].contains("unknown key"), "{sent}");
    }
}

#[test]
fn tags_come_off_a_key_unless_text_would_go_with_them() {
    let tool = taking!(u8);
    for key in [
        "v</arg_key>",
        "<arg_key>V</arg_key><arg_value>",
        "<parameter=v",
        "<|tool_sep|>v",
    ] {
        tool.repairs(&json!({key: 1}).to_string(), TemplateTag, "1");
    }
    for key in ["v</arg_key><arg_value>2", "<old>v"] {
        assert!(tool.faults(&json!({key: 1}).to_string())[0].contains("v: missing"));
    }
}

#[test]
fn only_closers_and_tokens_may_follow_the_arguments() {
    let tool = taking!(u8);
    for (after, kind) in [
        ("}", ExtraBracket),
        ("]}\n", ExtraBracket),
        ("<|call|>", TemplateTag),
        ("}\n</tool_call><｜tool▁call▁end｜>", TemplateTag),
    ] {
        tool.repairs(&(v("1") + after), kind, "1");
    }
    for after in [
        r#"},"w":2}"#,
        "<|call|>then stop",
        "<|call",
        r#"<|call|>{"v":2}"#,
    ] {
        tool.refuses(&(v("1") + after), "expected nothing after");
    }
}
