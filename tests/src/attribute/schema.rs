//! The schemas that `#[tool]` derives.

#![allow(dead_code, reason = "these types are here for their schemas")]

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tooldef::{Schema, Tool, tool};

use super::{schema, setup_error};

/// Whether the keys stand in this order in the tool's schema text.
fn in_order(tool: impl Tool, keys: &[&str]) -> bool {
    let text = tool.spec().input_schema().to_string();
    keys.iter()
        .map(|key| text.find(&format!("\"{key}\":{{")).unwrap())
        .is_sorted()
}

#[test]
fn parameters_make_one_object_in_the_order_written() {
    /// Search.
    #[tool(register = false)]
    async fn search(
        /// What to find.
        #[arg(min_len = 1, pattern = "^\\w+$")]
        title: &str,
        #[arg(default = 10, min = 1, max = 300)] limit: u8,
        #[arg(max_len = 3)] tags: Option<Vec<String>>,
    ) {
        let _ = (title, limit, tags);
    }

    let expected = concat!(
        r#"{"type":"object","properties":{"#,
        r#""title":{"type":"string","description":"What to find.","minLength":1,"pattern":"^\\w+$"},"#,
        r#""limit":{"type":"integer","format":"uint8","minimum":1,"maximum":255,"default":10},"#,
        r#""tags":{"type":["array","null"],"items":{"type":"string"},"maxItems":3}},"#,
        r#""required":["title"],"additionalProperties":false}"#
    );
    assert_eq!(SearchTool.spec().input_schema().to_string(), expected);
}

#[test]
fn struct_fields_keep_their_declared_order_at_every_depth() {
    #[derive(Deserialize, JsonSchema)]
    #[serde(rename_all = "camelCase")]
    struct Answer {
        working_out: Option<String>,
        #[serde(alias = "zz")]
        verdict: bool,
        steps: BTreeMap<String, Vec<Step>>,
        again: Option<Box<Answer>>,
    }

    #[derive(Deserialize, JsonSchema)]
    enum Step {
        Cite {
            url: Option<String>,
            page: Option<u8>,
        },
    }

    /// Answer.
    #[tool(register = false)]
    async fn nested(_answer: Answer) {}

    /// Answer.
    #[tool(register = false)]
    async fn flat(_z: u8, #[arg(flatten)] _answer: Answer, _a: u8) {}

    assert!(in_order(
        NestedTool,
        &["workingOut", "verdict", "steps", "again", "url", "page"]
    ));
    assert!(in_order(
        FlatTool,
        &["_z", "workingOut", "verdict", "steps", "again", "_a"]
    ));
}

#[test]
fn a_type_that_is_only_itself_does_not_hang() {
    #[derive(Deserialize, JsonSchema)]
    struct Nest(Vec<Nest>);

    /// Nest.
    #[tool(register = false)]
    async fn nest(#[arg(max_len = 2)] _nest: Nest) {}

    assert_eq!(
        schema(NestTool)["properties"]["_nest"],
        json!({"$ref": "#/$defs/Nest", "maxItems": 2})
    );
}

#[test]
fn two_types_of_one_name_get_two_definitions() {
    mod other {
        #[derive(serde::Deserialize, schemars::JsonSchema)]
        pub struct Id(String);
    }

    /// An [`Id`].
    ///
    /// ```
    /// Id(1);
    /// ```
    #[derive(Deserialize, JsonSchema)]
    struct Id(bool);

    /// Compare.
    #[tool(register = false)]
    async fn compare(_a: Id, _b: other::Id, _c: Id) {}

    let expected =
        json!({"Id": {"type": "boolean", "description": "An `Id`."}, "Id2": {"type": "string"}});
    assert_eq!(schema(CompareTool)["$defs"], expected);
}

#[test]
fn what_the_compiler_cannot_see_fails_the_build() {
    const LEAST: i32 = 5;

    #[derive(Deserialize, JsonSchema)]
    struct Größe(String);

    #[derive(Deserialize, JsonSchema)]
    struct Page {
        limit: u8,
    }

    /// A range on text.
    #[tool(register = false)]
    async fn kind(#[arg(min = 1)] _size: Option<Größe>) {}

    /// An empty range.
    #[tool(register = false)]
    async fn range(#[arg(min = LEAST, max = 4)] _n: i32) {}

    /// A default out of range.
    #[tool(register = false)]
    async fn outside(#[arg(default, min = LEAST)] _n: i32) {}

    /// A bound that JSON lacks.
    #[tool(register = false)]
    async fn infinite(#[arg(max = f64::INFINITY)] _n: f64) {}

    /// One name twice.
    #[tool(register = false)]
    async fn clash(#[arg(rename = "limit")] _n: u8, #[arg(flatten)] _page: Page) {}

    /// Two claims on every key.
    #[tool(register = false)]
    async fn greedy(#[arg(flatten)] _page: Page, #[arg(flatten)] _rest: BTreeMap<String, u8>) {}

    /// No fields.
    #[tool(register = false)]
    async fn fieldless(#[arg(flatten)] _size: Größe) {}

    /// No regular expression.
    #[tool(register = false)]
    async fn pattern(#[arg(pattern = "(")] _text: &str) {}

    for (error, expected) in [
        (setup_error(KindTool), "`_size`: `min` has no effect"),
        (
            setup_error(RangeTool),
            "its minimum is 5 and its maximum is 4",
        ),
        (
            setup_error(OutsideTool),
            "its default breaks its minimum of 5",
        ),
        (setup_error(InfiniteTool), "must be finite"),
        (setup_error(ClashTool), "two arguments named `limit`"),
        (setup_error(GreedyTool), "the only flattened one"),
        (setup_error(FieldlessTool), "`flatten` needs"),
        (setup_error(PatternTool), "_text/pattern"),
    ] {
        assert!(
            error.contains(expected) && error.contains("schema.rs:"),
            "{error}"
        );
    }
}

#[test]
fn a_types_own_schema_has_no_name_or_dialect() {
    #[derive(JsonSchema)]
    struct Tree {
        value: bool,
        children: Vec<Tree>,
    }

    let expected = concat!(
        r#"{"type":"object","properties":{"value":{"type":"boolean"},"#,
        r##""children":{"type":"array","items":{"$ref":"#"}}},"required":["value","children"]}"##
    );
    assert_eq!(Schema::of::<Tree>().to_string(), expected);
}
