//! Subscribers, each fed by a thread of its own.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::Duration;

use tokio::sync::watch;

use super::{Capacity, Event, Events, Sink};

/// How long a manager that is going away waits for a subscriber to finish its queue.
const LAST_WAIT: Duration = Duration::from_secs(1);

/// Handles events on a thread of its own, where it may block or panic without harm to any call.
///
/// A closure is one, if it names the type of its parameter:
///
/// ```
/// use tooldef::event::Event;
///
/// let builder = tooldef::ToolManager::builder().subscriber(|event: &Event| {
///     if let Some(error) = event.result().and_then(|result| result.error()) {
///         eprintln!("{}: {error:?}", event.tool());
///     }
/// });
/// ```
pub trait Subscriber: Send + 'static {
    /// Handles one event. Those of one call come in order.
    fn on_event(&mut self, event: &Event);
}

impl<F: FnMut(&Event) + Send + 'static> Subscriber for F {
    fn on_event(&mut self, event: &Event) {
        self(event);
    }
}

/// The thread that feeds one subscriber.
#[derive(Debug)]
pub(crate) struct Worker {
    sink: Option<Sink>,
    handled: watch::Receiver<u64>,
    /// Disconnects when the thread ends.
    alive: Mutex<mpsc::Receiver<()>>,
}

impl Worker {
    pub(crate) fn spawn(
        mut subscriber: Box<dyn Subscriber>,
        capacity: Capacity,
    ) -> io::Result<(Sink, Self)> {
        let (sink, mut events) = Events::channel(capacity);
        let (count, handled) = watch::channel(0);
        let (token, alive) = mpsc::channel();
        std::thread::Builder::new()
            .name("tooldef-events".into())
            .spawn(move || {
                while let Some(event) = events.blocking_next() {
                    _ = catch_unwind(AssertUnwindSafe(|| subscriber.on_event(&event)));
                    count.send_modify(|handled| *handled += 1);
                }
                drop((subscriber, token));
            })?;
        Ok((
            sink.clone(),
            Self {
                sink: Some(sink),
                handled,
                alive: Mutex::new(alive),
            },
        ))
    }

    /// Waits until every event queued so far has been handled.
    pub(crate) async fn flush(&self) {
        let sent = self.sink.as_ref().map_or(0, Sink::sent);
        _ = self
            .handled
            .clone()
            .wait_for(|handled| *handled >= sent)
            .await;
    }
}

/// A program often ends right after its last call, and would lose that call's events.
impl Drop for Worker {
    fn drop(&mut self) {
        let behind = self
            .sink
            .take()
            .is_some_and(|sink| sink.sent() > *self.handled.borrow());
        if behind {
            _ = self
                .alive
                .get_mut()
                .unwrap_or_else(PoisonError::into_inner)
                .recv_timeout(LAST_WAIT);
        }
    }
}
