//! Reading jobs, waiting for them and cancelling them, from any replica.

use std::time::Duration;

use futures_util::future::select_all;
use tokio::time::Instant;

use super::{compress, redact, task};
use crate::manager::job::{self, Job, Record, handles};
use crate::manager::state::Conversation;
use crate::manager::wait::{Stop, sleep, within};
use crate::store::{Lease, Leased, StoreError};

/// Another process's job is read again after this long, and then at twice the interval.
const FIRST_POLL: Duration = Duration::from_millis(2);
const LONGEST_POLL: Duration = Duration::from_millis(500);

/// The job once it has ended, the time is up or the conversation is cancelled.
pub(in crate::manager) async fn wait(
    conversation: &Conversation,
    handle: &str,
    time: Duration,
) -> Result<Option<Job>, StoreError> {
    let mut jobs = wait_for_any(conversation, &[handle.to_owned()], time).await?;
    Ok(jobs.pop().flatten())
}

/// Each of the jobs, once one of them has ended or is unknown, the time is up or the conversation is cancelled.
pub(in crate::manager) async fn wait_for_any(
    conversation: &Conversation,
    handles: &[String],
    time: Duration,
) -> Result<Vec<Option<Job>>, StoreError> {
    let session = &*conversation.0;
    let (began, mut interval) = (Instant::now(), FIRST_POLL);
    // The same leases throughout, since they notice a record that is no longer renewed.
    let mut leases: Vec<_> = handles.iter().map(|it| lease(conversation, it)).collect();
    loop {
        let mut jobs = Vec::new();
        for (handle, lease) in handles.iter().zip(&mut leases) {
            let record = match lease {
                Some(lease) => lease.read().await?,
                None => None,
            };
            jobs.push(settle(conversation, handle, record).await?);
        }
        let is_running = |job: &Option<Job>| job.as_ref().is_some_and(|job| job.result.is_none());
        let left = time.saturating_sub(began.elapsed());
        if jobs.is_empty() || !jobs.iter().all(is_running) || left.is_zero() {
            return Ok(jobs);
        }

        let live = |lease: &Option<Lease<Record>>| session.core().jobs.get(lease.as_ref()?.key());
        let signal = Some(&session.cancellation);
        let waited = match leases.iter().map(live).collect::<Option<Vec<_>>>() {
            Some(here) => {
                let ends = here.iter().map(|live| Box::pin(live.ended.cancelled()));
                let first = select_all(ends);
                within(left, signal, || Box::pin(first)).await.map(drop)
            }
            None => {
                let pause = left.min(interval);
                interval = LONGEST_POLL.min(2 * interval);
                sleep(pause, signal).await
            }
        };
        if !matches!(waited, Ok(()) | Err(Stop::TimedOut)) {
            return Ok(jobs);
        }
    }
}

/// Asks the job to stop. Another process sees that when it next renews the record.
pub(in crate::manager) async fn cancel(
    conversation: &Conversation,
    handle: &str,
) -> Result<Option<Job>, StoreError> {
    let (session, settings) = (&*conversation.0, conversation.0.settings());
    let Some(mut lease) = lease(conversation, handle) else {
        return Ok(None);
    };
    let mark = |record: &mut Record| {
        record.holder()?;
        record.cancelled = true;
        Some(settings.limits.running_job_retention())
    };
    let marked = lease.edit(mark).await;
    // A job of this process stops even while the store is down.
    if let Some(live) = session.core().jobs.get(lease.key()) {
        live.cancellation.cancel();
    }
    marked?;
    settle(conversation, handle, lease.read().await?).await
}

/// The caller's jobs, oldest first. An anonymous conversation gets those made under its own id.
pub(in crate::manager) async fn list(conversation: &Conversation) -> Result<Vec<Job>, StoreError> {
    let (session, settings) = (&*conversation.0, conversation.0.settings());
    let (owner, mut jobs) = (session.durable_owner(), Vec::<Job>::new());
    for handle in handles(settings, &owner).await? {
        let record = job::lease(settings, &owner, &handle).read().await?;
        let is_own = |it: &Record| session.caller().is_some() || it.conversation_id == session.id();
        if let Some(job) = settle(conversation, &handle, record.filter(is_own)).await? {
            let position = jobs.partition_point(|other| other.started() <= job.started());
            jobs.insert(position, present(conversation, job).await);
        }
    }
    Ok(jobs)
}

/// The job with its result as this conversation's model is to read it.
///
/// It is compressed only now, since an original is kept for less time than a job.
pub(in crate::manager) async fn present(conversation: &Conversation, mut job: Job) -> Job {
    let registry = &conversation.0.core().registry;
    let entry = registry.snapshot().tools.exact(job.name()).cloned();
    if let Some(result) = &mut job.result {
        redact::redact(&conversation.0, result);
        compress::compress(conversation, entry.as_deref(), result).await;
    }
    job
}

/// `None` for text that is no handle, which so never gets into a key.
fn lease(conversation: &Conversation, handle: &str) -> Option<Lease<Record>> {
    let session = &*conversation.0;
    let is_handle = handle.len() == 32 && handle.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_handle.then(|| job::lease(session.settings(), &session.durable_owner(), handle))
}

/// The job that a record stands for. A lost one that a runner may still have is taken over.
async fn settle(
    conversation: &Conversation,
    handle: &str,
    record: Option<Record>,
) -> Result<Option<Job>, StoreError> {
    let session = &*conversation.0;
    let key = job::key(&session.durable_owner(), handle);
    let live = session.core().jobs.get(&key);
    let job = |record| Job::new(handle, record, live.as_deref());
    match record.map(job) {
        Some(lost) if lost.is_lost && session.settings().runner.is_some() => {
            let record = Box::pin(task::take_over(conversation, handle)).await?;
            Ok(record.map(job))
        }
        job => Ok(job),
    }
}
