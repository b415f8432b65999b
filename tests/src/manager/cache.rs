//! Cached results of read-only tools.

use tokio::time::sleep;
use tooldef::guard::Verdict;
use tooldef::{ErrorKind, ToolError, ToolManagerBuilder};

use super::support::*;

fn caching() -> (ToolManagerBuilder, Log) {
    let (builder, log) = shop();
    (
        builder
            .configure("refund", |spec| spec.with_read_only(true))
            .cache(HOUR),
        log,
    )
}

#[tokio::test(start_paused = true)]
async fn the_same_callers_same_arguments_are_recalled_for_a_time() {
    let (builder, log) = caching();
    let tools = builder.build().unwrap();
    let call = async |caller, text: &str| {
        tools
            .conversation()
            .with_caller(caller)
            .call("refund", text)
            .await
    };

    assert_eq!(call("a", &amount(1)).await.attempts(), 1);
    let again = call("a", r#"{ "currency": "EUR", "amount": 1 }"#).await;
    assert_eq!((again.text(), again.attempts()), ("Refunded 1 EUR.", 0));
    assert_eq!(call("b", &amount(1)).await.attempts(), 1);
    assert_eq!(call("a", &amount(2)).await.attempts(), 1);
    sleep(HOUR + SECOND).await;
    assert_eq!(call("a", &amount(1)).await.attempts(), 1);
    assert_eq!(log.take().len(), 4);
}

#[tokio::test]
async fn anonymous_conversations_share_no_entry() {
    let tools = caching().0.build().unwrap();
    let (chat, other) = (tools.conversation(), tools.conversation());
    let mut attempts = Vec::new();
    for chat in [&chat, &chat, &other] {
        attempts.push(chat.call("refund", &amount(1)).await.attempts());
        attempts.push(tools.call("refund", &amount(1)).await.attempts());
    }
    assert_eq!(attempts, [1, 1, 0, 1, 1, 1]);
}

#[tokio::test]
async fn only_the_successes_of_read_only_tools_are_kept() {
    let fails = dynamic("fails", |_, _| async { Err(ToolError::new("no")) })
        .map_spec(|spec| spec.with_read_only(true));
    let chat = shop()
        .0
        .tool(fails)
        .cache(HOUR)
        .build()
        .unwrap()
        .conversation();
    for name in ["refund", "refund", "fails", "fails"] {
        assert_eq!(chat.call(name, &amount(1)).await.attempts(), 1);
    }
}

#[tokio::test]
async fn a_replaced_tool_does_not_inherit_results() {
    let version = |text: &'static str| {
        dynamic("get", move |_, _| async move { Ok(text.to_owned()) })
            .map_spec(|spec| spec.with_read_only(true))
    };
    let tools = caching().0.tool(version("old")).build().unwrap();
    let chat = tools.conversation();
    assert_eq!(chat.call("get", "{}").await.text(), "old");
    tools.remove("get");
    tools.add(version("new")).unwrap();
    assert_eq!(chat.call("get", "{}").await.text(), "new");
}

#[tokio::test]
async fn a_recalled_result_passes_the_guards() {
    struct Suspended;

    let builder = caching().0.before(|call| async move {
        Ok(if call.value::<Suspended>().is_some() {
            Verdict::block("Suspended.")
        } else {
            Verdict::pass()
        })
    });
    let builder = builder
        .after(|_, result| async move { Ok(Verdict::rewrite(format!("<{}>", result.text()))) });
    let chat = builder.build().unwrap().conversation();
    for _ in 0..2 {
        assert_eq!(
            chat.call("refund", &amount(1)).await.text(),
            "<Refunded 1 EUR.>"
        );
    }
    assert_refused(
        &chat.with_value(Suspended).call("refund", &amount(1)).await,
        ErrorKind::Blocked,
    );
}
