//! The stored form of a paused batch and its ticket. What a release wrote must go on opening.

use serde::{Deserialize, Serialize};

use crate::guard::{Answer, Decision};
use crate::manager::batch::Job;
use crate::manager::call::{Arrival, Given, Held, Hold, Key, PauseSlot, Resumed, digest, redact};
use crate::manager::state::Session;
use crate::manager::stored_result::StoredResult;
use crate::store::Version;
use crate::tool::{Inputs, ToolCall, ToolError, ToolResult};

/// What the store keeps of a pause. A spent ticket is version 2, so that a release which knows
/// nothing of `answers` refuses it.
#[derive(Serialize, Deserialize)]
pub(super) struct Ticket<const VERSION: u32> {
    pub(super) version: Version<VERSION>,
    pub(super) calls: Vec<OpenCall>,
    /// With the journal on: the answers of the resume that spent it, by each call's key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) answers: Option<Vec<(String, StoredAnswer)>>,
}

/// What became of a ticket. The store keeps this for longer than the ticket.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Fate {
    Open,
    Resumed,
    Abandoned,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Entry {
    Finished(StoredResult),
    Open(OpenCall),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct OpenCall {
    /// What answers name the call by.
    pub(super) key: String,
    id: String,
    pub(super) name: String,
    pub(super) arguments: String,
    cut_off: Option<String>,
    null_is_absent: bool,
    /// `None` for a call that only waits behind a pending one, and has not been looked at.
    pub(super) hold: Option<Hold>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) idempotency_key: Option<String>,
    /// The model's arguments, if a guard or an approver has changed them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sent: Option<String>,
    #[serde(default, skip_serializing_if = "Inputs::is_empty")]
    pub(super) inputs: Inputs,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum StoredAnswer {
    Decision(Decision),
    Answer {
        given: Result<String, String>,
        by: Option<String>,
    },
    Outcome(Box<StoredResult>),
    Abandoned {
        may_have_run: bool,
    },
}

impl OpenCall {
    pub(super) fn new(session: &Session, key: String, job: Job) -> Self {
        let Job { call, pause } = job;
        let waiting = Self {
            key,
            id: call.id.to_string(),
            name: call.name,
            arguments: call.arguments,
            cut_off: call.cut_off,
            null_is_absent: call.null_is_absent,
            hold: None,
            idempotency_key: pause.as_ref().map(|slot| slot.key.text(session).to_owned()),
            sent: None,
            inputs: Inputs::default(),
        };
        let Some(held) = pause.and_then(|slot| slot.held.into_inner()) else {
            return waiting;
        };
        Self {
            name: held.name,
            arguments: held.arguments,
            null_is_absent: false,
            hold: Some(held.hold),
            sent: held.sent,
            inputs: held.inputs,
            ..waiting
        }
    }

    /// The job that goes on with this call. A pending one that is given no answer stays held.
    pub(super) fn job(&self, ticket: &str, arrival: Arrival, given: Option<Given>) -> Job {
        let key = self
            .idempotency_key
            .clone()
            .unwrap_or_else(|| digest(&[ticket, &self.key]));
        let is_answered = given.is_some();
        let resumed = given.map(|given| Resumed {
            hold: self.hold.clone(),
            given,
            inputs: self.inputs.clone(),
        });
        let slot = PauseSlot::new(Key::known(key), arrival, resumed, self.sent.clone());
        if let (Some(hold), false) = (&self.hold, is_answered) {
            _ = slot.held.set(Held {
                name: self.name.clone(),
                arguments: self.arguments.clone(),
                sent: self.sent.clone(),
                inputs: self.inputs.clone(),
                hold: hold.clone(),
            });
        }
        Job {
            call: self.call(),
            pause: Some(Box::new(slot)),
        }
    }

    pub(super) fn call(&self) -> ToolCall {
        let call = ToolCall::new(&self.name, &self.arguments).with_id(&self.id);
        ToolCall {
            cut_off: self.cut_off.clone(),
            ..call.with_null_as_absent(self.null_is_absent)
        }
    }

    /// Whether the call may have taken effect while it was pending.
    pub(super) fn has_started(&self) -> bool {
        self.hold
            .as_ref()
            .is_some_and(|hold| *hold == Hold::External || hold.is_midway())
    }

    pub(super) fn refusal(&self, error: ToolError) -> ToolResult {
        ToolResult::refused(self.id.as_str().into(), self.name.as_str().into(), error)
    }
}

impl StoredAnswer {
    pub(super) fn new(session: &Session, call: &OpenCall, given: &Given) -> Self {
        match given.clone() {
            Given::Decision(decision) => Self::Decision(decision),
            Given::Answer(Answer { given, by }) => Self::Answer { given, by },
            Given::Abandoned { may_have_run } => Self::Abandoned { may_have_run },
            Given::Outcome(outcome) => {
                let mut result = ToolResult::new(&call.call(), outcome);
                redact(session, &mut result);
                let room = session.settings().limits.journal_entry_bytes;
                Self::Outcome(Box::new(StoredResult::bounded(&result, room, room)))
            }
        }
    }

    pub(super) fn restore(self) -> Given {
        match self {
            Self::Decision(decision) => Given::Decision(decision),
            Self::Answer { given, by } => Given::Answer(Answer { given, by }),
            Self::Abandoned { may_have_run } => Given::Abandoned { may_have_run },
            Self::Outcome(stored) => {
                let result = stored.restore();
                Given::Outcome(result.error().cloned().map_or(Ok(result.output), Err))
            }
        }
    }
}
