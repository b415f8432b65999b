//! An attempt's deadline, which stands still while the tool waits for a person.

use std::sync::{Arc, Mutex, MutexGuard};

use crate::panics::lock;
use tokio::sync::Notify;
use tokio::time::Instant;

/// An attempt's deadline, which stands still while the attempt waits for a person.
#[derive(Debug)]
pub(crate) struct Clock {
    state: Mutex<State>,
    resumed: Notify,
    /// The clock of the tool that made this call, which waits whenever this one does.
    parent: Option<Arc<Clock>>,
}

#[derive(Debug)]
struct State {
    deadline: Option<Instant>,
    pauses: usize,
    paused_at: Option<Instant>,
}

impl Clock {
    pub(crate) fn new(deadline: Option<Instant>, parent: Option<Arc<Clock>>) -> Self {
        Self {
            state: Mutex::new(State {
                deadline,
                pauses: 0,
                paused_at: None,
            }),
            resumed: Notify::new(),
            parent,
        }
    }

    /// The deadline, were the clock to run on from now.
    pub(crate) fn deadline(&self) -> Option<Instant> {
        let state = self.state();
        state.deadline?.checked_add(
            state
                .paused_at
                .map(|since| since.elapsed())
                .unwrap_or_default(),
        )
    }

    /// Stops this clock and those above it until the guard is dropped.
    pub(crate) fn pause(&self) -> Pause<'_> {
        for clock in self.chain() {
            let mut state = clock.state();
            state.pauses += 1;
            state.paused_at.get_or_insert_with(Instant::now);
        }
        Pause(self)
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.state().pauses > 0
    }

    /// Waits until the clock runs.
    pub(crate) async fn running(&self) {
        loop {
            let resumed = self.resumed.notified();
            if !self.is_paused() {
                return;
            }
            resumed.await;
        }
    }

    fn chain(&self) -> impl Iterator<Item = &Clock> {
        std::iter::successors(Some(self), |clock| clock.parent.as_deref())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

pub(crate) struct Pause<'a>(&'a Clock);

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        for clock in self.0.chain() {
            let mut state = clock.state();
            state.pauses -= 1;
            if state.pauses == 0
                && let Some(since) = state.paused_at.take()
            {
                state.deadline = state
                    .deadline
                    .and_then(|deadline| deadline.checked_add(since.elapsed()));
                clock.resumed.notify_waiters();
            }
        }
    }
}
