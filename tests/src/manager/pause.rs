//! Pausing a batch, and resuming it.

use std::sync::Arc;

use serde_json::json;
use tokio::time::sleep;
use tooldef::guard::{Decision, Verdict};
use tooldef::store::MemoryStore;
use tooldef::{
    Answers, Conversation, ErrorKind, Format, Paused, ResumeErrorKind, Status, ToolCall, ToolError,
    ToolManagerBuilder,
};

use super::support::*;

/// Two managers that share nothing but a store, as two processes would.
fn replicas(change: impl Fn(ToolManagerBuilder) -> ToolManagerBuilder) -> [(Conversation, Log); 2] {
    let store = Arc::new(MemoryStore::new());
    [(); 2].map(|()| {
        let (builder, log) = careful_shop();
        let note = dynamic("note", |_, ctx| async move {
            ctx.state::<Log>()?.push("note");
            Ok("Noted.".to_owned())
        });
        let builder = builder
            .tool(note)
            .tool(named("pick_color").map_spec(|spec| spec.with_external(true)));
        (
            change(builder.store(store.clone()))
                .build()
                .unwrap()
                .conversation()
                .with_caller("a"),
            log,
        )
    })
}

fn refund(id: &str, sum: u32) -> ToolCall {
    ToolCall::new("refund", amount(sum)).with_id(id)
}

fn approve(id: &str) -> Answers {
    Answers::new().decide(id, Decision::approve())
}

