//! A journal entry as it is stored. What a release wrote must go on opening.

use serde::{Deserialize, Serialize};

use crate::manager::stored_result::StoredResult;
use crate::store::{Holder, Leased, Version};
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
        run: u64,
        renewals: u64,
        alive_until_unix_ms: u64,
    },
    /// It started, and its process has given it up without a result.
    Stopped,
    Finished(Box<StoredResult>),
}

impl Leased for Record {
    const NAME: &str = "a journal entry";

    fn holder(&self) -> Option<Holder> {
        match self.state {
            State::Started {
                run,
                alive_until_unix_ms,
                ..
            } => Some(Holder {
                run,
                alive_until_unix_ms,
            }),
            State::Stopped | State::Finished(_) => None,
        }
    }

    fn set_alive_until(&mut self, unix_ms: u64) {
        if let State::Started {
            renewals,
            alive_until_unix_ms,
            ..
        } = &mut self.state
        {
            (*renewals, *alive_until_unix_ms) = (*renewals + 1, unix_ms);
        }
    }
}

impl Record {
    /// Whether the call started and is not known to have come to its end.
    pub(super) fn is_unfinished(&self) -> bool {
        match &self.state {
            State::Started { .. } | State::Stopped => true,
            State::Finished(result) => result.status() == Status::Interrupted,
        }
    }
}
