//! Pausing and resuming an agent's run.

use std::sync::Arc;

use tooldef::agent::{Agent, AgentErrorKind, PausedRun, Stop};
use tooldef::format::Usage;
use tooldef::guard::{Answer, Decision};
use tooldef::model::ScriptedModel;
use tooldef::store::{MemoryStore, Store};
use tooldef::{Answers, DynamicTool, ErrorKind, Format, ResumeErrorKind, ToolManager};

use super::{INPUT, Log, roles};

/// What each process would build. They have only the store in common.
fn agent(model: ScriptedModel, store: &Arc<impl Store>, log: &Log) -> Agent {
    let pay = log
        .tool("pay")
        .map_spec(|spec| spec.with_confirmation(true));
    let tools = ToolManager::builder()
        .tool(pay)
        .tool(log.tool("look"))
        .store(store.clone())
        .build()
        .unwrap();
    Agent::builder(model)
        .manager(tools)
        .max_calls(3)
        .build()
        .unwrap()
}

fn approve(paused: &PausedRun) -> Answers {
    paused.pending().fold(Answers::new(), |answers, call| {
        answers.decide(call.id(), Decision::approve())
    })
}

#[tokio::test]
async fn a_paused_run_is_resumed_once_from_its_json() {
    let (store, log) = (Arc::new(MemoryStore::default()), Log::default());
    let first = agent(
        ScriptedModel::new()
            .calls([("look", INPUT), ("pay", INPUT)])
            .using(Usage::new(7, 1)),
        &store,
        &log,
    );
    let run = first
        .run("Pay.")
        .conversation(first.conversation().with_caller("ann"))
        .pausable()
        .await
        .unwrap();
    assert_eq!((run.stop(), &*roles(run.history())), (Stop::Paused, "user"));
    let paused: PausedRun =
        serde_json::from_str(&serde_json::to_string(run.paused().unwrap()).unwrap()).unwrap();

    let second = agent(
        ScriptedModel::new().say("Paid.").using(Usage::new(9, 1)),
        &store,
        &log,
    );
    let resume = |caller| {
        second
            .resume(&paused, approve(&paused))
            .conversation(second.conversation().with_caller(caller))
    };
    assert_eq!(
        resume("bob").await.unwrap_err().error().kind(),
        AgentErrorKind::Resume
    );
    let run = resume("ann").await.unwrap();
    assert_eq!((run.text(), run.usage()), ("Paid.", Usage::new(16, 2)));
    assert_eq!(roles(run.history()), "user assistant tool tool assistant");
    assert_eq!(
        resume("ann")
            .await
            .unwrap_err()
            .error()
            .as_resume_error()
            .unwrap()
            .kind(),
        ResumeErrorKind::Gone
    );
    assert_eq!(log.runs(), ["look by ann", "pay by ann"]);
}

#[cfg(feature = "databases")]
#[tokio::test]
async fn a_paused_run_is_resumed_in_another_process() {
    use std::path::PathBuf;
    use tooldef::store::SqliteStore;

    const FOLDER: &str = "TOOLDEF_TEST_FOLDER";
    let open = |folder: PathBuf| Arc::new(SqliteStore::open(folder.join("tools.db")).unwrap());
    if let Some(folder) = std::env::var_os(FOLDER).map(PathBuf::from) {
        let agent = agent(
            ScriptedModel::new().calls([("look", INPUT), ("pay", INPUT)]),
            &open(folder.clone()),
            &Log::default(),
        );
        let run = agent.run("Pay.").pausable().await.unwrap();
        return std::fs::write(
            folder.join("run"),
            serde_json::to_vec(run.paused().unwrap()).unwrap(),
        )
        .unwrap();
    }
    let (folder, log) = (tempfile::tempdir().unwrap(), Log::default());
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child
        .arg("pausing::a_paused_run_is_resumed_in_another_process")
        .env(FOLDER, folder.path());
    assert!(child.output().unwrap().status.success());

    let paused =
        serde_json::from_slice(&std::fs::read(folder.path().join("run")).unwrap()).unwrap();
    let agent = agent(
        ScriptedModel::new().say("Paid."),
        &open(folder.path().into()),
        &log,
    );
    let run = agent.resume(&paused, approve(&paused)).await.unwrap();
    assert_eq!((run.text(), log.runs()), ("Paid.", vec!["pay".to_owned()]));
}

