//! Every way to reach a tool meets every kind of check.

use serde_json::json;
use tooldef::guard::{Decision, Verdict};
use tooldef::{
    Answers, Conversation, Deferral, Format, Outcome, ToolCall, ToolManagerBuilder, View,
};

use super::support::*;

const ROUTES: usize = 12;

async fn take_every_route(builder: ToolManagerBuilder, log: &Log) -> usize {
    let outer = dynamic("outer", |_, ctx| async move {
        Ok(ctx.call("refund", &amount(1)).await.text().to_owned())
    });
    let tools = builder.tool(outer).build().unwrap();
    let (chat, arguments) = (tools.conversation(), amount(1));
    let call = || ToolCall::new("refund", &arguments);

    _ = tools.call("refund", &arguments).await;
    _ = chat.call("refund", &arguments).await;
    _ = tools
        .call_typed::<String>(RefundArgs {
            amount: 1,
            currency: "EUR".into(),
        })
        .await;
    _ = tools.call_batch([call()]).await;
    _ = tools.call("pay_back", &arguments).await;
    _ = tools.call("REFUND", &arguments).await;
    _ = tools
        .call("functions.refund", "```json\n{'Amount': '1',}\n```")
        .await;
    _ = tools
        .view(View::new().allow(["refund"]))
        .unwrap()
        .call("refund", &arguments)
        .await;
    _ = tools.call("outer", "{}").await;

    let body = json!({"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "refund", "input": {"amount": 1}}]});
    _ = tools
        .respond(Format::ANTHROPIC, &body.to_string())
        .await
        .unwrap();

    let wrapped = json!({"name": "refund", "arguments": {"amount": 1}});
    _ = tools
        .deferred(Deferral::Proxy)
        .unwrap()
        .call("call_tool", &wrapped.to_string())
        .await;

    deny_what_is_pending(&chat, chat.call_batch_or_pause([call()]).await).await;
    log.take().len()
}

async fn deny_what_is_pending<T>(chat: &Conversation, outcome: Outcome<T>) {
    if let Outcome::Paused(state) = outcome {
        let answers = state.pending().fold(Answers::new(), |answers, call| {
            answers.decide(call.id(), Decision::deny(""))
        });
        finished(chat.resume(&state, answers).await.unwrap());
    }
}

#[tokio::test]
async fn with_no_check_every_route_reaches_the_tool() {
    let (builder, log) = shop();
    assert_eq!(take_every_route(builder, &log).await, ROUTES);
}

#[tokio::test]
async fn no_route_gets_round_a_guard_a_confirmation_a_rule_or_a_grant() {
    let checks: [fn(ToolManagerBuilder) -> ToolManagerBuilder; 4] = [
        |builder| {
            builder.before(|call| async move {
                Ok(if call.name() == "refund" {
                    Verdict::block("No.")
                } else {
                    Verdict::pass()
                })
            })
        },
        |builder| builder.configure("refund", |spec| spec.with_confirmation(true)),
        |builder| builder.confirm_if("Sure?", |call| call.field::<u32>("amount").is_ok()),
        |builder| builder.configure("refund", |spec| spec.with_grant("money")),
    ];
    for check in checks {
        let (builder, log) = shop();
        assert_eq!(take_every_route(check(builder), &log).await, 0);
    }
}

#[tokio::test]
async fn every_route_meets_the_output_guards() {
    let seen = Log::default();
    let log = seen.clone();
    let builder = shop().0.after(move |call, _| {
        if call.name() == "refund" {
            log.push("seen");
        }
        async { Ok(Verdict::pass()) }
    });
    assert_eq!(take_every_route(builder, &seen).await, ROUTES);
}

#[tokio::test]
async fn an_approved_call_meets_the_guards_the_view_and_its_grant_again_at_resume() {
    struct Frozen;

    let (builder, log) = careful_shop();
    let builder = builder
        .configure("refund", |spec| spec.with_grant("money"))
        .before(|call| async move {
            Ok(if call.value::<Frozen>().is_some() {
                Verdict::block("Frozen.")
            } else {
                Verdict::pass()
            })
        });
    let tools = builder.build().unwrap();
    let chat = tools.conversation().with_caller("a");
    let narrowed = tools
        .view(View::new().deny(["refund"]))
        .unwrap()
        .conversation()
        .with_caller("a");
    for (later, revoke, words) in [
        (chat.clone().with_value(Frozen), false, "Frozen."),
        (narrowed, false, "no tool named"),
        (chat.clone(), true, "no grant"),
    ] {
        chat.grants().grant("money", HOUR).await.unwrap();
        let state = paused(
            chat.call_batch_or_pause([ToolCall::new("refund", amount(1)).with_id("r")])
                .await,
        );
        if revoke {
            chat.grants().revoke("money").await.unwrap();
        }
        let outcome = later
            .resume(&state, Answers::new().decide("r", Decision::approve()))
            .await;
        assert_says(&finished(outcome.unwrap())[0], words);
    }
    assert!(log.is_empty());
}
