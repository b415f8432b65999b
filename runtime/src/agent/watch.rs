//! A run as a stream.

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Mutex, PoisonError};
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::Stream;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::{Run, RunError, Step};
use crate::Turn;
use crate::event::Event;
use crate::format::Delta;
use crate::model::ModelError;
use crate::tool::BoxFuture;

/// Something that happened in a run. [`RunEvents`] has an example.
#[derive(Debug)]
#[non_exhaustive]
pub enum RunEvent<T = String> {
    /// More of the model's turn: text, reasoning, a tool's name or part of its arguments. A model that does not
    /// stream gives each in one piece.
    Delta(Delta),
    /// The request failed, and is sent again. The deltas since the last turn are void.
    #[non_exhaustive]
    Retry {
        /// Why it failed.
        error: ModelError,
        /// How long until the next attempt.
        wait: Duration,
    },
    /// The model's turn is whole. Its calls have the ids that tool events go by.
    Turn(Turn),
    /// A call has started, made progress or ended. Those of sub-agents have a parent.
    Tool(Event),
    /// Every call of the turn has its result.
    Step(Step),
    /// The run is over. This comes last, and always.
    End(Result<Run<T>, RunError>),
}

/// The events of a run, which goes on only while they are awaited. It is also a `Stream`.
///
/// ```
/// use tooldef::agent::{Agent, RunEvent};
/// use tooldef::format::Delta;
/// # use tooldef::model::ScriptedModel;
///
/// # tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(async {
/// # let agent = Agent::builder(ScriptedModel::new().say("Hello.")).build()?;
/// let mut events = agent.run("Say hello.").watch();
/// while let Some(event) = events.next().await {
///     match event {
///         RunEvent::Delta(Delta::Text(text)) => print!("{text}"),
///         RunEvent::End(run) => assert_eq!(run?.text(), "Hello."),
///         _ => {}
///     }
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(()) })?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "the run goes on only while its events are awaited"]
pub struct RunEvents<T = String> {
    /// Never locked: it only makes this `Sync`.
    running: Mutex<Option<Running<T>>>,
    queue: UnboundedReceiver<RunEvent<T>>,
    end: Option<Box<RunEvent<T>>>,
}

type Running<T> = BoxFuture<'static, Result<Run<T>, RunError>>;

impl<T> RunEvents<T> {
    pub(super) fn new(start: impl FnOnce(Audience<T>) -> Running<T>) -> Self {
        let (sender, queue) = unbounded_channel();
        Self {
            running: Mutex::new(Some(start(Audience(Some(sender))))),
            queue,
            end: None,
        }
    }

    /// Waits for the next event. `None` after the end. Dropping the future loses no event.
    pub async fn next(&mut self) -> Option<RunEvent<T>> {
        poll_fn(|cx| Pin::new(&mut *self).poll_next(cx)).await
    }
}

impl<T> Stream for RunEvents<T> {
    type Item = RunEvent<T>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<RunEvent<T>>> {
        let Self {
            running,
            queue,
            end,
        } = self.get_mut();
        let running = running.get_mut().unwrap_or_else(PoisonError::into_inner);
        if queue.is_empty()
            && let Some(Poll::Ready(outcome)) = running.as_mut().map(|run| run.as_mut().poll(cx))
        {
            (*running, *end) = (None, Some(Box::new(RunEvent::End(outcome))));
            // A model may have kept its request, and with that a sender.
            queue.close();
        }
        queue
            .poll_recv(cx)
            .map(|event| event.or_else(|| end.take().map(|end| *end)))
    }
}

impl<T> fmt::Debug for RunEvents<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunEvents")
            .field("queued", &self.queue.len())
            .finish_non_exhaustive()
    }
}

/// Whoever watches a run, if anyone does.
pub(super) struct Audience<T>(Option<UnboundedSender<RunEvent<T>>>);

impl<T> Audience<T> {
    pub(super) fn none() -> Self {
        Self(None)
    }

    pub(super) fn is_present(&self) -> bool {
        self.0.is_some()
    }

    pub(super) fn tell(&self, event: impl FnOnce() -> RunEvent<T>) {
        if let Some(sender) = &self.0 {
            _ = sender.send(event());
        }
    }

    /// The deltas that a stream of this turn would have had.
    pub(super) fn replay(&self, turn: &Turn) {
        if !turn.text().is_empty() {
            self.tell(|| RunEvent::Delta(Delta::Text(turn.text().to_owned())));
        }
        for (index, call) in turn.calls().iter().enumerate() {
            self.tell(|| RunEvent::Delta(Delta::call(index, Some(call.id()), call.name())));
            self.tell(|| RunEvent::Delta(Delta::arguments(index, call.arguments())));
        }
    }
}

impl<T> Clone for Audience<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