fn through_text(paused: &Paused, edit: impl FnOnce(String) -> String) -> Paused {
    serde_json::from_str(&edit(serde_json::to_string(paused).unwrap())).unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_batch_goes_on_elsewhere_hours_later_and_repeats_no_sibling() {
    let [(here, ran_here), (there, ran_there)] = replicas(|builder| builder);
    let state = paused(
        here.call_batch_or_pause([
            refund("r", 5),
            ToolCall::new("note", "{}"),
            ToolCall::new("nobody", "{}"),
        ])
        .await,
    );
    let pending: Vec<_> = state
        .pending()
        .map(|call| (call.id(), call.name(), call.arguments(), call.question()))
        .collect();
    assert_eq!(
        pending,
        [(
            "r",
            "refund",
            r#"{"amount":5,"currency":"EUR"}"#,
            Some("Refund 5 EUR?")
        )]
    );

    sleep(5 * HOUR).await;
    let results = finished(
        there
            .resume(&through_text(&state, |text| text), approve("r"))
            .await
            .unwrap(),
    );
    assert_eq!(texts(&results[..2]), ["Refunded 5 EUR.", "Noted."]);
    assert_refused(&results[2], ErrorKind::UnknownTool);
    assert_eq!(
        (ran_here.take(), ran_there.take()),
        (vec!["note".to_owned()], vec!["5 EUR".to_owned()])
    );
}

#[tokio::test]
async fn of_two_who_resume_one_runs_the_call() {
    let [(here, ran_here), (there, ran_there)] = replicas(|builder| builder);
    let state = paused(here.call_batch_or_pause([refund("r", 5)]).await);
    let (first, second) = tokio::join!(
        here.resume(&state, approve("r")),
        there.resume(&state, approve("r"))
    );
    let errors: Vec<_> = [first, second]
        .into_iter()
        .filter_map(|outcome| Some(outcome.err()?.kind()))
        .collect();
    assert_eq!(errors, [ResumeErrorKind::Gone]);
    assert_eq!([ran_here.take(), ran_there.take()].concat(), ["5 EUR"]);
}

#[tokio::test]
async fn a_changed_or_copied_call_voids_the_approval() {
    let [(chat, log), _] = replicas(|builder| builder);
    let state = paused(chat.call_batch_or_pause([refund("r", 5)]).await);
    let raised = through_text(&state, |text| {
        text.replace(r#"amount\":5"#, r#"amount\":900"#)
    });
    assert_refused(
        &finished(chat.resume(&raised, approve("r")).await.unwrap())[0],
        ErrorKind::Denied,
    );
    assert!(log.is_empty());

    let mut state = json!(paused(chat.call_batch_or_pause([refund("r", 5)]).await));
    state["calls"] = json!([state["calls"][0], state["calls"][0]]);
    let results = finished(
        chat.resume(&serde_json::from_value(state).unwrap(), approve("r"))
            .await
            .unwrap(),
    );
    assert_refused(&results[1], ErrorKind::Denied);
    assert_eq!(log.take(), ["5 EUR"]);
}

#[tokio::test]
async fn a_guard_that_now_rewrites_otherwise_voids_the_approval() {
    let [(chat, log), _] = replicas(|builder| {
        builder.before(|call| async move {
            Ok(call
                .value::<u32>()
                .map_or(Verdict::pass(), |sum| Verdict::rewrite(amount(*sum))))
        })
    });
    let state = paused(chat.call_batch_or_pause([refund("r", 5)]).await);
    let results = finished(
        chat.with_value(900_u32)
            .resume(&state, approve("r"))
            .await
            .unwrap(),
    );
    assert_refused(&results[0], ErrorKind::Denied);
    assert!(log.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_state_is_its_callers_and_expires_and_a_wrong_answer_does_not_spend_it() {
    let [(chat, log), _] = replicas(|builder| builder);
    let state = paused(chat.call_batch_or_pause([refund("r", 5)]).await);
    let kind =
        async |chat: Conversation, answers| chat.resume(&state, answers).await.unwrap_err().kind();
    assert_eq!(
        kind(chat.clone().with_caller("b"), approve("r")).await,
        ResumeErrorKind::Gone
    );
    assert_eq!(
        kind(chat.manager().conversation(), approve("r")).await,
        ResumeErrorKind::Gone
    );
    assert_eq!(
        kind(chat.clone(), approve("other")).await,
        ResumeErrorKind::Mismatch
    );
    assert_eq!(
        kind(
            chat.clone(),
            Answers::new().supply("r", Ok("Refunded.".into()))
        )
        .await,
        ResumeErrorKind::Mismatch
    );

    let state = paused(chat.resume(&state, Answers::new()).await.unwrap());
    sleep(8 * 24 * HOUR).await;
    assert_eq!(
        chat.resume(&state, approve("r")).await.unwrap_err().kind(),
        ResumeErrorKind::Gone
    );
    assert!(log.is_empty());
}

#[tokio::test]
async fn answers_may_come_one_by_one_and_each_fits_one_call() {
    let [(chat, log), _] = replicas(|builder| builder);
    let state = paused(
        chat.call_batch_or_pause([refund("same", 1), refund("same", 2), refund("third", 3)])
            .await,
    );
    let state = paused(chat.resume(&state, approve("same")).await.unwrap());
    assert_eq!(log.take(), ["1 EUR"]);

    let second = state.pending().next().unwrap().id();
    let answers = Answers::new()
        .decide(second, Decision::deny("No."))
        .decide("third", Decision::edit(amount(4)));
    let results = finished(chat.resume(&state, answers).await.unwrap());
    assert_eq!(
        results.iter().map(|result| result.id()).collect::<Vec<_>>(),
        ["same", "same", "third"]
    );
    assert_refused(&results[1], ErrorKind::Denied);
    assert_eq!(log.take(), ["4 EUR"]);
}

#[tokio::test]
async fn calls_behind_a_pending_barrier_wait_for_it() {
    let [(chat, log), _] =
        replicas(|builder| builder.configure("refund", |spec| spec.with_sequential(true)));
    let state = paused(
        chat.call_batch_or_pause([refund("r", 1), ToolCall::new("note", "{}")])
            .await,
    );
    assert!(log.is_empty());
    assert_eq!(
        finished(chat.resume(&state, approve("r")).await.unwrap()).len(),
        2
    );
    assert_eq!(log.take(), ["1 EUR", "note"]);
}

#[tokio::test]
async fn an_external_result_is_supplied_later_and_passes_the_output_guards() {
    let [(chat, _), (there, _)] = replicas(|builder| {
        builder.after(|_, result| async move { Ok(Verdict::rewrite(result.text().to_uppercase())) })
    });
    assert_refused(&chat.call("pick_color", "{}").await, ErrorKind::Unavailable);

    let state = paused(
        chat.call_batch_or_pause(
            ["a", "b"].map(|id| ToolCall::new("pick_color", "{hue: 1}").with_id(id)),
        )
        .await,
    );
    assert!(
        state
            .pending()
            .all(|call| call.question().is_none() && call.arguments() == r#"{"hue":1}"#)
    );
    let answers = Answers::new()
        .supply("a", Ok("teal".into()))
        .supply("b", Err(ToolError::new("closed")));
    let results = finished(there.resume(&state, answers).await.unwrap());
    assert_eq!(texts(&results), ["TEAL", "CLOSED"]);
    assert_eq!(results[1].status(), Status::Failed);
}

#[tokio::test]
async fn a_paused_turn_gives_the_reply_that_waiting_would_have() {
    let body = r#"{"role":"assistant","stop_reason":"tool_use","content":[
        {"type":"thinking","thinking":"Hm.","signature":"c2ln"},
        {"type":"tool_use","id":"t1","name":"refund","input":{"amount":5}},
        {"type":"tool_use","id":"t2","name":"note","input":{"n":12345678901234567890123}}]}"#;
    let [(here, _), (there, _)] =
        replicas(|builder| builder.approver(|_| async { Ok(Decision::approve()) }));
    let waited = here.respond(Format::ANTHROPIC, body).await.unwrap();

    let state = paused(
        here.respond_or_pause(Format::ANTHROPIC, body)
            .await
            .unwrap(),
    );
    let state = paused(
        there
            .resume_reply(Format::ANTHROPIC, &state, Answers::new())
            .await
            .unwrap(),
    );
    let state = through_text(&state, |text| text);
    let wrong = there
        .resume_reply(Format::OPENAI, &state, approve("t1"))
        .await
        .unwrap_err();
    assert_eq!(wrong.kind(), ResumeErrorKind::Mismatch);
    let reply = finished(
        there
            .resume_reply(Format::ANTHROPIC, &state, approve("t1"))
            .await
            .unwrap(),
    );
    assert_eq!(reply.to_string(), waited.to_string());
}
