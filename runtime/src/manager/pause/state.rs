use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::ResumeError;
use super::record::{Entry, Hold, OpenCall, Version};
use crate::guard::Decision;
use crate::tool::{ToolError, ToolOutput};

/// What a batch that may pause comes back with.
///
/// [`Conversation::respond_or_pause`](crate::Conversation::respond_or_pause) has an example.
#[derive(Clone, Debug)]
#[must_use = "a paused batch has to be kept, and a finished one sent to the model"]
pub enum Outcome<T> {
    /// Every call has its result.
    Finished(T),
    /// Some calls are pending. There is nothing to send to the model yet.
    Paused(Paused),
}

/// An unfinished batch. Serialise it, keep it anywhere, and hand it to
/// [`resume`](crate::Conversation::resume) once.
///
/// It holds the pending calls' arguments and the finished calls' results in the clear. Changing an
/// open call in it voids that call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Paused {
    pub(super) version: Version,
    pub(super) ticket: String,
    /// The assistant turn that the calls came in, as JSON text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) turn: Option<String>,
    pub(super) calls: Vec<Entry>,
}

impl Paused {
    /// The calls that wait for an answer, in call order.
    pub fn pending(&self) -> impl Iterator<Item = PendingCall<'_>> {
        self.calls.iter().filter_map(|entry| match entry {
            Entry::Open(
                call @ OpenCall {
                    hold: Some(hold), ..
                },
            ) => Some(PendingCall { call, hold }),
            _ => None,
        })
    }
}

/// A call that waits for approval, or for an external tool's result.
#[derive(Clone, Copy, Debug)]
pub struct PendingCall<'a> {
    call: &'a OpenCall,
    hold: &'a Hold,
}

impl<'a> PendingCall<'a> {
    /// What to name the call by in [`Answers`]: its id, unless an earlier call of the batch has the same.
    #[expect(clippy::misnamed_getters, reason = "the key is the id, made unique")]
    pub fn id(&self) -> &'a str {
        &self.call.key
    }

    /// The tool's registered name.
    pub fn name(&self) -> &'a str {
        &self.call.name
    }

    /// The very arguments that are to run, as JSON text.
    pub fn arguments(&self) -> &'a str {
        match self.hold {
            Hold::Approval { arguments, .. } => arguments,
            Hold::External => &self.call.arguments,
        }
    }

    /// The question for a person, or `None` if the call waits for an external tool's result.
    pub fn question(&self) -> Option<&'a str> {
        match self.hold {
            Hold::Approval { message, .. } => Some(message),
            Hold::External => None,
        }
    }

    /// The scope that the caller lacks, if a grant is being asked for.
    pub fn grant(&self) -> Option<&'a str> {
        match self.hold {
            Hold::Approval { grant, .. } => grant.as_deref(),
            Hold::External => None,
        }
    }
}

/// The host's answers to some or all of the pending calls of a [`Paused`] batch.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Answers(BTreeMap<String, Given>);

#[derive(Clone, Debug)]
pub(super) enum Given {
    Decision(Decision),
    Outcome(Result<ToolOutput, ToolError>),
}

impl Answers {
    /// No answers yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Answers the question of the pending call `id`.
    pub fn decide(mut self, id: impl Into<String>, decision: Decision) -> Self {
        self.0.insert(id.into(), Given::Decision(decision));
        self
    }

    /// Gives the outcome of the external call `id`. It passes the output guards like any other.
    pub fn supply(mut self, id: impl Into<String>, outcome: Result<ToolOutput, ToolError>) -> Self {
        self.0.insert(id.into(), Given::Outcome(outcome));
        self
    }

    pub(super) fn check(&self, paused: &Paused) -> Result<(), ResumeError> {
        let pending: BTreeMap<_, _> = paused
            .pending()
            .map(|call| (call.id(), call.hold))
            .collect();
        self.0.iter().try_for_each(|(id, given)| {
            let problem = match (pending.get(id.as_str()), given) {
                (Some(Hold::Approval { .. }), Given::Decision(_))
                | (Some(Hold::External), Given::Outcome(_)) => return Ok(()),
                (Some(Hold::Approval { .. }), _) => "waits for a decision, and was given a result",
                (Some(Hold::External), _) => "waits for a result, and was given a decision",
                (None, _) => "is not pending",
            };
            Err(ResumeError::mismatch(format!("the call {id:?} {problem}")))
        })
    }

    pub(super) fn take(&mut self, id: &str) -> Option<Given> {
        self.0.remove(id)
    }
}
