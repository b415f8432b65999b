//! What earlier releases stored must go on opening. Never change a fixture: add one for a new version.

use std::collections::BTreeMap;
use std::sync::Arc;

use tooldef::guard::Decision;
use tooldef::store::{MemoryStore, Store};
use tooldef::{Answers, Conversation, ErrorKind, Format, Paused};

use super::support::*;

const STORE: &str = include_str!("../../data/stored/store-v1.json");
const PAUSED: &str = include_str!("../../data/stored/paused-v1.json");

async fn with_stored_entries() -> (Conversation, Log) {
    let store = MemoryStore::new();
    for (key, value) in serde_json::from_str::<BTreeMap<String, String>>(STORE).unwrap() {
        store.put(&key, value.into_bytes(), HOUR).await.unwrap();
    }
    let (builder, log) = careful_shop();
    let builder = builder.tool(named("pick_color").map_spec(|spec| spec.with_external(true)));
    (
        builder
            .store(store)
            .build()
            .unwrap()
            .conversation()
            .with_caller("user-7"),
        log,
    )
}

#[tokio::test]
async fn a_version_1_grant_and_approval_still_hold() {
    let (chat, _) = with_stored_entries().await;
    assert_eq!(chat.grants().list().await.unwrap()[0].scope(), "books");
    assert_eq!(
        chat.call("refund", &amount(20)).await.text(),
        "Refunded 20 EUR."
    );
    assert_refused(&chat.call("refund", &amount(21)).await, ErrorKind::Denied);
}

#[tokio::test]
async fn a_version_1_paused_turn_still_resumes() {
    let (chat, log) = with_stored_entries().await;
    let state: Paused = serde_json::from_str(PAUSED).unwrap();
    let answers = Answers::new()
        .decide("t1", Decision::approve())
        .supply("t2", Ok("teal".into()));
    let reply = finished(
        chat.resume_reply(Format::ANTHROPIC, &state, answers)
            .await
            .unwrap(),
    );

    let results = reply.results();
    assert_eq!(
        texts(&results[..3]),
        ["Refunded 5 EUR.", "teal", r#"{"points":2}"#]
    );
    assert_eq!(
        (
            results[2].media()[0].bytes(),
            &results[2].metadata()["cost"]
        ),
        (&[1, 2][..], &3.into())
    );
    assert_refused(&results[3], ErrorKind::UnknownTool);
    assert!(reply.to_string().contains(r#""signature":"c2ln""#));
    assert_eq!(log.take(), ["5 EUR"]);
}

#[test]
fn a_later_version_is_refused_by_its_number() {
    let later = PAUSED.replacen(r#""version": 1"#, r#""version": 2"#, 1);
    let error = serde_json::from_str::<Paused>(&later).unwrap_err();
    assert!(error.to_string().contains("format version 2"), "{error}");
}

#[test]
fn version_1_decisions_still_open() {
    let stored = include_str!("../../data/stored/decisions-v1.json");
    assert_eq!(
        serde_json::from_str::<Vec<Decision>>(stored).unwrap(),
        [
            Decision::approve().by("ada"),
            Decision::approve_for(HOUR),
            Decision::deny("Too much."),
            Decision::edit(r#"{"amount":5}"#),
        ]
    );
}

const JOURNAL: &str = include_str!("../../data/stored/journal-v1.json");
const PLANNED: &str = include_str!("../../data/stored/paused-plan-v1.json");

/// A journalled manager whose refund has a plan and a question.
fn planning(store: Arc<MemoryStore>) -> (Conversation, Log) {
    let (builder, log) = careful_shop();
    let builder = builder
        .tool(dynamic("hangs", |_, _| std::future::pending()))
        .configure("refund", |spec| {
            spec.with_plan("fee", |_: serde_json::Value, _| async {
                Ok(fastrand::u32(..))
            })
            .with_ask::<String>("why", "Why?")
        });
    let tools = builder.store(store).journal(true).build().unwrap();
    (
        tools.conversation().with_caller("user-7").with_id("t1"),
        log,
    )
}

#[tokio::test(start_paused = true)]
async fn a_version_1_journal_and_its_spent_ticket_still_answer() {
    let store = Arc::new(MemoryStore::new());
    for (key, value) in serde_json::from_str::<BTreeMap<String, String>>(JOURNAL).unwrap() {
        store.put(&key, value.into_bytes(), HOUR).await.unwrap();
    }
    let (chat, log) = planning(store);
    let state: Paused = serde_json::from_str(PLANNED).unwrap();
    let inputs: Vec<_> = state
        .pending()
        .flat_map(|call| call.inputs())
        .map(|(name, _)| name)
        .collect();
    assert_eq!(inputs, ["fee", "why", "fee"]);

    let again = paused(chat.resume(&state, Answers::new()).await.unwrap());
    assert!(again.pending().map(|call| call.form().is_some()).eq([true]));
    assert_eq!(chat.abandon(&again).await[0].text(), "Refunded 5 EUR.");
    assert_eq!(chat.unfinished_calls().await.unwrap()[0].name(), "hangs");
    assert!(log.is_empty());
}
