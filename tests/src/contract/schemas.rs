//! How changes to a schema are classed.
#![allow(dead_code, reason = "the types are here for their schemas")]

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tooldef::{Tool, tool};

use super::{between, changes, echo, manager, runs, said};

fn parameter(schema: &Value) -> Value {
    json!({"type": "object", "properties": {"p": schema}, "additionalProperties": false})
}

#[tokio::test]
async fn narrowing_is_breaking_with_a_call_and_widening_is_compatible() {
    let closed = |properties: Value| json!({"type": "object", "properties": properties, "additionalProperties": false});
    let variant = |tag: &str, ty: &str| json!({"type": "object", "properties": {"kind": {"const": tag}, "n": {"type": ty}}, "required": ["kind", "n"]});
    for (wide, narrow, sentence) in [
        (
            json!({"type": "number"}),
            json!({"type": "integer"}),
            "`p` can no longer be a fraction",
        ),
        (
            json!({"type": ["string", "null"]}),
            json!({"type": "string"}),
            "`p` can no longer be null",
        ),
        (
            json!({"enum": ["a", "b"]}),
            json!({"const": "a"}),
            r#"`p` can no longer be "b""#,
        ),
        (
            json!({"type": "string"}),
            json!({"enum": ["a"]}),
            r#"`p` must now be one of ["a"]"#,
        ),
        (
            json!({"maximum": 9007199254740993u64}),
            json!({"maximum": 9007199254740992u64}),
            "`p` must now be at most 9007199254740992",
        ),
        (
            json!({"minimum": 0}),
            json!({"exclusiveMinimum": 0}),
            "`p` must now be greater than 0",
        ),
        (
            json!({"multipleOf": 2}),
            json!({"multipleOf": 4}),
            "`p` must now be a multiple of 4",
        ),
        (
            json!({"pattern": "^x+$"}),
            json!({"pattern": "^x+$", "maxLength": 3}),
            "`p` must now have at most 3 characters",
        ),
        (
            json!({"type": "string"}),
            json!({"type": "string", "pattern": "^\\d+$"}),
            "`p` must now match `^\\d+$`",
        ),
        (
            json!({"type": "array"}),
            json!({"type": "array", "uniqueItems": true}),
            "`p` must now have no repeated items",
        ),
        (
            json!({"prefixItems": [true, {"maximum": 2}]}),
            json!({"prefixItems": [true, {"maximum": 1}]}),
            "`p[1]` must now be at most 1",
        ),
        (
            json!({"additionalProperties": {"maximum": 2}}),
            json!({"additionalProperties": {"maximum": 1}}),
            "`p.*` must now be at most 1",
        ),
        (
            closed(json!({"a": {}, "b": {}})),
            closed(json!({"a": {}})),
            "`p.b` was removed",
        ),
        (
            json!({"type": "object"}),
            json!({"type": "object", "required": ["a"]}),
            "`p.a` must now be present",
        ),
        (
            json!({"oneOf": [variant("x", "null"), variant("y", "null")]}),
            json!({"oneOf": [variant("y", "null")]}),
            r#"`p` can no longer be an object with `kind = "x"`"#,
        ),
        (
            json!({"oneOf": [variant("x", "null"), variant("y", "number")]}),
            json!({"oneOf": [variant("y", "integer"), variant("x", "null")]}),
            r#"where kind = "y", `p.n` can no longer be a fraction"#,
        ),
    ] {
        let [wide, narrow] = [&wide, &narrow].map(|schema| manager(echo(&parameter(schema))));
        let narrowed = between(&wide, &narrow);
        assert_eq!(said(&narrowed), [format!("breaking: {sentence}")]);
        let example = narrowed[0].example().unwrap();
        assert!(
            runs(&wide, example).await && !runs(&narrow, example).await,
            "{narrowed}"
        );
        let widened = between(&narrow, &wide);
        assert!(!widened.is_empty() && !widened.is_breaking(), "{widened}");
    }
}

#[test]
fn what_cannot_be_decided_is_breaking_and_says_so() {
    let [old, new] = ["^a+$", "^a*$"].map(|pattern| echo(&parameter(&json!({"pattern": pattern}))));
    let changes = changes(old, new);
    assert!(changes.is_breaking() && changes[0].example().is_none());
    assert!(
        changes[0].sentence().contains("could not be decided"),
        "{changes}"
    );
}

#[test]
fn a_condition_that_stays_does_not_hide_a_compatible_change() {
    let schema = |most: u8| {
        echo(&json!({
            "properties": {"n": {"maximum": most}},
            "if": {"required": ["a"]}, "then": {"required": ["b"]},
            "oneOf": [{"required": ["x"]}, {"required": ["y"]}],
            "not": {"required": ["z"]},
        }))
    };
    assert_eq!(
        said(&changes(schema(1), schema(2))),
        ["compatible: `n` need no longer be at most 1"]
    );
}

