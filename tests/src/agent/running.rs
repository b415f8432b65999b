//! An agent's steps, history and events.

use std::io::Write;

use tooldef::agent::{Agent, AgentErrorKind, Loops, RunEvent, Stop};
use tooldef::event::Console;
use tooldef::format::{Delta, ToolChoice, Usage};
use tooldef::model::{Model, ModelError, ModelErrorKind, Request, ScriptedModel};
use tooldef::{Cancellation, Deferral, DynamicTool, Format, Status, ToolError, ToolManager, Turn};

use super::{INPUT, Log, last_message, offered, roles};

#[tokio::test]
async fn a_run_has_its_answer_steps_and_usage_and_can_be_continued() {
    let model = ScriptedModel::new()
        .calls([("a", INPUT), ("nope", "{}")])
        .using(Usage::new(10, 1).with_cached_tokens(4));
    let model = model.say("Done.").using(Usage::new(20, 2)).say("Again.");
    let agent = Agent::builder(model.clone())
        .name("Ada")
        .role("A clerk.")
        .goal("File things.")
        .tool(Log::default().tool("a"));
    let agent = agent.build().unwrap();

    let run = agent.run("Go.").await.unwrap();
    assert_eq!(
        (run.answer().unwrap().as_str(), run.stop()),
        ("Done.", Stop::Answered)
    );
    assert_eq!(run.usage(), Usage::new(30, 3).with_cached_tokens(4));
    let statuses: Vec<_> = run.steps()[0]
        .results()
        .iter()
        .map(|result| result.status())
        .collect();
    assert_eq!(
        (statuses, run.steps().len()),
        (vec![Status::Succeeded, Status::NotRun], 2)
    );
    assert_eq!(
        model.requests()[0].system(),
        Some("Your name is Ada.\nYour role: A clerk.\nYour goal: File things.")
    );

    let next = agent
        .run("More.")
        .history(run.into_history())
        .await
        .unwrap();
    assert_eq!(
        roles(next.history()),
        "user assistant tool tool assistant user assistant"
    );
}

#[tokio::test]
async fn a_tool_added_in_a_run_is_offered_to_every_agent_that_shares_the_manager() {
    let tools = ToolManager::builder().build().unwrap();
    let install = DynamicTool::text("install", "Adds a tool.", |name, ctx| async move {
        tooldef::Conversation::of(&ctx)
            .unwrap()
            .manager()
            .add(Log::default().tool(&name))?;
        Ok(name)
    });
    tools.add(install).unwrap();
    let model = ScriptedModel::new()
        .call("install", INPUT)
        .say("Done.")
        .say("Hi.");
    for _ in 0..2 {
        Agent::builder(model.clone())
            .manager(tools.clone())
            .build()
            .unwrap()
            .run("Go.")
            .await
            .unwrap();
    }
    let offers: Vec<_> = model
        .requests()
        .iter()
        .map(|request| offered(request).join(" "))
        .collect();
    assert_eq!(offers, ["install", "install x", "install x"]);
}

#[tokio::test(start_paused = true)]
async fn a_failed_tool_is_a_message_and_costs_no_request() {
    let flaky = DynamicTool::text("flaky", "Fails.", |_, _| async {
        Err(ToolError::transient("Busy."))
    });
    let model = ScriptedModel::new().call("flaky", INPUT).say("Sorry.");
    let run = Agent::builder(model.clone())
        .tool(flaky)
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    assert_eq!((run.text(), model.requests().len()), ("Sorry.", 2));
    assert!(last_message(&model.requests()[1]).ends_with("failed after 3 attempts: Busy."));
}

#[tokio::test]
async fn a_demand_for_a_tool_holds_for_one_loop_and_a_ban_for_all() {
    let (log, demand) = (Log::default(), ToolChoice::Tool("a".into()));
    let run = async |choice| {
        let model = ScriptedModel::new().call("a", INPUT).say("Done.");
        let agent = Agent::builder(model.clone())
            .tool(log.tool("a"))
            .deferred(Deferral::Load)
            .tool_choice(choice);
        agent.build().unwrap().run("Go.").await?;
        Ok::<_, tooldef::agent::RunError>(
            model
                .requests()
                .iter()
                .map(|it| it.tool_choice().clone())
                .collect::<Vec<_>>(),
        )
    };
    assert_eq!(
        run(ToolChoice::None).await.unwrap(),
        [ToolChoice::None, ToolChoice::None]
    );
    assert!(log.runs().is_empty());
    assert_eq!(
        run(demand.clone()).await.unwrap(),
        [demand, ToolChoice::Auto]
    );
    assert_eq!(log.runs(), ["a"]);
    assert_eq!(
        run(ToolChoice::Tool("b".into()))
            .await
            .unwrap_err()
            .error()
            .kind(),
        AgentErrorKind::Setup
    );
}

#[tokio::test]
async fn a_summary_stays_out_of_the_history_and_its_failure_reruns_nothing() {
    let (log, down) = (
        Log::default(),
        ModelError::new(ModelErrorKind::Unavailable, "down"),
    );
    let model = ScriptedModel::new()
        .call("a", INPUT)
        .say("It gave x.")
        .using(Usage::new(5, 5));
    let model = model.call("a", INPUT).fail(down.clone()).say("Done.");
    let run = Agent::builder(model)
        .tool(log.tool("a"))
        .summarize(true)
        .build()
        .unwrap()
        .run("Go.")
        .await
        .unwrap();
    let summaries: Vec<_> = run.steps().iter().map(|step| step.summary()).collect();
    assert_eq!(summaries, [Some(Ok("It gave x.")), Some(Err(&down)), None]);
    assert_eq!(
        roles(run.history()),
        "user assistant tool assistant tool assistant"
    );
    assert_eq!((log.runs().len(), run.usage()), (2, Usage::new(5, 5)));
}

