//! Retries, their waits and their budget.

use std::io;
use std::time::Duration;

use tokio::time::{Instant, sleep};
use tooldef::{
    DynamicTool, ErrorKind, Limits, Rate, RetryPolicy, Status, ToolError, ToolManager, Transient,
};

use super::support::*;

fn failing(error: impl Fn() -> ToolError + Send + Sync + 'static) -> DynamicTool {
    dynamic("flaky", move |_, _| std::future::ready(Err(error())))
}

fn busy() -> DynamicTool {
    failing(|| ToolError::transient("busy"))
}

fn manager(tool: DynamicTool, policy: RetryPolicy) -> ToolManager {
    ToolManager::builder()
        .tool(tool)
        .retry(policy)
        .build()
        .unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_transient_error_gets_three_attempts() {
    let result = manager(busy(), RetryPolicy::new())
        .call("flaky", "{}")
        .await;
    assert_ended(&result, Status::Failed, ErrorKind::Failed);
    assert_eq!(
        (result.attempts(), result.text()),
        (3, "The call failed after 3 attempts: busy")
    );
}

#[tokio::test(start_paused = true)]
async fn only_the_failed_call_is_repeated() {
    let flaky = dynamic("flaky", |_, ctx| async move {
        let read = if ctx.attempt() < 3 {
            Err(io::Error::other("reset"))
        } else {
            Ok("read")
        };
        Ok(read.transient()?.to_owned())
    });
    let (builder, log) = shop();
    let tools = builder.tool(flaky).build().unwrap();
    let results = tools
        .call_batch([
            tooldef::ToolCall::new("refund", amount(5)),
            tooldef::ToolCall::new("flaky", "{}"),
        ])
        .await;
    assert_eq!((results[1].text(), results[1].attempts()), ("read", 3));
    assert_eq!(log.take(), ["5 EUR"]);
}

#[tokio::test(start_paused = true)]
async fn other_errors_are_final_unless_the_predicate_knows_them() {
    let refused = || failing(|| io::Error::from(io::ErrorKind::ConnectionRefused).into());
    let only = |kind| {
        RetryPolicy::new().retry_if(move |error| {
            error
                .downcast_ref::<io::Error>()
                .is_some_and(|error| error.kind() == kind)
        })
    };
    let cases = [
        (RetryPolicy::new(), 1),
        (only(io::ErrorKind::NotFound), 1),
        (only(io::ErrorKind::ConnectionRefused), 3),
        (
            RetryPolicy::new().retry_if(|_| panic!("a bad predicate")),
            1,
        ),
    ];
    for (policy, attempts) in cases {
        assert_eq!(
            manager(refused(), policy)
                .call("flaky", "{}")
                .await
                .attempts(),
            attempts
        );
    }
}

#[tokio::test(start_paused = true)]
async fn retrying_everything_still_repeats_no_panic_and_no_possible_side_effect() {
    let everything = || RetryPolicy::new().retry_if(|_| true);
    let lost = || failing(|| ToolError::interrupted("connection lost"));
    let panicking = failing(|| panic!("boom")).map_spec(|spec| spec.with_read_only(true));
    let idempotent = lost().map_spec(|spec| spec.with_idempotent(true));
    for (tool, attempts) in [(panicking, 1), (lost(), 1), (idempotent, 3)] {
        let result = manager(tool, everything()).call("flaky", "{}").await;
        assert_eq!(
            (result.status(), result.attempts()),
            (Status::Interrupted, attempts)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn waits_double_up_to_the_longest() {
    let policy = RetryPolicy::new()
        .attempts(6)
        .backoff(SECOND, 5 * SECOND)
        .jitter(false);
    let result = manager(busy(), policy).call("flaky", "{}").await;
    assert_eq!(result.duration(), (1 + 2 + 4 + 5 + 5) * SECOND);

    let endless = RetryPolicy::new().attempts(200).backoff(SECOND, SECOND);
    assert_eq!(
        manager(busy(), endless)
            .call("flaky", "{}")
            .await
            .attempts(),
        200
    );
}

#[tokio::test(start_paused = true)]
async fn jitter_spreads_waits_also_at_the_longest() {
    fastrand::seed(7);
    let tools = manager(
        busy(),
        RetryPolicy::new()
            .attempts(2)
            .backoff(10 * SECOND, 10 * SECOND),
    );
    let mut waits = std::collections::BTreeSet::new();
    for _ in 0..20 {
        waits.insert(tools.call("flaky", "{}").await.duration());
    }
    assert!(waits.len() > 15, "{waits:?}");
    assert!(
        waits
            .iter()
            .all(|wait| (5 * SECOND..=10 * SECOND).contains(wait)),
        "{waits:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_tools_own_wait_is_kept_unless_it_is_too_long() {
    let asking = |wait| failing(move || ToolError::new("slow down").with_retry_after(wait));
    let result = manager(asking(7 * SECOND), RetryPolicy::new())
        .call("flaky", "{}")
        .await;
    assert_eq!((result.attempts(), result.duration()), (3, 14 * SECOND));

    let result = manager(asking(Duration::MAX), RetryPolicy::new())
        .call("flaky", "{}")
        .await;
    assert_eq!((result.attempts(), result.duration()), (1, Duration::ZERO));
}

#[tokio::test(start_paused = true)]
async fn a_tools_policy_beats_the_managers() {
    let policy = || {
        RetryPolicy::new()
            .attempts(2)
            .backoff(SECOND, SECOND)
            .jitter(false)
    };
    let more = busy().map_spec(|spec| spec.with_attempts(4));
    let result = manager(more, policy()).call("flaky", "{}").await;
    assert_eq!((result.attempts(), result.duration()), (4, 3 * SECOND));

    let own = busy().map_spec(|spec| spec.with_retry(RetryPolicy::new().attempts(1)));
    assert_eq!(
        manager(own, policy()).call("flaky", "{}").await.attempts(),
        1
    );
}

#[tokio::test(start_paused = true)]
async fn cancellation_ends_the_wait_between_attempts() {
    let chat = manager(busy(), RetryPolicy::new().backoff(HOUR, HOUR)).conversation();
    let start = Instant::now();
    let (result, ()) = tokio::join!(chat.call("flaky", "{}"), async {
        sleep(SECOND).await;
        chat.cancellation().cancel();
    });
    assert_ended(&result, Status::Failed, ErrorKind::Cancelled);
    assert_eq!((result.attempts(), start.elapsed()), (1, SECOND));
    assert_says(&result, "busy");
}

#[tokio::test(start_paused = true)]
async fn the_retry_budget_keeps_an_outage_from_being_multiplied() {
    let limits = Limits::new().retry_budget(Rate::per_minute(5));
    let tools = ToolManager::builder()
        .tool(busy())
        .limits(limits)
        .build()
        .unwrap();
    let results = tools.call_batch(calls(["flaky"; 20])).await;
    assert_eq!(
        results.iter().map(|result| result.attempts()).sum::<u32>(),
        25
    );

    sleep(HOUR).await;
    assert_eq!(tools.call("flaky", "{}").await.attempts(), 3);
}
