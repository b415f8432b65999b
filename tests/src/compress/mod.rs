//! Result compression.

mod levels;
mod manifest;
mod recovery;
mod round_trip;
mod tables;

use serde_json::value::RawValue;
use serde_json::{Value, json};
use tooldef::{DynamicTool, ToolManager, ToolManagerBuilder, ToolOutput};

/// A tool that always gives this output.
fn giving(name: &str, output: impl Into<ToolOutput>) -> DynamicTool {
    let output = output.into();
    let run = move |_: Value, _| std::future::ready(Ok(output.clone()));
    DynamicTool::new(name, "Fetch.", json!({"type": "object"}), run).unwrap()
}

/// A builder whose tool `get` gives this output.
fn builder(output: impl Into<ToolOutput>) -> ToolManagerBuilder {
    ToolManager::builder().tool(giving("get", output))
}

fn raw(json: impl Into<String>) -> Box<RawValue> {
    RawValue::from_string(json.into()).unwrap()
}

fn issues(count: usize) -> Value {
    let issue =
        |id| json!({"id": id, "state": "open", "title": format!("Fault № {id} in the parser")});
    json!({"issues": (0..count).map(issue).collect::<Value>(), "total": count})
}
