use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Order {
    number: u64,
    customer: String,
    total: f64,
    labels: Vec<String>,
    parcel: Parcel,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Parcel {
    grams: u32,
    zone: u32,
}

#[derive(Deserialize, JsonSchema)]
pub struct Terms {
    pub a: i64,
    pub b: i64,
}

#[derive(Deserialize, JsonSchema)]
pub struct Orders {
    pub orders: Vec<Order>,
}

pub struct Case {
    pub title: &'static str,
    pub tool: &'static str,
    pub arguments: String,
    /// About half a millisecond's worth for the floor.
    pub calls_per_round: u32,
}

pub fn cases() -> [Case; 2] {
    let order = |number: u32| {
        json!({
            "number": number,
            "customer": format!("Wholesale account {number}"),
            "total": f64::from(number) / 4.0 + 0.125,
            "labels": ["paid", "express", "gift"],
            "parcel": {"grams": 1250, "zone": 3},
        })
    };
    let orders: Vec<_> = (5000..5073).map(order).collect();
    [
        Case { title: "add two integers", tool: "add", arguments: r#"{"a":17,"b":25}"#.to_owned(), calls_per_round: 4000 },
        Case { title: "10 KB in and out", tool: "echo", arguments: json!({"orders": orders}).to_string(), calls_per_round: 8 },
    ]
}
