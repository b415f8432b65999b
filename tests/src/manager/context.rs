//! What a running tool can do with its context.

use serde_json::json;
use tokio::time::{Instant, sleep};
use tooldef::{
    Context, DynamicTool, ErrorKind, Limits, Status, ToolCall, ToolError, ToolManager, View, tool,
};

use super::support::*;

struct Tenant(&'static str);

/// Tell what the context holds.
#[tool(register = false, timeout = "5s")]
async fn whoami(#[context] ctx: &Context) -> serde_json::Value {
    let left = ctx
        .deadline()
        .map(|deadline| (deadline - Instant::now().into_std()).as_secs());
    json!([
        ctx.tool_name(),
        ctx.attempt(),
        ctx.caller(),
        ctx.value::<Tenant>().map(|tenant| tenant.0),
        left
    ])
}

/// A tool that waits a second, and then calls `inner`.
fn calling(name: &str, inner: &'static str) -> DynamicTool {
    dynamic(name, move |arguments, ctx| async move {
        sleep(SECOND).await;
        Ok(ctx
            .call(inner, &arguments.to_string())
            .await
            .into_result()?
            .as_str()
            .to_owned())
    })
}

#[tokio::test(start_paused = true)]
async fn a_tool_and_those_that_it_calls_see_their_conversation() {
    let id = dynamic("id", |_, ctx| async move { Ok(ctx.call_id().to_owned()) });
    let tools = ToolManager::builder()
        .tool(WhoamiTool)
        .tool(id)
        .tool(calling("outer", "whoami"))
        .build()
        .unwrap();
    let chat = tools
        .conversation()
        .with_caller("user-7")
        .with_value(Tenant("acme"));
    for name in ["whoami", "outer"] {
        assert_eq!(
            chat.call(name, "{}").await.text(),
            r#"["whoami",1,"user-7","acme",5]"#
        );
    }
    assert_eq!(
        tools.call("whoami", "{}").await.text(),
        r#"["whoami",1,null,null,5]"#
    );
    assert_eq!(
        texts(
            &chat
                .call_batch([ToolCall::new("id", "{}").with_id("c9")])
                .await
        ),
        ["c9"]
    );
    assert_eq!(
        whoami(&Context::detached()).await,
        json!(["", 1, null, null, null])
    );
}

#[tokio::test(start_paused = true)]
async fn recursion_is_bounded_and_needs_no_second_place() {
    let recursive = calling("again", "again").map_spec(|spec| spec.with_concurrency(1));
    let chat = ToolManager::builder()
        .tool(recursive)
        .build()
        .unwrap()
        .conversation();
    assert_says(&chat.call("again", "{}").await, "at most 8 levels deep");
    assert_eq!(chat.calls_made(), 10);
}

#[tokio::test(start_paused = true)]
async fn a_nested_call_runs_in_its_parents_place() {
    let limits = Limits::new()
        .concurrency(1)
        .caller_concurrency(1)
        .batch_concurrency(1);
    let tools = shop()
        .0
        .tool(calling("outer", "nap"))
        .limits(limits)
        .build()
        .unwrap();
    assert_eq!(
        texts(&tools.call_batch(calls(["outer"; 2])).await),
        ["1", "3"]
    );
}

#[tokio::test(start_paused = true)]
async fn tools_that_wait_for_each_others_place_do_not_deadlock() {
    let crossing = |name, other: &'static str| {
        let tool = dynamic(name, move |arguments, ctx| async move {
            if arguments["inner"] == true {
                return Ok("reached".to_owned());
            }
            sleep(SECOND).await;
            Ok(ctx.call(other, r#"{"inner":true}"#).await.text().to_owned())
        });
        tool.map_spec(|spec| spec.with_concurrency(1))
    };
    let tools = ToolManager::builder()
        .tool(crossing("a", "b"))
        .tool(crossing("b", "a"))
        .build()
        .unwrap();
    let start = Instant::now();
    let results = tools.call_batch(calls(["a", "b"])).await;
    assert_eq!((results[0].text(), start.elapsed()), ("reached", SECOND));
    assert_says(&results[1], "waiting for this one");
}

#[tokio::test(start_paused = true)]
async fn a_nested_call_cannot_leave_the_view() {
    let (builder, log) = shop();
    let tools = builder.tool(calling("outer", "refund")).build().unwrap();
    let result = tools
        .view(View::new().deny(["refund"]))
        .unwrap()
        .call("outer", &amount(1))
        .await;
    assert_says(&result, "no tool named `refund`");
    assert!(log.is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_inner_failure_is_not_retried_again_and_stays_uncertain() {
    let flaky = dynamic("flaky", |_, _| async { Err(ToolError::transient("busy")) });
    let builder = shop()
        .0
        .tool(flaky)
        .tool(calling("over_flaky", "flaky"))
        .tool(calling("over_nap", "nap"));
    let tools = builder
        .configure("nap", |spec| spec.with_timeout(SECOND))
        .build()
        .unwrap();

    let result = tools.call("over_flaky", "{}").await;
    assert_eq!(
        (result.attempts(), result.text()),
        (1, "The call failed after 3 attempts: busy")
    );
    assert_ended(
        &tools.call("over_nap", r#"{"seconds":9}"#).await,
        Status::Interrupted,
        ErrorKind::Interrupted,
    );
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_ran_is_not_said_not_to_have_because_its_nested_call_was_refused() {
    let tools = ToolManager::builder()
        .tool(calling("outer", "lost"))
        .build()
        .unwrap();
    let result = tools.call("outer", "{}").await;
    assert_ended(&result, Status::Failed, ErrorKind::Failed);
    let start = "The tool ran and called `lost`, which gave: The call was not run";
    assert!(result.text().starts_with(start), "{}", result.text());
}
