//! Jobs that a runner takes to another manager.

use std::sync::Arc;

use tooldef::job::{Dispatch, JobOutcome, JobRequest, JobRunner};
use tooldef::store::MemoryStore;

use super::replicas::{crash, runtime, version_1_store};
use super::*;

const OUTCOME: &str = include_str!("../../../data/stored/job-outcome-v1.json");

struct Tenant(String);

/// Count the stock.
#[tool(register = false, background, confirm)]
async fn count(#[value] tenant: &Tenant, #[plan(fastrand::u32(..))] shelf: u32) -> String {
    format!("{} {shelf}", tenant.0)
}

fn as_sent<T: serde::Serialize + serde::de::DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

/// Sends each job to a worker as JSON, and notes whether it was a takeover.
struct Queue(ToolManager, Log);

impl JobRunner for Queue {
    async fn run(&self, job: Dispatch) -> Result<JobOutcome, ToolError> {
        self.1.push(job.is_takeover().to_string());
        job.report_progress(Progress::new(7));
        let request: JobRequest = as_sent(job.request());
        let tenant = Tenant(format!("{}'s", request.caller().unwrap()));
        let chat = self.0.conversation().with_value(tenant);
        let chat = chat.with_cancellation(job.cancellation().clone());
        Ok(as_sent(&chat.run_job(&request).await))
    }
}

/// A runner, the keys of its worker's runs, and whether each was a takeover.
fn queue() -> (Queue, Log, Log) {
    let ((worker, runs), takeovers) = (office(), Log::default());
    let worker = worker.tool(CountTool).tool(named("plain")).build().unwrap();
    (Queue(worker, takeovers.clone()), runs, takeovers)
}

struct Failing(ToolError);

impl JobRunner for Failing {
    async fn run(&self, _: Dispatch) -> Result<JobOutcome, ToolError> {
        Err(self.0.clone())
    }
}

#[tokio::test(start_paused = true)]
async fn the_worker_runs_the_tool_and_the_sender_guards_it() {
    let ((builder, here), (queue, there, _)) = (office(), queue());
    let builder = builder.after(|_, result| async move {
        Ok(match result.is_error() {
            true => Verdict::pass(),
            false => Verdict::rewrite(result.text().to_uppercase()),
        })
    });
    let chat = ada(builder.job_runner(queue));
    let handle = start(&chat, &seconds(9)).await;
    let job = chat.job(&handle).await.unwrap().unwrap();
    assert_eq!(job.progress().unwrap().done(), 7.0);
    assert_eq!(end_of(&chat, &handle).await.text(), "ORDERS.CSV");
    assert_eq!((here.take().len(), there.take().len()), (0, 1));
    let requests = chat.manager().store().keys("job-request:").await;
    assert!(requests.unwrap().is_empty());

    let handle = start(&chat, &seconds(900)).await;
    chat.cancel_job(&handle).await.unwrap();
    assert_ended(
        &end_of(&chat, &handle).await,
        Status::Interrupted,
        ErrorKind::Cancelled,
    );
}

#[tokio::test(start_paused = true)]
async fn the_approved_plan_travels_and_the_values_are_the_workers() {
    let builder = ToolManager::builder().tool(CountTool).job_runner(queue().0);
    let chat = ada(builder).with_value(Tenant("the sender's".into()));
    let state = paused(
        chat.call_batch_or_pause([ToolCall::new("count", "{}").with_id("c1")])
            .await,
    );
    let shelf = state
        .pending()
        .next()
        .unwrap()
        .inputs()
        .next()
        .unwrap()
        .1
        .to_owned();
    let answers = Answers::new().decide("c1", Decision::approve());
    let results = finished(chat.resume(&state, answers).await.unwrap());
    assert_eq!(results[0].text(), format!("ada's {shelf}"));
}

#[tokio::test(start_paused = true)]
async fn a_worker_runs_only_what_is_a_background_tool_there() {
    let plain = named("plain").map_spec(|spec| spec.with_background(true));
    let chat = ada(ToolManager::builder().tool(plain).job_runner(queue().0));
    assert_refused(&chat.call("plain", "{}").await, ErrorKind::UnknownTool);
}

#[tokio::test(start_paused = true)]
async fn a_runners_error_says_whether_the_job_may_have_started() {
    let chat = ada(office().0.job_runner(Failing(ToolError::new("No queue."))));
    assert_refused(
        &chat.call("export", &seconds(9)).await,
        ErrorKind::Unavailable,
    );
    let chat = ada(office()
        .0
        .job_runner(Failing(ToolError::interrupted("No worker."))));
    let lost = chat.call("export", &seconds(9)).await;
    assert_ended(&lost, Status::Interrupted, ErrorKind::Interrupted);
    assert_says(&lost, "may have taken effect");
}

#[test]
fn one_replica_takes_over_from_a_sender_that_died() {
    for journal in [false, true] {
        let store = Arc::new(MemoryStore::new());
        let (Queue(worker, takeovers), keys, _) = queue();
        let replica = || {
            let queue = Queue(worker.clone(), takeovers.clone());
            let builder = office().0.store(store.clone());
            builder.journal(journal).job_runner(queue)
        };
        let handle = crash(replica(), 9);
        runtime().block_on(async {
            let (one, other) = (ada(replica()), ada(replica()));
            let ends = tokio::join!(end_of(&one, &handle), end_of(&other, &handle));
            assert_eq!([ends.0.text(), ends.1.text()], ["orders.csv"; 2]);
        });
        let keys = keys.take();
        assert_eq!(keys[0], keys[1]);
        assert_eq!(takeovers.take(), ["false", "true"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_version_1_request_and_outcome_still_open() {
    let (queue, keys, _) = queue();
    let chat = ada(office().0.store(version_1_store().await).job_runner(queue));
    assert_eq!(end_of(&chat, &"b".repeat(32)).await.text(), "old.csv");
    assert_eq!(keys.take(), ["c".repeat(32)]);
    let outcome: JobOutcome = serde_json::from_str(OUTCOME).unwrap();
    assert_eq!(outcome.to_result().text(), "orders.csv");
}
