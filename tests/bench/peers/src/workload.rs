//! The calls that each contender is given.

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

/// What a conversation knows of its user.
#[derive(Clone, Serialize, Deserialize)]
pub struct User(pub i64);

/// The one wait of a tool that does some I/O. Not `yield_now`, which a second poll would end.
pub async fn add_for(user: &User, a: i64, b: i64) -> i64 {
    tokio::spawn(async {}).await.unwrap();
    a + b + user.0
}

/// The `tool` of the case whose `arguments` are a whole Chat Completions response.
pub const TURN: &str = "turn";

pub struct Case {
    pub title: &'static str,
    pub tool: &'static str,
    pub arguments: String,
    /// About half a millisecond's worth for the floor.
    pub calls_per_round: u32,
}

/// The calls that need no conversation and no response around them.
pub fn bare_cases() -> [Case; 2] {
    let [add, echo, ..] = cases();
    [add, echo]
}

pub fn cases() -> [Case; 4] {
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
    let terms = r#"{"a":17,"b":25}"#;
    let calls = ["call_1x", "call_2y", "call_3z"].map(
        |id| json!({"id": id, "type": "function", "function": {"name": "add", "arguments": terms}}),
    );
    let response = json!({
        "id": "chatcmpl-7", "object": "chat.completion", "created": 1_800_000_000, "model": "m",
        "choices": [{"index": 0, "finish_reason": "tool_calls", "message": {"role": "assistant", "content": null, "tool_calls": calls}}],
        "usage": {"prompt_tokens": 300, "completion_tokens": 30, "total_tokens": 330},
    });
    [
        Case {
            title: "add two integers",
            tool: "add",
            arguments: terms.to_owned(),
            calls_per_round: 4000,
        },
        Case {
            title: "10 KB in and out",
            tool: "echo",
            arguments: json!({"orders": orders}).to_string(),
            calls_per_round: 8,
        },
        Case {
            title: "with a user, a guard and a wait",
            tool: "add_mine",
            arguments: terms.to_owned(),
            calls_per_round: 1500,
        },
        Case {
            title: "a response with three calls",
            tool: TURN,
            arguments: response.to_string(),
            calls_per_round: 200,
        },
    ]
}
