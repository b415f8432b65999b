//! Telling a model that its jobs have ended: under their calls' ids where the provider takes that, else in words.

use std::time::Duration;

use super::call::watch;
use super::job::Job;
use super::messages::WAIT_FOR_JOB;
use super::state::Conversation;
use crate::format::{Format, Reply};
use crate::store::StoreError;
use crate::tool::{ToolResult, portable_name};

/// The reply, with the late results that are ready if its format takes them.
#[inline]
pub(super) async fn complete(conversation: &Conversation, reply: Reply) -> Reply {
    let handles = reply.results().iter().filter_map(ToolResult::job_handle);
    // A resumed batch has results from before its pause.
    handles.for_each(|handle| conversation.0.follow_job(handle));
    if reply.turn().format().has_async_tools() && !reply.results().is_empty() {
        Box::pin(add_late_results(conversation, reply)).await
    } else {
        reply
    }
}

async fn add_late_results(conversation: &Conversation, reply: Reply) -> Reply {
    let mut handles = conversation.0.open_jobs();
    // A call gets one result in a message.
    handles.retain(|handle| {
        !reply
            .results()
            .iter()
            .any(|it| it.job_handle() == Some(handle))
    });
    let jobs = watch::wait_for_any(conversation, &handles, Duration::ZERO).await;
    let jobs = jobs.inspect_err(|error| tracing::warn!(%error, "the open jobs could not be read"));
    let mut late = Vec::new();
    for job in jobs.into_iter().flatten().flatten() {
        if job.stays_open && job.result.is_some() && conversation.0.close_job(job.handle()) {
            late.extend(watch::present(conversation, job).await.result);
        }
    }
    reply.with_late_results(late)
}

/// Waits for the first of the open jobs to end, and closes all that have.
pub(super) async fn wait(
    conversation: &Conversation,
    format: Format,
) -> Result<Option<Reply>, StoreError> {
    let handles = conversation.0.open_jobs();
    let jobs = watch::wait_for_any(conversation, &handles, Duration::MAX).await?;
    let (mut late, mut named, mut lines) = (Vec::new(), Vec::new(), Vec::new());
    for (handle, job) in handles.iter().zip(jobs) {
        match job {
            Some(job) if job.result.is_none() => continue,
            Some(job) if job.stays_open && format.has_async_tools() => {
                late.extend(watch::present(conversation, job).await.result);
            }
            // A user's message is no place for a tool's output, so the model has to fetch it.
            Some(job) => {
                lines.push(describe(&job, false));
                named.extend(watch::present(conversation, job).await.result);
            }
            None => lines.push(forgotten(handle)),
        }
        conversation.0.close_job(handle);
    }
    let has_news = !(late.is_empty() && lines.is_empty());
    Ok(has_news.then(|| Reply::of_jobs(&format, late, named, &lines.join("\n"))))
}

/// A line on how the job stands, without its result. `is_late` says that the result goes under its call's id.
pub(super) fn describe(job: &Job, is_late: bool) -> String {
    let (handle, name) = (job.handle(), portable_name(job.name()));
    let standing = match (&job.result, job.progress()) {
        (Some(_), _) if is_late => "has ended. Its result comes as that of its call".to_owned(),
        (Some(_), _) => {
            format!("has ended. Call {WAIT_FOR_JOB} with its handle to read the result")
        }
        (None, _) if job.is_cancelled() => "was told to stop, and has not yet".to_owned(),
        (None, None) => "is still running".to_owned(),
        (None, Some(progress)) => format!("is still running, at {progress}"),
    };
    format!("The background job {handle} (`{name}`) {standing}.")
}

pub(super) fn forgotten(handle: &str) -> String {
    format!("The background job {handle} has expired, and its result is no longer known.")
}
