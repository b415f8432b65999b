//! Chats behind a page. What the AI SDK makes of their streams is tested with the SDK, in `.ci/web`.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tooldef::agent::Agent;
use tooldef::agent::web::{ChatErrorKind, Chats, MessageStream};
use tooldef::event::EventKind;
use tooldef::guard::Decision;
use tooldef::model::{Model, ModelError, Request, ScriptedModel};
use tooldef::store::{MemoryStore, Store};
use tooldef::testing::ScriptedApprover;
use tooldef::{Conversation, DynamicTool, Format, Progress, ToolManager, Turn};

use super::{INPUT, Log, last_message, roles};

const MINUTE: Duration = Duration::from_secs(60);
const KEY: &str = "chat:c3:ann:c1";

fn chats(model: impl Model, store: &Arc<MemoryStore>, log: &Log) -> Chats {
    let slow = DynamicTool::text("slow", "Takes a minute.", |input, ctx| async move {
        ctx.progress(Progress::new(1).with_total(2));
        tokio::time::sleep(MINUTE).await;
        Ok(input)
    });
    let tools = ToolManager::builder()
        .tool(log.tool("look"))
        .tool(
            log.tool("pay")
                .map_spec(|spec| spec.with_confirmation(true)),
        )
        .tool(slow.clone().map_spec(|spec| spec.with_timeout(None)))
        .tool(slow.map_spec(|spec| spec.with_name("job").with_background(true)))
        .store(store.clone());
    let agent = Agent::builder(model).manager(tools.build().unwrap());
    Chats::new(agent.build().unwrap())
}

fn ann(chats: &Chats) -> Conversation {
    chats.agent().conversation().with_caller("ann")
}

fn post(message: Value) -> String {
    json!({"id": "c1", "messages": [message]}).to_string()
}

fn prompt(id: &str) -> String {
    post(json!({"id": id, "role": "user", "parts": [{"type": "text", "text": "Go."}]}))
}

async fn last(chats: &Chats) -> Value {
    let messages = chats.messages(&ann(chats), "c1").await.unwrap();
    let mut messages: Vec<Value> = serde_json::from_str(&messages).unwrap();
    messages.pop().unwrap()
}

/// The last message, with all that it asks approved.
async fn approval(chats: &Chats) -> String {
    let mut message = last(chats).await;
    for part in message["parts"].as_array_mut().unwrap() {
        if part["state"] == "approval-requested" {
            part["approval"]["approved"] = true.into();
        }
    }
    post(message)
}

async fn read(mut stream: MessageStream) -> String {
    let mut text = String::new();
    while let Some(events) = stream.next().await {
        text += &events;
    }
    assert!(text.ends_with("data: [DONE]\n\n"), "{text}");
    text
}

async fn run(chats: &Chats, body: &str) -> String {
    read(chats.respond(ann(chats), body).await.unwrap()).await
}

async fn refusal(chats: &Chats, body: &str) -> ChatErrorKind {
    chats.respond(ann(chats), body).await.unwrap_err().kind()
}

#[tokio::test(start_paused = true)]
async fn a_run_keeps_its_chat_to_itself_and_outlives_its_reader() {
    let model = ScriptedModel::new().call("slow", INPUT).say("Done.");
    let chats = chats(model, &Arc::default(), &Log::default());
    drop(chats.respond(ann(&chats), &prompt("m1")).await.unwrap());
    tokio::time::sleep(MINUTE / 2).await;
    assert_eq!(refusal(&chats, &prompt("m2")).await, ChatErrorKind::Busy);
    assert_eq!(last(&chats).await["metadata"]["stop"], "running");

    tokio::time::sleep(MINUTE).await;
    let message = last(&chats).await;
    assert_eq!(message["metadata"]["stop"], "answered");
    assert_eq!(message["parts"][1]["output"], "x");
    assert_eq!(refusal(&chats, &prompt("m1")).await, ChatErrorKind::Stale);
}