#[tokio::test]
async fn a_search_does_not_use_the_last_loop_and_its_finds_stay_with_the_history() {
    let log = Log::default();
    let model = ScriptedModel::new()
        .call("search_tools", r#"{"query":"tide"}"#)
        .call("tide", INPUT)
        .say("Low.");
    let agent = Agent::builder(model.clone())
        .tool(log.tool("tide"))
        .tool(log.tool("moon"))
        .deferred(Deferral::Load);
    let agent = agent.loops(Loops::UntilDone(1)).build().unwrap();
    let run = agent.run("Go.").await.unwrap();
    assert_eq!(
        (run.stop(), log.runs()),
        (Stop::LoopLimit, vec!["tide".to_owned()])
    );

    let stored = serde_json::to_string(run.history()).unwrap();
    agent
        .proceed(serde_json::from_str(&stored).unwrap())
        .await
        .unwrap();
    let offers: Vec<_> = model
        .requests()
        .iter()
        .map(|request| offered(request).join(" "))
        .collect();
    assert_eq!(
        offers,
        ["search_tools", "search_tools tide", "search_tools tide"]
    );
}

#[tokio::test]
async fn cancelling_a_request_leaves_the_history_as_it_was() {
    struct Stuck(Cancellation);
    impl Model for Stuck {
        fn format(&self) -> Format {
            Format::OPENAI
        }
        async fn complete(&self, _: Request) -> Result<Turn, ModelError> {
            self.0.cancel();
            std::future::pending().await
        }
    }
    let signal = Cancellation::new();
    let run = Agent::builder(Stuck(signal.clone()))
        .build()
        .unwrap()
        .run("Go.")
        .cancellation(signal.clone())
        .await
        .unwrap();
    assert_eq!(
        (run.stop(), &*roles(run.history())),
        (Stop::Cancelled, "user")
    );

    let model = ScriptedModel::new().say("Hi.");
    let run = Agent::builder(model.clone())
        .build()
        .unwrap()
        .run("Go.")
        .cancellation(signal)
        .await
        .unwrap();
    assert_eq!((run.stop(), model.remaining()), (Stop::Cancelled, 1));
}

#[tokio::test]
async fn a_watched_run_gives_each_result_as_it_comes() {
    let release = Cancellation::new();
    let held = release.clone();
    let slow = DynamicTool::text("slow", "Waits.", move |input, _| {
        let held = held.clone();
        async move {
            held.cancelled().await;
            Ok(input)
        }
    });
    let model = ScriptedModel::new()
        .calls([("slow", INPUT), ("quick", INPUT)])
        .say("Done.");
    let agent = Agent::builder(model)
        .tool(slow)
        .tool(Log::default().tool("quick"))
        .build()
        .unwrap();
    let (mut events, mut seen) = (agent.run("Go.").watch(), Vec::new());
    while let Some(event) = events.next().await {
        seen.push(match event {
            RunEvent::Delta(
                Delta::Text(text) | Delta::Arguments { text, .. } | Delta::Call { name: text, .. },
            ) => text,
            RunEvent::Turn(_) => "turn".to_owned(),
            RunEvent::Tool(event) if event.result().is_some() => {
                release.cancel();
                format!("{}!", event.tool())
            }
            RunEvent::Step(_) => "step".to_owned(),
            RunEvent::End(run) => format!("{:?}", run.unwrap().stop()),
            _ => continue,
        });
    }
    assert_eq!(
        seen,
        [
            "slow", INPUT, "quick", INPUT, "turn", "quick!", "slow!", "step", "Done.", "turn",
            "step", "Answered"
        ]
    );
}

#[tokio::test]
async fn the_console_reports_only_this_agents_calls() {
    struct Pipe(std::sync::mpsc::Sender<Vec<u8>>);
    impl Write for Pipe {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0.send(bytes.to_vec()).unwrap();
            Ok(bytes.len())
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let (sender, printed) = std::sync::mpsc::channel();
    let model = ScriptedModel::new().call("a", INPUT).say("Done.");
    let console = Console::brief().to(Pipe(sender));
    let agent = Agent::builder(model)
        .tool(Log::default().tool("a"))
        .subscriber(console)
        .build()
        .unwrap();
    _ = agent.tools().call("a", r#"{"input":"other"}"#).await;
    agent.run("Go.").await.unwrap();
    assert_eq!(
        String::from_utf8(printed.recv().unwrap()).unwrap(),
        "✓ a {\"input\":\"x\"} → x\n"
    );
}

#[test]
fn settings_that_cannot_work_are_refused() {
    let (agent, tool) = (
        || Agent::builder(ScriptedModel::new()),
        || Log::default().tool("a"),
    );
    for (builder, cause) in [
        (agent().loops(Loops::Fixed(0)), "at least 1"),
        (agent().tool(tool()).tool(tool()), "two tools have one name"),
        (
            agent()
                .tool(tool())
                .manager(ToolManager::builder().build().unwrap()),
            "not both",
        ),
    ] {
        let error = builder.build().unwrap_err();
        assert!(
            error.kind() == AgentErrorKind::Setup && error.to_string().contains(cause),
            "{error}"
        );
    }
}
