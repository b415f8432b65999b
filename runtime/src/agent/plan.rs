//! What a task hands to the loop: where the run starts, and its options.

use tokio::sync::watch;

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
    /// Gets the history to go on from, should the process die, before each turn and step is announced.
    pub(super) checkpoints: Option<watch::Sender<History>>,
}

pub(super) enum Start {
    Prompt(String),
    History,
    Resume(Box<PausedRun>, Answers),
}
