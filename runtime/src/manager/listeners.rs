//! Everyone who listens to a manager's events.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::error::SetupError;
use crate::event::{Capacity, Events, Sink, Subscriber, Worker};
use crate::panics::lock;

pub(super) struct Listeners {
    /// Spares the lock while there are none.
    any: AtomicBool,
    /// Dropped before the workers, which wait for their queues to close.
    sinks: Mutex<Vec<Sink>>,
    workers: Vec<Worker>,
}

impl Listeners {
    pub(super) fn new(
        subscribers: impl Iterator<Item = Box<dyn Subscriber>>,
        capacity: Capacity,
    ) -> Result<Self, SetupError> {
        let spawned: Result<(Vec<_>, Vec<_>), _> = subscribers
            .map(|subscriber| Worker::spawn(subscriber, capacity))
            .collect();
        let (sinks, workers) = spawned.map_err(|error| {
            SetupError::setting(format!("cannot start a subscriber's thread: {error}"))
        })?;
        Ok(Self {
            any: AtomicBool::new(!sinks.is_empty()),
            sinks: Mutex::new(sinks),
            workers,
        })
    }

    pub(super) fn listen(&self, capacity: Capacity) -> Events {
        let (sink, events) = Events::channel(capacity);
        let mut sinks = lock(&self.sinks);
        sinks.retain(|sink| !sink.is_closed());
        sinks.push(sink);
        self.any.store(true, Ordering::Release);
        events
    }

    pub(super) async fn flush(&self) {
        for worker in &self.workers {
            worker.flush().await;
        }
    }

    /// Whether anybody may be listening.
    #[inline]
    pub(super) fn any(&self) -> bool {
        self.any.load(Ordering::Acquire)
    }

    pub(super) fn current(&self) -> Vec<Sink> {
        let mut sinks = lock(&self.sinks);
        sinks.retain(|sink| !sink.is_closed());
        self.any.store(!sinks.is_empty(), Ordering::Release);
        sinks.clone()
    }
}
