//! One attempt: the tool under its timeout, with cancellation heard and panics caught.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::Poll;

use futures_util::future::{Either, select};
use tokio::time::Instant;

use super::admission::Lease;
use super::path::Call;
use super::wait::{Shielded, Stop};
use super::wording;
use crate::arguments::Valid;
use crate::guard::{CheckedCall, Next};
use crate::tool::{Arguments, Context, ToolError, ToolFuture, ToolOutput};

type Outcome = Result<ToolOutput, ToolError>;

pub(super) struct Ending {
    pub(super) outcome: Outcome,
    /// Blocking code of this attempt has not returned.
    pub(super) still_running: bool,
    pub(super) reached_out: bool,
}

/// An attempt whose future has been made.
pub(super) struct Begun<'a> {
    pub(super) start: Instant,
    ctx: &'a Context,
    running: Shielded<'a, Outcome>,
    /// How it ended, if that was at its first poll.
    ended: Option<Result<Outcome, Stop>>,
}

impl<'a> Begun<'a> {
    /// Polls once, and gives the output of a tool that had no need to wait.
    #[inline]
    pub(super) fn first_poll(&mut self) -> FirstPoll<'_, 'a> {
        FirstPoll(self)
    }
}

/// Not a `poll_fn`, which would not be inlined into the caller's crate.
pub(super) struct FirstPoll<'b, 'a>(&'b mut Begun<'a>);

impl Future for FirstPoll<'_, '_> {
    type Output = Option<ToolOutput>;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, cx: &mut std::task::Context<'_>) -> Poll<Self::Output> {
        match Pin::new(&mut self.0.running).poll(cx) {
            Poll::Ready(Ok(Ok(output))) => return Poll::Ready(Some(output)),
            Poll::Ready(failed) => self.0.ended = Some(failed),
            Poll::Pending => {}
        }
        Poll::Ready(None)
    }
}

impl Call<'_> {
    /// Whether the first attempt of a call that is not watched needs no queue and no context.
    #[inline]
    pub(super) fn starts_at_once(&self) -> bool {
        !self.entry.tool.uses_context && !self.is_limited()
    }

    #[inline]
    pub(super) fn begin_at_once<'r>(&'r self, valid: &'r Valid<'_>) -> Begun<'r> {
        static UNUSED: Context = Context::detached();
        self.begin(Instant::now(), &UNUSED, || {
            self.entry.tool.start(Arguments(valid), &UNUSED)
        })
    }

    #[inline]
    fn begin<'r>(
        &self,
        start: Instant,
        ctx: &'r Context,
        make: impl FnOnce() -> ToolFuture<'r>,
    ) -> Begun<'r> {
        if let Some(report) = self.report {
            report.attempt_started();
        }
        Begun {
            start,
            ctx,
            running: Shielded::new(make),
            ended: None,
        }
    }

    pub(super) async fn attempt(
        &self,
        number: u32,
        start: Instant,
        valid: &Valid<'_>,
        checked: Option<&CheckedCall>,
        lease: Option<Arc<Lease>>,
    ) -> Ending {
        let inherited: Arc<[_]>;
        let manager = self.scope.manager;
        let hooks = if manager.outer().is_empty() {
            &self.settings().safety.around
        } else {
            inherited = manager
                .all_settings()
                .flat_map(|settings| settings.safety.around.iter().cloned())
                .collect();
            &inherited
        };
        let tool = &self.entry.tool;
        let ctx = if tool.uses_context || !hooks.is_empty() {
            self.context(number, self.deadline(start), checked, lease.as_ref())
        } else {
            Context::detached()
        };
        let mut begun = self.begin(start, &ctx, || {
            match checked.filter(|_| !hooks.is_empty()) {
                Some(call) => Box::pin(
                    Next {
                        hooks: hooks.clone(),
                        position: 0,
                        tool: tool.clone(),
                        call: call.clone(),
                        ctx: ctx.clone(),
                    }
                    .run(),
                ),
                None => tool.start(Arguments(valid), &ctx),
            }
        });
        if let Some(output) = begun.first_poll().await {
            begun.ended = Some(Ok(Ok(output)));
        }
        self.end(begun).await
    }

    /// Sees an attempt that has had its first poll to its end.
    pub(super) async fn end(&self, mut begun: Begun<'_>) -> Ending {
        let ctx = begun.ctx;
        let unfinished = CancelOnDrop(ctx);
        let ended = match begun.ended.take() {
            Some(ended) => ended,
            None => self.wait_for(&mut begun.running, begun.start, ctx).await,
        };
        drop(begun);
        // Read before the signal is given, at which blocking code may return any moment.
        let still_running = ctx
            .0
            .as_ref()
            .is_some_and(|attempt| attempt.blocking.load(Ordering::Acquire) > 0);
        if ended.is_ok() && !still_running {
            std::mem::forget(unfinished);
        }

        let outcome = match (
            ended,
            ctx.0.as_ref().and_then(|attempt| attempt.denial.get()),
        ) {
            (Ok(Err(_)), Some(denied)) => Err(wording::denied_midway(denied)),
            (Ok(outcome), _) => outcome,
            (Err(Stop::TimedOut), Some(denied)) => {
                Err(wording::denied_midway(denied).with_interruption())
            }
            (Err(stop), _) => Err(wording::stopped(stop, self.entry.timeout)),
        };
        let reached_out = ctx
            .0
            .as_ref()
            .is_some_and(|attempt| attempt.reached_out.load(Ordering::Relaxed));
        Ending {
            outcome,
            still_running,
            reached_out,
        }
    }

    async fn wait_for(
        &self,
        running: &mut Shielded<'_, Outcome>,
        start: Instant,
        ctx: &Context,
    ) -> Result<Outcome, Stop> {
        let Some(attempt) = &ctx.0 else {
            return running
                .until(self.deadline(start), self.cancellation())
                .await;
        };
        loop {
            let ended = running
                .until(attempt.clock.deadline(), self.cancellation())
                .await;
            if !matches!(ended, Err(Stop::TimedOut)) {
                return ended;
            }
            if attempt.clock.is_paused() {
                // No timer runs while a person is being asked.
                let resumed = pin!(attempt.clock.running());
                let asking = pin!(running.until(None, self.cancellation()));
                if let Either::Left((ended, _)) = select(asking, resumed).await {
                    return ended;
                }
            } else if attempt
                .clock
                .deadline()
                .is_some_and(|deadline| deadline <= Instant::now())
            {
                return ended;
            }
        }
    }

    fn deadline(&self, start: Instant) -> Option<Instant> {
        start.checked_add(self.entry.timeout?)
    }
}

/// Tells whatever the tool has spawned that the attempt was given up, also when the call is dropped.
struct CancelOnDrop<'a>(&'a Context);

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        if let Some(attempt) = &self.0.0 {
            attempt.cancellation.cancel();
        }
    }
}
