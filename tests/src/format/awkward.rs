//! Tools whose raw schemars output some provider refuses.
#![allow(dead_code, reason = "the types are here for their schemas")]

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tooldef::{ToolManager, tool};

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Units {
    /// Degrees Celsius.
    #[default]
    Celsius,
    /// Degrees Fahrenheit.
    Fahrenheit,
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "kind")]
enum Shape {
    /// Round.
    Circle {
        /// From the centre.
        radius: f32,
    },
    /// Boxy.
    Square(Side),
}

#[derive(Deserialize, JsonSchema)]
struct Side {
    length: u16,
}

#[derive(Deserialize, JsonSchema)]
struct Task {
    /// What to do.
    title: String,
    subtasks: Vec<Task>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum Key {
    Number(u64),
    Name(String),
}

#[derive(Deserialize, JsonSchema)]
enum Schedule {
    Never,
    Every { minutes: u32 },
    At(u8, u8),
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "via", rename_all = "lowercase")]
enum Channel {
    /// By mail.
    Mail { address: String },
    /// By phone.
    Phone { number: String },
}

#[derive(Deserialize, JsonSchema)]
struct Notice {
    text: String,
    #[serde(flatten)]
    channel: Channel,
}

/// Get the forecast.
#[tool(
    register = false,
    read_only,
    example = r#"{"city": "Oslo", "note": null}"#
)]
pub async fn forecast(
    /// City and country.
    #[arg(min_len = 2, max_len = 80)]
    city: &str,
    /// Temperature scale.
    #[arg(default)]
    units: Units,
    /// Days ahead.
    #[arg(default = 1, min = 1, max = 16)]
    days: u8,
    note: Option<String>,
) -> Value {
    json!({"city": city, "units": units, "days": days, "note": note})
}

/// Parameters named like keywords.
#[tool(register = false)]
async fn keywords(
    title: String,
    r#type: String,
    format: String,
    default: Option<bool>,
    #[arg(pattern = r"^\d+$")] pattern: String,
) {
    _ = (title, r#type, format, default, pattern);
}

/// Every way to write an enum.
#[tool(register = false)]
async fn enums(shape: Shape, units: Option<Units>, key: Key, schedule: Schedule) {
    _ = (shape, units, key, schedule);
}

/// A recursive type.
#[tool(register = false)]
async fn plan(
    /// The whole job.
    root: Task,
) {
    _ = root;
}

/// Maps and free JSON.
#[tool(register = false)]
async fn maps(labels: BTreeMap<String, u32>, by_number: BTreeMap<u8, bool>, extra: Value) {
    _ = (labels, by_number, extra);
}

/// Sets, tuples and arrays.
#[tool(register = false)]
async fn sequences(seen: BTreeSet<char>, pair: (String, i32), point: [f64; 2]) {
    _ = (seen, pair, point);
}

/// A choice at the root.
#[tool(register = false, destructive)]
async fn notify(#[arg(flatten)] notice: Notice) {
    _ = notice;
}

/// No parameters.
#[tool(register = false)]
async fn ping() {}

pub fn tools() -> ToolManager {
    ToolManager::builder()
        .tool(ForecastTool)
        .tool(KeywordsTool)
        .tool(EnumsTool)
        .tool(PlanTool)
        .tool(MapsTool)
        .tool(SequencesTool)
        .tool(NotifyTool)
        .tool(PingTool)
        .build()
        .unwrap()
}

/// Valid calls, with every parameter given.
pub const CALLS: [(&str, &str); 10] = [
    (
        "forecast",
        r#"{"city":"Oslo","units":"fahrenheit","days":16,"note":"x"}"#,
    ),
    (
        "keywords",
        r#"{"title":"a","type":"b","format":"c","default":true,"pattern":"12"}"#,
    ),
    (
        "enums",
        r#"{"shape":{"kind":"Square","length":2},"units":"celsius","key":7,"schedule":{"At":[6,30]}}"#,
    ),
    (
        "enums",
        r#"{"shape":{"kind":"Circle","radius":5},"units":"celsius","key":"k","schedule":"Never"}"#,
    ),
    (
        "plan",
        r#"{"root":{"title":"a","subtasks":[{"title":"b","subtasks":[{"title":"c","subtasks":[]}]}]}}"#,
    ),
    (
        "maps",
        r#"{"labels":{"a":1},"by_number":{"7":true},"extra":[{"any":null}]}"#,
    ),
    (
        "sequences",
        r#"{"seen":["a","é"],"pair":["x",-1],"point":[1.5,2]}"#,
    ),
    (
        "notify",
        r#"{"text":"hi","via":"mail","address":"a@example.com"}"#,
    ),
    ("notify", r#"{"text":"hi","via":"phone","number":"1"}"#),
    ("ping", "{}"),
];