#[tokio::test]
async fn limits_hold_across_pauses() {
    let (store, log) = (Arc::new(MemoryStore::default()), Log::default());
    let agent = agent(
        (0..5).fold(ScriptedModel::new(), |model, _| model.call("pay", INPUT)),
        &store,
        &log,
    );
    let mut run = agent.run("Pay.").pausable().await.unwrap();
    while let Some(paused) = run.paused() {
        run = agent.resume(paused, approve(paused)).await.unwrap();
    }
    assert_eq!((run.stop(), log.runs().len()), (Stop::CallLimit, 3));
}

#[tokio::test]
async fn a_run_that_cannot_pause_asks_the_approver() {
    let agent = agent(
        ScriptedModel::new().call("pay", INPUT).say("No."),
        &Arc::new(MemoryStore::default()),
        &Log::default(),
    );
    assert_eq!(
        agent.run("Pay.").await.unwrap().steps()[0].results()[0].error_kind(),
        Some(ErrorKind::Denied)
    );
}

#[test]
fn a_stored_run_is_still_read() {
    let stored = include_str!("../../data/stored/paused-run-v1.json").trim();
    let paused: PausedRun = serde_json::from_str(stored).unwrap();
    assert_eq!(
        paused
            .pending()
            .map(|call| (call.name(), call.arguments()))
            .collect::<Vec<_>>(),
        [("pay", INPUT)]
    );
    assert_eq!(serde_json::to_string(&paused).unwrap(), stored);
    let later =
        serde_json::from_str::<PausedRun>(&stored.replacen(r#""version":1"#, r#""version":2"#, 1));
    assert!(later.unwrap_err().to_string().contains("format version 2"));
}

struct Account;

/// An agent whose `tip` asks how much, and needs an `Account`.
fn tipping(model: ScriptedModel) -> Agent {
    let tip = DynamicTool::text("tip", "Tip.", |_, ctx| async move {
        Ok(format!("Tipped {}.", ctx.input::<u32>("cents")?))
    })
    .map_spec(|spec| {
        spec.with_ask::<u32>("cents", "How much for {input}?")
            .with_required_value::<Account>()
    });
    Agent::builder(model).tool(tip).build().unwrap()
}

#[tokio::test]
async fn a_question_in_a_run_goes_to_the_asker() {
    let agent = tipping(ScriptedModel::new().call("tip", INPUT).say("Done."));
    let chat = agent
        .conversation()
        .with_value(Account)
        .with_asker(|_| async { Ok(Answer::new("50")) });
    let run = agent.run("Tip.").conversation(chat).await.unwrap();
    assert_eq!(run.steps()[0].results()[0].text(), "Tipped 50.");
}

#[tokio::test]
async fn a_question_pauses_a_run_and_a_refused_resume_spends_nothing() {
    let agent = tipping(ScriptedModel::new().call("tip", INPUT).say("Done."));
    let chat = || agent.conversation().with_value(Account);
    let run = agent
        .run("Tip.")
        .conversation(chat())
        .pausable()
        .await
        .unwrap();
    let paused = run.paused().unwrap();
    let call = paused.pending().next().unwrap();
    assert_eq!(
        (call.question(), call.form().is_some()),
        (Some("How much for x?"), true)
    );

    let resume = |answer, chat| {
        agent
            .resume(paused, Answers::new().answer(call.id(), answer))
            .conversation(chat)
    };
    for refused in [
        resume(r#""plenty""#, chat()),
        resume("50", agent.conversation()),
    ] {
        assert_eq!(
            refused.await.unwrap_err().error().kind(),
            AgentErrorKind::Resume
        );
    }
    let run = resume("50", chat()).await.unwrap();
    assert_eq!(
        (run.steps()[0].results()[0].text(), run.text()),
        ("Tipped 50.", "Done.")
    );
}

#[tokio::test]
async fn with_the_journal_a_second_resume_pays_nothing_twice() {
    let log = Log::default();
    let pay = log
        .tool("pay")
        .map_spec(|spec| spec.with_confirmation(true));
    let tools = ToolManager::builder()
        .tool(pay)
        .journal(true)
        .build()
        .unwrap();
    let model = ScriptedModel::new()
        .call("pay", INPUT)
        .say("Paid.")
        .say("Paid.");
    let agent = Agent::builder(model).manager(tools).build().unwrap();
    let run = agent.run("Pay.").pausable().await.unwrap();
    let paused = run.paused().unwrap();
    for _ in 0..2 {
        let run = agent.resume(paused, approve(paused)).await.unwrap();
        assert_eq!(
            (run.steps()[0].results()[0].text(), run.text()),
            ("x", "Paid.")
        );
    }
    assert_eq!(log.runs(), ["pay"]);
}

#[tokio::test]
async fn calls_numbered_from_zero_in_every_turn_each_run_with_a_key_of_their_own() {
    let call = r#"{"message": {"tool_calls": [{"id": "call_0", "function": {"name": "pay", "arguments": {"input": "x"}}}]}}"#;
    for ids in [["", ""], ["chatcmpl-1", "chatcmpl-2"]] {
        let pay = DynamicTool::text("pay", "Pay.", |_, ctx| async move {
            Ok(ctx.idempotency_key().to_owned())
        });
        let tools = ToolManager::builder()
            .tool(pay)
            .journal(true)
            .build()
            .unwrap();
        let bodies = ids.map(|id| format!(r#"{{"id": "{id}", "choices": [{call}]}}"#));
        let model = ScriptedModel::replaying(Format::OPENAI, bodies).say("Paid twice.");
        let agent = Agent::builder(model).manager(tools).build().unwrap();
        let chat = agent.conversation().with_caller("ann").with_id("ticket-1");
        let run = agent
            .run("Pay twice.")
            .conversation(chat)
            .pausable()
            .await
            .unwrap();
        let [first, second] = [0, 1].map(|step| run.steps()[step].results()[0].text());
        assert!(
            first.len() == 32 && second.len() == 32 && first != second,
            "{first} {second}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_expired_run_says_so_and_still_gives_a_whole_history() {
    let (store, log) = (Arc::new(MemoryStore::default()), Log::default());
    let agent = agent(
        ScriptedModel::new().calls([("look", INPUT), ("pay", INPUT)]),
        &store,
        &log,
    );
    let chat = agent
        .conversation()
        .with_pause_timeout(std::time::Duration::ZERO);
    let run = agent
        .run("Pay.")
        .conversation(chat.clone())
        .pausable()
        .await
        .unwrap();
    let paused = run.paused().unwrap();
    let error = agent.resume(paused, approve(paused)).await.unwrap_err();
    assert!(error.error().as_resume_error().unwrap().has_expired());

    let history = agent.abandon(paused, &chat).await.unwrap();
    let messages = history.messages(Format::OPENAI).unwrap();
    assert_eq!(messages[2]["content"], "x");
    assert!(messages[3]["content"].as_str().unwrap().contains("not run"));
    assert_eq!(log.runs(), ["look"]);
}

#[tokio::test]
async fn an_abandoned_run_gives_a_whole_history_and_cannot_be_resumed() {
    let (store, log) = (Arc::new(MemoryStore::default()), Log::default());
    let model = ScriptedModel::new()
        .calls([("look", INPUT), ("pay", INPUT)])
        .say("Not paid.");
    let agent = agent(model, &store, &log);
    let ann = || agent.conversation().with_caller("ann");
    let run = agent
        .run("Pay.")
        .conversation(ann())
        .pausable()
        .await
        .unwrap();
    let paused = run.paused().unwrap();

    let history = agent.abandon(paused, &ann()).await.unwrap();
    assert_eq!(roles(&history), "user assistant tool tool");
    let messages = history.raw_messages(Format::OPENAI).unwrap();
    assert!(messages[3].contains("not run"), "{messages:?}");
    let late = agent
        .resume(paused, approve(paused))
        .conversation(ann())
        .await;
    assert_eq!(late.unwrap_err().error().kind(), AgentErrorKind::Resume);
    assert_eq!(agent.proceed(history).await.unwrap().text(), "Not paid.");
    assert_eq!(log.runs(), ["look by ann"]);
}
