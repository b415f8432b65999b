//! What a task hands to the loop: where the run starts, and its options.

use super::{Agent, PausedRun};
use crate::model::History;
use crate::{Answers, Cancellation, Conversation};

pub(super) struct Plan {
    pub(super) agent: Agent,
    pub(super) start: Start,
    pub(super) history: History,
    pub(super) conversation: Option<Conversation>,
    pub(super) cancellation: Option<Cancellation>,
    pub(super) pausable: bool,
}

pub(super) enum Start {
    Prompt(String),
    History,
    Resume(Box<PausedRun>, Answers),
}
