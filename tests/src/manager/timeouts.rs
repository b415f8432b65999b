//! Timeouts and cancellation.

use std::task::{Context, Poll, Waker};
use std::time::Duration;

use tokio::time::sleep;
use tooldef::{Cancellation, ErrorKind, Status, ToolError, ToolSpec};

use super::support::*;

const LONG: &str = r#"{"seconds":3600}"#;

#[tokio::test(start_paused = true)]
async fn a_timeout_is_sixty_seconds_and_may_have_taken_effect() {
    let result = shop().0.build().unwrap().call("nap", LONG).await;
    assert_ended(&result, Status::Interrupted, ErrorKind::TimedOut);
    assert_eq!((result.attempts(), result.duration()), (1, 60 * SECOND));
    assert_says(&result, "may have taken effect");
}

#[tokio::test(start_paused = true)]
async fn a_timeout_is_retried_only_where_that_is_safe() {
    let flags: [fn(ToolSpec) -> ToolSpec; 2] = [
        |spec| spec.with_read_only(true),
        |spec| spec.with_idempotent(true),
    ];
    for flag in flags {
        let result = shop()
            .0
            .configure("nap", flag)
            .build()
            .unwrap()
            .call("nap", LONG)
            .await;
        assert_ended(&result, Status::Interrupted, ErrorKind::TimedOut);
        assert_eq!(result.attempts(), 3);
    }
}

#[tokio::test(start_paused = true)]
async fn a_plain_failure_after_a_timeout_is_still_uncertain() {
    let put = dynamic("put", |_, ctx| async move {
        if ctx.attempt() == 1 {
            sleep(HOUR).await;
        }
        Err(ToolError::new("conflict"))
    });
    let tools = shop()
        .0
        .tool(put.map_spec(|spec| spec.with_idempotent(true)))
        .build()
        .unwrap();
    let result = tools.call("put", "{}").await;
    assert_eq!(
        (result.status(), result.attempts()),
        (Status::Interrupted, 2)
    );
}

#[tokio::test(start_paused = true)]
async fn a_tools_timeout_beats_the_managers() {
    for (own, ran) in [
        (Some(5 * SECOND), 5 * SECOND),
        (None, HOUR),
        (Some(Duration::MAX), HOUR),
    ] {
        let builder = shop()
            .0
            .timeout(SECOND)
            .configure("nap", move |spec| spec.with_timeout(own));
        assert_eq!(
            builder.build().unwrap().call("nap", LONG).await.duration(),
            ran
        );
    }
}

#[tokio::test(start_paused = true)]
async fn queueing_does_not_count_towards_the_timeout() {
    let builder = shop()
        .0
        .timeout(2 * SECOND)
        .configure("nap", |spec| spec.with_concurrency(1));
    let results = builder.build().unwrap().call_batch(calls(["nap"; 5])).await;
    assert_eq!(texts(&results), ["0", "1", "2", "3", "4"]);
}

#[tokio::test(start_paused = true)]
async fn cancellation_tells_running_from_queued_and_refuses_later_calls() {
    let tools = shop()
        .0
        .configure("nap", |spec| spec.with_concurrency(1))
        .build()
        .unwrap();
    let chat = tools.conversation();
    let (running, queued, ()) = tokio::join!(biased; chat.call("nap", LONG), chat.call("nap", LONG), async {
        sleep(SECOND).await;
        chat.cancellation().cancel();
    });
    assert_ended(&running, Status::Interrupted, ErrorKind::Cancelled);
    assert_refused(&queued, ErrorKind::Cancelled);
    assert_refused(&chat.call("nap", "{}").await, ErrorKind::Cancelled);

    let next_turn = chat.with_cancellation(Cancellation::new());
    assert!(!next_turn.call("nap", "{}").await.is_error());
}

#[test]
fn a_runtime_without_timers_gets_a_clear_error() {
    let waits = dynamic("waits", |_, _| std::future::pending());
    let tools = tooldef::ToolManager::builder()
        .tool(waits)
        .tool(named("ping"))
        .build()
        .unwrap();

    let runtime = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    assert_eq!(runtime.block_on(tools.call("ping", "{}")).text(), "ping");
    let result = runtime.block_on(tools.call("waits", "{}"));
    assert_ended(&result, Status::Interrupted, ErrorKind::Unavailable);
    assert_says(&result, "enable_time");

    let without_runtime =
        std::pin::pin!(tools.call("waits", "{}")).poll(&mut Context::from_waker(Waker::noop()));
    assert!(
        matches!(without_runtime, Poll::Ready(result) if result.text().contains("tokio runtime"))
    );
}

#[test]
fn a_timeout_of_zero_is_refused_at_set_up() {
    let zero = std::time::Duration::ZERO;
    for builder in [
        shop().0.timeout(zero),
        shop()
            .0
            .configure("nap", move |spec| spec.with_timeout(zero)),
    ] {
        let error = builder.build().unwrap_err().to_string();
        assert!(error.contains("above zero"), "{error}");
    }
}