#[test]
fn the_way_that_a_schema_is_written_does_not_count() {
    let inline = parameter(&json!({"type": ["integer", "null"]}));
    let mut referred = parameter(&json!({"$ref": "#/definitions/n"}));
    referred["definitions"] = json!({"n": {"type": "integer", "nullable": true}});
    assert!(!changes(echo(&inline), echo(&referred)).is_breaking());
    let reordered: tooldef::Schema = r#"{"properties":{"p":{"type":["integer","null"]}},"type":"object","additionalProperties":false}"#.parse().unwrap();
    assert!(
        changes(
            echo(&inline),
            echo(&inline).map_spec(|it| it.with_input_schema(reordered))
        )
        .is_empty()
    );

    let [old, new] =
        ["Old.", "New."].map(|text| echo(&parameter(&json!({"items": {"description": text}}))));
    assert_eq!(
        said(&changes(old, new)),
        [r#"wording: the description of `p[]` was "Old.", and is now "New.""#]
    );
}

#[test]
fn a_schema_that_explodes_is_answered_all_the_same() {
    let schema = |leaf: &str| {
        let mut schema = parameter(&json!({"$ref": "#/$defs/d0"}));
        for level in 0..40 {
            let next = json!({"$ref": format!("#/$defs/d{}", level + 1)});
            let either =
                json!({"anyOf": [{"properties": {"a": next}}, {"properties": {"b": next}}]});
            schema["$defs"][format!("d{level}")] =
                json!({"properties": {"c": next}, "required": ["c"], "allOf": [either]});
        }
        schema["$defs"]["d40"] = json!({"type": leaf});
        echo(&schema)
    };
    assert!(changes(schema("number"), schema("integer")).is_breaking());
}

mod old {
    use super::*;

    #[derive(Deserialize, JsonSchema)]
    #[serde(tag = "kind")]
    pub enum Filter {
        Not { inner: Box<Filter> },
        Age { years: u16 },
    }

    #[derive(Default, Serialize, JsonSchema)]
    pub struct Page {
        total: u32,
        next: Option<String>,
    }

    #[derive(Deserialize, JsonSchema)]
    #[serde(untagged)]
    pub enum Place {
        Point { x: u8, y: u8 },
    }
}

mod new {
    use super::*;

    #[derive(Deserialize, JsonSchema)]
    #[serde(tag = "kind")]
    pub enum Filter {
        Name { text: String },
        Not { inner: Box<Filter> },
        Age { years: u8 },
    }

    #[derive(Default, Serialize, JsonSchema)]
    pub struct Page {
        total: Option<u32>,
        next: Option<String>,
        took: f64,
    }

    #[derive(Deserialize, JsonSchema)]
    #[serde(untagged)]
    pub enum Place {
        Line { x: u8 },
        Point { x: u8, y: u8 },
    }
}

/// A tool that takes or gives this type.
macro_rules! act {
    ($ty:ty) => {{
        /// Act.
        #[tool(register = false)]
        async fn act(p: $ty) {
            _ = p;
        }
        ActTool.into_any()
    }};
    (-> $ty:ty) => {{
        /// Act.
        #[tool(register = false)]
        async fn act() -> $ty {
            Default::default()
        }
        ActTool.into_any()
    }};
}

#[tokio::test]
async fn rust_types_are_followed_through_recursion_and_tags() {
    let (old, new) = (manager(act!(old::Filter)), manager(act!(new::Filter)));
    let changes = between(&old, &new);
    let breaking: Vec<_> = changes.iter().filter(|it| it.is_breaking()).collect();
    assert_eq!(
        (breaking.len(), breaking[0].sentence()),
        (
            1,
            r#"where kind = "Age", `p.years` must now be at most 255"#
        )
    );
    let example = breaking[0].example().unwrap();
    assert!(runs(&old, example).await && !runs(&new, example).await);
    assert!(
        said(&changes)
            .contains(&r#"compatible: `p` can now be an object with `kind = "Name"`"#.to_owned()),
        "{changes}"
    );
}

#[test]
fn what_a_rust_type_refuses_beyond_its_schema_counts() {
    for (old, new, is_breaking) in [
        (act!(u32), act!(i64), false),
        (act!(u64), act!(i64), true),
        (act!(i32), act!(f64), false),
        (act!(i64), act!(f64), true),
        (act!(f32), act!(f64), false),
        (act!(f64), act!(f32), true),
        (act!(u8), act!(Option<u8>), false),
        (act!(String), act!(std::net::IpAddr), true),
        (act!(old::Place), act!(new::Place), true),
    ] {
        let changes = changes(old, new);
        assert_eq!(changes.is_breaking(), is_breaking, "{changes}");
        assert!(
            changes
                .iter()
                .all(|it| it.is_breaking() == it.example().is_some()),
            "{changes}"
        );
    }
}

#[test]
fn every_new_result_must_fit_the_old_schema() {
    let changed = changes(act!(-> old::Page), act!(-> new::Page));
    let breaking: Vec<_> = changed.iter().filter(|it| it.is_breaking()).collect();
    assert_eq!(
        (breaking.len(), breaking[0].sentence()),
        (1, "`<output>.total` can now be null"),
        "{changed}"
    );
    assert!(
        !breaking[0].voids_approvals()
            && breaking[0].example().unwrap().contains(r#""total":null"#)
    );
    assert!(!changes(act!(-> Vec<u64>), act!(-> Vec<u8>)).is_breaking());
    assert!(changes(act!(-> Vec<u8>), act!(-> Vec<u64>)).is_breaking());
}

#[test]
fn a_call_that_stays_valid_and_does_something_else_is_breaking() {
    #[derive(Deserialize, JsonSchema)]
    #[serde(untagged)]
    #[expect(dead_code)]
    enum Rounding {
        Float(f64),
        Integer(i64),
    }
    for (old, new) in [
        (act!(Option<String>), act!(tooldef::Patch<String>)),
        (act!(i64), act!(Rounding)),
    ] {
        let changes = changes(old, new);
        assert!(changes.is_breaking(), "{changes}");
    }
}
