//! A background job as a task of revision 2026-07-28. The task's id is the job's handle.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rmcp::ErrorData;
use rmcp::model::{
    CreateTaskResult, DetailedTask, GetTaskResult, Task, TaskPayload, TaskStatus, UpdateTaskParams,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Server;
use super::mailbox::Mailbox;
use super::render::render;
use crate::job::Job;
use crate::store::StoreError;
use crate::{Conversation, ErrorKind, Format};

/// A client is told to look again after a tenth of the task's age, within these bounds.
const LEAST_INTERVAL: Duration = Duration::from_millis(250);
const LONGEST_INTERVAL: Duration = Duration::from_secs(5);

pub(super) async fn create(chat: &Conversation, handle: &str) -> CreateTaskResult {
    CreateTaskResult::new(match chat.job(handle).await {
        Ok(Some(job)) => describe(&job),
        // The job runs, so the client must get its id in any case.
        _ => {
            let now = timestamp(SystemTime::now());
            Task::new(handle, TaskStatus::Working, &now, &now)
        }
    })
}

pub(super) async fn get(
    server: &Server,
    chat: &Conversation,
    id: &str,
) -> Result<GetTaskResult, ErrorData> {
    let job = found(chat.job(id).await)?;
    let mut task = describe(&job);
    let payload = match job.into_result() {
        None => {
            let open = Mailbox::new(chat, server.approval_lifetime).open(id).await;
            match open.map_err(store_failed)? {
                open if open.is_empty() => TaskPayload::Working,
                open => TaskPayload::InputRequired {
                    input_requests: convert(open)?,
                },
            }
        }
        Some(result) => {
            task.status_message = None;
            match result.error_kind() {
                Some(ErrorKind::Cancelled) => {
                    task.status_message = Some(result.text().to_owned());
                    TaskPayload::Cancelled
                }
                Some(ErrorKind::Panicked) => TaskPayload::Failed {
                    error: convert(ErrorData::internal_error(result.text().to_owned(), None))?,
                },
                _ => TaskPayload::Completed {
                    result: convert(render(result, server, Format::MCP)?)?,
                },
            }
        }
    };
    Ok(GetTaskResult::new(DetailedTask::new(task, payload)))
}

/// Answers to anything but an open question are ignored, as the specification has it.
pub(super) async fn update(
    server: &Server,
    chat: &Conversation,
    request: UpdateTaskParams,
) -> Result<(), ErrorData> {
    found(chat.job(&request.task_id).await)?;
    let mailbox = Mailbox::new(chat, server.approval_lifetime);
    let open = mailbox.open(&request.task_id).await.map_err(store_failed)?;
    let mut results = request.input_responses;
    results.retain(|id, _| open.contains_key(id));
    let is_result = |action| matches!(action, Some("accept" | "decline" | "cancel"));
    if !results.values().all(|it| is_result(it["action"].as_str())) {
        let message = "an answer is not an elicitation result";
        return Err(ErrorData::invalid_params(message, None));
    }
    for (id, result) in results {
        mailbox.deliver(&id, result).await.map_err(store_failed)?;
    }
    Ok(())
}

pub(super) async fn cancel(chat: &Conversation, id: &str) -> Result<(), ErrorData> {
    found(chat.cancel_job(id).await).map(drop)
}

fn describe(job: &Job) -> Task {
    let [created, updated] = [job.started(), job.updated()].map(timestamp);
    let mut task = Task::new(job.handle(), TaskStatus::Working, created, updated);
    let millis = |time: Duration| time.as_millis().try_into().ok();
    let age = job.started().elapsed().unwrap_or_default();
    task.poll_interval_ms = millis((age / 10).clamp(LEAST_INTERVAL, LONGEST_INTERVAL));
    task.ttl_ms = job
        .expires()
        .duration_since(job.started())
        .ok()
        .and_then(millis);
    task.status_message = job.progress().map(ToString::to_string);
    task
}

/// humantime panics outside the years 1970 to 9999.
fn timestamp(time: SystemTime) -> String {
    humantime::format_rfc3339_millis(time.min(SystemTime::now()).max(UNIX_EPOCH)).to_string()
}

/// rmcp holds a task's parts in other types than it has for them elsewhere.
fn convert<T: DeserializeOwned>(value: impl Serialize) -> Result<T, ErrorData> {
    let converted = serde_json::to_value(value).and_then(serde_json::from_value);
    converted.map_err(|error| {
        ErrorData::internal_error(format!("the task's state cannot be sent: {error}"), None)
    })
}

fn found(job: Result<Option<Job>, StoreError>) -> Result<Job, ErrorData> {
    let unknown = || ErrorData::invalid_params("this task is unknown or has expired", None);
    job.map_err(store_failed)?.ok_or_else(unknown)
}

fn store_failed(error: StoreError) -> ErrorData {
    tracing::error!(%error, "a task could not be read or changed");
    ErrorData::internal_error("the server's store failed; the task goes on", None)
}
