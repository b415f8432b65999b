//! `wait_for_job`, with which a model waits for a background job, reads it or cancels it.

use std::time::Duration;

use super::builtin::common;
use super::call::watch;
use super::limits::Limits;
use super::messages::WAIT_FOR_JOB;
use super::open_jobs::{describe, forgotten};
use super::state::Conversation;
use crate::store::StoreError;
use crate::tool::{
    AnyTool, Arguments, Context, ErrorKind, Tool, ToolError, ToolOutput, ToolResult, ToolSpec,
};

/// The tool, if one of these needs it.
pub(super) fn needed_by(tools: &[AnyTool], limits: &Limits) -> Option<AnyTool> {
    let longest = limits.wait_tool_timeout;
    let is_needed = tools.iter().any(|tool| tool.spec.is_background());
    is_needed.then(|| WaitForJob { longest }.into_any())
}

struct WaitForJob {
    longest: Duration,
}

impl Tool for WaitForJob {
    fn spec(&self) -> ToolSpec {
        let timeout = format!(
            r#"{{"type":"number","minimum":0,"description":"How long to wait, up to the default of {}. 0 only looks."}}"#,
            self.longest.as_secs_f64()
        );
        let parameters = [
            (
                "handle",
                r#"{"type":"string","description":"The job's handle. Without it, this waits for any of your jobs, and lists them."}"#,
            ),
            ("timeout_seconds", &timeout),
            (
                "cancel",
                r#"{"type":"boolean","description":"Stop the job with this handle."}"#,
            ),
        ];
        let description = "Wait for a background job and read its result, or cancel it.";
        common::spec_of(WAIT_FOR_JOB, description, &parameters, 0)
            .with_fallback(true)
            .with_timeout(None)
            .with_attempts(1)
            .edit(|spec| spec.description.longest_wait = Some(self.longest))
    }

    async fn call(&self, arguments: Arguments<'_>, ctx: &Context) -> Result<ToolOutput, ToolError> {
        let chat = common::conversation(ctx)?;
        let seconds: Option<f64> = arguments.field("timeout_seconds")?;
        let time = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let time = time.map_or(self.longest, |time| time.min(self.longest));
        let cancel = arguments.field::<Option<bool>>("cancel")? == Some(true);
        let handle: Option<String> = arguments.field("handle")?;
        match handle.as_deref().map(str::trim).filter(|it| !it.is_empty()) {
            Some(handle) => wait_for_one(chat, handle, cancel, time).await,
            None if cancel => Err(ToolError::new("Give the `handle` of the job to cancel.")),
            None => wait_for_any(chat, time).await,
        }
    }
}

async fn wait_for_one(
    chat: &Conversation,
    handle: &str,
    cancel: bool,
    time: Duration,
) -> Result<ToolOutput, ToolError> {
    if cancel {
        watch::cancel(chat, handle).await.map_err(unreadable)?;
    }
    let Some(job) = watch::wait(chat, handle, time).await.map_err(unreadable)? else {
        chat.0.close_job(handle);
        return Err(ToolError::new(
            "There is no job with this handle. It may have expired.",
        ));
    };
    let is_late = job.stays_open && chat.0.open_jobs().iter().any(|open| open == handle);
    let standing = describe(&job, is_late);
    if is_late {
        return Ok(standing.into());
    }
    match watch::present(chat, job).await.result {
        Some(result) => {
            chat.0.close_job(handle);
            as_own(result)
        }
        None => Ok(standing.into()),
    }
}

async fn wait_for_any(chat: &Conversation, time: Duration) -> Result<ToolOutput, ToolError> {
    let handles = chat.0.open_jobs();
    let jobs = watch::wait_for_any(chat, &handles, time).await;
    let lines = handles.iter().zip(jobs.map_err(unreadable)?);
    let lines = lines.map(|(handle, job)| match job {
        Some(job) => describe(&job, job.stays_open),
        None => {
            chat.0.close_job(handle);
            forgotten(handle)
        }
    });
    Ok(match lines.collect::<Vec<_>>() {
        lines if lines.is_empty() => {
            "No job is known to be open. If you have a handle, give it.".into()
        }
        lines => lines.join("\n").into(),
    })
}

/// A job's result as this tool's outcome.
fn as_own(result: ToolResult) -> Result<ToolOutput, ToolError> {
    let text = result.text().to_owned();
    match result.error_kind() {
        Some(kind) => Err(ToolError::relayed(kind, result.status, text)),
        None if text == result.output.for_model().0 => Ok(result.output),
        None => Ok(result.output.with_summary(text)),
    }
}

fn unreadable(error: StoreError) -> ToolError {
    let message = "The job cannot be reached now. It may still be running.";
    ToolError::of_kind(ErrorKind::Unavailable, message).with_source(error)
}
