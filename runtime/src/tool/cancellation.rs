//! A signal that tells work to stop.

use std::fmt;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::select;
use tokio::sync::Notify;

/// A signal to stop. Clones share it, and once given it stays given.
///
/// ```
/// let turn = tooldef::Cancellation::new();
/// let step = turn.child();
/// turn.cancel();
/// assert!(step.is_cancelled());
/// ```
#[derive(Clone, Default)]
pub struct Cancellation(Arc<Signal>);

#[derive(Default)]
struct Signal {
    given: AtomicBool,
    waiters: Notify,
    parent: Option<Cancellation>,
}

impl Cancellation {
    /// A signal that has not been given.
    pub fn new() -> Self {
        Self::default()
    }

    /// A signal that follows this one, and can also be given alone.
    #[must_use]
    pub fn child(&self) -> Self {
        Self(Arc::new(Signal {
            parent: Some(self.clone()),
            ..Signal::default()
        }))
    }

    /// Gives the signal.
    pub fn cancel(&self) {
        self.0.given.store(true, Ordering::Release);
        self.0.waiters.notify_waiters();
    }

    /// Whether the signal has been given.
    pub fn is_cancelled(&self) -> bool {
        self.0.given.load(Ordering::Acquire)
            || self.0.parent.as_ref().is_some_and(Self::is_cancelled)
    }

    /// Waits for the signal.
    pub async fn cancelled(&self) {
        // A `Notified` hears `notify_waiters` from the moment it is made, so check only after that.
        let given = pin!(self.0.waiters.notified());
        if self.0.given.load(Ordering::Acquire) {
            return;
        }
        match &self.0.parent {
            Some(parent) => _ = select(given, parent.cancelled_boxed()).await,
            None => given.await,
        }
    }

    fn cancelled_boxed(&self) -> super::BoxFuture<'_, ()> {
        Box::pin(self.cancelled())
    }

    /// Runs `work` until it ends or the signal is given, in which case it is dropped.
    pub async fn run_until_cancelled<F: Future>(&self, work: F) -> Option<F::Output> {
        match select(pin!(self.cancelled()), pin!(work)).await {
            futures_util::future::Either::Left(_) => None,
            futures_util::future::Either::Right((output, _)) => Some(output),
        }
    }
}

impl fmt::Debug for Cancellation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cancellation")
            .field("is_cancelled", &self.is_cancelled())
            .finish()
    }
}
