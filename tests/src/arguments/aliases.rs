//! Aliases appear in no schema, and are valid all the same.
#![expect(dead_code)]

use schemars::JsonSchema;
use serde::Deserialize;
use tooldef::RepairKind::ScalarType;
use tooldef::tool;

use super::Bench;
use super::typed::{taking, v};

#[derive(Debug, Deserialize, JsonSchema)]
struct Line {
    #[serde(alias = "qty")]
    #[schemars(range(max = 9))]
    quantity: u8,
    #[serde(alias = "color")]
    colour: Option<Colour>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Colour {
    #[serde(alias = "azure", alias = "navy")]
    Blue,
    #[serde(alias = "crimson")]
    Red,
    #[serde(alias = "gray")]
    Grey,
}

#[test]
fn a_field_alias_keeps_the_fields_constraints() {
    let tool = taking!(Vec<Line>);
    let line = "[Line { quantity: 2, colour: Some(Red) }]";
    tool.accepts(&v(r#"[{"qty":2,"color":"red"}]"#), line);
    tool.accepts(&v(r#"[{"color":"crimson","qty":2.0}]"#), line);
    tool.repairs(&v(r#"[{"qty":"2","color":"RED"}]"#), ScalarType, line);
    tool.refuses(
        &v(r#"[{"qty":10}]"#),
        "v[0].quantity: expected an integer from 0 to 9, got 10",
    );
    tool.refuses(&v(r#"[{"qty":[]}]"#), "v[0].quantity: expected an integer");
    tool.refuses(&v(r#"[{"quantity":1,"qty":2}]"#), "v[0].qty: unknown key");
    tool.refuses(
        &v(r#"[{"quantity":1,"count":2}]"#),
        "v[0].count: unknown key",
    );
}

#[test]
fn any_number_of_items_may_use_one() {
    let lines = vec![r#"{"qty":1,"color":"gray"}"#; 5000].join(",");
    let result = taking!(Vec<Line>).call_exactly(&v(&format!("[{lines}]")));
    assert_eq!(result.text().matches("Grey").count(), 5000);
}

#[test]
fn a_variant_alias_selects_its_variant() {
    let tool = taking!(Vec<Colour>);
    tool.accepts(
        &v(r#"["azure","navy","crimson","gray"]"#),
        "[Blue, Blue, Red, Grey]",
    );
    tool.refuses(&v(r#"["green"]"#), "expected one of");

    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(tag = "op")]
    enum Step {
        #[serde(alias = "mv")]
        Move {
            #[serde(alias = "n")]
            #[schemars(range(max = 9))]
            steps: u8,
        },
        #[serde(alias = "Quit")]
        Stop {
            #[serde(alias = "n", default)]
            code: u8,
        },
    }
    let tool = taking!(Vec<Step>);
    tool.accepts(
        &v(r#"[{"op":"mv","n":1},{"n":20,"op":"Stop"},{"op":"Quit"}]"#),
        "[Move { steps: 1 }, Stop { code: 20 }, Stop { code: 0 }]",
    );
    tool.refuses(
        &v(r#"[{"op":"mv","n":10}]"#),
        "v[0].steps: expected an integer from 0 to 9",
    );

    #[derive(Debug, Deserialize, JsonSchema)]
    enum Change {
        #[serde(alias = "Plus")]
        Add(u8),
        Rename(String),
    }
    taking!(Change).accepts(&v(r#"{"Plus":1}"#), "Add(1)");
}

#[test]
fn an_alias_that_could_be_either_of_two_variants_gets_the_constraints_of_both() {
    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(tag = "op")]
    enum Transfer {
        #[serde(alias = "Give")]
        Debit {
            #[schemars(range(max = 100))]
            amount: u32,
        },
        Quote {
            amount: u32,
        },
    }
    let tool = taking!(Transfer);
    tool.accepts(&v(r#"{"op":"Give","amount":100}"#), "Debit { amount: 100 }");
    tool.refuses(&v(r#"{"op":"Give","amount":101}"#), "v.amount: expected");

    #[derive(Debug, Deserialize, JsonSchema)]
    enum Keyed {
        #[serde(alias = "Give")]
        Debit {
            #[schemars(range(max = 100))]
            amount: u32,
        },
        Quote {
            amount: u32,
        },
    }
    let tool = taking!(Keyed);
    tool.accepts(&v(r#"{"Give":{"amount":100}}"#), "Debit { amount: 100 }");
    tool.refuses(&v(r#"{"Give":{"amount":101}}"#), "amount: expected");
}

#[test]
fn variants_of_other_shapes_tell_whose_alias_it_is() {
    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(tag = "op")]
    enum Edit {
        #[serde(alias = "Drop")]
        Cut { from: u8 },
        #[serde(alias = "Insert")]
        Paste { text: String },
    }
    taking!(Vec<Edit>).accepts(
        &v(r#"[{"op":"Drop","from":1},{"op":"Insert","text":"a"}]"#),
        r#"[Cut { from: 1 }, Paste { text: "a" }]"#,
    );
}

#[test]
fn aliases_are_found_in_untagged_enums_and_flattened_structs() {
    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(untagged)]
    enum Entry {
        Line(Line),
        Note(String),
    }
    taking!(Entry).accepts(
        &v(r#"{"qty":1}"#),
        "Line(Line { quantity: 1, colour: None })",
    );

    /// Add.
    #[tool(register = false)]
    async fn add(#[arg(alias = "id")] sku: u8, #[arg(flatten)] line: Line) -> String {
        format!("{sku} {line:?}")
    }
    Bench::new(|| AddTool).accepts(
        r#"{"id":1,"qty":2,"color":"navy"}"#,
        "1 Line { quantity: 2, colour: Some(Blue) }",
    );
}

#[test]
fn a_list_on_a_plain_string_admits_no_alias() {
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Sort {
        #[schemars(extend("enum" = ["asc", "desc"]))]
        order: String,
    }
    taking!(Sort).refuses(&v(r#"{"order":"random"}"#), "v.order: expected one of");
}
