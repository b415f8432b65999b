//! Queueing, running and retrying a call that has been cleared.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::admission::{Claim, Deadlock, Gate, Lease};
use super::attempt::{Begun, Ending};
use super::cache::Key;
use super::path::Call;
use super::wait::{Stop, shielded, sleep, within};
use super::wording;
use crate::arguments::Valid;
use crate::guard::CheckedCall;
use crate::tool::{BoxFuture, Elapsed, ErrorKind, Status, ToolError, ToolOutput, ToolResult};

/// What the attempts so far add up to.
#[derive(Default)]
struct History {
    attempts: u32,
    first_start: Option<Instant>,
    duration: Duration,
    /// An attempt was stopped midway, so the call may have taken effect whatever later ones say.
    uncertain: bool,
    last_error: Option<ToolError>,
    /// The tool asked a person or called a tool, so its output cannot stand in for another run.
    reached_out: bool,
}

impl Call<'_> {
    /// Runs a call that nothing watches, from its start or from its first attempt's first poll.
    pub(super) fn run<'r>(
        &'r self,
        valid: &'r Valid<'_>,
        begun: Option<Begun<'r>>,
    ) -> BoxFuture<'r, ToolResult> {
        Box::pin(async move {
            self.attempts(valid, None, begun, &mut History::default())
                .await
        })
    }

    pub(super) async fn run_or_recall(&self, call: &CheckedCall) -> ToolResult {
        let Some(cache) = self
            .scope
            .manager
            .core
            .cache
            .as_ref()
            .filter(|_| call.spec.read_only && !call.spec.builtin)
        else {
            return self
                .attempts(&call.valid, Some(call), None, &mut History::default())
                .await;
        };
        let key = Key {
            tool_serial: self.entry.serial,
            owner: self.conversation().owner(),
            arguments: call.canonical_arguments(),
        };
        let mut history = History::default();
        if let Some(output) = cache.get(&key) {
            return self.success(output, 0, Duration::ZERO);
        }
        let result = self
            .attempts(&call.valid, Some(call), None, &mut history)
            .await;
        if let Some(output) = result.output().filter(|_| !history.reached_out) {
            cache.put(key, output);
        }
        result
    }

    /// The result of a call that was run elsewhere.
    pub(super) fn supplied(&self, outcome: &Result<ToolOutput, ToolError>) -> ToolResult {
        let uncertain = outcome
            .as_ref()
            .is_err_and(|error| error.kind() == ErrorKind::Interrupted);
        let history = History {
            attempts: 1,
            uncertain,
            ..History::default()
        };
        match outcome {
            Ok(output) => self.success(output.clone(), 1, Duration::ZERO),
            Err(error) => self.failure(error.clone(), &history),
        }
    }

    async fn attempts(
        &self,
        valid: &Valid<'_>,
        checked: Option<&CheckedCall>,
        mut begun: Option<Begun<'_>>,
        history: &mut History,
    ) -> ToolResult {
        loop {
            let mut lease = None;
            if self.is_limited() {
                match Box::pin(self.queue()).await {
                    Ok(places) => lease = Some(Arc::new(places)),
                    Err(error) => return self.abandoned(error, history),
                }
            }
            history.attempts += 1;
            let start = begun
                .as_ref()
                .map_or_else(Instant::now, |begun| begun.start);
            let ending = match begun.take() {
                Some(begun) => self.end(begun).await,
                None => {
                    self.attempt(history.attempts, start, valid, checked, lease)
                        .await
                }
            };
            history.duration = history.first_start.get_or_insert(start).elapsed();
            history.reached_out |= ending.reached_out;
            match ending {
                Ending {
                    outcome: Ok(output),
                    ..
                } => return self.success(output, history.attempts, history.duration),
                Ending {
                    outcome: Err(error),
                    still_running,
                    ..
                } => {
                    if let ControlFlow::Break(result) =
                        Box::pin(self.back_off(error, still_running, valid, history)).await
                    {
                        return result;
                    }
                }
            }
        }
    }

    /// Waits before the next attempt, or ends the call.
    async fn back_off(
        &self,
        error: ToolError,
        still_running: bool,
        valid: &Valid<'_>,
        history: &mut History,
    ) -> ControlFlow<ToolResult> {
        if error.is_undecodable() && history.attempts == 1 {
            let refusal = shielded(|| self.checker().check_types(valid, &self.options()))
                .ok()
                .and_then(Result::err);
            let name = self.entry.name();
            return ControlFlow::Break(self.refusal(refusal.map_or_else(
                || wording::undecodable(name, &error),
                |refusal| wording::invalid(name, refusal),
            )));
        }
        history.uncertain |= still_running || error.is_interruption();

        let (entry, attempt) = (self.entry, history.attempts);
        let wait = (attempt < entry.retry.attempts && !still_running)
            .then(|| {
                shielded(|| {
                    entry
                        .retry
                        .wait_after(attempt, &error, entry.tool.spec.is_idempotent())
                })
                .ok()
                .flatten()
            })
            .flatten()
            .filter(|_| {
                entry
                    .retry_budget
                    .as_ref()
                    .is_none_or(|budget| budget.try_start())
            });
        let Some(wait) = wait else {
            return ControlFlow::Break(self.failure(error, history));
        };

        if let Some(report) = self.report {
            report.retry(attempt, &error, wait);
        }
        history.last_error = Some(error);
        let slept = sleep(wait, self.cancellation()).await;
        match slept {
            Ok(())
                if !self
                    .cancellation()
                    .is_some_and(|signal| signal.is_cancelled()) =>
            {
                ControlFlow::Continue(())
            }
            Err(Stop::NoTimer) => ControlFlow::Break(self.abandoned(wording::no_timer(), history)),
            _ => ControlFlow::Break(self.abandoned(wording::cancelled(), history)),
        }
    }

    #[inline]
    pub(super) fn is_limited(&self) -> bool {
        self.request.batch_claim.is_some()
            || self.entry.gates.is_limiting()
            || self.scope.manager.core.admission.is_limiting()
    }

    async fn queue(&self) -> Result<Lease, ToolError> {
        let admission = &self.scope.manager.core.admission;
        let conversation = self.conversation();
        let parent = conversation.0.parent.as_deref();
        let held = parent.map_or(&[][..], |parent| &parent.held);
        let caller = admission.caller_gates(conversation);
        let shared = caller.as_deref().into_iter().chain([&admission.manager]);

        // A nested call runs in its parent's place, and a tool that calls itself in its own.
        let own = self
            .entry
            .gates
            .concurrency
            .iter()
            .filter(|gate| !held.iter().any(|other| Arc::ptr_eq(gate, other)));
        let places = shared
            .clone()
            .filter(|_| !conversation.has_place())
            .flat_map(|gates| &gates.concurrency);
        let rates = shared
            .chain([&self.entry.gates])
            .flat_map(|gates| &gates.rate);
        let one = |gate: &Arc<Gate>| Claim {
            gate: gate.clone(),
            places: 1,
        };
        let claims = self
            .request
            .batch_claim
            .cloned()
            .into_iter()
            .chain(own.chain(places).chain(rates).map(one))
            .collect();

        let limit = self.settings().limits.queue_timeout;
        match within(limit, self.cancellation(), admission.admit(claims, held)).await {
            Ok(Ok(_)) if conversation.cancellation().is_cancelled() => Err(wording::cancelled()),
            Ok(Ok(lease)) => Ok(lease),
            Ok(Err(Deadlock)) => Err(wording::limit(format_args!(
                "the tool is busy with a call that is waiting for this one"
            ))),
            Err(Stop::TimedOut) => Err(wording::limit(format_args!(
                "the tool was still busy after {limit:?}"
            ))),
            Err(Stop::Cancelled) => Err(wording::cancelled()),
            // The only code that runs here and can panic is tokio's timer.
            Err(Stop::NoTimer | Stop::Panicked(_)) => Err(wording::no_timer()),
        }
    }

    #[inline]
    pub(super) fn success(
        &self,
        output: ToolOutput,
        attempts: u32,
        elapsed: impl Into<Elapsed>,
    ) -> ToolResult {
        ToolResult {
            id: self.request.id.clone(),
            name: self.entry.tool.spec.name.clone(),
            status: Status::Succeeded,
            output,
            attempts,
            elapsed: elapsed.into(),
            details: None,
        }
    }

    /// The call ends in the error of its last attempt.
    fn failure(&self, error: ToolError, history: &History) -> ToolResult {
        let text = wording::failure(
            &self.model_message(&error),
            history.attempts,
            history.uncertain,
            &self.entry.tool.spec,
        );
        let status = if history.uncertain {
            Status::Interrupted
        } else {
            Status::Failed
        };
        ToolResult {
            status,
            output: text.into(),
            attempts: history.attempts,
            elapsed: history.duration.into(),
            ..self.refusal(error)
        }
    }

    /// The call ends because its next attempt, which may be its first, cannot start.
    fn abandoned(&self, obstacle: ToolError, history: &mut History) -> ToolResult {
        let Some(last) = history.last_error.take() else {
            return self.refusal(obstacle);
        };
        let mut result = self.failure(last.clone(), history);
        wording::add_sentence(
            &mut result.output.text,
            wording::not_retried(obstacle.kind()),
        );
        result.details_mut().error = Some(last.with_kind(obstacle.kind()));
        result
    }

    fn model_message(&self, error: &ToolError) -> String {
        let mut managers = self.scope.manager.all_settings();
        match managers.find_map(|settings| settings.map_error.as_ref()) {
            Some(map) if error.is_converted() => {
                shielded(|| map(error)).unwrap_or_else(|_| wording::MASKED.to_owned())
            }
            _ => error.message().to_owned(),
        }
    }
}
