//! A run and its background jobs.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use tooldef::agent::{Agent, AgentBuilder, Loops, Stop};
use tooldef::guard::Decision;
use tooldef::model::ScriptedModel;
use tooldef::{Answers, Cancellation, DynamicTool, ErrorKind, serde_json};

use super::{INPUT, Log, last_message};

const HOUR: Duration = Duration::from_secs(3600);
const TAKES: Duration = Duration::from_secs(120);

fn agent(model: &ScriptedModel) -> AgentBuilder {
    let export = DynamicTool::text("export", "Export.", |_, _| async {
        sleep(TAKES).await;
        Ok("orders.csv".to_owned())
    });
    let pay = Log::default().tool("pay");
    Agent::builder(model.clone())
        .tool(export.map_spec(|spec| spec.with_background(true)))
        .tool(pay.map_spec(|spec| spec.with_confirmation(true)))
}

fn last_request(model: &ScriptedModel) -> String {
    last_message(model.requests().last().unwrap())
}

#[tokio::test(start_paused = true)]
async fn an_answer_waits_for_the_job_and_uses_no_loop() {
    let model = ScriptedModel::new()
        .call("export", INPUT)
        .say("Wait.")
        .say("7");
    let agent = agent(&model).loops(Loops::UntilDone(2)).build().unwrap();
    let began = Instant::now();
    let run = agent.run("Export.").await.unwrap();
    assert_eq!((run.stop(), run.text()), (Stop::Answered, "7"));
    assert!((TAKES..HOUR).contains(&began.elapsed()));
    assert!(last_request(&model).contains("has ended"));
}

#[tokio::test(start_paused = true)]
async fn a_limit_waits_too_and_leaves_the_result_for_the_next_run() {
    for loops in [Loops::UntilDone(1), Loops::Fixed(1)] {
        let model = ScriptedModel::new().call("export", INPUT);
        let model = model.say("One.").say("Two.").say("Three.");
        let agent = agent(&model).loops(loops).build().unwrap();
        let began = Instant::now();
        let run = agent.run("Export.").await.unwrap();
        assert_eq!(run.stop(), Stop::LoopLimit);
        assert!(began.elapsed() >= TAKES);
        assert_eq!(
            last_request(&model).contains("has ended: succeeded"),
            loops == Loops::Fixed(1)
        );
        agent
            .run("Well?")
            .history(run.into_history())
            .await
            .unwrap();
        assert!(last_request(&model).contains("to read the result"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_run_cancels_its_jobs() {
    let model = ScriptedModel::new().call("export", INPUT).say("Wait.");
    let (agent, signal) = (agent(&model).build().unwrap(), Cancellation::new());
    let task = agent.run("Export.").cancellation(signal.clone());
    let (run, ()) = tokio::join!(task.into_future(), async {
        sleep(TAKES / 2).await;
        signal.cancel();
    });
    let run = run.unwrap();
    assert_eq!(run.stop(), Stop::Cancelled);
    let (chat, handle) = (
        agent.conversation(),
        run.steps()[0].results()[0].job_handle(),
    );
    let job = chat.wait_for_job(handle.unwrap(), HOUR).await.unwrap();
    let result = job.unwrap().into_result().unwrap();
    assert_eq!(result.error_kind(), Some(ErrorKind::Cancelled));
}

#[tokio::test(start_paused = true)]
async fn a_job_stays_open_through_a_pause() {
    let model = ScriptedModel::new()
        .call("export", INPUT)
        .call("pay", INPUT);
    let model = model.say("Wait.").say("Done.");
    let agent = agent(&model).build().unwrap();
    let run = agent.run("Go.").pausable().await.unwrap();
    let saved = serde_json::to_string(run.paused().unwrap()).unwrap();
    let answers = Answers::new().decide("call_2", Decision::approve());
    let run = agent.resume(&serde_json::from_str(&saved).unwrap(), answers);
    assert_eq!(run.await.unwrap().text(), "Done.");
}
