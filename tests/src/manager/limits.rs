//! Concurrency, rate and size limits.

use tokio::time::sleep;
use tooldef::{ErrorKind, Limits, Rate, ToolManager};

use super::support::*;

fn limited(limits: Limits) -> ToolManager {
    shop().0.limits(limits).build().unwrap()
}

/// When each of two calls of two conversations began.
async fn starts(tools: &ToolManager, callers: [Option<&str>; 2]) -> Vec<String> {
    let [first, second] = callers.map(|caller| {
        caller
            .into_iter()
            .fold(tools.conversation(), |chat, name| chat.with_caller(name))
    });
    let (first, second) = tokio::join!(biased; first.call_batch(calls(["nap"; 2])), second.call_batch(calls(["nap"; 2])));
    first
        .iter()
        .chain(&second)
        .map(|result| result.text().to_owned())
        .collect()
}

#[tokio::test(start_paused = true)]
async fn concurrency_is_limited_per_manager_tool_and_caller() {
    let (one, two) = ([Some("a"); 2], [Some("a"), Some("b")]);
    assert_eq!(
        starts(&limited(Limits::new().concurrency(3)), two).await,
        ["0", "0", "0", "1"]
    );

    let tools = shop()
        .0
        .configure("nap", |spec| spec.with_concurrency(1))
        .build()
        .unwrap();
    assert_eq!(starts(&tools, two).await, ["0", "1", "2", "3"]);

    let per_caller = || limited(Limits::new().caller_concurrency(1));
    assert_eq!(starts(&per_caller(), one).await, ["0", "1", "2", "3"]);
    assert_eq!(starts(&per_caller(), two).await, ["0", "1", "0", "1"]);
    assert_eq!(starts(&per_caller(), [None; 2]).await, ["0", "1", "0", "1"]);
}

#[tokio::test(start_paused = true)]
async fn rates_are_limited_per_manager_tool_and_caller() {
    let (one, two) = ([Some("a"); 2], [Some("a"), Some("b")]);
    assert_eq!(
        starts(&limited(Limits::new().rate(Rate::per_minute(3))), two).await,
        ["0", "0", "0", "60"]
    );

    let tools = shop()
        .0
        .configure("nap", |spec| spec.with_rate(Rate::per_minute(2)))
        .build()
        .unwrap();
    assert_eq!(starts(&tools, two).await, ["0", "0", "60", "60"]);

    let per_caller = || limited(Limits::new().caller_rate(Rate::per_minute(1)));
    assert_eq!(starts(&per_caller(), one).await, ["0", "60", "120", "180"]);
    assert_eq!(starts(&per_caller(), two).await, ["0", "60", "0", "60"]);
}

#[tokio::test(start_paused = true)]
async fn a_callers_rate_is_not_forgotten_among_many_callers() {
    let tools = limited(
        Limits::new()
            .caller_rate(Rate::new(1, HOUR))
            .queue_timeout(SECOND),
    );
    let call = async |caller: usize| {
        tools
            .conversation()
            .with_caller(caller.to_string())
            .call("refund", &amount(1))
            .await
    };
    for caller in 0..300 {
        assert!(!call(caller).await.is_error());
    }
    let result = call(0).await;
    assert_refused(&result, ErrorKind::LimitExceeded);
    assert_says(&result, "still busy after 1s");

    sleep(HOUR).await;
    assert!(!call(0).await.is_error());
}

#[tokio::test(start_paused = true)]
async fn a_call_that_waits_for_one_tool_takes_no_place_from_others() {
    let builder = shop()
        .0
        .configure("nap", |spec| spec.with_rate(Rate::per_minute(1)));
    let tools = builder
        .limits(Limits::new().concurrency(1))
        .build()
        .unwrap();
    let start = tokio::time::Instant::now();
    let (_, other) = tokio::join!(biased; tools.call_batch(calls(["nap"; 3])), async {
        sleep(5 * SECOND).await;
        assert!(!tools.call("refund", &amount(1)).await.is_error());
        start.elapsed()
    });
    assert_eq!(other, 5 * SECOND);
}

#[tokio::test(start_paused = true)]
async fn the_call_budget_belongs_to_one_conversation() {
    let tools = limited(Limits::new().calls_per_conversation(2));
    let chat = tools.conversation();
    let results = chat.call_batch(calls(["nap", "nobody", "nap"])).await;
    assert!(!results[0].is_error());
    assert_refused(&results[2], ErrorKind::LimitExceeded);
    assert_refused(
        &chat.with_caller("renamed").call("nap", "{}").await,
        ErrorKind::LimitExceeded,
    );
    assert!(!tools.conversation().call("nap", "{}").await.is_error());
}

#[tokio::test]
async fn a_long_result_is_cut_for_the_model_alone() {
    let long = dynamic("long", |_, _| async { Ok("é".repeat(200_000)) });
    let result = ToolManager::builder()
        .tool(long)
        .build()
        .unwrap()
        .call("long", "{}")
        .await;
    assert!(
        (250_000..=256 << 10).contains(&result.text().len()),
        "{}",
        result.text().len()
    );
    assert!(
        result
            .text()
            .ends_with("the whole result has 400000 bytes.]")
    );
    assert_eq!(result.output().unwrap().as_str().len(), 400_000);
}
