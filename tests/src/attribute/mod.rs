//! `#[tool]` and `#[toolset]`. What they refuse at compile time is in `ui-tests`.

mod blocks;
mod constants;
mod defaults;
mod discovery;
mod docs;
mod parameters;
mod returns;
mod schema;
mod sources;
mod summary;
mod toolset;
mod typed;

use serde_json::Value;
use tooldef::{Tool, ToolManager, ToolResult};

fn manager(tool: impl Tool) -> ToolManager {
    ToolManager::builder().tool(tool).build().unwrap()
}

async fn call(tool: impl Tool, arguments: &str) -> ToolResult {
    let name = tool.spec().name().to_owned();
    manager(tool).call(&name, arguments).await
}

/// The text of a call that must succeed.
async fn text(tool: impl Tool, arguments: &str) -> String {
    let result = call(tool, arguments).await;
    assert!(!result.is_error(), "{}", result.text());
    result.text().to_owned()
}

fn schema(tool: impl Tool) -> Value {
    tool.spec().input_schema().to_value()
}

fn setup_error(tool: impl Tool) -> String {
    ToolManager::builder()
        .tool(tool)
        .build()
        .unwrap_err()
        .to_string()
}
