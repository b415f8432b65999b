//! Shows that compression is linear: the CPU time per byte of a call, as its result grows 64-fold.
//!
//! The shapes are those that invite quadratic work. Each figure is the least of three runs.

use cpu_time::ProcessTime;
use serde_json::{Value, json};
use tooldef::compress::Level;
use tooldef::{DynamicTool, Limits, ToolManager, ToolOutput};

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;
type Shape = fn(usize) -> Value;

const SHAPES: [(&str, Shape); 6] = [
    ("many records", |n| (0..n).map(record).collect()),
    ("records by id", |n| {
        (0..n).map(|i| (format!("id{i}"), record(i))).collect()
    }),
    ("no key twice", |n| {
        (0..n)
            .map(|i| json!({"id": i, format!("key{i}"): i}))
            .collect()
    }),
    ("wide records", |n| {
        let wide =
            |row| (0..n).map(move |i| (format!("k{i}"), format!("some longer text {i} {row}")));
        (0..2).map(|row| wide(row).collect::<Value>()).collect()
    }),
    ("deep nesting", |n| {
        let wrap = |inner, i| json!([{"level": i, "inner": inner}, {"level": i, "inner": null}]);
        (0..n.ilog2() * 3).fold((0..n).map(record).collect(), wrap)
    }),
    ("long strings", |n| {
        let row = |i| json!({"part": "a".repeat(10 * n + i), "text": "a".repeat(40 * n + 2 * i)});
        (0..3).map(row).collect()
    }),
];

fn record(id: usize) -> Value {
    let owner = json!({"login": format!("user{}", id % 97), "admin": false});
    json!({"id": id, "url": format!("https://example.com/items/{id}"), "owner": owner})
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    for level in [Level::Normal, Level::Aggressive] {
        for (name, shape) in SHAPES {
            print!("{level:?}, {name}:");
            for size in [1000, 8000, 64_000] {
                let output = ToolOutput::from(shape(size));
                let bytes = output.as_str().len();
                let nanoseconds = seconds(level, output).await? * 1e9 / bytes as f64;
                print!("  {nanoseconds:.0} ns/byte at {} kB", bytes / 1000);
            }
            println!();
        }
    }
    Ok(())
}

async fn seconds(level: Level, output: ToolOutput) -> Outcome<f64> {
    let give = move |_: Value, _| std::future::ready(Ok(output.clone()));
    let tools = ToolManager::builder()
        .tool(DynamicTool::new(
            "get",
            "Fetch.",
            json!({"type": "object"}),
            give,
        )?)
        .limits(Limits::new().result_bytes(usize::MAX))
        .compression(level)
        .build()?;
    let mut least = f64::MAX;
    for _ in 0..3 {
        let start = ProcessTime::now();
        tools.call("get", "{}").await.into_result()?;
        least = least.min(start.elapsed().as_secs_f64());
    }
    Ok(least)
}
