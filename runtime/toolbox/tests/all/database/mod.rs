//! One suite for every database, and what is peculiar to each.

#![allow(dead_code, reason = "the helpers are unused when no driver is on")]

#[cfg(feature = "sqlite")]
mod generate;
#[cfg(all(feature = "mysql", unix))]
mod mysql;
#[cfg(all(feature = "postgres", unix))]
mod postgres;
mod remote;
#[cfg(unix)]
mod server;
mod setup;
#[cfg(feature = "sqlite")]
mod sqlite;
mod suite;

use std::time::Duration;

use serde_json::{Value, json};
use tooldef::{ToolManager, ToolResult, Toolset};
use tooldef_toolbox::database::{Connection, Database};

/// Generous, since no test may depend on the machine's speed.
const PATIENCE: Duration = Duration::from_secs(120);

fn database(url: &str, writable: bool) -> Database {
    Database::new("shop", Connection::new(url).unwrap().writable(writable)).timeout(PATIENCE)
}

struct Tools(ToolManager);

impl Tools {
    fn new(tools: impl Toolset) -> Self {
        Self(ToolManager::builder().toolset(tools).build().unwrap())
    }

    async fn call(&self, tool: &str, arguments: Value) -> ToolResult {
        self.0.call(tool, &arguments.to_string()).await
    }

    async fn value(&self, tool: &str, arguments: Value) -> Value {
        let result = self.call(tool, arguments.clone()).await;
        (result.value()).unwrap_or_else(|| panic!("{arguments}: {:?}", result.error()))
    }

    async fn error(&self, tool: &str, arguments: Value) -> String {
        let result = self.call(tool, arguments.clone()).await;
        assert!(result.is_error(), "{arguments}: {}", result.text());
        result.text().to_owned()
    }

    async fn execute(&self, sql: &str) -> Value {
        self.value("query_execute", json!({ "sql": sql })).await
    }

    async fn rows(&self, sql: &str) -> Value {
        self.execute(sql).await["rows"].take()
    }

    async fn refusal(&self, sql: &str) -> String {
        self.error("query_execute", json!({ "sql": sql })).await
    }

    /// Waits until a query runs, and gives these rows.
    async fn until(&self, sql: &str, rows: Value) {
        let start = std::time::Instant::now();
        loop {
            let result = self.call("query_execute", json!({ "sql": sql })).await;
            if result.value().is_some_and(|value| value["rows"] == rows) {
                return;
            }
            assert!(start.elapsed() < PATIENCE / 2, "{sql}: {result:?}");
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }
}

#[track_caller]
fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "`{part}` is not in: {text}");
}
