//! Values, conditions, plans and questions, as a `DynamicTool` has them.

use std::collections::{HashMap, HashSet};
use std::future::ready;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tooldef::guard::{Answer, ApprovalRequest, Decision, Question, Verdict};
use tooldef::store::MemoryStore;
use tooldef::testing::ScriptedApprover;
use tooldef::{
    Answers, Context, Conversation, DynamicTool, ErrorKind, Format, Paused, Progress,
    ResumeErrorKind, Status, ToolCall, ToolError, ToolManager, ToolManagerBuilder, ToolResult,
    ToolSpec,
};

use super::support::*;

#[derive(Serialize, Deserialize)]
struct Quote {
    cents: u64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
enum Reason {
    Broken,
    Late,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Address {
    zip: u32,
    forward_to: Option<Box<Address>>,
}

struct User(Arc<AtomicBool>);

/// Each quote is a cent dearer than the last, so a plan that is made twice shows.
fn quoting(spec: ToolSpec) -> ToolSpec {
    let plan = |arguments: Value, ctx: Context| async move {
        let extra = ctx.state::<Arc<AtomicU32>>()?.fetch_add(1, SeqCst);
        match arguments["order"].as_u64().unwrap() {
            404 => Err(ToolError::interrupted("There is no such order.")),
            500 => panic!("the books are on fire"),
            504 => std::future::pending().await,
            order => Ok(Quote {
                cents: order * 1000 + u64::from(extra),
            }),
        }
    };
    spec.with_plan("quote", plan)
        .with_question("Refund {quote.cents} cents?")
        .with_confirm_if(|_, ctx| Ok(ctx.input::<Quote>("quote")?.cents > 5000))
}

fn pay() -> DynamicTool {
    let tool = dynamic("pay", |_, ctx| async move {
        let reason = ctx
            .input::<Reason>("reason")
            .map(|reason| format!(" {reason:?}"));
        Ok(format!(
            "Paid {}{}",
            ctx.input::<Quote>("quote")?.cents,
            reason.unwrap_or_default()
        ))
    });
    tool.map_spec(quoting)
}

fn with_reason(spec: ToolSpec) -> ToolSpec {
    spec.with_ask::<Reason>("reason", "Why {quote.cents}?")
}

/// Two managers that share a store and the count of quotes.
fn replicas(change: impl Fn(ToolManagerBuilder) -> ToolManagerBuilder) -> [Conversation; 2] {
    let (store, quotes) = (Arc::new(MemoryStore::new()), Arc::new(AtomicU32::new(0)));
    [(); 2].map(|()| {
        let builder = ToolManager::builder()
            .tool(pay())
            .state(quotes.clone())
            .store(store.clone());
        change(builder)
            .build()
            .unwrap()
            .conversation()
            .with_caller("ada")
    })
}

fn chat(change: impl Fn(ToolManagerBuilder) -> ToolManagerBuilder) -> Conversation {
    let [chat, _] = replicas(change);
    chat
}

fn order(number: u32) -> String {
    json!({"order": number}).to_string()
}

async fn pause(chat: &Conversation, name: &str, arguments: &str) -> Paused {
    stored(&paused(
        chat.call_batch_or_pause([ToolCall::new(name, arguments).with_id("c")])
            .await,
    ))
}

fn question(paused: &Paused) -> &str {
    paused.pending().next().unwrap().question().unwrap()
}

fn decide(decision: Decision) -> Answers {
    Answers::new().decide("c", decision)
}

fn answer(json: &str) -> Answers {
    Answers::new().answer("c", json)
}

#[tokio::test]
async fn the_tool_gets_the_plan_that_was_approved_in_another_process() {
    let [here, there] = replicas(|builder| builder);
    let state = pause(&here, "pay", &order(9)).await;
    assert_eq!(question(&state), "Refund 9000 cents?");
    let shown: Vec<_> = state.pending().flat_map(|call| call.inputs()).collect();
    assert_eq!(shown, [("quote", r#"{"cents":9000}"#)]);
    let results = finished(
        there
            .resume(&state, decide(Decision::approve()))
            .await
            .unwrap(),
    );
    assert_eq!(texts(&results), ["Paid 9000"]);
    assert_eq!(here.call("pay", &order(1)).await.text(), "Paid 1001");
}

#[tokio::test]
async fn a_plan_that_was_changed_in_the_saved_state_is_void() {
    let chat = chat(|builder| builder);
    let saved = serde_json::to_string(&pause(&chat, "pay", &order(9)).await).unwrap();
    let forged =
        serde_json::from_str(&saved.replace(r#"cents\":9000"#, r#"cents\":9999"#)).unwrap();
    let results = finished(
        chat.resume(&forged, decide(Decision::approve()))
            .await
            .unwrap(),
    );
    assert_refused(&results[0], ErrorKind::Denied);
}

#[tokio::test(start_paused = true)]
async fn a_plan_that_fails_in_any_way_stops_the_call_and_nobody_is_asked() {
    let approver = ScriptedApprover::new([]);
    let chat = chat(|builder| builder.approver(approver.clone()));
    for (number, kind, words) in [
        (404, ErrorKind::Failed, "not run: There is no such order."),
        (500, ErrorKind::Panicked, "not run: an internal error"),
        (504, ErrorKind::TimedOut, "took too long"),
    ] {
        let result = chat.call("pay", &order(number)).await;
        assert_refused(&result, kind);
        assert_says(&result, words);
    }
    assert!(approver.requests().is_empty());
}

/// The result of a tool that says whether it got the value that was planned.
async fn with_plan<T>(value: T) -> ToolResult
where
    T: Serialize + DeserializeOwned + Clone + PartialEq + Send + Sync + 'static,
{
    let planned = value.clone();
    let tool = dynamic("odd", move |_, ctx| {
        ready(ctx.input::<T>("plan").map(|got| (got == value).to_string()))
    });
    let plan = move |_: Value, _| ready(Ok(planned.clone()));
    let tool = tool.map_spec(|spec| spec.with_plan("plan", plan));
    let tools = ToolManager::builder().tool(tool).build().unwrap();
    tools.call("odd", "{}").await
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Id {
    Short(u8),
    Long(u64),
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Terms {
    limit: Option<f64>,
    #[serde(skip_deserializing)]
    fee: u32,
    ids: Vec<Id>,
}

#[tokio::test]
async fn a_plan_that_json_cannot_carry_is_refused() {
    let terms = |change: fn(&mut Terms)| {
        let mut terms = Terms::default();
        change(&mut terms);
        with_plan(terms)
    };
    for (result, cause) in [
        (with_plan(f64::NAN).await, "it cannot be read back"),
        (with_plan(Some(f64::INFINITY)).await, "it would change"),
        (with_plan(Some(None::<u8>)).await, "it would change"),
        (with_plan(vec![Some(Value::Null)]).await, "it would change"),
        (terms(|it| it.limit = Some(f64::NAN)).await, "`limit` would"),
        (terms(|it| it.fee = 5).await, "`fee` would"),
        (terms(|it| it.ids = vec![Id::Long(1)]).await, "`ids` would"),
    ] {
        assert_refused(&result, ErrorKind::Failed);
        assert_says(&result, cause);
    }
}

#[tokio::test]
async fn a_plan_that_json_can_carry_arrives_as_it_was() {
    let terms = Terms {
        limit: Some(0.1 + 0.2),
        fee: 0,
        ids: vec![Id::Short(1), Id::Long(u64::MAX)],
    };
    let unordered: HashMap<u32, HashSet<u32>> = (0..20).map(|n| (n, (0..n).collect())).collect();
    for result in [
        with_plan(terms).await,
        with_plan(unordered).await,
        with_plan((Some(Some(0.1_f32)), None::<()>, u128::MAX, 'é')).await,
        with_plan(json!({"a": [null, -1, 1.0, {}]})).await,
    ] {
        assert_eq!(result.text(), "true");
    }
}

#[tokio::test]
async fn an_edit_makes_a_new_plan_which_needs_its_own_approval() {
    let chat = chat(|builder| builder);
    let first = pause(&chat, "pay", &order(9)).await;
    let second = stored(&paused(
        chat.resume(&first, decide(Decision::edit(order(8))))
            .await
            .unwrap(),
    ));
    assert_eq!(question(&second), "Refund 8001 cents?");
    let results = finished(
        chat.resume(&second, decide(Decision::approve()))
            .await
            .unwrap(),
    );
    assert_eq!(texts(&results), [changed("Paid 8001", &order(8))]);
    assert_eq!(results[0].arguments(), Some(&*order(8)));

    let approver = ScriptedApprover::new([Decision::edit(order(7)), Decision::edit(order(7))]);
    let result = chat
        .with_approver(approver.clone())
        .call("pay", &order(9))
        .await;
    assert_eq!(result.text(), changed("Paid 7003", &order(7)));
    let plans: Vec<_> = approver
        .requests()
        .iter()
        .map(|it| it.call().input::<Quote>("quote").unwrap().cents)
        .collect();
    assert_eq!(
        plans,
        [9002, 7003],
        "an edit that changes nothing keeps the plan"
    );
}

#[tokio::test]
async fn a_guard_that_now_rewrites_the_call_makes_a_new_plan_too() {
    let is_capped = Arc::new(AtomicBool::new(false));
    let chat = chat(|builder| {
        let is_capped = is_capped.clone();
        builder.before(move |_| {
            std::future::ready(Ok(if is_capped.load(SeqCst) {
                Verdict::rewrite(order(6))
            } else {
                Verdict::pass()
            }))
        })
    });
    let first = pause(&chat, "pay", &order(9)).await;
    is_capped.store(true, SeqCst);
    let second = paused(
        chat.resume(&first, decide(Decision::approve()))
            .await
            .unwrap(),
    );
    assert_eq!(question(&second), "Refund 6001 cents?");
}

#[tokio::test]
async fn a_remembered_approval_does_not_cover_another_plan() {
    let approver = ScriptedApprover::new([Decision::approve_for(HOUR), Decision::deny("No.")]);
    let chat = chat(|builder| builder.approver(approver.clone()));
    assert_eq!(chat.call("pay", &order(9)).await.text(), "Paid 9000");
    assert_refused(&chat.call("pay", &order(9)).await, ErrorKind::Denied);
}

#[tokio::test]
async fn a_condition_that_fails_or_panics_asks_for_approval() {
    let failing =
        named("failing").map_spec(|spec| spec.with_confirm_if(|_, _| Err(ToolError::new("down"))));
    let panicking = named("panicking").map_spec(|spec| spec.with_confirm_if(|_, _| panic!("oh")));
    let chat = chat(|builder| builder.tool(failing.clone()).tool(panicking.clone()));
    for name in ["failing", "panicking"] {
        assert_eq!(
            question(&pause(&chat, name, "{}").await),
            format!("Run {name}?")
        );
    }
}

#[tokio::test]
async fn a_caller_without_the_grant_learns_nothing_from_a_plan() {
    let chat = chat(|builder| builder.configure("pay", |spec| spec.with_grant("money")));
    assert_refused(&chat.call("pay", &order(404)).await, ErrorKind::Denied);
    assert_refused(
        chat.dry_run("pay", &order(1)).await.unwrap_err().result(),
        ErrorKind::Denied,
    );
}

#[tokio::test]
async fn a_dry_run_gives_the_plan_and_asks_nobody() {
    let chat = chat(|builder| builder.configure("pay", with_reason));
    let call = chat.dry_run("pay", &order(9)).await.unwrap();
    assert_eq!(
        call.inputs().collect::<Vec<_>>(),
        [("quote", r#"{"cents":9000}"#)]
    );
    assert_says(
        chat.dry_run("pay", &order(404)).await.unwrap_err().result(),
        "no such order",
    );
    assert_eq!(chat.calls_made(), 0);
}

#[tokio::test]
async fn plan_question_and_approval_pause_in_turn_and_a_bad_answer_spends_nothing() {
    let [here, there] = replicas(|builder| builder.configure("pay", with_reason));
    let asking = pause(&here, "pay", &order(9)).await;
    assert_eq!(question(&asking), "Why 9000?");
    let form = asking.pending().next().unwrap().form().unwrap();
    assert_eq!(form.to_value()["enum"], json!(["Broken", "Late"]));

    for bad in [
        answer(r#""Ugly""#),
        answer(r#""Late","x":1"#),
        decide(Decision::approve()),
    ] {
        assert_eq!(
            there.resume(&asking, bad).await.unwrap_err().kind(),
            ResumeErrorKind::Mismatch
        );
    }
    let approving = stored(&paused(
        there.resume(&asking, answer("late")).await.unwrap(),
    ));
    assert!(approving.pending().all(|call| call.form().is_none()));
    assert_eq!(
        here.resume(&approving, answer("true"))
            .await
            .unwrap_err()
            .kind(),
        ResumeErrorKind::Mismatch
    );
    let results = finished(
        here.resume(&approving, decide(Decision::approve()))
            .await
            .unwrap(),
    );
    assert_eq!(texts(&results), ["Paid 9000 Late"]);
}

#[tokio::test]
async fn declining_is_a_denial_and_so_is_having_nobody_to_ask() {
    let chat = chat(|builder| builder.configure("pay", with_reason));
    for no in [
        decide(Decision::deny("Not now.")),
        Answers::new().answer("c", Answer::decline("Not now.")),
    ] {
        let state = pause(&chat, "pay", &order(1)).await;
        let results = finished(chat.resume(&state, no).await.unwrap());
        assert_refused(&results[0], ErrorKind::Denied);
        assert_says(&results[0], "Not now.");
    }
    assert_says(&chat.call("pay", &order(1)).await, "nobody to ask");
}

#[tokio::test]
async fn an_asker_is_told_what_was_wrong_and_gets_three_tries() {
    let chat = chat(|builder| builder.configure("pay", with_reason));
    let learning = |question: Question| async move {
        Ok(Answer::new(
            if question
                .problem()
                .is_some_and(|problem| problem.contains("Broken"))
            {
                "Broken"
            } else {
                "5"
            },
        ))
    };
    assert_eq!(
        chat.clone()
            .with_asker(learning)
            .call("pay", &order(1))
            .await
            .text(),
        "Paid 1000 Broken"
    );

    let log = Log::default();
    let asked = log.clone();
    let stubborn = move |question: Question| {
        asked.push(question.text());
        async { Ok(Answer::new("5")) }
    };
    assert_refused(
        &chat.with_asker(stubborn).call("pay", &order(1)).await,
        ErrorKind::Denied,
    );
    assert_eq!(log.take(), ["Why 1001?"; 3]);
}

/// Asks twice in the same words, and then for leave to go on.
fn interviewer(log: &Log) -> DynamicTool {
    let log = log.clone();
    dynamic("interview", move |_, ctx| {
        log.push("start");
        async move {
            let from: Address = ctx.ask("Where?").await?;
            let to: Address = ctx.ask("Where?").await?;
            let is_sure = ctx.confirm("Sure?").await.is_ok();
            Ok(format!(
                "{} {} {is_sure}",
                from.zip,
                to.forward_to.unwrap().zip
            ))
        }
    })
}

#[tokio::test]
async fn a_tool_that_is_safe_to_repeat_pauses_midway_and_runs_again_with_the_answers_so_far() {
    let log = Log::default();
    let tool =
        interviewer(&log).map_spec(|spec| spec.with_idempotent(true).with_confirmation(true));
    for journal in [false, true] {
        let [here, there] = replicas(|builder| builder.tool(tool.clone()).journal(journal));
        let mut state = pause(&here, "interview", "{}").await;
        let second = r#"{"zip": 2, "forward_to": {"zip": "3"}}"#;
        for (asked, given) in [
            ("Run interview?", decide(Decision::approve())),
            ("Where?", answer(r#"{"zip":1}"#)),
            ("Where?", answer(second)),
        ] {
            assert_eq!(question(&state), asked);
            assert!(here.resume(&state, answer(r#"{"zip":"x"}"#)).await.is_err());
            state = stored(&paused(there.resume(&state, given).await.unwrap()));
        }
        assert_eq!(question(&state), "Sure?");
        let results = finished(
            here.resume(&state, decide(Decision::deny("No.")))
                .await
                .unwrap(),
        );
        assert_eq!((texts(&results), log.take().len()), (vec!["1 3 false"], 4));
    }
}

#[tokio::test(start_paused = true)]
async fn any_other_tool_asks_midway_only_if_somebody_is_there() {
    let chat = chat(|builder| builder.tool(interviewer(&Log::default())));
    let results = finished(chat.call_batch_or_pause(calls(["interview"])).await);
    assert_ended(&results[0], Status::Failed, ErrorKind::Denied);

    // Two slow answers take longer than the tool's timeout.
    let asker = |_: Question| async {
        tokio::time::sleep(100 * SECOND).await;
        Ok(json!({"zip": 1, "forward_to": {"zip": 2}}).into())
    };
    let chat = chat
        .with_asker(asker)
        .with_approver(|_: ApprovalRequest| async { Ok(Decision::approve()) });
    assert_eq!(chat.call("interview", "{}").await.text(), "1 2 true");
}

#[tokio::test]
async fn a_missing_value_stops_the_call_and_leaves_the_ticket() {
    let bare = chat(|builder| builder.configure("pay", ToolSpec::with_required_value::<User>));
    let result = bare.call("pay", &order(1)).await;
    assert_refused(&result, ErrorKind::Unavailable);
    assert!(
        result
            .error()
            .unwrap()
            .source()
            .unwrap()
            .to_string()
            .contains("inputs::User")
    );
    assert!(!result.text().contains("User"));

    let signed_in = bare.clone().with_value(User(Arc::default()));
    let state = pause(&signed_in, "pay", &order(9)).await;
    let error = bare
        .resume(&state, decide(Decision::approve()))
        .await
        .unwrap_err();
    assert!(error.to_string().contains("inputs::User"), "{error}");
    let results = finished(
        signed_in
            .resume(&state, decide(Decision::approve()))
            .await
            .unwrap(),
    );
    assert_eq!(texts(&results), ["Paid 9000"]);
}

#[tokio::test]
async fn a_right_that_is_lost_counts_at_once_even_while_the_approver_is_asked() {
    let is_staff = Arc::new(AtomicBool::new(true));
    let staff_only = |spec: ToolSpec| {
        spec.with_visible_if(|ctx| ctx.value::<User>().is_some_and(|user| user.0.load(SeqCst)))
    };
    let chat =
        chat(|builder| builder.configure("pay", staff_only)).with_value(User(is_staff.clone()));
    assert_eq!(
        (
            chat.offered().unwrap().len(),
            chat.search("pay", 1).await.len()
        ),
        (1, 1)
    );

    let demoting = move |_: ApprovalRequest| {
        is_staff.store(false, SeqCst);
        async { Ok(Decision::approve()) }
    };
    assert_refused(
        &chat
            .clone()
            .with_approver(demoting)
            .call("pay", &order(9))
            .await,
        ErrorKind::UnknownTool,
    );
    assert_refused(&chat.call("Pay", &order(1)).await, ErrorKind::UnknownTool);
    assert!(chat.offered().unwrap().is_empty() && chat.search("pay", 1).await.is_empty());
    assert_eq!(chat.manager().list().len(), 1);
}

#[test]
fn a_managers_report_covers_the_tools_that_it_hides() {
    let schema = json!({"type": "object", "additionalProperties": {"type": "string"}});
    let open = DynamicTool::new("open", "Open.", schema, |_: Value, _| async { Ok("") }).unwrap();
    let report = |builder: ToolManagerBuilder| {
        builder
            .tool(open.clone())
            .build()
            .unwrap()
            .report(Format::OPENAI_STRICT)
            .unwrap()
            .to_string()
    };
    let shown = report(ToolManager::builder());
    assert!(shown.contains("open"), "{shown}");
    assert_eq!(
        report(ToolManager::builder().customize(|offer| offer.hide())),
        shown
    );
}

#[test]
fn a_question_that_names_what_it_cannot_show_fails_the_build() {
    let echo = || DynamicTool::text("echo", "Echo.", |text, _| async { Ok(text) });
    let fault = |change: fn(ToolSpec) -> ToolSpec| {
        ToolManager::builder()
            .tool(echo().map_spec(change))
            .build()
            .unwrap_err()
            .to_string()
    };
    assert!(
        fault(|spec| spec
            .with_ask::<u8>("a", "{b.c}?")
            .with_ask::<u8>("b", "{a} {input}?"))
        .ends_with("no parameter `b` for its question")
    );
    assert!(
        fault(|spec| spec.with_ask::<u8>("input", "?")).ends_with("two parameters named `input`")
    );
}

#[tokio::test]
async fn a_supplied_result_is_held_to_the_output_schema() {
    let schema =
        json!({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]});
    let tool = named("count").map_spec(|spec| spec.with_external(true).with_output_schema(schema));
    let chat = chat(|builder| builder.tool(tool.clone()));
    let state = pause(&chat, "count", "{}").await;
    let supply = |output: Value| Answers::new().supply("c", Ok(output.into()));
    for bad in [json!({"n": "3"}), json!("three")] {
        assert_eq!(
            chat.resume(&state, supply(bad)).await.unwrap_err().kind(),
            ResumeErrorKind::Mismatch
        );
    }
    let results = finished(chat.resume(&state, supply(json!({"n": 3}))).await.unwrap());
    assert_eq!(texts(&results), [r#"{"n":3}"#]);
}

#[tokio::test]
async fn a_changed_copy_of_a_running_context_keeps_its_key_and_deadline() {
    /// Compare a context with its copy.
    #[tooldef::tool(timeout = "5s")]
    async fn compare(#[context] ctx: &Context) -> bool {
        let copy = ctx.clone().with_value(1_u8).with_caller("bob");
        (copy.value::<u8>(), copy.caller()) == (Some(&1), Some("bob"))
            && (copy.idempotency_key().len(), copy.idempotency_key()) == (32, ctx.idempotency_key())
            && copy.deadline().is_some()
    }
    let tools = ToolManager::builder().tool(CompareTool).build().unwrap();
    assert_eq!(tools.call("compare", "{}").await.text(), "true");
}

#[test]
fn a_detached_context_has_what_it_is_given_and_progress_takes_any_count() {
    let ctx = Context::detached()
        .with_caller("ada")
        .with_value(1_u8)
        .with_state(2_u8);
    assert_eq!(
        (ctx.caller(), ctx.value::<u8>(), ctx.state::<u8>().ok()),
        (Some("ada"), Some(&1), Some(&2))
    );
    assert_eq!(
        Progress::new(3_usize).with_total(4_u64),
        Progress::new(3).with_total(4.0)
    );
}
