//! The calls that began while the present turn streamed.

use std::sync::{Arc, Mutex, MutexGuard};

use crate::format::Delta;
use crate::model::Update;
use crate::panics::lock;
use crate::{EarlyStart, Outcome, Reply, Turn};

/// Shared with the model's watcher. A model may keep that, so this is emptied and not just dropped.
#[derive(Clone, Default)]
pub(super) struct Early(Arc<Mutex<Option<Calls>>>);

pub(super) enum Calls {
    Finishing(EarlyStart),
    Pausable(EarlyStart<Outcome<Reply>>),
}

impl Early {
    pub(super) fn new(early: EarlyStart, pausable: bool) -> Self {
        let calls = if pausable {
            Calls::Pausable(early.pausable())
        } else {
            Calls::Finishing(early)
        };
        Self(Arc::new(Some(calls).into()))
    }

    pub(super) fn follow(&self, update: &Update, calls_left: u64) {
        match &mut *self.lock() {
            Some(Calls::Finishing(early)) => follow(early, update, calls_left),
            Some(Calls::Pausable(early)) => follow(early, update, calls_left),
            None => {}
        }
    }

    pub(super) fn take(&self) -> Option<Calls> {
        self.lock().take()
    }

    fn lock(&self) -> MutexGuard<'_, Option<Calls>> {
        lock(&self.0)
    }
}

fn follow<T>(early: &mut EarlyStart<T>, update: &Update, calls_left: u64) {
    match update {
        Update::Delta(Delta::Call { index, .. }) if *index as u64 >= calls_left => {}
        Update::Delta(delta) => early.push(delta),
        Update::Retry(..) => early.clear(),
    }
}

impl Calls {
    pub(super) async fn answer(self, turn: Turn) -> Outcome<Reply> {
        match self {
            Self::Finishing(early) => Outcome::Finished(early.answer(turn).await),
            Self::Pausable(early) => early.answer(turn).await,
        }
    }

    pub(super) async fn discard(self) {
        match self {
            Self::Finishing(early) => early.discard().await,
            Self::Pausable(early) => early.discard().await,
        }
    }
}
