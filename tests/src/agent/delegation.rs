//! Agents as other agents' tools.

use std::time::Duration;

use tooldef::agent::{Agent, AgentTool, CreateSubAgent, Run, Stop};
use tooldef::format::Usage;
use tooldef::guard::{Decision, Redactor, Verdict};
use tooldef::model::{ModelError, ModelErrorKind, ScriptedModel};
use tooldef::testing::{Recorder, ScriptedApprover};
use tooldef::{
    Cancellation, Deferral, DynamicTool, Limits, RetryPolicy, Status, Tool, ToolManager,
    ToolManagerBuilder, ToolResult, View,
};

use super::{INPUT, Log, last_message, offered};

const TASK: &str = r#"{"task":"Help."}"#;

/// The tool `helper`, whose agent has a manager of its own.
fn helper(model: &ScriptedModel, tool: DynamicTool) -> AgentTool {
    AgentTool::new(
        Agent::builder(model.clone())
            .name("Helper")
            .tool(tool)
            .build()
            .unwrap(),
    )
}

/// An agent that calls `helper` once.
fn boss(tools: ToolManagerBuilder) -> Agent {
    Agent::builder(ScriptedModel::new().call("helper", TASK).say("Done."))
        .manager(tools.build().unwrap())
        .build()
        .unwrap()
}

fn first_result(run: &Run) -> &ToolResult {
    &run.steps()[0].results()[0]
}

#[test]
fn a_name_and_description_are_derived_or_given() {
    let agent = || Agent::builder(ScriptedModel::new());
    let spec = AgentTool::new(
        agent()
            .name("Tax  Expert (EU)")
            .role("Knows VAT.")
            .goal("Save money.")
            .build()
            .unwrap(),
    )
    .spec();
    assert_eq!(spec.name(), "tax_expert_eu");
    assert!(
        spec.description()
            .ends_with("Its role: Knows VAT.\nIts goal: Save money.")
    );

    let by_role = AgentTool::new(agent().role("Travel planner").build().unwrap());
    assert_eq!(by_role.spec().name(), "travel_planner");
    let spec = by_role.name("trips").description("Plans.").spec();
    assert_eq!((spec.name(), spec.description()), ("trips", "Plans."));
}

#[tokio::test]
async fn the_caller_and_the_listeners_carry_down_and_the_usage_up() {
    let (log, model) = (
        Log::default(),
        ScriptedModel::new()
            .call("a", INPUT)
            .say("Helped.")
            .using(Usage::new(5, 6)),
    );
    let boss = boss(ToolManager::builder().tool(helper(&model, log.tool("a"))));
    let mut recorder = Recorder::new(boss.tools());
    let run = boss
        .run("Go.")
        .conversation(boss.conversation().with_caller("ann"))
        .await
        .unwrap();
    assert_eq!(
        (first_result(&run).text(), run.usage()),
        ("Helped.", Usage::new(5, 6))
    );
    assert_eq!(
        (log.runs(), last_message(&model.requests()[0])),
        (vec!["a by ann".to_owned()], "Help.".to_owned())
    );
    let calls: Vec<_> = recorder
        .calls()
        .iter()
        .map(|call| (call.tool(), call.parent_id()))
        .collect();
    assert_eq!(calls, [("a", Some("call_1")), ("helper", None)]);
}