#[tokio::test]
async fn an_approver_decides_in_place_of_the_page() {
    for (decision, state) in [
        (Decision::approve(), "output-available"),
        (Decision::deny("No."), "output-error"),
    ] {
        let model = ScriptedModel::new().call("pay", INPUT).say("Done.");
        let chats = chats(model, &Arc::default(), &Log::default());
        let supervised = ann(&chats).with_approver(ScriptedApprover::new([decision]));
        let events = read(chats.respond(supervised, &prompt("m1")).await.unwrap()).await;
        assert!(!events.contains("tool-approval-request"), "{events}");
        let message = last(&chats).await;
        assert_eq!(message["metadata"]["stop"], "answered");
        assert_eq!(message["parts"][1]["state"], state);
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_call_reports_progress_and_keeps_the_response_alive() {
    let model = ScriptedModel::new().call("slow", INPUT).say("Done.");
    let events = run(
        &chats(model, &Arc::default(), &Log::default()),
        &prompt("m1"),
    )
    .await;
    let progress = events.lines().find(|line| line.contains("data-progress"));
    let progress: Value = serde_json::from_str(&progress.unwrap()["data: ".len()..]).unwrap();
    assert_eq!(
        progress["data"],
        json!({"toolCallId": "call_1", "done": 1.0, "total": 2.0, "message": null})
    );
    assert!(events.matches("\n:\n").count() > 5, "{events}");
}

#[tokio::test(start_paused = true)]
async fn a_call_whose_process_died_stays_in_the_history() {
    let (store, log) = (Arc::default(), Log::default());
    let dying = chats(ScriptedModel::new().call("slow", INPUT), &store, &log);
    let _stream = dying.respond(ann(&dying), &prompt("m1")).await.unwrap();
    tokio::time::sleep(MINUTE / 2).await;

    // What another process finds, once the lock has run out.
    let (left, model) = (
        Arc::new(MemoryStore::new()),
        ScriptedModel::new().say("Hm."),
    );
    let saved = store.get(KEY).await.unwrap().unwrap();
    left.put(KEY, saved, MINUTE).await.unwrap();
    let chats = chats(model.clone(), &left, &log);
    let message = last(&chats).await;
    assert_eq!(message["metadata"]["stop"], "interrupted");
    assert_eq!(message["parts"][1]["state"], "output-error");
    run(&chats, &prompt("m1")).await;
    assert_eq!(roles(model.requests()[0].history()), "user assistant tool");
    assert!(last_message(&model.requests()[0]).contains("may have taken effect"));
}

#[test]
fn a_chat_stays_busy_for_its_lock_time_after_its_process_died() {
    let runtime = || {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        builder.enable_time().start_paused(true).build().unwrap()
    };
    let model = ScriptedModel::new().call("slow", INPUT).say("Hm.");
    let chats = chats(model, &Arc::default(), &Log::default()).lock_time(10 * MINUTE);
    runtime().block_on(async {
        let _stream = chats.respond(ann(&chats), &prompt("m1")).await.unwrap();
        tokio::time::sleep(MINUTE / 2).await;
    });
    runtime().block_on(async {
        tokio::time::sleep(5 * MINUTE).await;
        assert_eq!(refusal(&chats, &prompt("m2")).await, ChatErrorKind::Busy);
        tokio::time::sleep(10 * MINUTE).await;
        assert_eq!(last(&chats).await["metadata"]["stop"], "interrupted");
    });
}

#[tokio::test(start_paused = true)]
async fn a_reader_that_falls_behind_misses_only_partial_output() {
    const PARTS: usize = 64;
    const PART_BYTES: usize = 32 << 10;
    let wordy = DynamicTool::text("wordy", "Says much.", |_, ctx| async move {
        for _ in 0..PARTS {
            ctx.partial("x".repeat(PART_BYTES));
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        Ok("The end.".to_owned())
    });
    for (delay, parts) in [(Duration::ZERO, PARTS), (MINUTE, (1 << 20) / PART_BYTES)] {
        let model = ScriptedModel::new().call("wordy", INPUT).say("Done.");
        let chats = Chats::new(Agent::builder(model).tool(wordy.clone()).build().unwrap());
        let stream = chats.respond(ann(&chats), &prompt("m1")).await.unwrap();
        tokio::time::sleep(delay).await;
        let events = read(stream).await;
        assert_eq!(events.matches(r#""preliminary":true"#).count(), parts);
        assert!(events.contains("The end.") && events.contains("Done."));
    }
}

#[tokio::test]
async fn no_call_starts_until_its_turn_is_saved() {
    let (store, log) = (Arc::default(), Log::default());
    let chats = chats(ScriptedModel::new().call("look", INPUT), &store, &log);
    let stream = chats.respond(ann(&chats), &prompt("m1")).await.unwrap();
    // As by a run that has taken the chat over.
    store.put(KEY, b"other".into(), MINUTE).await.unwrap();
    assert!(read(stream).await.contains("another run is under way"));
    assert!(log.runs().is_empty());
    assert_eq!(refusal(&chats, &prompt("m2")).await, ChatErrorKind::Store);
}

#[tokio::test]
async fn an_approval_is_its_callers_works_once_and_says_who_gave_it() {
    let (model, log) = (
        ScriptedModel::new().call("pay", INPUT).say("Paid."),
        Log::default(),
    );
    let chats = chats(model, &Arc::default(), &log);
    run(&chats, &prompt("m1")).await;
    let unanswered = post(last(&chats).await);
    assert_eq!(refusal(&chats, &unanswered).await, ChatErrorKind::Stale);
    let approved = approval(&chats).await;
    let bob = chats.agent().conversation().with_caller("bob");
    assert_eq!(chats.messages(&bob, "c1").await.unwrap(), "[]");
    assert_eq!(
        chats.respond(bob, &approved).await.unwrap_err().status(),
        409
    );

    let mut events = chats.agent().tools().events();
    run(&chats, &approved).await;
    assert_eq!(refusal(&chats, &approved).await, ChatErrorKind::Stale);
    assert_eq!(log.runs(), ["pay by ann"]);
    assert!(std::iter::from_fn(|| events.try_next()).any(|event| {
        matches!(event.kind(), EventKind::ApprovalAnswered { by: Some(by), .. } if by == "ann")
            && event.conversation_id() == Some("c1")
    }));
}

/// A chat whose first run has begun a job, and paused for an approval.
async fn paused_with_a_job() -> Chats {
    let model = ScriptedModel::new().calls([("job", INPUT), ("pay", INPUT)]);
    let chats = chats(
        model.say("Wait.").say("Done."),
        &Arc::default(),
        &Log::default(),
    );
    run(&chats, &prompt("m1")).await;
    chats
}

#[tokio::test(start_paused = true)]
async fn a_job_from_before_a_pause_gets_its_result() {
    let chats = paused_with_a_job().await;
    assert_eq!(
        last(&chats).await["parts"][1]["output"]["status"],
        "running"
    );
    run(&chats, &approval(&chats).await).await;
    assert_eq!(last(&chats).await["parts"][1]["output"], "x");
}

#[tokio::test(start_paused = true)]
async fn a_job_that_ends_between_runs_is_not_shown_as_running() {
    let chats = paused_with_a_job().await;
    tokio::time::sleep(2 * MINUTE).await;
    assert_eq!(last(&chats).await["parts"][1]["output"], "x");

    run(&chats, &prompt("m2")).await;
    let messages = chats.messages(&ann(&chats), "c1").await.unwrap();
    let messages: Value = serde_json::from_str(&messages).unwrap();
    assert_eq!(messages[1]["parts"][1]["output"], "x");
}

#[tokio::test(start_paused = true)]
async fn the_model_is_told_of_an_approval_that_came_too_late() {
    let (model, log) = (
        ScriptedModel::new().call("pay", INPUT).say("Late."),
        Log::default(),
    );
    let chats = chats(model.clone(), &Arc::default(), &log);
    let hasty = ann(&chats).with_pause_timeout(MINUTE);
    read(chats.respond(hasty, &prompt("m1")).await.unwrap()).await;
    tokio::time::sleep(2 * MINUTE).await;
    run(&chats, &approval(&chats).await).await;
    assert!(last_message(&model.requests()[1]).contains("not run"));
    assert_eq!(last(&chats).await["parts"][1]["state"], "output-error");
    assert!(log.runs().is_empty());
}

#[tokio::test(start_paused = true)]
async fn what_is_no_request_or_is_past_a_limit_is_refused() {
    let model = ScriptedModel::new().say(&"Long. ".repeat(100));
    let chats = chats(model.clone(), &Arc::default(), &Log::default());
    let chats = chats.max_bytes(1000).lifetime(MINUTE);
    let user = |parts| post(json!({"id": "m1", "role": "user", "parts": parts}));
    for body in [
        String::new(),
        r#"{"id": "c1", "messages": []}"#.to_owned(),
        prompt("m1").replace("c1", ""),
        prompt("m1").replace("c1", &"c".repeat(129)),
        prompt("m1").replace("user", "system"),
        user(json!([{"type": "text", "text": " "}])),
        user(json!([{"type": "text", "text": "See."}, {"type": "file", "url": "data:,"}])),
    ] {
        assert_eq!(
            refusal(&chats, &body).await,
            ChatErrorKind::InvalidRequest,
            "{body}"
        );
    }
    let long = prompt(&"m".repeat(1000));
    assert_eq!(refusal(&chats, &long).await, ChatErrorKind::TooLarge);
    assert!(model.requests().is_empty());

    run(&chats, &prompt("m1")).await;
    assert_eq!(
        refusal(&chats, &prompt("m2")).await,
        ChatErrorKind::TooLarge
    );
    tokio::time::sleep(2 * MINUTE).await;
    assert_eq!(chats.messages(&ann(&chats), "c1").await.unwrap(), "[]");
}

#[tokio::test]
async fn a_run_that_panics_ends_its_stream_with_an_error() {
    struct Panics;

    impl Model for Panics {
        fn format(&self) -> Format {
            Format::OPENAI
        }

        async fn complete(&self, _: Request) -> Result<Turn, ModelError> {
            panic!("on purpose")
        }
    }

    let events = run(
        &chats(Panics, &Arc::default(), &Log::default()),
        &prompt("m1"),
    )
    .await;
    assert!(events.contains(r#"{"type":"error","errorText":"the run was interrupted"}"#));
}

#[tokio::test]
async fn a_version_1_chat_still_goes_on() {
    let (store, log) = (Arc::new(MemoryStore::new()), Log::default());
    let stored = include_str!("../../data/stored/chat-v1.json");
    let stored: serde_json::Map<_, _> = serde_json::from_str(stored).unwrap();
    for (key, value) in stored {
        let value = value.as_str().unwrap().into();
        store.put(&key, value, MINUTE).await.unwrap();
    }
    let model = ScriptedModel::new().say("Paid.");
    let chats = chats(model.clone(), &store, &log);
    run(&chats, &approval(&chats).await).await;
    assert_eq!(log.runs(), ["pay by ann"]);
    assert_eq!(
        roles(model.requests()[0].history()),
        "user assistant user assistant tool tool"
    );
}
