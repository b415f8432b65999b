//! Running other people's code: panics are caught, and every wait has an end.

use std::fmt;
use std::future::{pending, poll_fn};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::time::Instant;

use crate::panics::{NO_TIMER, catch_panic, try_timer};
use crate::tool::{BoxFuture, Cancellation};

/// In a web page, the standard library panics when asked for the time.
pub(super) const HAS_CLOCK: bool = !cfg!(all(target_family = "wasm", target_os = "unknown"));

/// Why a wait ended without its answer.
#[derive(Debug)]
pub(super) enum Stop {
    Cancelled,
    TimedOut,
    Panicked(String),
    NoTimer,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cancelled => f.write_str("was cancelled"),
            Self::TimedOut => f.write_str("did not answer in time"),
            Self::Panicked(panic) => write!(f, "panicked: {panic}"),
            Self::NoTimer => write!(f, "could not be awaited: {NO_TIMER}"),
        }
    }
}

/// A future whose panics are caught, whether it is being made, polled or dropped.
pub(super) struct CatchPanic<'a, T>(Option<BoxFuture<'a, T>>);

impl<'a, T> CatchPanic<'a, T> {
    #[inline]
    pub(super) fn new(make: impl FnOnce() -> BoxFuture<'a, T>) -> Self {
        let made = catch_unwind(AssertUnwindSafe(make));
        Self(Some(made.unwrap_or_else(|panic| {
            Box::pin(async { resume_unwind(panic) })
        })))
    }

    /// Polls once, so that work which never waits needs no timer.
    #[inline]
    pub(super) fn first_poll(&mut self) -> FirstPoll<'_, 'a, T> {
        FirstPoll(self)
    }

    /// Waits for the answer, the deadline or the signal.
    pub(super) async fn until(
        &mut self,
        deadline: Option<Instant>,
        cancellation: Option<&Cancellation>,
    ) -> Result<T, Stop> {
        let mut stop = pin!(stop_at(deadline, cancellation));
        poll_fn(|cx| {
            if cancellation.is_some_and(Cancellation::is_cancelled) {
                return Poll::Ready(Err(Stop::Cancelled));
            }
            match Pin::new(&mut *self).poll(cx) {
                Poll::Pending => stop.as_mut().poll(cx).map(Err),
                answer => answer,
            }
        })
        .await
    }
}

/// Waits for the deadline or the signal.
async fn stop_at(deadline: Option<Instant>, cancellation: Option<&Cancellation>) -> Stop {
    // Pinned, or the future below would hold two copies of it.
    let timer = pin!(async {
        let Some(deadline) = deadline else {
            return pending().await;
        };
        match try_timer(|| tokio::time::sleep_until(deadline)) {
            // A tool that uses up the task's budget in every poll must still time out.
            Some(timer) => tokio::task::coop::unconstrained(timer).await,
            None => return Stop::NoTimer,
        }
        Stop::TimedOut
    });
    match cancellation {
        Some(signal) => signal
            .run_until_cancelled(timer)
            .await
            .unwrap_or(Stop::Cancelled),
        None => timer.await,
    }
}

impl<T> Future for CatchPanic<'_, T> {
    type Output = Result<T, Stop>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Some(future) = &mut self.0 else {
            return Poll::Pending;
        };
        match catch_panic(|| future.as_mut().poll(cx)) {
            Ok(poll) => poll.map(Ok),
            Err(panic) => Poll::Ready(Err(Stop::Panicked(panic))),
        }
    }
}

impl<T> Drop for CatchPanic<'_, T> {
    #[inline]
    fn drop(&mut self) {
        _ = catch_panic(|| drop(self.0.take()));
    }
}

/// Not a `poll_fn`, which would not be inlined into the caller's crate.
pub(super) struct FirstPoll<'b, 'a, T>(&'b mut CatchPanic<'a, T>);

impl<T> Future for FirstPoll<'_, '_, T> {
    type Output = Poll<Result<T, Stop>>;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        Poll::Ready(Pin::new(&mut *self.0).poll(cx))
    }
}

/// Runs the future that `make` gives, and waits at most `time` for it.
pub(super) async fn within<'a, T>(
    time: Duration,
    cancellation: Option<&Cancellation>,
    make: impl FnOnce() -> BoxFuture<'a, T>,
) -> Result<T, Stop> {
    let mut work = CatchPanic::new(make);
    match work.first_poll().await {
        Poll::Ready(answer) => answer,
        Poll::Pending => Box::pin(work.until(Instant::now().checked_add(time), cancellation)).await,
    }
}

/// Waits for `time`, unless the signal comes first.
pub(super) async fn sleep(time: Duration, cancellation: Option<&Cancellation>) -> Result<(), Stop> {
    match within(time, cancellation, || Box::pin(pending())).await {
        Ok(()) | Err(Stop::TimedOut) => Ok(()),
        Err(stop) => Err(stop),
    }
}