#[tokio::test]
async fn every_kind_of_guard_carries_down() {
    let new = ToolManager::builder;
    let judge = |name: &str| {
        Ok(if name == "a" {
            Verdict::block("Not here.")
        } else {
            Verdict::pass()
        })
    };
    for (tools, runs, seen) in [
        (
            new().before(move |call| async move { judge(call.name()) }),
            0,
            "blocked and not run: Not here.",
        ),
        (
            new().after(move |call, _| async move { judge(call.name()) }),
            1,
            "withheld: Not here.",
        ),
        (
            new().around(|call, next| async move {
                if call.name() == "a" {
                    Ok("Faked.".into())
                } else {
                    next.run().await
                }
            }),
            0,
            "Faked.",
        ),
        (
            new()
                .confirm_if("Sure?", |call| call.name() == "a")
                .approver(ScriptedApprover::new([Decision::deny("No way.")])),
            0,
            "No way.",
        ),
        (
            new().limits(Limits::new().calls_per_conversation(1)),
            0,
            "all of its 1 tool calls. Answer with what you have.",
        ),
        (
            new().limits(Limits::new().call_depth(0)),
            0,
            "at most 0 levels deep.",
        ),
        (
            new().redact(Redactor::new().secret("swordfish-1234")),
            1,
            "]",
        ),
    ] {
        let (log, model) = (
            Log::default(),
            ScriptedModel::new()
                .call("a", r#"{"input":"swordfish-1234"}"#)
                .say("Helped."),
        );
        boss(tools.tool(helper(&model, log.tool("a"))))
            .run("Go.")
            .await
            .unwrap();
        let result = last_message(&model.requests()[1]);
        assert!(
            log.runs().len() == runs && result.ends_with(seen),
            "{result}"
        );
    }
}

#[tokio::test]
async fn a_shared_manager_guards_each_call_once_and_needs_no_second_place() {
    let (log, checked) = (Log::default(), Log::default());
    let seen = checked.clone();
    let tools = ToolManager::builder()
        .tool(log.tool("a"))
        .limits(Limits::new().concurrency(1))
        .before(move |call| {
            seen.0.lock().unwrap().push(call.name().to_owned());
            async { Ok(Verdict::pass()) }
        });
    let boss = boss(tools);
    let own = boss.tools().view(View::new().allow(["a"])).unwrap();
    let child = Agent::builder(ScriptedModel::new().call("a", INPUT).say("Helped."))
        .name("helper")
        .manager(own);
    boss.tools()
        .add(AgentTool::new(child.build().unwrap()))
        .unwrap();
    boss.run("Go.").await.unwrap();
    assert_eq!(
        (checked.runs().join(" "), log.runs().len()),
        ("helper a".to_owned(), 1)
    );
}

#[tokio::test]
async fn a_childs_model_must_load_its_own_deferred_tools() {
    let (log, model) = (
        Log::default(),
        ScriptedModel::new().call("a", INPUT).say("Helped."),
    );
    let child = Agent::builder(model.clone())
        .name("helper")
        .tool(log.tool("a"))
        .deferred(Deferral::Load)
        .build()
        .unwrap();
    boss(ToolManager::builder().tool(AgentTool::new(child)))
        .run("Go.")
        .await
        .unwrap();
    assert!(log.runs().is_empty() && last_message(&model.requests()[1]).contains("is not loaded"));
}

#[tokio::test]
async fn a_runs_limits_carry_down() {
    for (calls, tokens, stop) in [(3, 1000, "limit on tool calls"), (100, 20, "token limit")] {
        let log = Log::default();
        let model = (0..9).fold(ScriptedModel::new(), |model, _| {
            model.call("a", INPUT).using(Usage::new(9, 1))
        });
        let boss = Agent::builder(ScriptedModel::new().call("helper", TASK).say("Done."))
            .tool(helper(&model, log.tool("a")));
        let run = boss
            .max_calls(calls)
            .max_total_tokens(tokens)
            .build()
            .unwrap()
            .run("Go.")
            .await
            .unwrap();
        assert!(
            log.runs().len() == 2 && first_result(&run).text().contains(stop),
            "{run:?}"
        );
    }
}

#[tokio::test]
async fn cancellation_carries_down() {
    let (signal, (sender, heard)) = (Cancellation::new(), std::sync::mpsc::channel());
    let given = signal.clone();
    let stuck = DynamicTool::text("a", "Hangs.", move |_, ctx| {
        given.cancel();
        sender.send(ctx.is_cancelled()).unwrap();
        std::future::pending()
    });
    let model = ScriptedModel::new().call("a", INPUT).say("Unused.");
    let run = boss(ToolManager::builder().tool(helper(&model, stuck)))
        .run("Go.")
        .cancellation(signal)
        .await
        .unwrap();
    assert_eq!(
        (run.stop(), first_result(&run).status()),
        (Stop::Cancelled, Status::Interrupted)
    );
    assert_eq!((heard.try_recv(), model.remaining()), (Ok(true), 1));
}

#[tokio::test]
async fn a_failed_child_is_not_run_again_and_may_have_taken_effect() {
    let (log, down) = (
        Log::default(),
        ModelError::new(ModelErrorKind::Unavailable, "http://internal is down"),
    );
    let model = ScriptedModel::new()
        .call("a", INPUT)
        .fail(down)
        .call("a", INPUT);
    let eager = RetryPolicy::new()
        .retry_if(|_| true)
        .backoff(Duration::ZERO, Duration::ZERO);
    let run = boss(
        ToolManager::builder()
            .retry(eager)
            .tool(helper(&model, log.tool("a"))),
    )
    .run("Go.")
    .await
    .unwrap();
    let result = first_result(&run);
    assert_eq!(
        (result.status(), log.runs().len()),
        (Status::Interrupted, 1)
    );
    assert!(
        !result.text().contains("internal")
            && result
                .error()
                .unwrap()
                .source()
                .unwrap()
                .to_string()
                .contains("internal")
    );
}

#[tokio::test]
async fn agents_that_call_each_other_stop_at_the_depth_limit() {
    let model = (0..4).fold(ScriptedModel::new(), |model, _| model.call("helper", TASK));
    let model = (0..4).fold(model, |model, _| model.say("Back."));
    let agent = |tools: ToolManagerBuilder| {
        Agent::builder(model.clone())
            .name("helper")
            .manager(tools.build().unwrap())
            .build()
            .unwrap()
    };
    let (one, other) = (
        agent(ToolManager::builder().limits(Limits::new().call_depth(2))),
        agent(ToolManager::builder()),
    );
    one.tools().add(AgentTool::new(other.clone())).unwrap();
    other.tools().add(AgentTool::new(one.clone())).unwrap();
    assert_eq!(one.run("Go.").await.unwrap().stop(), Stop::Answered);
    assert!(last_message(&model.requests()[4]).contains("at most 2 levels deep"));
}

#[tokio::test]
async fn a_sub_agent_gets_the_model_the_local_tools_and_five_loops() {
    let (log, model) = (
        Log::default(),
        ScriptedModel::new().call("create_sub_agent", r#"{"task":"Help.","role":"A clerk."}"#),
    );
    let model = (0..5)
        .fold(model, |model, _| model.call("a", INPUT))
        .say("So far.")
        .say("Done.");
    let agent = Agent::builder(model.clone())
        .tool(log.tool("a"))
        .tool(log.tool("far").map_spec(|spec| spec.with_external(true)))
        .tool(log.tool("mcp").map_spec(|spec| spec.with_remote(true)));
    let create = CreateSubAgent::new()
        .max_depth(1)
        .view(View::new().deny(["own"]));
    let agent = agent.tool(log.tool("own")).tool(create).build().unwrap();
    let run = agent
        .run("Go.")
        .conversation(agent.conversation().with_caller("ann"))
        .await
        .unwrap();
    assert_eq!(log.runs(), ["a by ann"; 5]);
    assert_eq!(
        first_result(&run).text(),
        "So far.\n\n[This may be incomplete: the loop limit was reached.]"
    );
    let request = &model.requests()[1];
    assert_eq!(
        (offered(request), request.system()),
        (vec!["a".to_owned()], Some("Your role: A clerk."))
    );
}

#[tokio::test]
async fn sub_agents_nest_three_deep_and_only_within_the_callers_view() {
    let model = (0..3).fold(ScriptedModel::new(), |model, _| {
        model.call("create_sub_agent", TASK)
    });
    let (log, model) = (
        Log::default(),
        (0..4).fold(model, |model, _| model.say("Back.")),
    );
    let agent = Agent::builder(model.clone())
        .tool(log.tool("a"))
        .tool(log.tool("secret"))
        .tool(CreateSubAgent::new())
        .build()
        .unwrap();
    let narrow = agent.tools().view(View::new().deny(["secret"])).unwrap();
    agent
        .run("Go.")
        .conversation(narrow.conversation())
        .await
        .unwrap();
    let offers: Vec<_> = model.requests()[..4]
        .iter()
        .map(|request| offered(request).join(" "))
        .collect();
    assert_eq!(
        offers,
        [
            "a create_sub_agent",
            "a create_sub_agent",
            "a create_sub_agent",
            "a"
        ]
    );
}

#[tokio::test]
async fn a_sub_agent_without_tools_has_one_loop() {
    let model = ScriptedModel::new()
        .call("create_sub_agent", TASK)
        .call("a", INPUT)
        .say("Guess.")
        .say("Done.");
    let agent = Agent::builder(model.clone())
        .tool(CreateSubAgent::new())
        .build()
        .unwrap();
    assert!(
        first_result(&agent.run("Go.").await.unwrap())
            .text()
            .contains("loop limit")
    );
    assert!(model.requests()[1].tools().is_none());
    assert_eq!(
        agent.tools().call("create_sub_agent", TASK).await.text(),
        "Only an agent can make a sub-agent."
    );
}
