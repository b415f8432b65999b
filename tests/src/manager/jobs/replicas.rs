//! Jobs across managers that share a store: reading, second deliveries, crashes, and what a release stored.

use std::collections::BTreeMap;
use std::sync::Arc;

use tooldef::store::{MemoryStore, Store};

use super::*;

const STORED: &str = include_str!("../../../data/stored/job-v1.json");
const LEASE: Duration = Duration::from_millis(300);

async fn deliver(chat: &Conversation, time: u64) -> ToolResult {
    let body = response("r1", &[("c1", "export", &seconds(time))]);
    let reply = chat.respond(Format::OPENAI, &body).await.unwrap();
    reply.results()[0].clone()
}

/// Starts a job on a runtime of its own, ends that as a crash would, and lets the lease run out.
pub(super) fn crash(builder: ToolManagerBuilder, time: u64) -> String {
    let chat = ada(builder.limits(Limits::new().lease(LEASE)));
    let chat = chat.with_job_wait(Duration::ZERO);
    let handle = runtime().block_on(async {
        let started = deliver(&chat, time).await;
        sleep(Duration::from_millis(1)).await;
        started.job_handle().unwrap().to_owned()
    });
    std::thread::sleep(LEASE + LEASE / 10);
    handle
}

pub(super) fn runtime() -> tokio::runtime::Runtime {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.enable_time().start_paused(true).build().unwrap()
}

#[tokio::test(start_paused = true)]
async fn another_replica_reads_waits_and_cancels() {
    let store = Arc::new(MemoryStore::new());
    let [here, there] = [(); 2].map(|()| ada(office().0.store(store.clone())));
    let (slow, quick) = (
        start(&here, &seconds(900)).await,
        start(&here, &seconds(9)).await,
    );
    assert_eq!(end_of(&there, &quick).await.text(), "orders.csv");
    let job = there.job(&slow).await.unwrap().unwrap();
    assert_eq!(
        (job.name(), job.progress().unwrap().done()),
        ("export", 1.0)
    );
    assert!(job.result().is_none() && job.started() < job.expires());
    assert_eq!(there.jobs().await.unwrap().len(), 2);

    for handle in [&slow, &quick] {
        there.cancel_job(handle).await.unwrap();
    }
    assert_ended(
        &end_of(&there, &slow).await,
        Status::Interrupted,
        ErrorKind::Cancelled,
    );
    assert_eq!(end_of(&there, &quick).await.text(), "orders.csv");
}

#[tokio::test(start_paused = true)]
async fn a_second_delivery_gets_the_same_job_and_asks_nobody() {
    for journal in [false, true] {
        let (store, (builder, log)) = (Arc::new(MemoryStore::new()), office());
        let replica = |builder: ToolManagerBuilder| {
            let builder = builder.configure("export", |spec| spec.with_confirmation(true));
            ada(builder.store(store.clone()).journal(journal))
        };
        let here = replica(builder).with_approver(|_| async { Ok(Decision::approve()) });
        let there = replica(office().0);
        let (first, second) = tokio::join!(deliver(&here, 60), deliver(&here, 60));
        assert!(first.job_handle().is_some() && first.job_handle() == second.job_handle());
        assert_eq!(deliver(&there, 60).await.job_handle(), first.job_handle());
        sleep(HOUR).await;
        assert_eq!(deliver(&there, 60).await.text(), "orders.csv");
        assert_eq!(log.take().len(), 1);
    }
}

