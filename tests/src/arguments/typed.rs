//! What a `#[tool]` asks beyond its schema's letter.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroI8;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tooldef::RepairKind::*;
use tooldef::tool;

use super::Bench;

/// A tool with one parameter `v` of this type, which answers with its `Debug` text.
macro_rules! taking {
    ($type:ty) => {{
        /// Show.
        #[tooldef::tool(register = false)]
        async fn show(v: $type) -> String {
            format!("{v:?}")
        }
        Bench::new(|| ShowTool)
    }};
}
pub(super) use taking;

pub(super) fn v(value: &str) -> String {
    format!(r#"{{"v":{value}}}"#)
}

#[test]
fn numbers_arrive_exactly_or_not_at_all() {
    let tool = taking!(u64);
    tool.accepts(&v("9007199254740993.0"), "9007199254740993");
    tool.accepts(&v("1.8446744073709551615e19"), "18446744073709551615");
    tool.accepts(&v("-0"), "0");
    tool.refuses(
        &v("1e999999999999999999999"),
        "from 0 to 18446744073709551615",
    );
    taking!(i32).refuses(&v("2147483648"), "from -2147483648 to 2147483647");
    taking!(i128).accepts(&v(&format!("{}.0", i128::MIN)), &i128::MIN.to_string());
    taking!(NonZeroI8).refuses(&v("0"), "anything but 0");

    let tool = taking!(f32);
    tool.accepts(&v("0.1"), "0.1");
    for lossy in ["1e60", "1e-60", "16777217", r#""1e60""#] {
        tool.refuses(&v(lossy), "range and precision");
    }
    let tool = taking!(f64);
    tool.accepts(&v("2.2250738585072011e-308"), "2.225073858507201e-308");
    tool.refuses(&v("9007199254740993"), "range and precision");
    tool.refuses(&v(r#""inf""#), "expected a number");
    taking!(Value).refuses(
        &v(r#"{"id":[18446744073709551617]}"#),
        "v.id[0]: expected a number within",
    );
}

#[derive(Debug, Deserialize, JsonSchema)]
#[expect(dead_code)]
struct Side {
    length: u16,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "kind")]
#[expect(dead_code)]
enum Shape {
    Circle { radius: u8 },
    Square(Side),
}

#[derive(Debug, Deserialize, JsonSchema)]
#[expect(dead_code)]
struct Figure {
    name: String,
    #[serde(flatten)]
    shape: Shape,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
#[expect(dead_code)]
enum Target {
    Id { id: u8 },
    Name { name: String },
    Forced { id: u8, force: bool },
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Nothing {}

#[test]
fn unknown_keys_are_refused_wherever_serde_would_drop_them() {
    let tool = taking!(Vec<Option<Figure>>);
    let square = r#"[Some(Figure { name: "a", shape: Square(Side { length: 2 }) })]"#;
    tool.accepts(&v(r#"[{"length":2.0,"kind":"Square","name":"a"}]"#), square);
    tool.repairs(
        &v(r#"[{"Length":"2","kind":"square","name":"a"}]"#),
        KeySpelling,
        square,
    );
    tool.refuses(
        &v(r#"[{"name":"a","kind":"Square","length":2,"radius":1}]"#),
        "v[0].radius: unknown key; allowed keys: `name`, `kind`, `length`",
    );
    let target = taking!(Target);
    target.refuses(&v(r#"{"id":1,"name":"a"}"#), "v.name: unknown key");
    // serde would stop at `Id`.
    target.refuses(&v(r#"{"id":1,"force":true}"#), "v.force: unknown key");
    taking!(BTreeMap<String, (Side,)>).refuses(
        &v(r#"{"a":[{"length":1,"width":1}]}"#),
        "v.a[0].width: unknown key",
    );
    taking!(Side).refuses(&v("[1]"), "expected an object with `length`");
    taking!(Nothing).refuses(&v(r#"{"a":1}"#), "v.a: unknown key");
}

#[test]
fn maps_and_free_values_take_any_key() {
    #[derive(Debug, Deserialize, JsonSchema)]
    #[expect(dead_code)]
    struct Labelled {
        user_id: u8,
        #[serde(flatten)]
        labels: BTreeMap<String, u8>,
    }
    taking!(Labelled).accepts(
        &v(r#"{"user_id":1,"userId":2.0}"#),
        r#"Labelled { user_id: 1, labels: {"userId": 2} }"#,
    );
    taking!(Value).accepts(
        &v(r#"{"a":{"b":null}}"#),
        r#"Object {"a": Object {"b": Null}}"#,
    );
}

#[test]
fn what_schemars_states_is_enforced() {
    #[derive(Debug, Deserialize, JsonSchema)]
    #[expect(dead_code)]
    struct Contact {
        #[schemars(range(min = 18))]
        age: u8,
        #[schemars(email)]
        email: String,
        #[schemars(url)]
        home: String,
        #[schemars(inner(length(max = 2)))]
        initials: Vec<String>,
        tags: BTreeSet<char>,
    }
    let text = v(r#"{"age":17,"email":"me","home":"here","initials":["abc"],"tags":["a","a"]}"#);
    assert_eq!(
        taking!(Contact).faults(&text),
        [
            "v.age: expected an integer from 18 to 255, got 17",
            r#"v.email: expected an email address, got "me""#,
            r#"v.home: expected an absolute URL, got "here""#,
            r#"v.initials[0]: expected a string of at most 2 characters, got 3 characters: "abc""#,
            r#"v.tags: expected unique items, got "a" at [0] and [1]"#,
        ]
    );
}

#[test]
fn null_asks_for_a_default_unless_it_is_a_value_of_its_own() {
    #[derive(Debug, Deserialize, JsonSchema)]
    #[expect(dead_code)]
    struct Paging {
        #[serde(default)]
        skip: u8,
        #[serde(default = "ten")]
        limit: Option<u8>,
    }
    fn ten() -> Option<u8> {
        Some(10)
    }
    let (tool, text) = (taking!(Paging), v(r#"{"skip":null,"limit":null}"#));
    tool.accepts(&text, "Paging { skip: 0, limit: None }");
    assert_eq!(
        tool.call_strictly(&text).text(),
        "Paging { skip: 0, limit: Some(10) }"
    );
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
struct Isbn;

impl TryFrom<String> for Isbn {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        assert_ne!(text, "panic");
        text.starts_with("978")
            .then_some(Self)
            .ok_or("an ISBN starts with 978")
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "(u8, u8)")]
struct Pages;

impl TryFrom<(u8, u8)> for Pages {
    type Error = &'static str;

    fn try_from((first, last): (u8, u8)) -> Result<Self, Self::Error> {
        (first <= last)
            .then_some(Self)
            .ok_or("the range runs backwards")
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[expect(dead_code)]
struct Loan {
    days: u8,
    pages: Option<Pages>,
    isbn: Isbn,
}

/// Lend.
#[tool(register = false)]
async fn lend(loans: Vec<Loan>, spare: Option<(Isbn, u8)>) -> String {
    format!("{loans:?} {spare:?}")
}

#[test]
fn errors_of_a_types_own_deserialize_get_paths() {
    let tool = Bench::new(|| LendTool);
    let loans =
        r#"[{"days":1,"isbn":"978"},{"days":1,"pages":[5,2],"isbn":"1"},{"isbn":"2","days":1}]"#;
    assert_eq!(
        tool.faults(&format!(r#"{{"loans":{loans},"spare":["3",1]}}"#)),
        [
            "loans[1].pages: the range runs backwards; got [5,2]",
            r#"loans[1].isbn: an ISBN starts with 978; got "1""#,
            r#"loans[2].isbn: an ISBN starts with 978; got "2""#,
            r#"spare[0]: an ISBN starts with 978; got "3""#,
        ]
    );
}

#[test]
fn they_are_listed_beside_the_schemas_faults() {
    assert_eq!(
        Bench::new(|| LendTool)
            .faults(r#"{"loans":[{"days":300,"isbn":"1"},{"isbn":"978"}],"spare":[{},1]}"#),
        [
            "loans[0].days: expected an integer from 0 to 255, got 300",
            "loans[1].days: missing; expected an integer from 0 to 255",
            "spare[0]: expected a string, got {}",
            r#"loans[0].isbn: an ISBN starts with 978; got "1""#,
        ]
    );
}

#[test]
fn a_deserialize_that_panics_fails_only_its_call() {
    let tool = Bench::new(|| LendTool);
    for loan in [
        r#"{"isbn":"panic","days":1}"#,
        r#"{"isbn":"panic","days":1,"extra":1}"#,
    ] {
        let result = tool.call(&format!(r#"{{"loans":[{loan}]}}"#));
        assert!(
            result.is_error() && !result.text().contains("assertion"),
            "{}",
            result.text()
        );
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
#[expect(dead_code)]
enum LargerFirst {
    Forced { id: u8, force: bool },
    Id { id: u8 },
}

#[test]
fn an_untagged_enum_with_its_larger_variant_first_takes_both() {
    let tool = taking!(LargerFirst);
    tool.accepts(&v(r#"{"id":1}"#), "Id { id: 1 }");
    let forced = "Forced { id: 1, force: true }";
    tool.accepts(&v(r#"{"id":1,"force":true}"#), forced);
    tool.repairs(&v(r#"{"id":1,"force":"true"}"#), ScalarType, forced);
}

#[derive(Debug, Deserialize, JsonSchema)]
#[expect(dead_code)]
enum Volume {
    Mute,
    Level(u8),
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "op")]
enum Switch {
    On,
    Off,
}

#[test]
fn a_word_for_a_variant_that_is_an_object_is_shown_the_object() {
    taking!(Option<Volume>).refuses(
        &v(r#""Level""#),
        r#"expected "Mute", or an object with `Level`"#,
    );
    taking!(Switch).refuses(
        &v(r#""On""#),
        r#"expected an object with `op` set to "On", or an object with `op` set to "Off""#,
    );
}

#[test]
fn a_fault_in_a_maps_key_quotes_the_key() {
    assert_eq!(
        taking!(BTreeMap<u8, Vec<bool>>).faults(&v(r#"{"1":[],"256":[true]}"#)),
        [r#"v.256: unusable key: expected an integer from 0 to 255, got "256""#]
    );
}

#[test]
fn the_allowed_keys_are_listed_once_for_an_object() {
    assert_eq!(
        taking!(bool).faults(r#"{"v":true,"a":1,"b":2}"#),
        ["a: unknown key; allowed keys: `v`", "b: unknown key"]
    );
}

#[derive(Debug, Deserialize, JsonSchema)]
#[expect(dead_code)]
struct Sketch {
    id: u8,
    #[serde(flatten)]
    shape: Option<Shape>,
}

#[test]
fn an_optional_flattened_enum_is_repaired_and_explained_once_it_is_begun() {
    let tool = taking!(Sketch);
    tool.accepts(&v(r#"{"id":1}"#), "Sketch { id: 1, shape: None }");
    tool.repairs(
        &v(r#"{"id":1,"kind":"Square","length":"2"}"#),
        ScalarType,
        "Sketch { id: 1, shape: Some(Square(Side { length: 2 })) }",
    );
    tool.refuses(&v(r#"{"id":1,"kind":"Square"}"#), "v.length: missing");
    tool.refuses(&v(r#"{"id":1,"kind":"Blob"}"#), "v.kind: expected one of");
}

#[test]
fn a_nested_key_that_only_a_later_variant_has_is_refused() {
    #[derive(Debug, Deserialize, JsonSchema)]
    #[expect(dead_code)]
    struct Plain {
        id: u8,
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    #[expect(dead_code)]
    struct Forced {
        id: u8,
        force: Option<bool>,
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(untagged)]
    #[expect(dead_code)]
    enum Targets {
        Plain(Vec<Plain>),
        Forced(Vec<Forced>),
    }
    let tool = taking!(Targets);
    tool.accepts(&v(r#"[{"id":1}]"#), "Plain([Plain { id: 1 }])");
    tool.refuses(&v(r#"[{"id":1,"force":true}]"#), "v[0].force: unknown key");
}

#[test]
fn items_in_tags_are_not_taken_for_one_item() {
    taking!(Vec<String>).refuses(&v(r#""<item>a</item><item>b</item>""#), "expected an array");
}
