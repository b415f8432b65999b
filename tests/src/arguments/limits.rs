//! Inputs and schemas built to be slow. A test here would not finish if its time were not about linear.

use serde_json::{Map, Value, json};
use tooldef::Limits;

use super::typed::{taking, v};
use super::{Bench, echo};

fn nested(depth: usize, open: &str, core: &str, close: &str) -> String {
    [&open.repeat(depth), core, &close.repeat(depth)].concat()
}

#[test]
fn size_and_depth_are_limited() {
    let tool = Bench::value(json!(true));
    let deepest = v(&nested(63, "[", "", "]"));
    tool.accepts(&deepest, &deepest);
    tool.refuses(&v(&nested(64, "[", "", "]")), "more than 64 levels");
    tool.refuses(&"[".repeat(1 << 20), "more than 64 levels");
    tool.refuses(
        &v(&format!("\"{}\"", "x".repeat(4 << 20))),
        "the limit is 4194304",
    );

    let hidden = Value::from(nested(64, "[", "", "]")).to_string();
    Bench::value(json!({"type": "array"})).refuses(&v(&hidden), "v: expected an array");
}

#[test]
fn each_limit_is_a_setting() {
    let limits = Limits::new()
        .argument_bytes(40)
        .argument_depth(2)
        .listed_faults(2)
        .quoted_chars(4);
    let tool = Bench::limited(
        || echo(json!({"additionalProperties": {"type": "null"}})).unwrap(),
        limits,
    );
    tool.refuses(&v(&"1".repeat(35)), "41 bytes long, and the limit is 40");
    tool.refuses(&v("[[]]"), "more than 2 levels");
    let text = tool
        .call(r#"{"a":123456,"b":1,"c":1,"d":1}"#)
        .text()
        .to_owned();
    assert!(
        text.ends_with("- a: expected null, got 1234…\n- b: expected null, got 1\n- and 2 more"),
        "{text}"
    );
}

#[test]
fn a_refusal_stays_short() {
    let members: Map<_, _> = (0..200)
        .map(|n| (format!("{n}{}", "é".repeat(2000)), "🌧".repeat(2000).into()))
        .collect();
    let result = Bench::foreign(json!({"additionalProperties": {"type": "null"}}))
        .call(&Value::from(members).to_string());
    assert!(
        result.text().chars().count() < 20 * 200 && result.text().ends_with("and 180 more"),
        "{}",
        result.text()
    );
}

#[test]
fn shared_references_are_judged_once() {
    for keyword in ["anyOf", "allOf"] {
        let mut definitions = Map::new();
        for level in 0..60 {
            let next = json!({"$ref": format!("#/$defs/{}", level + 1)});
            definitions.insert(level.to_string(), json!({keyword: [next, next]}));
        }
        definitions.insert(
            "60".to_owned(),
            json!({"type": "object", "properties": {"n": {"type": "integer"}}}),
        );
        let tool = Bench::foreign(
            json!({"properties": {"v": {"$ref": "#/$defs/0"}}, "$defs": definitions}),
        );
        tool.accepts(&v(r#"{"n":1}"#), &v(r#"{"n":1}"#));
        assert_eq!(tool.call(&v(r#"{"n":"1"}"#)).text(), v(r#"{"n":1}"#));
        for invalid in [r#"{"n":"x"}"#, r#""x""#] {
            assert!(tool.faults(&v(invalid))[0].starts_with('v'));
        }
    }
}

#[test]
fn nested_unions_do_not_multiply() {
    let branch = |key: &str| json!({"type": "object", "properties": {"v": {"$ref": "#"}, "n": {"type": "integer"}, key: true}});
    let tool = Bench::foreign(json!({"anyOf": [branch("a"), branch("b"), branch("c")]}));
    let deep = |core: &str| nested(62, r#"{"v":"#, core, "}");
    tool.accepts(&deep(r#"{"n":1}"#), &deep(r#"{"n":1}"#));
    assert_eq!(tool.call(&deep(r#"{"n":"1"}"#)).text(), deep(r#"{"n":1}"#));
    assert!(!tool.faults(&deep(r#"{"n":"x"}"#)).is_empty());
}

#[test]
fn a_recursive_array_is_not_wrapped_for_ever() {
    Bench::value(json!({"type": "array", "items": {"$ref": "#/properties/v"}}))
        .refuses(&v("1"), "v: expected an array");
}

#[test]
fn a_long_chain_of_subschemas_does_not_overflow_the_stack() {
    let link = |level: usize| {
        (
            level.to_string(),
            json!({"anyOf": [{"$ref": format!("#/$defs/{}", level + 1)}, {"maxLength": 0, "maxProperties": 0}]}),
        )
    };
    let chain = |length: usize| {
        let mut definitions: Map<_, _> = (0..length).map(link).collect();
        definitions.insert(
            length.to_string(),
            json!({"type": "object", "properties": {"v": {"$ref": "#/$defs/0"}}}),
        );
        Bench::foreign(json!({"$ref": "#/$defs/0", "$defs": definitions}))
    };
    chain(20_000).refuses(&v("1"), "nested too deeply");
    for depth in [4, 8, 9, 10, 11, 60] {
        assert!(
            !chain(50)
                .faults(&nested(depth, r#"{"v":"#, r#""x""#, "}"))
                .is_empty()
        );
    }
}

#[test]
fn wide_values_are_linear() {
    let numbers: Vec<_> = (0..40_000).map(|n| format!(r#""{n}""#)).collect();
    let set = Bench::value(json!({"items": {"type": "integer"}, "uniqueItems": true}));
    let result = set.call(&v(&format!("[{}]", numbers.join(","))));
    assert_eq!((result.is_error(), result.repairs().len()), (false, 1024));

    #[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
    #[expect(dead_code)]
    struct One {
        one: Option<u8>,
    }
    let members: Vec<_> = numbers.iter().map(|key| format!("{key}:1")).collect();
    assert_eq!(
        taking!(One)
            .faults(&v(&format!("{{{}}}", members.join(","))))
            .len(),
        20
    );

    let repeated = format!(
        r#"{{"v":[{}],{}}}"#,
        numbers.join(","),
        vec![r#""v":[]"#; 40_000].join(",")
    );
    assert!(set.faults(&repeated)[0].contains("given twice"));

    let name = "abcdefghijklmnop";
    let spellings = (1..1 << name.len()).map(|capitals: u32| {
        let letter = |(at, c): (usize, char)| match capitals >> at & 1 {
            0 => c,
            _ => c.to_ascii_uppercase(),
        };
        (name.char_indices().map(letter).collect::<String>(), 1)
    });
    let result =
        Bench::foreign(json!({"required": [name]})).call(&Value::from_iter(spellings).to_string());
    assert_eq!(result.text(), json!({name: 1}).to_string());
}

#[test]
fn a_long_list_of_values_is_respelt_in_linear_time() {
    let words = |stem: &str| Value::from_iter((0..20_000).map(|n| format!("{stem}_{n}")));
    let result = Bench::value(json!({"items": {"enum": words("value")}}))
        .call(&v(&words("Value").to_string()));
    assert_eq!(result.text(), v(&words("value").to_string()));
}

#[test]
fn the_branches_of_a_union_do_not_multiply_memory() {
    let peak = |branches: usize, is_tagged: bool| {
        let branch = |n| {
            let mut branch =
                json!({"properties": {"n": {"type": "integer"}}, "required": [format!("k{n}")]});
            if is_tagged {
                branch["properties"]["kind"] = json!({"const": n});
            }
            branch
        };
        let tool =
            Bench::value(json!({"items": {"anyOf": Value::from_iter((0..branches).map(branch))}}));
        let text = v(&format!(
            r#"[{}{{"kind":0,"k0":1,"n":"1"}}]"#,
            r#"{"kind":1,"k1":1},"#.repeat(2_000)
        ));
        allocation_counter::measure(|| assert!(!tool.call(&text).is_error())).bytes_max
    };
    for is_tagged in [true, false] {
        assert!(peak(50, is_tagged) < 2 * peak(2, is_tagged));
    }
}
