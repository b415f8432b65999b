//! `UnfinishedCall`: a journal entry that a person may have to look into.

use std::time::{Duration, SystemTime};

use super::record::Record;
use crate::store::Leased;

/// A call that the journal knows to have started, and not to have come to its end. It may have taken effect.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let tools = tooldef::ToolManager::builder().journal(true).build()?;
/// for call in tools.unfinished_calls().await?.iter().filter(|call| !call.is_running()) {
///     println!("Ask the bank about {} ({}).", call.idempotency_key(), call.name());
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnfinishedCall {
    key: String,
    id: String,
    name: String,
    caller: Option<String>,
    conversation_id: String,
    arguments: Option<String>,
    started: SystemTime,
    is_running: bool,
}

impl UnfinishedCall {
    pub(super) fn new(key: &str, record: Record) -> Self {
        let started =
            SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(record.started_unix_ms));
        Self {
            key: key.to_owned(),
            is_running: record.is_alive(),
            id: record.call_id,
            name: record.tool,
            caller: record.caller,
            conversation_id: record.conversation_id,
            arguments: record.arguments,
            started: started.unwrap_or(SystemTime::UNIX_EPOCH),
        }
    }

    /// The key that the tool was given, by which its service may know the call.
    pub fn idempotency_key(&self) -> &str {
        &self.key
    }

    /// The call's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The tool's registered name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Who called, unless the conversation was anonymous.
    pub fn caller(&self) -> Option<&str> {
        self.caller.as_deref()
    }

    /// The [id](crate::Conversation::id) of the conversation that the call was made in.
    pub fn conversation_id(&self) -> &str {
        &self.conversation_id
    }

    /// The arguments as JSON text, with secrets redacted. `None` if they were too long for the journal.
    pub fn arguments(&self) -> Option<&str> {
        self.arguments.as_deref()
    }

    /// When it started.
    pub fn started(&self) -> SystemTime {
        self.started
    }

    /// Whether its process has lately said that it is still running it.
    pub fn is_running(&self) -> bool {
        self.is_running
    }
}
