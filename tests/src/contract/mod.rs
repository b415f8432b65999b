//! Contracts: their text, how changes are classed, and `exercise`.

mod exercise;
mod lock_file;
mod properties;
mod schemas;
mod tools;

use serde_json::Value;
use tooldef::contract::{Changes, Contract};
use tooldef::{DynamicTool, Tool, ToolManager};

fn echo(schema: &Value) -> DynamicTool {
    DynamicTool::new("act", "Act.", schema, |arguments: Value, _| async {
        Ok(arguments)
    })
    .unwrap()
}

fn manager(tool: impl Tool) -> ToolManager {
    ToolManager::builder()
        .tool(tool)
        .repair(false)
        .build()
        .unwrap()
}

/// The changes, by way of the lock file's text.
fn between(old: &ToolManager, new: &ToolManager) -> Changes {
    Contract::of(new).changes_since(&Contract::of(old).to_string().parse().unwrap())
}

fn changes(old: impl Tool, new: impl Tool) -> Changes {
    between(&manager(old), &manager(new))
}

/// Each change as its kind and its sentence.
fn said(changes: &Changes) -> Vec<String> {
    changes
        .iter()
        .map(|change| format!("{}: {}", change.kind(), change.sentence()))
        .collect()
}

async fn runs(tools: &ToolManager, arguments: &str) -> bool {
    !tools.call("act", arguments).await.is_error()
}
