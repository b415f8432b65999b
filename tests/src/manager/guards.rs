//! Guards before, around and after a run.

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::json;
use tooldef::guard::{CheckedCall, Verdict};
use tooldef::{ErrorKind, Status, ToolError, ToolManager, ToolManagerBuilder, tool};

use super::support::*;

async fn at_most_100(call: CheckedCall) -> Result<Verdict, ToolError> {
    Ok(if call.field::<u32>("amount")? > 100 {
        Verdict::block("At most 100.")
    } else {
        Verdict::pass()
    })
}

async fn tenfold(call: CheckedCall) -> Result<Verdict, ToolError> {
    Ok(Verdict::rewrite(
        json!({"amount": call.field::<u32>("amount")? * 10}),
    ))
}

/// A guard that returns an error for the amount 1, panics for 2, and never answers otherwise.
async fn broken(call: CheckedCall) -> Result<Verdict, ToolError> {
    match call.field("amount")? {
        1 => Err(ToolError::new("secret cause")),
        2 => panic!("secret cause"),
        _ => std::future::pending().await,
    }
}

fn logging(builder: ToolManagerBuilder, log: &Log, label: &'static str) -> ToolManagerBuilder {
    let log = log.clone();
    builder.before(move |call| {
        log.push(format!(
            "{label} {} {}",
            call.name(),
            call.arguments().as_str()
        ));
        async { Ok(Verdict::pass()) }
    })
}

#[tokio::test]
async fn guards_run_in_order_and_a_block_stops_the_rest() {
    let (builder, log) = shop();
    let tools = logging(
        logging(builder, &log, "first").before(at_most_100),
        &log,
        "last",
    )
    .build()
    .unwrap();
    let seen = |label, amount| format!(r#"{label} refund {{"amount":{amount},"currency":"EUR"}}"#);

    assert!(!tools.call("Pay_Back", "{'Amount': '5'}").await.is_error());
    assert_eq!(
        log.take(),
        [seen("first", 5), seen("last", 5), "5 EUR".to_owned()]
    );

    let result = tools.call("refund", &amount(500)).await;
    assert_refused(&result, ErrorKind::Blocked);
    assert_says(&result, "At most 100.");
    assert_eq!(log.take(), [seen("first", 500)]);
}

#[tokio::test]
async fn a_computed_default_is_the_same_for_the_guard_and_every_attempt() {
    static NEXT: AtomicU32 = AtomicU32::new(1);

    /// Fail, and log the key.
    #[tool(register = false, attempts = 2)]
    async fn keyed(
        #[arg(default = NEXT.fetch_add(1, Ordering::Relaxed))] key: u32,
        #[state] log: &Log,
    ) -> Result<(), ToolError> {
        log.push(key.to_string());
        Err(ToolError::new("busy").with_retry_after(std::time::Duration::ZERO))
    }

    let log = Log::default();
    let tools = logging(
        ToolManager::builder().tool(KeyedTool).state(log.clone()),
        &log,
        "saw",
    )
    .build()
    .unwrap();
    assert_eq!(tools.call("keyed", "{}").await.attempts(), 2);
    assert_eq!(log.take(), [r#"saw keyed {"key":1}"#, "1", "1"]);
}

#[tokio::test]
async fn a_rewrite_is_validated_and_shown_to_the_guards_that_had_passed() {
    let (builder, log) = shop();
    let tools = builder.before(at_most_100).before(tenfold).build().unwrap();
    assert_eq!(
        tools.call("refund", &amount(5)).await.text(),
        changed("Refunded 50 EUR.", r#"{"amount":50}"#)
    );
    assert_says(&tools.call("refund", &amount(50)).await, "At most 100.");
    assert_eq!(log.take(), ["50 EUR"]);

    let (builder, log) = shop();
    assert_refused(
        &builder
            .before(tenfold)
            .build()
            .unwrap()
            .call("refund", &amount(500))
            .await,
        ErrorKind::Blocked,
    );
    assert!(log.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_guard_that_fails_panics_or_hangs_blocks_the_call() {
    let (builder, log) = shop();
    let tools = builder.before(broken).build().unwrap();
    for fault in 1..=3 {
        let result = tools.call("refund", &amount(fault)).await;
        assert_refused(&result, ErrorKind::Blocked);
        assert!(!result.text().contains("secret") && result.error().unwrap().source().is_some());
    }
    assert!(log.is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_output_guard_that_fails_panics_or_hangs_withholds_the_result() {
    let tools = shop().0.after(|call, _| broken(call)).build().unwrap();
    for fault in 1..=3 {
        let result = tools.call("refund", &amount(fault)).await;
        assert_ended(&result, Status::Failed, ErrorKind::Blocked);
        assert_eq!(
            result.text(),
            "The tool ran, but its result was withheld: it could not be checked."
        );
        assert!(!format!("{result:?}").contains("Refunded"));
    }
}

#[tokio::test]
async fn output_guards_rewrite_in_order_and_see_errors_too() {
    let wrap = |mark: &'static str| {
        move |_, result: tooldef::ToolResult| async move {
            Ok(Verdict::rewrite(format!("{}{mark}", result.text())))
        }
    };
    let fails = dynamic("fails", |_, _| async { Err(ToolError::new("no")) });
    let tools = shop()
        .0
        .tool(fails)
        .after(wrap("1"))
        .after(wrap("2"))
        .build()
        .unwrap();
    assert_eq!(
        tools.call("refund", &amount(5)).await.text(),
        "Refunded 5 EUR.12"
    );
    let failed = tools.call("fails", "{}").await;
    assert_eq!((failed.is_error(), failed.text()), (true, "no12"));
}

#[tokio::test]
async fn around_hooks_nest_and_may_skip_the_run() {
    let (mut builder, log) = shop();
    for label in ["outer", "inner"] {
        let log = log.clone();
        builder = builder.around(move |call, next| {
            let log = log.clone();
            async move {
                if call.field::<u32>("amount")? == 0 {
                    return Ok("Nothing to do.".into());
                }
                log.push(format!("begin {label}"));
                let outcome = next.run().await;
                log.push(format!("commit {label}"));
                outcome
            }
        });
    }
    let tools = builder.build().unwrap();
    assert_eq!(
        tools.call("refund", &amount(0)).await.text(),
        "Nothing to do."
    );
    assert_eq!(
        tools.call("refund", &amount(5)).await.text(),
        "Refunded 5 EUR."
    );
    assert_eq!(
        log.take(),
        [
            "begin outer",
            "begin inner",
            "5 EUR",
            "commit inner",
            "commit outer"
        ]
    );
}
