//! Sync tools. Tokio's paused clock stands still while one runs, so these tests move it by hand.

use std::sync::{Arc, Barrier};
use std::task::Poll;

use tokio::sync::Notify;
use tokio::time::advance;
use tooldef::{ErrorKind, Status, ToolCall, ToolManager, ToolManagerBuilder, tool};

use super::support::*;

struct Latch {
    started: Notify,
    release: Barrier,
}

/// Block until released.
#[tool(register = false, read_only, timeout = "1s")]
fn stuck(#[state] latch: &Arc<Latch>, #[state] log: &Log) {
    log.push("stuck");
    latch.started.notify_one();
    latch.release.wait();
    log.push("released");
}

fn setup() -> (ToolManagerBuilder, Arc<Latch>, Log) {
    let latch = Arc::new(Latch {
        started: Notify::new(),
        release: Barrier::new(2),
    });
    let (builder, log) = shop();
    (builder.tool(StuckTool).state(latch.clone()), latch, log)
}

/// Lets `stuck` start and time out, and gives the other tasks their chance to misbehave.
async fn outlive_the_timeout(latch: &Latch) {
    latch.started.notified().await;
    for _ in 0..20 {
        advance(SECOND).await;
    }
}

#[tokio::test(start_paused = true)]
async fn one_that_outlives_its_timeout_is_not_retried_and_keeps_its_place() {
    let (builder, latch, log) = setup();
    let tools = builder
        .limits(tooldef::Limits::new().concurrency(1))
        .build()
        .unwrap();
    let (result, ()) = tokio::join!(tools.call("stuck", "{}"), outlive_the_timeout(&latch));
    assert_ended(&result, Status::Interrupted, ErrorKind::TimedOut);
    assert_eq!(result.attempts(), 1);

    let arguments = amount(1);
    let mut next = std::pin::pin!(tools.call("refund", &arguments));
    let waits = std::future::poll_fn(|cx| Poll::Ready(next.as_mut().poll(cx).is_pending())).await;
    latch.release.wait();
    assert!(waits);
    assert!(!next.await.is_error());
    assert_eq!(log.take(), ["stuck", "released", "1 EUR"]);
}

#[tokio::test(start_paused = true)]
async fn a_barrier_waits_for_one_that_outlived_its_timeout() {
    let (builder, latch, log) = setup();
    let tools = builder
        .configure("refund", |spec| spec.with_sequential(true))
        .build()
        .unwrap();
    let batch = tools.call_batch([
        ToolCall::new("stuck", "{}"),
        ToolCall::new("refund", amount(1)),
    ]);
    let (results, ()) = tokio::join!(batch, async {
        outlive_the_timeout(&latch).await;
        latch.release.wait();
    });
    assert_ended(&results[0], Status::Interrupted, ErrorKind::TimedOut);
    assert_eq!(log.take(), ["stuck", "released", "1 EUR"]);
}

#[tokio::test]
async fn it_runs_off_the_runtimes_thread() {
    /// Name the thread.
    #[tool(register = false)]
    fn thread() -> String {
        format!("{:?}", std::thread::current().id())
    }

    let result = ToolManager::builder()
        .tool(ThreadTool)
        .build()
        .unwrap()
        .call("thread", "{}")
        .await;
    assert_says(&result, "ThreadId");
    assert_ne!(result.text(), thread());
}
