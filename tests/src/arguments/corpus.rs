//! `tests/data/arguments*.jsonl`: made-up calls in the ways that models go wrong, with model-labelled answers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tooldef::{ToolManager, tool};

use super::{Bench, block_on};

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Units {
    /// Degrees Celsius.
    #[default]
    Celsius,
    /// Degrees Fahrenheit.
    Fahrenheit,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Item {
    sku: String,
    quantity: u32,
    unit_price: f64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Address {
    street: String,
    zip: String,
}

/// Forecast.
#[tool(register = false)]
async fn get_weather(
    city: &str,
    #[arg(default)] units: Units,
    #[arg(default = 1, min = 1, max = 16)] days: u8,
) -> Value {
    json!({"city": city, "units": units, "days": days})
}

/// Search.
#[tool(register = false)]
async fn search(
    query: String,
    max_results: Option<u32>,
    #[arg(default)] tags: Vec<String>,
    #[arg(default)] exact: bool,
) -> Value {
    json!({"query": query, "max_results": max_results, "tags": tags, "exact": exact})
}

/// Order.
#[tool(register = false)]
async fn create_order(
    customer_id: u64,
    #[arg(min_len = 1)] items: Vec<Item>,
    note: Option<String>,
    address: Option<Address>,
) -> Value {
    json!({"customer_id": customer_id, "items": items, "note": note, "address": address})
}

/// Ping.
#[tool(register = false)]
async fn ping() -> Value {
    json!({})
}

#[derive(Deserialize)]
pub(super) struct Case {
    id: String,
    class: String,
    pub(super) tool: String,
    pub(super) arguments: String,
    expect: Option<Value>,
    #[serde(default)]
    error: Vec<String>,
}

pub(super) fn cases() -> Vec<Case> {
    include_str!("../../data/arguments.jsonl")
        .lines()
        .chain(include_str!("../../data/arguments-variations.jsonl").lines())
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

pub(super) fn shop(repair: bool) -> ToolManager {
    let tools = ToolManager::builder()
        .tool(GetWeatherTool)
        .tool(SearchTool)
        .tool(CreateOrderTool)
        .tool(PingTool);
    tools.repair(repair).build().unwrap()
}

#[test]
fn every_case_gets_its_value_or_its_refusal() {
    let tools = shop(true);
    let wrong = cases().into_iter().filter_map(|case| {
        let result = block_on(tools.call(&case.tool, &case.arguments));
        let text = result.text();
        let is_right = match case.expect {
            Some(expected) => text.parse::<Value>().is_ok_and(|value| value == expected),
            None => result.is_error() && case.error.iter().all(|part| text.contains(part)),
        };
        (!is_right).then(|| format!("{}: {text}\n", case.id))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn a_case_needs_repair_on_just_when_it_lists_a_repair() {
    let (lenient, exact) = (shop(true), shop(false));
    for case in cases().into_iter().filter(|case| case.expect.is_some()) {
        let repaired = !block_on(lenient.call(&case.tool, &case.arguments))
            .repairs()
            .is_empty();
        assert_eq!(
            block_on(exact.call(&case.tool, &case.arguments)).is_error(),
            repaired,
            "{}",
            case.id
        );
        if case.class.starts_with("keep-") || case.class == "null-for-optional" {
            assert!(!repaired, "{}", case.id);
        }
    }
}

#[test]
fn repairs_say_where_and_what() {
    let text = r#"{customerId: "7", "items": {"sku": 12, "quantity": 1.0, "unit_price": 2}, "address": "None",}"#;
    let result = Bench::new(|| CreateOrderTool).call(text);
    assert_eq!(
        result
            .repairs()
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>(),
        [
            "quoted a bare key",
            "removed a trailing comma",
            r#"customer_id: respelt the key (sent "customerId")"#,
            r#"customer_id: converted to the type that the schema asks for (sent "7")"#,
            r#"items: put a single item into an array (sent {"sku":12,"quantity":1.0,"unit_price":2})"#,
            "items[0].sku: converted to the type that the schema asks for (sent 12)",
            r#"address: read a placeholder as no value (sent "None")"#,
        ]
    );
}

#[test]
fn a_refusal_lists_every_fault_and_nothing_that_repair_would_mend() {
    let text = r#"{"customer_id":"7","items":[{"sku":"a","quantity":-1,"unit_price":1},{"sku":[],"quantity":"2","unit_prise":1}],"adress":{}}"#;
    assert_eq!(
        Bench::new(|| CreateOrderTool).faults(text),
        [
            "items[0].quantity: expected an integer from 0 to 4294967295, got -1",
            "items[1].sku: expected a string, got []",
            "items[1].unit_price: missing; expected a number",
            "items[1].unit_prise: unknown key (did you mean `unit_price`?); allowed keys: `sku`, `quantity`, `unit_price`",
            "adress: unknown key (did you mean `address`?); allowed keys: `customer_id`, `items`, `note`, `address`",
        ]
    );
    assert_eq!(
        Bench::new(|| GetWeatherTool).faults(r#"{"units":"celcius","days":99}"#),
        [
            r#"units: expected one of "celsius", "fahrenheit", got "celcius"; did you mean "celsius"?"#,
            "days: expected an integer from 1 to 16, got 99",
            "city: missing; expected a string",
        ]
    );
}

#[test]
fn values_with_two_readings_are_refused() {
    let search = Bench::new(|| SearchTool);
    for (key, value) in [
        ("tags", r#""a,b""#),
        ("tags", r#""a\nb""#),
        ("tags", r#""null""#),
        ("tags", r#""""#),
        ("tags", r#""[\"a\", \"b""#),
        ("tags", r#""[draft]""#),
        ("tags", "true"),
        ("exact", "1"),
        ("exact", r#""yes""#),
        ("max_results", r#""007""#),
        ("max_results", r#""1,000""#),
        ("max_results", r#""0x10""#),
        ("max_results", r#""5 results""#),
        ("max_results", "true"),
        ("max_results", "[5]"),
        ("max_results", "1.0000000000000000001"),
    ] {
        search.refuses(
            &format!(r#"{{"query":"q","{key}":{value}}}"#),
            &format!("{key}: expected"),
        );
    }
    search.refuses(r#"{"query":null}"#, "query: expected a string, got null");
}
