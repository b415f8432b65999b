use std::sync::OnceLock;

use super::record::{Hold, OpenCall};
use super::state::Given;
use crate::guard::{Answer, CheckedCall};
use crate::manager::wording;
use crate::tool::{ToolError, ToolOutput};

/// Passes between a batch that may pause and one of its calls: the host's answer in, a hold out.
#[derive(Default)]
pub(in crate::manager) struct PauseSlot {
    given: Option<(Hold, Given)>,
    pub(super) held: OnceLock<Held>,
}

/// A call as it is kept: the tool's registered name, and the arguments from which to take the path again.
pub(super) struct Held {
    pub(super) name: String,
    pub(super) arguments: String,
    pub(super) hold: Hold,
}

impl PauseSlot {
    pub(super) fn resumed(open: &OpenCall, given: Option<Given>) -> Self {
        match (open.hold.clone(), given) {
            (None, _) => Self::default(),
            (Some(hold), Some(given)) => Self {
                given: Some((hold, given)),
                held: OnceLock::new(),
            },
            (Some(hold), None) => Self {
                given: None,
                held: Held {
                    name: open.name.clone(),
                    arguments: open.arguments.clone(),
                    hold,
                }
                .into(),
            },
        }
    }

    /// Keeps the call for later. The error stands in for its result, which only events see.
    pub(in crate::manager) fn hold(&self, call: &CheckedCall, hold: Hold) -> ToolError {
        _ = self.held.set(Held {
            name: call.name().to_owned(),
            arguments: call.arguments().as_str().to_owned(),
            hold,
        });
        wording::pending()
    }

    pub(in crate::manager) fn is_held(&self) -> bool {
        self.held.get().is_some()
    }

    pub(in crate::manager) fn is_resumed(&self) -> bool {
        self.given.is_some()
    }

    pub(in crate::manager) fn is_supplied(&self) -> bool {
        self.supplied().is_some()
    }

    /// The answer to the question that the call was held for.
    pub(in crate::manager) fn decided(&self) -> Option<(&Hold, &Answer)> {
        match &self.given {
            Some((hold, Given::Decision(decision))) => Some((hold, &decision.0)),
            _ => None,
        }
    }

    /// An external tool's outcome.
    pub(in crate::manager) fn supplied(&self) -> Option<&Result<ToolOutput, ToolError>> {
        match &self.given {
            Some((Hold::External, Given::Outcome(outcome))) => Some(outcome),
            _ => None,
        }
    }
}
