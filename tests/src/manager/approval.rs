//! Approval by an approver who is at hand.

use serde_json::json;
use tokio::time::{Instant, sleep};
use tooldef::event::EventKind;
use tooldef::guard::{ApprovalRequest, Decision, Verdict};
use tooldef::testing::ScriptedApprover;
use tooldef::{Context, ErrorKind, Limits, RetryPolicy, Status, ToolError, ToolManager, tool};

use super::support::*;

async fn approves_in_100_seconds(_: ApprovalRequest) -> Result<Decision, ToolError> {
    sleep(100 * SECOND).await;
    Ok(Decision::approve())
}

fn questions(approver: &ScriptedApprover) -> Vec<String> {
    approver
        .requests()
        .iter()
        .map(|request| request.question().to_owned())
        .collect()
}

#[tokio::test]
async fn the_approver_approves_denies_or_edits() {
    let edit = Decision::edit(json!({"amount": 3}));
    let approver = ScriptedApprover::new([
        Decision::approve(),
        Decision::deny("Offer a voucher."),
        edit,
    ]);
    let (builder, log) = careful_shop();
    let tools = builder.approver(approver.clone()).build().unwrap();

    assert_eq!(
        tools
            .call("refund", r#"{"amount":"1","currency":"{amount}"}"#)
            .await
            .text(),
        "Refunded 1 {amount}."
    );
    let denied = tools.call("refund", &amount(2)).await;
    assert_refused(&denied, ErrorKind::Denied);
    assert_says(&denied, "Offer a voucher.");
    assert_eq!(
        tools.call("refund", &amount(900)).await.text(),
        changed("Refunded 3 EUR.", r#"{"amount":3}"#)
    );

    assert_eq!(
        questions(&approver),
        ["Refund 1 {amount}?", "Refund 2 EUR?", "Refund 900 EUR?"]
    );
    assert_eq!(
        approver.requests()[1].call().arguments().as_str(),
        r#"{"amount":2,"currency":"EUR"}"#
    );
    assert_eq!(log.take().len(), 2);
}

#[tokio::test]
async fn edited_arguments_pass_validation_and_the_guards_again() {
    let approver = ScriptedApprover::new([5000, 500].map(|edited| Decision::edit(amount(edited))));
    let (builder, log) = careful_shop();
    let builder = builder.approver(approver).before(|call| async move {
        Ok(if call.field::<u32>("amount")? > 100 {
            Verdict::block("Too much.")
        } else {
            Verdict::pass()
        })
    });
    let tools = builder.build().unwrap();
    assert_refused(&tools.call("refund", &amount(1)).await, ErrorKind::Denied);
    assert_refused(&tools.call("refund", &amount(1)).await, ErrorKind::Blocked);
    assert!(log.is_empty());
}

#[tokio::test]
async fn an_edit_that_a_guard_rewrites_is_shown_again() {
    let approver = ScriptedApprover::new([Decision::edit(amount(2)), Decision::approve()]);
    let builder = careful_shop()
        .0
        .approver(approver.clone())
        .before(|call| async move {
            Ok(Verdict::rewrite(
                json!({"amount": call.field::<u32>("amount")?, "currency": "NOK"}),
            ))
        });
    assert_eq!(
        builder
            .build()
            .unwrap()
            .call("refund", &amount(1))
            .await
            .text(),
        changed("Refunded 2 NOK.", r#"{"amount":2,"currency":"NOK"}"#)
    );
    assert_eq!(questions(&approver), ["Refund 1 NOK?", "Refund 2 NOK?"]);
}

#[tokio::test(start_paused = true)]
async fn a_missing_failing_or_silent_approver_denies() {
    let (builder, log) = careful_shop();
    let chat = builder.build().unwrap().conversation();
    let start = Instant::now();
    for chat in [
        chat.clone(),
        chat.clone()
            .with_approver(|_| async { Err(ToolError::new("secret cause")) }),
        chat.clone()
            .with_approver(|_| async { panic!("secret cause") }),
        chat.clone().with_approver(|_| std::future::pending()),
    ] {
        let result = chat.call("refund", &amount(1)).await;
        assert_refused(&result, ErrorKind::Denied);
        assert!(!result.text().contains("secret"));
    }
    assert_eq!(start.elapsed(), 120 * SECOND);
    assert!(log.is_empty());
}

#[tokio::test]
async fn the_model_cannot_approve_its_own_call() {
    let (builder, log) = careful_shop();
    let tools = builder.build().unwrap();
    assert!(
        tools
            .call("refund", r#"{"amount":1,"confirm":true}"#)
            .await
            .is_error()
    );
    assert!(
        !tools
            .definitions(tooldef::Format::OPENAI)
            .unwrap()
            .to_string()
            .contains("confirm")
    );
    assert!(log.is_empty());
}

#[tokio::test]
async fn rules_pick_calls_by_their_tool_and_arguments() {
    let approver = ScriptedApprover::new([]);
    let builder = shop()
        .0
        .tool(named("wipe").map_spec(|spec| spec.with_destructive(true)));
    let tools = builder
        .confirm_if("{tool} {amount}?", |call| {
            call.field::<u32>("amount").is_ok_and(|amount| amount > 100)
        })
        .confirm_if("Destroy, with {arguments}?", |call| {
            call.spec().is_destructive()
        })
        .confirm_if("Never asked.", |call| {
            call.name() == "nap" && panic!("a bad rule")
        })
        .approver(approver.clone())
        .build()
        .unwrap();
    assert!(!tools.call("refund", &amount(100)).await.is_error());
    for (name, arguments) in [("refund", &*amount(101)), ("wipe", "{}"), ("nap", "{}")] {
        assert_refused(&tools.call(name, arguments).await, ErrorKind::Denied);
    }
    assert_eq!(questions(&approver), ["refund 101?", "Destroy, with {}?"]);
}

#[tokio::test(start_paused = true)]
async fn an_approval_is_remembered_for_one_caller_and_those_exact_arguments() {
    let tools = careful_shop().0.build().unwrap();
    let as_caller = |name| tools.conversation().with_caller(name);
    let anonymous = tools.conversation();
    for chat in [as_caller("a"), anonymous.clone()] {
        let chat = chat.with_approver(ScriptedApprover::new([Decision::approve_for(HOUR)]));
        assert!(!chat.call("refund", &amount(1)).await.is_error());
    }

    for chat in [as_caller("a"), anonymous] {
        assert!(
            !chat
                .call("refund", r#"{"currency": "EUR", "amount": 1}"#)
                .await
                .is_error()
        );
        assert_refused(&chat.call("refund", &amount(2)).await, ErrorKind::Denied);
    }
    for chat in [as_caller("b"), as_caller(""), tools.conversation()] {
        assert_refused(&chat.call("refund", &amount(1)).await, ErrorKind::Denied);
    }
    sleep(HOUR + SECOND).await;
    assert_refused(
        &as_caller("a").call("refund", &amount(1)).await,
        ErrorKind::Denied,
    );
}

#[tokio::test(start_paused = true)]
async fn waiting_for_a_person_takes_no_place_and_can_be_cancelled() {
    let (builder, log) = careful_shop();
    let chat = builder
        .approver(approves_in_100_seconds)
        .limits(Limits::new().concurrency(1))
        .build()
        .unwrap()
        .conversation();
    let arguments = amount(1);
    let (result, ()) = tokio::join!(biased; chat.call("refund", &arguments), async {
        assert_eq!(chat.call("nap", "{}").await.text(), "0");
        chat.cancellation().cancel();
    });
    assert_refused(&result, ErrorKind::Cancelled);
    assert!(log.is_empty());
}

/// Work, ask, and work some more.
#[tool(register = false, read_only, timeout = "10s", attempts = 1)]
async fn midway(seconds: u32, #[context] ctx: &Context) -> Result<&'static str, ToolError> {
    sleep(seconds * SECOND).await;
    ctx.confirm("Delete 3 files?").await?;
    sleep(seconds * SECOND).await;
    Ok("Deleted.")
}

#[tokio::test(start_paused = true)]
async fn the_clock_stops_while_a_tool_asks() {
    let outer = dynamic("outer", |_, ctx| async move {
        Ok(ctx
            .call("midway", r#"{"seconds":4}"#)
            .await
            .text()
            .to_owned())
    });
    let tools = ToolManager::builder()
        .tool(MidwayTool)
        .tool(outer)
        .approver(approves_in_100_seconds)
        .build()
        .unwrap();
    assert_eq!(
        tools.call("midway", r#"{"seconds":4}"#).await.text(),
        "Deleted."
    );
    assert_eq!(tools.call("outer", "{}").await.text(), "Deleted.");

    let late = tools.call("midway", r#"{"seconds":6}"#).await;
    assert_ended(&late, Status::Interrupted, ErrorKind::TimedOut);
    assert_eq!(late.duration(), 110 * SECOND);
}

#[tokio::test(start_paused = true)]
async fn a_denial_inside_a_tool_ends_the_call_and_is_never_retried() {
    let everything = RetryPolicy::new().retry_if(|_| true);
    let builder = ToolManager::builder()
        .tool(MidwayTool)
        .configure("midway", |spec| spec.with_retry(everything));
    let chat = builder.build().unwrap().conversation();
    let approver = ScriptedApprover::new([Decision::deny("Keep them.")]);
    for (chat, words) in [
        (chat.clone(), "nobody to ask"),
        (chat.with_approver(approver.clone()), "Keep them."),
    ] {
        let result = chat.call("midway", r#"{"seconds":0}"#).await;
        assert_ended(&result, Status::Failed, ErrorKind::Denied);
        assert_eq!(result.attempts(), 1);
        assert_says(&result, words);
    }
    assert_eq!(questions(&approver), ["Delete 3 files?"]);
}

#[tokio::test]
async fn an_edit_inside_a_tool_is_reported_as_a_denial() {
    let tools = ToolManager::builder()
        .tool(MidwayTool)
        .approver(ScriptedApprover::new([Decision::edit("{}")]))
        .build()
        .unwrap();
    let mut events = tools.events();
    let result = tools.call("midway", r#"{"seconds":0}"#).await;
    assert_ended(&result, Status::Failed, ErrorKind::Denied);
    let answers = std::iter::from_fn(|| events.try_next()).filter_map(|event| match event.kind() {
        EventKind::ApprovalAnswered { approved, .. } => Some(*approved),
        _ => None,
    });
    assert_eq!(answers.collect::<Vec<_>>(), [false]);
}
