//! In real Chromium, which `.ci/setup/browser` installs. Starting it is what takes time, so each
//! test asks much of one call.

mod actions;
mod feedback;
mod flow;
#[cfg(target_os = "linux")]
mod lifetime;
mod policy;
mod setup;
mod site;

use serde_json::{Value, json};
use tokio::sync::{Semaphore, SemaphorePermit};
use tooldef::{ErrorKind, ToolResult};
use tooldef_toolbox::browser::Browser;

use crate::user::User;

/// More at once would only starve each other.
async fn turn() -> SemaphorePermit<'static> {
    static BROWSERS: Semaphore = Semaphore::const_new(2);
    BROWSERS.acquire().await.unwrap()
}

async fn call(browser: Browser, arguments: Value) -> ToolResult {
    let _turn = turn().await;
    let user = User::of(browser);
    let result = user.0.call("browser", &arguments.to_string()).await;
    assert_ne!(result.error_kind(), Some(ErrorKind::Panicked));
    result
}

fn report(result: &ToolResult) -> Value {
    assert!(!result.is_error(), "{}", result.text());
    serde_json::from_str(result.text()).unwrap()
}

/// Why the call failed, and what it had by then.
fn failure(result: &ToolResult) -> (&str, Value) {
    assert!(result.is_error(), "{}", result.text());
    match result.text().split_once("\nSo far: ") {
        Some((why, so_far)) => (why, serde_json::from_str(so_far).unwrap()),
        None => (result.text(), Value::Null),
    }
}

fn go(url: impl Into<String>) -> Value {
    json!({"action": "navigate", "url": url.into()})
}

fn click(selector: &str) -> Value {
    json!({"action": "click", "selector": selector})
}

fn read(selector: &str, name: &str) -> Value {
    json!({"action": "get_text", "selector": selector, "extract_name": name})
}

/// Goes past a failure of these steps, which the report then lists as skipped.
fn attempt(steps: Value) -> Value {
    json!({"action": "loop", "iterations": 1, "break_on_error": false, "actions": steps})
}

#[track_caller]
fn assert_skipped(report: &Value, causes: &[&str]) {
    let skipped = report["skipped"].as_array().cloned().unwrap_or_default();
    assert_eq!(skipped.len(), causes.len(), "{skipped:#?}");
    for (failure, cause) in skipped.iter().zip(causes) {
        assert!(
            failure.as_str().unwrap().contains(cause),
            "{cause}: {failure}"
        );
    }
}
