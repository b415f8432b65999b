//! Rate limits that replicas share through their store.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::JoinSet;
use tooldef::store::{MemoryStore, Store};
use tooldef::{ErrorKind, Limits, Rate, Status, ToolManager, tool};

use super::suite::{Mistake, Mistaken};
use super::{HOUR, sorted_keys};

/// Do nothing.
#[tool]
async fn free() {}

/// Do nothing, twice an hour.
#[tool]
async fn scarce() {}

fn replica(store: &Arc<MemoryStore>, limits: Limits) -> ToolManager {
    let builder = ToolManager::builder().tool(FreeTool).tool(ScarceTool);
    let builder = builder.configure("scarce", |spec| spec.with_rate(Rate::new(2, HOUR)));
    let limits = limits
        .shared_rates(true)
        .queue_timeout(Duration::from_secs(10));
    builder.store(store.clone()).limits(limits).build().unwrap()
}

/// How many of `calls` run, when each replica gets that many at once.
async fn successes(
    replicas: &[ToolManager],
    caller: &str,
    tool: &'static str,
    calls: usize,
) -> usize {
    let mut tasks = JoinSet::new();
    for tools in replicas.iter().cycle().take(calls * replicas.len()) {
        let chat = tools.conversation().with_caller(caller);
        tasks.spawn(async move { chat.call(tool, "{}").await.error_kind() });
    }
    let mut errors = tasks.join_all().await;
    errors.retain(|error| *error != Some(ErrorKind::LimitExceeded));
    assert!(errors.iter().all(Option::is_none), "{errors:?}");
    errors.len()
}

#[tokio::test(start_paused = true)]
async fn each_rate_counts_all_replicas_and_only_calls_that_start() {
    let store = Arc::default();
    let limits = Limits::new()
        .caller_rate(Rate::new(5, HOUR))
        .rate(Rate::new(8, HOUR));
    let replicas = [(); 3].map(|()| replica(&store, limits.clone()));
    assert_eq!(successes(&replicas, "ada", "scarce", 4).await, 2);
    assert_eq!(successes(&replicas, "ada", "free", 4).await, 3);
    assert_eq!(successes(&replicas, "bob", "free", 4).await, 3);
    assert_eq!(
        sorted_keys(&*store, "").await,
        [
            "rate:all",
            "rate:c3:ada:",
            "rate:c3:bob:",
            "rate:tool:scarce"
        ]
    );
    tokio::time::advance(HOUR).await;
    assert_eq!(successes(&replicas, "bob", "free", 4).await, 5);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_waits_for_a_rate_holds_nobody_else_up() {
    let replicas = [replica(&Arc::default(), Limits::new().concurrency(1))];
    assert_eq!(successes(&replicas, "ada", "scarce", 2).await, 2);
    let others = async {
        tokio::time::sleep(Duration::from_millis(100)).await;
        successes(&replicas, "bob", "free", 3).await
    };
    tokio::select! {
        _ = successes(&replicas, "ada", "scarce", 3) => panic!("the others had to wait"),
        ran = others => assert_eq!(ran, 3),
    }
}

#[tokio::test]
async fn calls_wait_their_turn_and_then_run() {
    let (store, period) = (Arc::<MemoryStore>::default(), Duration::from_millis(30));
    let limits = Limits::new().rate(Rate::new(2, period)).shared_rates(true);
    let replicas = [(); 2].map(|()| {
        let builder = ToolManager::builder().tool(FreeTool).store(store.clone());
        builder.limits(limits.clone()).build().unwrap()
    });
    let start = Instant::now();
    assert_eq!(successes(&replicas, "ada", "free", 4).await, 8);
    assert!(start.elapsed() >= 3 * period);
}

#[tokio::test(start_paused = true)]
async fn version_1_of_an_entry_is_read_and_a_later_one_stops_the_call() {
    let stored = include_str!("../../data/stored/rate-v1.json");
    for (entry, error) in [
        (stored.to_owned(), ErrorKind::LimitExceeded),
        (
            stored.replace(r#""version":1"#, r#""version":2"#),
            ErrorKind::Unavailable,
        ),
    ] {
        let store = Arc::<MemoryStore>::default();
        store
            .put("rate:tool:scarce", entry.into(), HOUR)
            .await
            .unwrap();
        let tools = replica(&store, Limits::new());
        let result = tools.call("scarce", "{}").await;
        assert_eq!(
            (result.status(), result.error_kind()),
            (Status::NotRun, Some(error))
        );
        assert!(!tools.call("free", "{}").await.is_error());
    }
}

#[tokio::test]
async fn a_store_that_cannot_count_lets_nothing_limited_run() {
    let full = Arc::new(MemoryStore::new().max_entries(0));
    let result = replica(&full, Limits::new()).call("scarce", "{}").await;
    assert_eq!(result.status(), Status::NotRun);
    assert!(result.text().contains("rate limit could not be checked"));

    let builder = ToolManager::builder().store(Mistaken(Mistake::NoClaim, MemoryStore::new()));
    let error = builder
        .limits(Limits::new().shared_rates(true))
        .build()
        .unwrap_err();
    assert!(error.to_string().contains("`shared_rates`"), "{error}");
}
