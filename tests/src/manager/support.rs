//! Tools, stores and assertions that the manager's tests share.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use tooldef::store::{Store, StoreError, StoreFuture};
use tooldef::{
    Context, DynamicTool, ErrorKind, Outcome, Paused, Status, ToolCall, ToolError, ToolManager,
    ToolManagerBuilder, ToolResult, tool,
};

pub const SECOND: Duration = Duration::from_secs(1);
pub const HOUR: Duration = Duration::from_secs(3600);

/// What has run, in order.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    pub fn push(&self, line: impl Into<String>) {
        self.0.lock().unwrap().push(line.into());
    }

    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().unwrap().is_empty()
    }
}

/// A tool that takes any object.
pub fn dynamic<Fut>(
    name: &str,
    run: impl Fn(Value, Context) -> Fut + Send + Sync + 'static,
) -> DynamicTool
where
    Fut: Future<Output = Result<String, ToolError>> + Send + 'static,
{
    DynamicTool::new(name, "A tool.", json!({"type": "object"}), run).unwrap()
}

/// A tool that answers with its own name.
pub fn named(name: &'static str) -> DynamicTool {
    dynamic(name, move |_, _| async move { Ok(name.to_owned()) })
}

/// Sleep, and tell at which second of the test the sleep began.
#[tool(register = false)]
pub async fn nap(#[arg(default = 1)] seconds: u64, #[state] epoch: &Instant) -> u64 {
    let began = epoch.elapsed().as_secs();
    sleep(Duration::from_secs(seconds)).await;
    began
}

/// Pay an order back.
#[tool(register = false, alias = "pay_back")]
pub async fn refund(
    #[arg(max = 1000)] amount: u32,
    #[arg(default = "EUR")] currency: &str,
    #[state] log: &Log,
) -> String {
    log.push(format!("{amount} {currency}"));
    format!("Refunded {amount} {currency}.")
}

/// A builder with `nap` and `refund`, and the log of refunds.
pub fn shop() -> (ToolManagerBuilder, Log) {
    let log = Log::default();
    let builder = ToolManager::builder().tool(NapTool).tool(RefundTool);
    (builder.state(Instant::now()).state(log.clone()), log)
}

/// The same, where every refund needs approval.
pub fn careful_shop() -> (ToolManagerBuilder, Log) {
    let (builder, log) = shop();
    let builder = builder.configure("refund", |spec| {
        spec.with_question("Refund {amount} {currency}?")
    });
    (builder, log)
}

pub fn amount(amount: u32) -> String {
    json!({"amount": amount}).to_string()
}

pub fn calls<const N: usize>(names: [&str; N]) -> [ToolCall; N] {
    names.map(|name| ToolCall::new(name, "{}"))
}

pub fn texts(results: &[ToolResult]) -> Vec<&str> {
    results.iter().map(ToolResult::text).collect()
}

#[track_caller]
pub fn assert_ended(result: &ToolResult, status: Status, kind: ErrorKind) {
    assert_eq!(
        (result.status(), result.error_kind()),
        (status, Some(kind)),
        "{}",
        result.text()
    );
}

#[track_caller]
pub fn assert_refused(result: &ToolResult, kind: ErrorKind) {
    assert_ended(result, Status::NotRun, kind);
    assert_eq!(result.attempts(), 0);
}

#[track_caller]
pub fn assert_says(result: &ToolResult, words: &str) {
    assert!(
        result.text().contains(words),
        "{words:?} is not in {:?}",
        result.text()
    );
}

#[track_caller]
pub fn paused<T>(outcome: Outcome<T>) -> Paused {
    match outcome {
        Outcome::Paused(paused) => paused,
        Outcome::Finished(_) => panic!("the batch did not pause"),
    }
}

#[track_caller]
pub fn finished<T>(outcome: Outcome<T>) -> T {
    match outcome {
        Outcome::Finished(results) => results,
        Outcome::Paused(paused) => panic!("the batch paused: {paused:?}"),
    }
}

/// A store that cannot be used.
#[derive(Clone, Copy)]
pub enum BrokenStore {
    Failing,
    Silent,
}

impl BrokenStore {
    fn answer<'a, T: Send + 'a>(self) -> StoreFuture<'a, T> {
        match self {
            Self::Failing => Box::pin(async { Err(StoreError::new("connection refused")) }),
            Self::Silent => Box::pin(std::future::pending()),
        }
    }
}

impl Store for BrokenStore {
    fn get<'a>(&'a self, _: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        self.answer()
    }

    fn put<'a>(&'a self, _: &'a str, _: Vec<u8>, _: Duration) -> StoreFuture<'a, ()> {
        self.answer()
    }

    fn take<'a>(&'a self, _: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        self.answer()
    }

    fn keys<'a>(&'a self, _: &'a str) -> StoreFuture<'a, Vec<String>> {
        self.answer()
    }
}

/// What the model reads of a call whose arguments a guard or an approver changed.
pub fn changed(text: &str, members: &str) -> String {
    format!("{text}\n[The arguments were changed before the call ran. It ran with {members}.]")
}

/// The state as another process gets it.
pub fn stored(paused: &Paused) -> Paused {
    serde_json::from_str(&serde_json::to_string(paused).unwrap()).unwrap()
}

/// A response in OpenAI's format, with each call's id, name and arguments.
pub fn response(id: &str, calls: &[(&str, &str, &str)]) -> String {
    let call = |(id, name, arguments): &(&str, &str, &str)| json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}});
    let message =
        json!({"role": "assistant", "tool_calls": calls.iter().map(call).collect::<Vec<_>>()});
    json!({"id": id, "choices": [{"finish_reason": "tool_calls", "message": message}]}).to_string()
}
