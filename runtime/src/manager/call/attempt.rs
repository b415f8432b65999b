//! One attempt: the tool under its timeout, with cancellation heard and panics caught.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::Poll;
use std::time::Duration;

use tokio::time::Instant;

use super::context::Running;
use super::state::Call;
use crate::arguments::Valid;
use crate::guard::{Around, CheckedCall, Next};
use crate::manager::limiter::Permits;
use crate::manager::messages;
use crate::manager::registry::Entry;
use crate::manager::wait::{CatchPanic, FirstPoll, Stop};
use crate::tool::{Arguments, Cancellation, Context, Elapsed, ToolError, ToolOutput};

pub(super) type Outcome = Result<ToolOutput, ToolError>;

pub(super) struct Ending {
    pub(super) start: Instant,
    pub(super) outcome: Outcome,
    /// Blocking code of this attempt has not returned.
    pub(super) left_running: bool,
}

pub(super) async fn attempt(
    call: &Call<'_>,
    valid: &Valid<'_>,
    checked: Option<&CheckedCall>,
    permits: Option<Arc<Permits>>,
) -> Ending {
    call.count_attempt();
    let (entry, hooks) = (call.entry, around_hooks(call));
    if !entry.tool.uses_context && hooks.is_none() {
        let mut attempt = PlainAttempt::start(entry, valid);
        let polled = attempt.first_poll().await;
        return attempt
            .end(polled, entry.timeout, Some(call.cancellation()))
            .await;
    }

    let start = Instant::now();
    let (running, ctx) = Running::for_attempt(call, start, checked, permits.as_ref());
    let work = CatchPanic::new(|| match (hooks, checked) {
        (Some(hooks), Some(checked)) => {
            let next = Next {
                hooks,
                position: 0,
                tool: entry.tool.clone(),
                call: checked.clone(),
                ctx: ctx.clone(),
            };
            Box::pin(next.run())
        }
        _ => entry.tool.start(Arguments(valid), &ctx),
    });
    let ended = running.wait_for(work).await;

    if running.reached_out() {
        call.reached_out.store(true, Ordering::Relaxed);
    }
    let outcome = match ended {
        _ if let Some((hold, inputs)) = running.hold() => call
            .try_hold(|| hold, &inputs)
            .and(Err(messages::pending())),
        Ok(Err(_)) if let Some(denied) = running.denial() => Err(messages::denied_midway(denied)),
        Ok(outcome) => outcome,
        Err(Stop::TimedOut) if let Some(denied) = running.denial() => {
            Err(messages::denied_midway(denied).with_interruption())
        }
        Err(stop) => Err(messages::stopped(stop, entry.timeout)),
    };
    Ending {
        start,
        outcome,
        left_running: running.left_running(),
    }
}

fn around_hooks(call: &Call<'_>) -> Option<Arc<[Arc<Around>]>> {
    let managers = call
        .session()
        .all_settings()
        .map(|settings| &settings.safety.around);
    let mut managers = managers.filter(|hooks| !hooks.is_empty());
    let first = managers.next()?.clone();
    Some(managers.fold(first, |outer, inner| {
        outer.iter().chain(&**inner).cloned().collect()
    }))
}

/// An attempt of a tool that never looks at its context, so that none is built.
pub(super) struct PlainAttempt<'a> {
    start: Instant,
    work: CatchPanic<'a, Outcome>,
}

impl<'a> PlainAttempt<'a> {
    #[inline]
    pub(super) fn start(entry: &'a Entry, valid: &'a Valid<'a>) -> Self {
        static UNUSED: Context = Context::detached();
        Self {
            start: Instant::now(),
            work: CatchPanic::new(|| entry.tool.start(Arguments(valid), &UNUSED)),
        }
    }

    #[inline]
    pub(super) fn first_poll(&mut self) -> FirstPoll<'_, 'a, Outcome> {
        self.work.first_poll()
    }

    #[inline]
    pub(super) fn elapsed(&self) -> Elapsed {
        Elapsed::Between(self.start, Instant::now())
    }

    /// Sees the attempt to its end. The timer is armed only now, from the clock read at the start.
    pub(super) async fn end(
        mut self,
        polled: Poll<Result<Outcome, Stop>>,
        timeout: Option<Duration>,
        cancellation: Option<&Cancellation>,
    ) -> Ending {
        let deadline = timeout.and_then(|timeout| self.start.checked_add(timeout));
        let ended = match polled {
            Poll::Ready(ended) => ended,
            Poll::Pending => self.work.until(deadline, cancellation).await,
        };
        Ending {
            start: self.start,
            outcome: ended.unwrap_or_else(|stop| Err(messages::stopped(stop, timeout))),
            left_running: false,
        }
    }
}
