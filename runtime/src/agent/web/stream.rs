//! `MessageStream`: a response's body, and the side that writes it.

use std::convert::Infallible;
use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll};

use futures_util::Stream;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::chunk::Chunk;

const DONE: &str = "data: [DONE]\n\n";
/// A reader that is this many bytes behind misses partial output and progress, of which there can be any amount.
const BEHIND_BYTES: usize = 1 << 20;

/// A run as server-sent events, from [`Chats::respond`](super::Chats::respond). It is a `Stream` of text that never fails.
///
/// With axum, answer with `(MessageStream::HEADERS, Body::from_stream(stream))`.
#[must_use = "the page sees nothing unless this is sent"]
pub struct MessageStream {
    queue: UnboundedReceiver<String>,
    queued_bytes: Arc<AtomicUsize>,
    is_done: bool,
}

pub(super) struct Sender {
    queue: UnboundedSender<String>,
    queued_bytes: Arc<AtomicUsize>,
}

impl MessageStream {
    /// The response's headers. They also keep proxies from holding events back.
    pub const HEADERS: [(&'static str, &'static str); 4] = [
        ("content-type", "text/event-stream"),
        ("cache-control", "no-cache"),
        ("x-accel-buffering", "no"),
        ("x-vercel-ai-ui-message-stream", "v1"),
    ];

    pub(super) fn channel() -> (Sender, Self) {
        let ((sender, queue), queued_bytes) = (unbounded_channel(), Arc::default());
        let sender = Sender {
            queue: sender,
            queued_bytes: Arc::clone(&queued_bytes),
        };
        let stream = Self {
            queue,
            queued_bytes,
            is_done: false,
        };
        (sender, stream)
    }

    /// Waits for one or more whole events. `None` after the last. Dropping the future loses none.
    pub async fn next(&mut self) -> Option<String> {
        poll_fn(|cx| self.poll_events(cx)).await
    }

    fn poll_events(&mut self, cx: &mut Context<'_>) -> Poll<Option<String>> {
        if self.is_done {
            return Poll::Ready(None);
        }
        self.queue.poll_recv(cx).map(|events| {
            let events = match events {
                Some(events) => {
                    self.queued_bytes.fetch_sub(events.len(), Ordering::Relaxed);
                    events
                }
                // The run's task has panicked, or its runtime is shutting down.
                None => {
                    let error_text = "the run was interrupted";
                    Chunk::Error { error_text }.to_event() + DONE
                }
            };
            self.is_done = events.ends_with(DONE);
            Some(events)
        })
    }
}

impl Sender {
    pub(super) fn send(&self, events: String) {
        if !events.is_empty() {
            self.queued_bytes.fetch_add(events.len(), Ordering::Relaxed);
            _ = self.queue.send(events);
        }
    }

    pub(super) fn is_behind(&self) -> bool {
        self.queued_bytes.load(Ordering::Relaxed) > BEHIND_BYTES
    }

    /// A comment, since proxies close a response that is silent.
    pub(super) fn keep_alive(&self) {
        self.send(":\n\n".to_owned());
    }

    pub(super) fn finish(self, events: String) {
        self.send(events + DONE);
    }
}

impl Stream for MessageStream {
    type Item = Result<String, Infallible>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.get_mut().poll_events(cx).map(|events| events.map(Ok))
    }
}

impl fmt::Debug for MessageStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MessageStream")
            .field("queued", &self.queue.len())
            .finish_non_exhaustive()
    }
}
