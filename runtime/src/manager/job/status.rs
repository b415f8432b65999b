//! `Job`: a background job at one moment.

use std::time::{Duration, SystemTime};

use super::local::Live;
use super::record::{Record, State};
use crate::manager::messages;
use crate::store::Leased;
use crate::tool::{Progress, ToolResult};

/// A background job as it stood when it was read. The [`job`](crate::job) module has an example.
#[derive(Clone, Debug)]
pub struct Job {
    handle: String,
    name: String,
    call_id: String,
    conversation_id: String,
    started: SystemTime,
    updated: SystemTime,
    expires: SystemTime,
    progress: Option<Progress>,
    is_cancelled: bool,
    pub(in crate::manager) stays_open: bool,
    /// Its process is gone, and its result says so.
    pub(in crate::manager) is_lost: bool,
    pub(in crate::manager) result: Option<ToolResult>,
}

impl Job {
    /// `live` is the job in this process, which knows better than its record.
    pub(in crate::manager) fn new(handle: &str, record: Record, live: Option<&Live>) -> Self {
        let time = |unix_ms| {
            let time = SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(unix_ms));
            time.unwrap_or(SystemTime::UNIX_EPOCH)
        };
        let is_lost = live.is_none() && record.is_lost();
        let lost = || {
            let (id, name) = (record.call_id.as_str().into(), record.tool.as_str().into());
            ToolResult::refused(id, name, messages::lost())
        };
        let (progress, result) = match record.state {
            State::Ended(result) => (None, Some(result.restore())),
            State::Running { progress, .. } => (progress, is_lost.then(lost)),
        };
        Self {
            handle: handle.to_owned(),
            name: record.tool,
            call_id: record.call_id,
            conversation_id: record.conversation_id,
            started: time(record.started_unix_ms),
            updated: time(record.updated_unix_ms),
            expires: time(record.expires_unix_ms),
            progress: live.and_then(Live::progress).or(progress),
            is_cancelled: record.cancelled,
            stays_open: record.stays_open,
            is_lost,
            result,
        }
    }

    /// What its caller knows it by: 32 hexadecimal digits.
    pub fn handle(&self) -> &str {
        &self.handle
    }

    /// The tool's registered name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The id of the call that started it.
    pub fn call_id(&self) -> &str {
        &self.call_id
    }

    /// The [id](crate::Conversation::id) of the conversation that the call was made in.
    pub fn conversation_id(&self) -> &str {
        &self.conversation_id
    }

    /// When it started.
    pub fn started(&self) -> SystemTime {
        self.started
    }

    /// When it ended, or was last known to be running.
    pub fn updated(&self) -> SystemTime {
        self.updated
    }

    /// When it will be forgotten. This changes until it has ended.
    pub fn expires(&self) -> SystemTime {
        self.expires
    }

    /// How far it has come, while it runs. Another replica's job is up to a third of a lease behind.
    pub fn progress(&self) -> Option<&Progress> {
        self.progress.as_ref()
    }

    /// Whether it was asked to stop. Its result says how far it had come by then.
    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled
    }

    /// The call's result, or `None` while it runs. A job whose process died is [`Status::Interrupted`](crate::Status::Interrupted).
    pub fn result(&self) -> Option<&ToolResult> {
        self.result.as_ref()
    }

    /// The same, owned.
    pub fn into_result(self) -> Option<ToolResult> {
        self.result
    }
}
