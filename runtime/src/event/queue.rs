//! One listener's bounded queue of events.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::{Event, EventKind};

/// A queue of events for one listener. Dropping it stops the listening.
///
/// While the queue is full, new calls are left out whole and counted in [`missed`](Self::missed).
/// A call whose start was queued always gets its end.
///
/// ```
/// async fn log_calls(tools: &tooldef::ToolManager) {
///     let mut events = tools.events();
///     while let Some(event) = events.next().await {
///         if let Some(result) = event.result() {
///             println!("{} {}", event.tool(), result.status().as_str());
///         }
///     }
/// }
/// ```
#[derive(Debug)]
pub struct Events {
    receiver: UnboundedReceiver<Event>,
    counts: Arc<Counts>,
}

/// The sending side of [`Events`].
#[derive(Clone, Debug)]
pub(crate) struct Sink {
    sender: UnboundedSender<Event>,
    counts: Arc<Counts>,
}

/// A queue is full when it reaches either of these.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Capacity {
    pub(crate) events: usize,
    pub(crate) bytes: usize,
}

impl Capacity {
    pub(crate) const DEFAULT: Self = Self {
        events: 4096,
        bytes: 32 << 20,
    };
    pub(crate) const UNBOUNDED: Self = Self {
        events: usize::MAX,
        bytes: usize::MAX,
    };
}

#[derive(Debug, Default)]
struct Counts {
    capacity: Capacity,
    queued: AtomicUsize,
    queued_bytes: AtomicUsize,
    sent: AtomicU64,
    missed: AtomicU64,
}

impl Events {
    pub(crate) fn channel(capacity: Capacity) -> (Sink, Self) {
        let (sender, receiver) = unbounded_channel();
        let counts = Arc::new(Counts {
            capacity,
            ..Counts::default()
        });
        (
            Sink {
                sender,
                counts: counts.clone(),
            },
            Self { receiver, counts },
        )
    }

    /// Waits for the next event. `None` once its source is gone and the queue is empty.
    ///
    /// Dropping the future loses no event.
    pub async fn next(&mut self) -> Option<Event> {
        let event = self.receiver.recv().await;
        self.taken(event)
    }

    /// The next event, if one is waiting.
    pub fn try_next(&mut self) -> Option<Event> {
        let event = self.receiver.try_recv().ok();
        self.taken(event)
    }

    /// How many times a full queue had to leave out a call, or an event in the middle of one.
    pub fn missed(&self) -> u64 {
        self.counts.missed.load(Ordering::Relaxed)
    }

    pub(super) fn blocking_next(&mut self) -> Option<Event> {
        let event = self.receiver.blocking_recv();
        self.taken(event)
    }

    fn taken(&self, event: Option<Event>) -> Option<Event> {
        event.inspect(|event| {
            self.counts.queued.fetch_sub(1, Ordering::Relaxed);
            self.counts
                .queued_bytes
                .fetch_sub(event.size(), Ordering::Relaxed);
        })
    }
}

impl Sink {
    /// Queues the event, and says whether it did.
    pub(crate) fn send(&self, event: &Event) -> bool {
        let counts = &self.counts;
        let is_full = counts.queued.load(Ordering::Relaxed) >= counts.capacity.events
            || counts.queued_bytes.load(Ordering::Relaxed) >= counts.capacity.bytes;
        if is_full && !matches!(event.kind(), EventKind::End(_)) {
            counts.missed.fetch_add(1, Ordering::Relaxed);
            return false;
        }
        counts.queued.fetch_add(1, Ordering::Relaxed);
        counts
            .queued_bytes
            .fetch_add(event.size(), Ordering::Relaxed);
        counts.sent.fetch_add(1, Ordering::Relaxed);
        self.sender.send(event.clone()).is_ok()
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.sender.is_closed()
    }

    pub(super) fn sent(&self) -> u64 {
        self.counts.sent.load(Ordering::Relaxed)
    }
}
