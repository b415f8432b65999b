//! Calls side by side.

use tokio::time::{sleep, timeout};
use tooldef::{ErrorKind, Limits, Status, Tool, ToolCall, ToolManager, ToolResult};

use super::support::*;

#[tokio::test(start_paused = true)]
async fn results_come_in_call_order_whatever_happens_to_each() {
    let tools = shop()
        .0
        .tool(dynamic("panics", |_, _| async { panic!("boom") }))
        .build()
        .unwrap();
    let sent = [
        ("nap", r#"{"seconds":9}"#),
        ("panics", "{}"),
        ("nobody", "{}"),
        ("refund", "{"),
        ("nap", "{}"),
    ];
    let batch = sent
        .iter()
        .enumerate()
        .map(|(id, (name, text))| ToolCall::new(*name, *text).with_id(id.to_string()));
    let results = tools.call_batch(batch).await;
    assert_eq!(
        results.iter().map(ToolResult::id).collect::<Vec<_>>(),
        ["0", "1", "2", "3", "4"]
    );
    assert_eq!(
        results.iter().map(ToolResult::status).collect::<Vec<_>>(),
        [
            Status::Succeeded,
            Status::Interrupted,
            Status::NotRun,
            Status::NotRun,
            Status::Succeeded
        ]
    );
    assert_eq!(results[4].text(), "0", "the last call waited for the first");
    assert!(tools.call_batch([]).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn sixteen_run_at_once_and_a_slow_one_holds_up_nobody() {
    let results = shop()
        .0
        .build()
        .unwrap()
        .call_batch(calls(["nap"; 18]))
        .await;
    assert_eq!(texts(&results), [&["0"; 16][..], &["1"; 2]].concat());

    let tools = shop()
        .0
        .limits(Limits::new().batch_concurrency(2))
        .build()
        .unwrap();
    let slow = ToolCall::new("nap", r#"{"seconds":9}"#);
    let results = tools
        .call_batch([slow].into_iter().chain(calls(["nap"; 3])))
        .await;
    assert_eq!(texts(&results), ["0", "0", "1", "2"]);
}

#[tokio::test(start_paused = true)]
async fn a_sequential_tool_is_a_barrier_under_any_spelling() {
    let barrier = NapTool
        .into_any()
        .map_spec(|spec| spec.with_name("barrier").with_sequential(true));
    let tools = shop().0.tool(barrier).build().unwrap();
    let results = tools
        .call_batch(calls([
            "nap",
            "nap",
            "barrier",
            "functions.Barrier",
            "nap",
            "nap",
        ]))
        .await;
    assert_eq!(texts(&results), ["0", "0", "1", "2", "3", "3"]);
}

#[tokio::test(start_paused = true)]
async fn dropping_a_batch_leaves_nothing_running_and_frees_its_places() {
    let log = Log::default();
    let slow = dynamic("slow", |_, ctx| async move {
        let (log, signal) = (ctx.state::<Log>()?.clone(), ctx.cancellation());
        let spawned = log.clone();
        tokio::spawn(async move {
            signal.cancelled().await;
            spawned.push("told");
        });
        sleep(10 * SECOND).await;
        log.push("finished");
        Ok(String::new())
    });
    let builder = ToolManager::builder()
        .tool(slow)
        .tool(named("ping"))
        .state(log.clone());
    let tools = builder
        .limits(Limits::new().concurrency(2))
        .build()
        .unwrap();
    assert!(
        timeout(SECOND, tools.call_batch(calls(["slow"; 3])))
            .await
            .is_err()
    );
    sleep(HOUR).await;
    assert_eq!(log.take(), ["told", "told"]);
    assert_eq!(tools.call("ping", "{}").await.text(), "ping");
}

#[tokio::test]
async fn calls_past_the_batch_limit_still_get_a_result() {
    let tools = ToolManager::builder().tool(named("ping")).build().unwrap();
    let results = tools
        .call_batch(vec![ToolCall::new("ping", "{}"); 1026])
        .await;
    assert_eq!(results.iter().position(ToolResult::is_error), Some(1024));
    assert_eq!(results.len(), 1026);
    assert_refused(&results[1025], ErrorKind::LimitExceeded);
    assert_says(&results[1025], "1024");
}
