//! After each attempt: the call's result, or a wait before the next.

use std::time::Duration;

use tokio::time::Instant;

use super::state::Call;
use crate::arguments::Valid;
use crate::manager::messages;
use crate::manager::wait::{Stop, sleep};
use crate::panics::catch_panic;
use crate::tool::{Elapsed, ErrorKind, Status, ToolError, ToolResult};

/// What the attempts so far add up to.
#[derive(Default)]
pub(super) struct Attempts {
    /// From the start of the first to the end of the last.
    span: Option<(Instant, Instant)>,
    /// One was stopped midway, so the call may have taken effect whatever later ones say.
    is_uncertain: bool,
    last_error: Option<ToolError>,
}

/// The result of a call whose attempt has failed, or `None` once it is time for another.
pub(super) async fn back_off(
    call: &Call<'_>,
    valid: &Valid<'_>,
    error: ToolError,
    left_running: bool,
    attempts: &mut Attempts,
) -> Option<ToolResult> {
    if error.is_undecodable() && call.attempts() == 1 {
        return Some(
            call.request
                .refusal(Some(call.entry), undecodable(call, valid, &error)),
        );
    }
    if error.kind() == ErrorKind::Pending && call.request.pause.is_some_and(|slot| slot.is_held()) {
        return Some(call.request.refusal(Some(call.entry), error));
    }
    attempts.is_uncertain |= left_running || error.is_interruption();
    let wait = if left_running {
        None
    } else {
        wait_before_retry(call, &error)
    };
    let Some(wait) = wait else {
        return Some(attempts.failure(call, error));
    };

    if let Some(report) = call.report {
        report.retry(call.attempts(), &error, wait);
    }
    attempts.last_error = Some(error);
    match sleep(wait, Some(call.cancellation())).await {
        Ok(()) if !call.cancellation().is_cancelled() => None,
        Err(Stop::NoTimer) => Some(attempts.give_up(call, messages::no_timer())),
        _ => Some(attempts.give_up(call, messages::cancelled())),
    }
}

/// The arguments passed the schema but not the tool's types, so its function never started.
fn undecodable(call: &Call<'_>, valid: &Valid<'_>, error: &ToolError) -> ToolError {
    match catch_panic(|| call.checker().check_types(valid, &call.options())) {
        Ok(Err(refusal)) => messages::invalid(call.entry.name(), refusal),
        _ => messages::undecodable(call.entry.name(), error),
    }
}

/// `None` if the policy or the tool's retry budget allows no other attempt.
fn wait_before_retry(call: &Call<'_>, error: &ToolError) -> Option<Duration> {
    let (policy, attempt) = (&call.entry.retry, call.attempts());
    if attempt >= policy.attempts {
        return None;
    }
    let wait =
        catch_panic(|| policy.wait_after(attempt, error, call.spec().is_idempotent())).ok()??;
    let budget = call.entry.retry_budget.as_ref();
    budget
        .is_none_or(|budget| budget.try_take())
        .then_some(wait)
}

impl Attempts {
    /// Counts the time of an attempt that has just ended.
    #[inline]
    pub(super) fn ended(&mut self, start: Instant) {
        self.span = Some((self.span.map_or(start, |(first, _)| first), Instant::now()));
    }

    /// The one attempt of a tool that was run elsewhere, and failed.
    pub(super) fn elsewhere(error: &ToolError) -> Self {
        Self {
            is_uncertain: error.kind() == ErrorKind::Interrupted,
            ..Self::default()
        }
    }

    /// The one attempt of a runner that lost track of its job.
    pub(super) fn uncertain() -> Self {
        Self {
            is_uncertain: true,
            ..Self::default()
        }
    }

    /// The call ends in the error of its last attempt.
    pub(super) fn failure(&self, call: &Call<'_>, error: ToolError) -> ToolResult {
        let text = messages::failure(
            &call.masked(&error),
            call.attempts(),
            self.is_uncertain && !error.is_relayed(),
            call.spec(),
        );
        ToolResult {
            status: if self.is_uncertain {
                Status::Interrupted
            } else {
                Status::Failed
            },
            output: text.into(),
            attempts: call.attempts(),
            elapsed: self.elapsed(),
            ..call.request.ended_by(Some(call.entry), error)
        }
    }

    /// The call ends because its next attempt, which may be its first, cannot start.
    pub(super) fn give_up(&mut self, call: &Call<'_>, obstacle: ToolError) -> ToolResult {
        let Some(last) = self.last_error.take() else {
            return call.request.refusal(Some(call.entry), obstacle);
        };
        let mut result = self.failure(call, last.clone());
        messages::add_sentence(
            &mut result.output.text,
            messages::not_retried(obstacle.kind()),
        );
        result.details_mut().error = Some(last.with_kind(obstacle.kind()));
        result
    }

    #[inline]
    pub(super) fn elapsed(&self) -> Elapsed {
        self.span.map_or(Duration::ZERO.into(), |(start, end)| {
            Elapsed::Between(start, end)
        })
    }
}
