//! One caller, or one kind of call, cannot starve the rest or fill the memory.

use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};
use tooldef::{
    DynamicTool, Limits, Progress, Rate, ToolCall, ToolError, ToolManager, ToolOutput, ToolSpec,
    View,
};

use super::support::*;

fn busy(name: &str, limit: fn(ToolSpec) -> ToolSpec) -> DynamicTool {
    let tool = dynamic(name, |_, _| async {
        sleep(Duration::from_millis(fastrand::u64(5..15))).await;
        Ok(String::new())
    });
    tool.map_spec(limit)
}

#[tokio::test(start_paused = true)]
async fn a_call_that_needs_two_busy_limits_keeps_its_seniority() {
    let limits: [fn(ToolSpec) -> ToolSpec; 2] = [
        |spec| spec.with_concurrency(2),
        |spec| spec.with_rate(Rate::per_second(150)),
    ];
    for limit in limits {
        fastrand::seed(1);
        let builder = ToolManager::builder()
            .tool(busy("web", |spec| spec))
            .tool(busy("db", limit));
        let tools = builder
            .limits(Limits::new().caller_concurrency(2))
            .build()
            .unwrap();
        let end = Instant::now() + 10 * SECOND;
        let mut workers = JoinSet::new();
        for (name, caller) in [[("web", "ada"); 4], [("db", ""); 4]]
            .concat()
            .into_iter()
            .chain([("db", "ada")])
        {
            let tools = tools.clone();
            workers.spawn(async move {
                let mut calls = 0;
                while Instant::now() < end {
                    assert!(
                        !tools
                            .conversation()
                            .with_caller(caller)
                            .call(name, "{}")
                            .await
                            .is_error()
                    );
                    calls += 1;
                }
                calls
            });
        }
        let mut made = workers.join_all().await;
        made.sort_unstable();
        assert!(made[0] * 3 > made[4], "{made:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn reservations_never_deadlock_tools_that_call_tools() {
    fastrand::seed(2);
    let outer = dynamic("outer", |_, ctx| async move {
        Ok(ctx
            .call("db", "{}")
            .await
            .into_result()?
            .as_str()
            .to_owned())
    });
    let tools = ToolManager::builder()
        .tool(outer)
        .tool(busy("db", |spec| spec.with_concurrency(1)))
        .tool(busy("web", |spec| spec.with_rate(Rate::per_second(40))))
        .limits(
            Limits::new()
                .concurrency(3)
                .caller_concurrency(2)
                .caller_rate(Rate::per_second(60)),
        )
        .build()
        .unwrap();
    let mut workers = JoinSet::new();
    for worker in 0..12 {
        let chat = tools.conversation().with_caller((worker % 3).to_string());
        workers.spawn(async move {
            for _ in 0..100 {
                let call = chat.call(["outer", "db", "web"][fastrand::usize(..3)], "{}");
                // Some give up while they wait.
                let patience = if fastrand::u8(..5) == 0 {
                    Duration::from_millis(20)
                } else {
                    HOUR
                };
                if let Ok(result) = tokio::time::timeout(patience, call).await {
                    assert!(!result.is_error(), "{}", result.text());
                }
            }
        });
    }
    workers.join_all().await;
}

/// How much more memory is held after `rounds` more rounds than after the first ten.
fn growth(rounds: usize, mut round: impl AsyncFnMut(usize)) -> i64 {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .unwrap();
    let mut run =
        |range: std::ops::Range<usize>| range.for_each(|number| runtime.block_on(round(number)));
    run(0..10);
    allocation_counter::measure(|| run(10..10 + rounds)).bytes_current
}

#[test]
fn the_cache_and_a_stalled_listener_count_all_that_a_result_holds() {
    let schema = serde_json::json!({"type": "object"});
    let dump = DynamicTool::new("dump", "Dump.", schema, |_: serde_json::Value, _| async {
        Ok(ToolOutput::text("ok").with_metadata("raw", vec!["x".repeat(100_000)]))
    });
    let dump = dump.unwrap().map_spec(|spec| spec.with_read_only(true));
    let limits = Limits::new()
        .cache_bytes(500_000)
        .queued_event_bytes(500_000);
    let tools = ToolManager::builder()
        .tool(dump)
        .cache(HOUR)
        .limits(limits)
        .build()
        .unwrap();
    let (chat, events) = (tools.conversation(), tools.events());
    let grown = growth(50, async |page| {
        _ = chat.call("dump", &format!(r#"{{"page":{page}}}"#)).await
    });
    assert!(grown < 100_000, "{grown}");
    assert_eq!(events.missed(), 55);
}

#[test]
fn a_stalled_listener_counts_maps_errors_progress_and_ids() {
    let long = || "x".repeat(100_000);
    let schema = serde_json::json!({"type": "object"});
    let heavy = DynamicTool::new(
        "heavy",
        "Heavy.",
        schema,
        move |input: serde_json::Value, ctx| async move {
            let output = ToolOutput::text("ok");
            match input["in"].as_str().unwrap() {
                "maps" => {
                    return Ok(
                        output.with_metadata("rows", vec![serde_json::json!({"id": 1}); 150])
                    );
                }
                "source" => return Err(ToolError::new("No.").with_source(long())),
                "progress" => ctx.progress(Progress::new(1).with_message(long())),
                _ => {}
            }
            Ok(output)
        },
    );
    let builder = ToolManager::builder().tool(heavy.unwrap());
    let tools = builder
        .limits(Limits::new().queued_event_bytes(500_000))
        .build()
        .unwrap();
    for place in ["maps", "source", "progress", "id"] {
        let (chat, _events) = tools.conversation().with_events();
        let grown = growth(50, async |_| {
            let call = ToolCall::new("heavy", format!(r#"{{"in":"{place}"}}"#));
            chat.call_batch([call.with_id(if place == "id" { long() } else { "1".into() })])
                .await;
        });
        assert!(grown < 200_000, "{place}: {grown}");
    }
}

#[test]
fn dropped_listeners_and_repeated_views_do_not_pile_up() {
    let mut tools = ToolManager::builder().tool(named("guest")).build().unwrap();
    let grown = growth(1000, async |_| {
        drop(tools.events());
        tools = tools.view(View::new().deny(["guest"])).unwrap();
    });
    assert!(grown < 20_000, "{grown}");
}

#[test]
fn a_long_conversation_keeps_no_old_listeners_or_tools() {
    let tools = ToolManager::builder()
        .customize(|offer| offer.set_description("Mine."))
        .build()
        .unwrap();
    let mut chat = tools.conversation();
    let grown = growth(1000, async |_| {
        tools
            .update(["guest"], vec![tooldef::Tool::into_any(named("guest"))])
            .unwrap();
        let (listening, _events) = chat.clone().with_events();
        chat = listening;
        assert_eq!(chat.call("guest", "{}").await.text(), "guest");
    });
    assert!(grown < 20_000, "{grown}");
}
