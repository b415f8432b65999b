//! No turn is lost, with the journal off: what a paused turn becomes when it is not resumed.

use serde_json::Value;
use tokio::time::{sleep, timeout};
use tooldef::guard::Decision;
use tooldef::{
    Answers, Conversation, Format, Limits, Paused, ResumeError, ResumeErrorKind, Status, ToolCall,
};

use super::support::*;

/// A turn with a finished call, an external one, a pending one, and one that waits behind that.
async fn pause() -> (Conversation, Paused, Log) {
    let (builder, log) = careful_shop();
    let builder = builder
        .tool(named("note"))
        .tool(named("pick").map_spec(|spec| spec.with_external(true)))
        .configure("nap", |spec| spec.with_sequential(true));
    let chat = builder.build().unwrap().conversation().with_caller("ada");
    let body = response(
        "r1",
        &[
            ("a", "note", "{}"),
            ("b", "pick", "{}"),
            ("c", "refund", &amount(5)),
            ("d", "nap", "{}"),
        ],
    );
    let state = paused(chat.respond_or_pause(Format::OPENAI, &body).await.unwrap());
    (chat, stored(&state), log)
}

fn answers() -> Answers {
    Answers::new()
        .supply("b", Ok("teal".into()))
        .decide("c", Decision::approve())
}

async fn statuses(chat: &Conversation, state: &Paused) -> Vec<Status> {
    let reply = chat.abandon_reply(Format::OPENAI, state).await.unwrap();
    let messages: Vec<Value> = reply.messages().collect();
    let answered: Vec<_> = messages[1..]
        .iter()
        .map(|message| &message["tool_call_id"])
        .collect();
    assert_eq!(answered, ["a", "b", "c", "d"]);
    for result in reply.results() {
        assert_says(
            result,
            match result.status() {
                Status::NotRun => "not run",
                Status::Interrupted => "may have taken effect",
                _ => "note",
            },
        );
    }
    reply
        .results()
        .iter()
        .map(|result| result.status())
        .collect()
}

async fn gone(chat: &Conversation, state: &Paused) -> ResumeError {
    let error = chat.resume(state, answers()).await.unwrap_err();
    assert_eq!(error.kind(), ResumeErrorKind::Gone);
    error
}

const NEVER_RESUMED: [Status; 4] = [
    Status::Succeeded,
    Status::Interrupted,
    Status::NotRun,
    Status::NotRun,
];
const PERHAPS_RESUMED: [Status; 4] = [
    Status::Succeeded,
    Status::Interrupted,
    Status::Interrupted,
    Status::Interrupted,
];

#[tokio::test(start_paused = true)]
async fn an_abandoned_turn_answers_every_call_and_cannot_be_resumed() {
    let (chat, state, log) = pause().await;
    for _ in 0..2 {
        assert_eq!(statuses(&chat, &state).await, NEVER_RESUMED);
    }
    assert!(gone(&chat, &state).await.to_string().contains("abandoned"));
    assert!(log.is_empty());
}

#[tokio::test(start_paused = true)]
async fn only_the_owner_is_told_that_a_turn_has_expired_and_not_for_ever() {
    let (chat, state, _) = pause().await;
    sleep(8 * 24 * HOUR).await;
    let (own, other) = (
        gone(&chat, &state).await,
        gone(&chat.clone().with_caller("bob"), &state).await,
    );
    assert_eq!(
        [
            own.has_expired(),
            own.was_resumed(),
            other.has_expired(),
            other.was_resumed()
        ],
        [true, false, false, false]
    );
    assert_eq!(statuses(&chat, &state).await, NEVER_RESUMED);

    sleep(30 * 24 * HOUR).await;
    assert!(!gone(&chat, &state).await.has_expired());
    assert_eq!(statuses(&chat, &state).await, PERHAPS_RESUMED);
}

#[tokio::test(start_paused = true)]
async fn a_resume_that_was_dropped_may_have_taken_effect() {
    let (chat, state, log) = pause().await;
    timeout(SECOND / 2, chat.resume(&state, answers()))
        .await
        .unwrap_err();
    assert_eq!(log.take(), ["5 EUR"]);
    sleep(8 * 24 * HOUR).await;
    let error = gone(&chat, &state).await;
    assert!(error.was_resumed() && !error.has_expired());
    assert_eq!(statuses(&chat, &state).await, PERHAPS_RESUMED);

    chat.manager().remove("refund");
    assert_eq!(statuses(&chat, &state).await, PERHAPS_RESUMED);
}

#[tokio::test(start_paused = true)]
async fn a_handle_can_make_its_pauses_expire_sooner() {
    let chat = careful_shop()
        .0
        .build()
        .unwrap()
        .conversation()
        .with_pause_timeout(HOUR);
    let state = paused(
        chat.call_batch_or_pause([ToolCall::new("refund", amount(5))])
            .await,
    );
    sleep(HOUR).await;
    assert!(
        chat.resume(&state, Answers::new())
            .await
            .unwrap_err()
            .has_expired()
    );
}

#[tokio::test]
async fn a_pause_is_held_to_its_size() {
    let dump = dynamic("dump", |_, _| async { Ok("x".repeat(50_000)) });
    let limits = Limits::new().paused_bytes(10_000).result_bytes(1000);
    let chat = careful_shop()
        .0
        .tool(dump)
        .limits(limits)
        .build()
        .unwrap()
        .conversation();
    let state = paused(
        chat.call_batch_or_pause([
            ToolCall::new("dump", "{}"),
            ToolCall::new("refund", amount(5)),
        ])
        .await,
    );
    assert!(serde_json::to_string(&state).unwrap().len() < 3000);
    assert_says(&chat.abandon(&state).await[0], "[Cut here");

    let huge = format!(r#"{{"amount":5,"currency":"{}"}}"#, "x".repeat(10_000));
    let results = finished(
        chat.call_batch_or_pause([ToolCall::new("refund", huge)])
            .await,
    );
    assert!(
        results[0]
            .error()
            .unwrap()
            .source()
            .unwrap()
            .to_string()
            .contains("paused_bytes")
    );
}
