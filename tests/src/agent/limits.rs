//! What stops an agent's run.

use tooldef::agent::{Agent, AgentBuilder, Loops, Run, Stop};
use tooldef::format::{ToolChoice, Usage};
use tooldef::model::ScriptedModel;
use tooldef::{Deferral, ErrorKind, Format};

use super::{INPUT, Log, broken, roles};

fn calling<'a>(calls: impl IntoIterator<Item = (&'a str, &'a str)>) -> ScriptedModel {
    calls
        .into_iter()
        .fold(ScriptedModel::new(), |model, (name, arguments)| {
            model.call(name, arguments).using(Usage::new(40, 10))
        })
}

async fn run(
    model: &ScriptedModel,
    set: impl FnOnce(AgentBuilder) -> AgentBuilder,
) -> (Run, usize) {
    let log = Log::default();
    let agent = set(Agent::builder(model.clone())
        .tool(log.tool("a"))
        .tool(broken()))
    .build()
    .unwrap();
    (agent.run("Go.").await.unwrap(), log.runs().len())
}

#[tokio::test]
async fn a_ceiling_ends_the_run() {
    let model = calling([("a", INPUT); 30]);
    let (run, calls) = run(&model, |agent| agent).await;
    assert_eq!(
        (run.stop(), run.answer(), calls, model.requests().len()),
        (Stop::LoopLimit, None, 25, 25)
    );
}

#[tokio::test]
async fn fixed_loops_end_in_a_request_for_an_answer() {
    let model = calling([("a", INPUT); 2]).say("So far, x.");
    let (done, calls) = run(&model, |agent| agent.loops(Loops::Fixed(2))).await;
    assert_eq!(
        (done.stop(), done.answer().unwrap().as_str(), calls),
        (Stop::LoopLimit, "So far, x.", 2)
    );
    assert_eq!(*model.requests()[2].tool_choice(), ToolChoice::None);

    let (stubborn, calls) = run(&calling([("a", INPUT); 3]), |agent| {
        agent.loops(Loops::Fixed(2))
    })
    .await;
    assert_eq!(
        (stubborn.stop(), stubborn.answer(), calls),
        (Stop::LoopLimit, None, 2)
    );
    assert!(roles(stubborn.history()).ends_with("user assistant tool"));
}

#[tokio::test]
async fn endless_searching_is_stopped_too() {
    let model = calling([("search_tools", r#"{"query":"a"}"#); 9]);
    let (run, _) = run(&model, |agent| {
        agent.deferred(Deferral::Load).loops(Loops::UntilDone(2))
    })
    .await;
    assert_eq!((run.stop(), model.remaining()), (Stop::LoopLimit, 1));
}

#[tokio::test]
async fn a_batch_past_the_call_limit_is_answered_but_not_run() {
    let model = calling([("a", INPUT); 2]).calls([("a", INPUT); 2]);
    let (run, calls) = run(&model, |agent| agent.max_calls(3)).await;
    assert_eq!((run.stop(), calls), (Stop::CallLimit, 2));
    assert!(
        run.steps()[2]
            .results()
            .iter()
            .all(|result| result.error_kind() == Some(ErrorKind::LimitExceeded))
    );
    assert!(roles(run.history()).ends_with("assistant tool tool"));
}

#[tokio::test]
async fn no_request_follows_the_token_limit() {
    let model = calling([("a", INPUT); 5]);
    let (run, _) = run(&model, |agent| agent.max_total_tokens(100)).await;
    assert_eq!(
        (run.stop(), run.usage(), model.remaining()),
        (Stop::TokenLimit, Usage::new(80, 20), 3)
    );
}

#[tokio::test]
async fn a_repeated_failing_call_is_stopped_however_it_is_spelt() {
    let (one, other) = (("broken", INPUT), ("broken", r#"{"input":"y"}"#));
    for (model, stop) in [
        (
            calling([one, ("Broken", r#"{ "input": "x" }"#), one]),
            Stop::RepeatedFailure,
        ),
        (
            calling([one, other, one, other, one]),
            Stop::RepeatedFailure,
        ),
        (calling([("nope", "{broken"); 3]), Stop::RepeatedFailure),
        (
            calling([])
                .calls([one, ("a", INPUT)])
                .calls([one, ("a", INPUT)])
                .calls([one, ("a", INPUT)]),
            Stop::RepeatedFailure,
        ),
        (calling([one, one, ("a", INPUT), one, one]), Stop::Answered),
        (calling([]).calls([one; 5]), Stop::Answered),
    ] {
        let model = model.say("Done.");
        assert_eq!(run(&model, |agent| agent).await.0.stop(), stop);
        assert_eq!(model.remaining(), usize::from(stop != Stop::Answered));
    }
}

#[tokio::test]
async fn a_cut_off_answer_is_none_and_a_paused_turn_goes_on() {
    let turn = |reason| {
        format!(
            r#"{{"role":"assistant","content":[{{"type":"text","text":"Half"}}],"stop_reason":"{reason}"}}"#
        )
    };
    let model =
        ScriptedModel::replaying(Format::ANTHROPIC, [turn("pause_turn"), turn("max_tokens")]);
    let (run, _) = run(&model, |agent| agent).await;
    assert_eq!(
        (run.stop(), run.answer(), run.text(), run.steps().len()),
        (Stop::CutOff, None, "Half", 2)
    );
}

#[tokio::test]
async fn calls_that_keep_arriving_as_text_are_a_repeated_failure() {
    let written = |input| format!("[a(input='{input}')]");
    let script = |format, texts: &[String]| {
        texts
            .iter()
            .fold(ScriptedModel::replaying(format, [""; 0]), |model, text| {
                model.say(text)
            })
    };
    let texts = [written("x"), written("y"), written("z"), "Done.".into()];
    for (model, stop, calls) in [
        (script(Format::OPENAI, &texts), Stop::RepeatedFailure, 0),
        (script(Format::OPENAI, &texts[1..]), Stop::Answered, 0),
        (
            script(Format::OPENAI.with_text_calls(true), &texts),
            Stop::Answered,
            3,
        ),
    ] {
        let (run, ran) = run(&model, |agent| agent).await;
        assert_eq!((run.stop(), ran), (stop, calls));
    }
}
