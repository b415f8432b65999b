//! Running other people's code: panics are caught, and every wait has an end.

use std::any::Any;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::time::Instant;

use crate::tool::{BoxFuture, Cancellation};

/// Why a wait ended without its answer.
#[derive(Debug)]
pub(super) enum Stop {
    Cancelled,
    TimedOut,
    Panicked(String),
    NoTimer,
}

/// Calls `work`, and turns a panic into its message.
#[inline]
pub(super) fn shielded<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(panic_message)
}

#[cold]
fn panic_message(payload: Box<dyn Any + Send>) -> String {
    match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload
            .downcast_ref::<&str>()
            .copied()
            .unwrap_or("a panic without a message")
            .to_owned(),
    }
}

/// A future whose panics are caught, whether it is being made, polled or dropped.
pub(super) struct Shielded<'a, T>(Option<BoxFuture<'a, T>>);

impl<'a, T> Shielded<'a, T> {
    #[inline]
    pub(super) fn new(make: impl FnOnce() -> BoxFuture<'a, T>) -> Self {
        let made = catch_unwind(AssertUnwindSafe(make));
        Self(Some(made.unwrap_or_else(|panic| {
            Box::pin(async { resume_unwind(panic) })
        })))
    }

    /// Polls once, so that work which never waits needs no timer.
    pub(super) fn first_poll(&mut self) -> impl Future<Output = Poll<Result<T, Stop>>> {
        poll_fn(|cx| Poll::Ready(Pin::new(&mut *self).poll(cx)))
    }

    /// Waits for the answer, the deadline or the signal.
    pub(super) async fn until(
        &mut self,
        deadline: Option<Instant>,
        cancellation: Option<&Cancellation>,
    ) -> Result<T, Stop> {
        let timed = async {
            let Some(deadline) = deadline else {
                return self.await;
            };
            // tokio has no way to ask whether timers are on, short of the panic.
            tokio::runtime::Handle::try_current().map_err(|_| Stop::NoTimer)?;
            let timeout =
                shielded(|| tokio::time::timeout_at(deadline, self)).map_err(|_| Stop::NoTimer)?;
            timeout.await.unwrap_or(Err(Stop::TimedOut))
        };
        match cancellation {
            Some(signal) => signal
                .run_until_cancelled(timed)
                .await
                .unwrap_or(Err(Stop::Cancelled)),
            None => timed.await,
        }
    }
}

impl<T> Future for Shielded<'_, T> {
    type Output = Result<T, Stop>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Some(future) = &mut self.0 else {
            return Poll::Pending;
        };
        match shielded(|| future.as_mut().poll(cx)) {
            Ok(poll) => poll.map(Ok),
            Err(panic) => Poll::Ready(Err(Stop::Panicked(panic))),
        }
    }
}

impl<T> Drop for Shielded<'_, T> {
    #[inline]
    fn drop(&mut self) {
        _ = shielded(|| drop(self.0.take()));
    }
}

/// Runs `work` for at most `time`.
pub(super) async fn within<'a, T>(
    time: Duration,
    cancellation: Option<&Cancellation>,
    work: impl Future<Output = T> + Send + 'a,
) -> Result<T, Stop> {
    let deadline = Instant::now().checked_add(time);
    let mut work = Shielded::new(|| Box::pin(work));
    match work.first_poll().await {
        Poll::Ready(answer) => answer,
        Poll::Pending => work.until(deadline, cancellation).await,
    }
}

/// Waits for `time`, unless the signal comes first.
pub(super) async fn sleep(time: Duration, cancellation: Option<&Cancellation>) -> Result<(), Stop> {
    match within(time, cancellation, std::future::pending::<()>()).await {
        Ok(()) | Err(Stop::TimedOut) => Ok(()),
        Err(stop) => Err(stop),
    }
}
