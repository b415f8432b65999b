//! A journal entry as it is stored. What a release wrote must go on opening.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::manager::stored_result::StoredResult;
use crate::store::{StoreError, Version};
use crate::tool::{Inputs, Status};

#[derive(Serialize, Deserialize)]
pub(in crate::manager) struct Record {
    pub(in crate::manager) version: Version,
    pub(in crate::manager) tool: String,
    pub(in crate::manager) call_id: String,
    pub(in crate::manager) caller: Option<String>,
    pub(in crate::manager) conversation_id: String,
    /// Redacted, and left out if they are too long. So are the inputs.
    pub(in crate::manager) arguments: Option<String>,
    pub(in crate::manager) inputs: Inputs,
    pub(in crate::manager) started_unix_ms: u64,
    pub(in crate::manager) state: State,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::manager) enum State {
    Started {
        /// Tells this run from one that takes over from it.
        run: u64,
        renewals: u64,
        alive_until_unix_ms: u64,
    },
    /// It started, and its process has given it up without a result.
    Stopped,
    Finished(Box<StoredResult>),
}

impl Record {
    pub(super) fn read(bytes: &[u8]) -> Result<Self, StoreError> {
        serde_json::from_slice(bytes)
            .map_err(|error| StoreError::new(format!("a journal entry cannot be read: {error}")))
    }

    pub(super) fn write(&self) -> Result<Vec<u8>, StoreError> {
        serde_json::to_vec(self).map_err(StoreError::new)
    }

    pub(super) fn is_alive(&self) -> bool {
        matches!(self.state, State::Started { alive_until_unix_ms, .. } if alive_until_unix_ms > unix_ms(Duration::ZERO))
    }

    /// Whether the call started and is not known to have come to its end.
    pub(super) fn is_unfinished(&self) -> bool {
        match &self.state {
            State::Started { .. } | State::Stopped => true,
            State::Finished(result) => result.status() == Status::Interrupted,
        }
    }
}

/// The time `ahead` of now.
pub(in crate::manager) fn unix_ms(ahead: Duration) -> u64 {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    u64::try_from(now.saturating_add(ahead).as_millis()).unwrap_or(u64::MAX)
}
