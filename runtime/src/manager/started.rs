//! Calls that [began early](super::EarlyStart), as their batch takes them over.

use std::sync::{Arc, Mutex};

use tokio::task::JoinHandle;

use super::call::{Held, PauseSlot};
use super::limiter::Limit;
use super::state::Conversation;
use crate::panics::lock;
use crate::tool::{ToolCall, ToolResult};

/// A call in its task, which stops when this is dropped.
pub(super) struct Running {
    pub(super) call: ToolCall,
    pub(super) task: JoinHandle<(ToolResult, Option<Held>)>,
}

/// What a batch takes over: the limit that its early calls count against, and those calls by position.
#[derive(Default)]
pub(super) struct Started {
    pub(super) limit: Option<Arc<Limit>>,
    pub(super) calls: Vec<Option<Running>>,
}

/// A value of the conversation that answers the turn. Its first batch empties it, so nested ones find nothing.
pub(super) struct Handover(pub(super) Mutex<Started>);

impl Started {
    #[inline]
    pub(super) fn take_from(conversation: &Conversation) -> Self {
        let handover = conversation.0.values().get::<Handover>();
        handover.map_or_else(Self::default, |handover| {
            std::mem::take(&mut lock(&handover.0))
        })
    }

    pub(super) fn take(&mut self, position: usize) -> Option<Box<Running>> {
        self.calls.get_mut(position)?.take().map(Box::new)
    }
}

impl Running {
    /// The call's result, with its hold moved to `pause`. `None` if its runtime has been shut down.
    pub(super) async fn finish(mut self, pause: Option<&PauseSlot>) -> Option<ToolResult> {
        let (result, held) = (&mut self.task).await.ok()?;
        if let Some((slot, held)) = pause.zip(held) {
            _ = slot.held.set(held);
        }
        Some(result)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.task.abort();
    }
}
