//! What passes between a batch that may pause and one of its calls: an answer in, a hold out.

use std::sync::{Mutex, OnceLock};

use serde::{Deserialize, Serialize};

use super::key::Key;
use crate::guard::{Answer, CheckedCall, Decision};
use crate::manager::messages;
use crate::panics::lock;
use crate::schema::Schema;
use crate::tool::{InputValue, Inputs, ToolError, ToolOutput};

/// What a call waits for. This is stored with a pause: what a release wrote must go on opening.
///
/// `arguments` are those that the guards let through, in canonical form.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::manager) enum Hold {
    Approval {
        arguments: String,
        message: String,
        grant: Option<String>,
    },
    External,
    /// A running tool's `confirm`.
    Confirmation {
        arguments: String,
        message: String,
    },
    Question {
        arguments: String,
        message: String,
        /// The parameter that the answer is for. `None` for a running tool's `ask`.
        name: Option<String>,
        #[serde(with = "schema_text")]
        form: Schema,
    },
}

/// The program's answer to a hold.
#[derive(Clone, Debug)]
pub(in crate::manager) enum Given {
    Decision(Decision),
    /// It has been checked against the form.
    Answer(Answer),
    Outcome(Result<ToolOutput, ToolError>),
    Abandoned {
        may_have_run: bool,
    },
}

pub(in crate::manager) struct PauseSlot {
    pub(in crate::manager) key: Key,
    pub(super) resumed: Option<Resumed>,
    pub(super) arrival: Arrival,
    /// The first arguments that were submitted, in canonical form.
    pub(super) sent: OnceLock<String>,
    submitted: Mutex<Option<CheckedCall>>,
    pub(in crate::manager) held: OnceLock<Held>,
}

/// How a call's batch has come to be run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::manager) enum Arrival {
    First,
    /// By the resume that spent its ticket.
    Resume,
    /// By a later resume of the same state, with the first one's answers.
    Replay,
}

pub(in crate::manager) struct Resumed {
    /// `None` for an abandoned call that had only waited behind another.
    pub(in crate::manager) hold: Option<Hold>,
    pub(in crate::manager) given: Given,
    pub(in crate::manager) inputs: Inputs,
}

/// A call as it is kept: the tool's registered name, and the arguments from which to take the path again.
pub(in crate::manager) struct Held {
    pub(in crate::manager) name: String,
    pub(in crate::manager) arguments: String,
    /// The model's arguments, if those are others.
    pub(in crate::manager) sent: Option<String>,
    pub(in crate::manager) inputs: Inputs,
    pub(in crate::manager) hold: Hold,
}

/// The plans and answers of an earlier pass: before a pause, or before an approver's edit.
pub(super) struct Known {
    /// The arguments that they were made for, in canonical form.
    pub(super) arguments: String,
    pub(super) inputs: Inputs,
}

impl Hold {
    pub(in crate::manager) fn arguments(&self) -> Option<&str> {
        match self {
            Self::Approval { arguments, .. }
            | Self::Confirmation { arguments, .. }
            | Self::Question { arguments, .. } => Some(arguments),
            Self::External => None,
        }
    }

    pub(in crate::manager) fn message(&self) -> Option<&str> {
        match self {
            Self::Approval { message, .. }
            | Self::Confirmation { message, .. }
            | Self::Question { message, .. } => Some(message),
            Self::External => None,
        }
    }

    /// Whether the tool had started, and so had passed approval.
    pub(in crate::manager) fn is_midway(&self) -> bool {
        matches!(
            self,
            Self::Confirmation { .. } | Self::Question { name: None, .. }
        )
    }
}

impl PauseSlot {
    pub(in crate::manager) fn new(
        key: Key,
        arrival: Arrival,
        resumed: Option<Resumed>,
        sent: Option<String>,
    ) -> Self {
        Self {
            key,
            resumed,
            arrival,
            sent: sent.map(OnceLock::from).unwrap_or_default(),
            submitted: Mutex::default(),
            held: OnceLock::new(),
        }
    }

    pub(in crate::manager) fn is_held(&self) -> bool {
        self.held.get().is_some()
    }

    pub(super) fn submit(&self, call: &CheckedCall) {
        self.sent.get_or_init(|| call.canonical_arguments());
        *lock(&self.submitted) = Some(call.clone());
    }

    pub(super) fn hold(&self, hold: Hold, inputs: Inputs) {
        let Some(call) = &*lock(&self.submitted) else {
            return;
        };
        let sent = self
            .sent
            .get()
            .filter(|sent| **sent != call.canonical_arguments());
        _ = self.held.set(Held {
            name: call.name().to_owned(),
            arguments: call.arguments().as_str().to_owned(),
            sent: sent.cloned(),
            inputs,
            hold,
        });
    }
}

impl Resumed {
    pub(super) fn abandonment(&self) -> Option<ToolError> {
        match self.given {
            Given::Abandoned { may_have_run } => Some(messages::abandoned(may_have_run)),
            _ => None,
        }
    }

    /// An external tool's outcome.
    pub(super) fn supplied(&self) -> Option<&Result<ToolOutput, ToolError>> {
        match &self.given {
            Given::Outcome(outcome) => Some(outcome),
            _ => None,
        }
    }

    /// The plans and answers so far, with the answer that has just been given.
    pub(super) fn inputs_with_answer(&self) -> Inputs {
        let mut inputs = self.inputs.clone();
        let (name, message, given) = match (&self.hold, &self.given) {
            (Some(Hold::Question { name, message, .. }), Given::Answer(answer)) => {
                (name.clone(), message, answer.given.clone())
            }
            (Some(Hold::Confirmation { message, .. }), Given::Decision(decision)) => {
                (None, message, decision.as_confirmation())
            }
            _ => return inputs,
        };
        inputs.0.push(InputValue::answer(name, message, given));
        inputs
    }
}

/// A schema as a string, whose key order survives any serialiser.
mod schema_text {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::schema::Schema;

    pub(super) fn serialize<S: Serializer>(
        schema: &Schema,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_str(schema)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Schema, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map_err(D::Error::custom)
    }
}