#[test]
fn a_job_whose_process_died_is_reported_as_the_journal_would() {
    for (journal, idempotent) in [(false, false), (false, true), (true, false), (true, true)] {
        let (store, log) = (Arc::new(MemoryStore::new()), Log::default());
        let replica = || {
            let builder = office().0.state(log.clone()).store(store.clone());
            let builder = builder.configure("export", move |spec| spec.with_idempotent(idempotent));
            builder.journal(journal)
        };
        let handle = crash(replica(), 2);
        runtime().block_on(async {
            let chat = ada(replica());
            let lost = end_of(&chat, &handle).await;
            assert_ended(&lost, Status::Interrupted, ErrorKind::Interrupted);
            assert_says(&lost, "may have taken effect");
            assert_eq!(
                chat.unfinished_calls().await.unwrap().len(),
                usize::from(journal)
            );

            let (again, keys) = (deliver(&chat, 2).await, log.take());
            if idempotent {
                assert_eq!((again.text(), &keys[0]), ("orders.csv", &keys[1]));
            } else {
                assert_eq!((again.text(), keys.len()), (lost.text(), 1));
            }
        });
    }
}

#[tokio::test(start_paused = true)]
async fn a_wait_finds_a_job_lost_though_its_process_had_a_clock_far_ahead() {
    let (store, handle) = (version_1_store().await, "b".repeat(32));
    let key = format!("job:c3:ada:{handle}");
    let record = String::from_utf8(store.get(&key).await.unwrap().unwrap()).unwrap();
    let ahead = record.replace("1760000025000", "9760000025000");
    store.put(&key, ahead.into_bytes(), HOUR).await.unwrap();

    let chat = ada(office().0.store(store));
    assert!(chat.job(&handle).await.unwrap().unwrap().result().is_none());
    let waited = chat.wait_for_job(&handle, 20 * SECOND).await;
    for job in [waited, chat.job(&handle).await] {
        let lost = job.unwrap().unwrap().into_result().unwrap();
        assert_ended(&lost, Status::Interrupted, ErrorKind::Interrupted);
    }
}

#[tokio::test(start_paused = true)]
async fn a_wait_of_many_leases_does_not_take_a_running_job_for_lost() {
    let store = Arc::new(MemoryStore::new());
    let [here, there] = [(); 2].map(|()| ada(office().0.store(store.clone())));
    let handle = start(&here, &seconds(900)).await;
    assert_eq!(end_of(&there, &handle).await.text(), "orders.csv");
}

#[tokio::test(start_paused = true)]
async fn a_full_store_refuses_a_job_and_shortens_a_result() {
    let (builder, log) = office();
    let chat = ada(builder.store(MemoryStore::new().max_bytes(10)));
    assert_refused(
        &chat.call("export", &seconds(9)).await,
        ErrorKind::Unavailable,
    );
    assert!(log.is_empty());

    let builder = ToolManager::builder().tool(ChartTool);
    let chat = ada(builder.store(MemoryStore::new().max_bytes(10_000)));
    let chat = chat.with_job_wait(Duration::ZERO);
    let started = chat.call("chart", r#"{"bytes":20000}"#).await;
    assert_says(
        &end_of(&chat, started.job_handle().unwrap()).await,
        "more than could be stored",
    );
}

pub(super) async fn version_1_store() -> MemoryStore {
    let store = MemoryStore::new();
    for (key, value) in serde_json::from_str::<BTreeMap<String, String>>(STORED).unwrap() {
        store.put(&key, value.into_bytes(), HOUR).await.unwrap();
    }
    store
}

#[tokio::test]
async fn version_1_jobs_still_open_and_a_later_one_is_refused() {
    let chat = ada(office().0.store(version_1_store().await));
    let jobs = chat.jobs().await.unwrap();
    assert_eq!(jobs[0].result().unwrap().text(), "orders.csv");
    assert_eq!(jobs[1].result().unwrap().status(), Status::Interrupted);

    let (store, key) = (
        chat.manager().store(),
        format!("job:c3:ada:{}", jobs[0].handle()),
    );
    let record = String::from_utf8(store.get(&key).await.unwrap().unwrap()).unwrap();
    let later = record.replacen(r#""version":1"#, r#""version":2"#, 1);
    store.put(&key, later.into_bytes(), HOUR).await.unwrap();
    let error = chat.job(jobs[0].handle()).await.unwrap_err();
    assert!(error.to_string().contains("format version 2"), "{error}");
}
