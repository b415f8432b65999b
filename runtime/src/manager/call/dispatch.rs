//! Both ends of a runner: the sender's, in place of the attempts, and the worker's, which makes them.

use std::sync::Arc;

use tokio::time::Instant;
use tracing::Instrument;

use super::report::{self, Report};
use super::retry::Attempts;
use super::state::{Call, Request};
use super::{decode, redact, resolve};
use crate::guard::CheckedCall;
use crate::manager::job::bounded;
use crate::manager::runner::{Dispatch, DynRunner, JobOutcome, JobRequest};
use crate::manager::state::Conversation;
use crate::manager::wait::{CatchPanic, Stop};
use crate::manager::{catalog, messages};
use crate::store::Version;
use crate::tool::{BoxFuture, ErrorKind, ToolResult};

/// Where the call runs, if not here.
///
/// A delegated call stays, since its tool is held to the rules of managers that no worker has.
#[inline]
pub(super) fn runner<'a>(call: &Call<'a>) -> Option<&'a dyn DynRunner> {
    let runner = call.settings().runner.as_deref()?;
    let is_sent = call.entry.is_background && call.session().manager.chain.is_none();
    (is_sent || call.is_takeover()).then_some(runner)
}

pub(super) fn request(call: &Call<'_>, checked: &CheckedCall) -> JobRequest {
    let session = call.session();
    JobRequest {
        version: Version,
        tool: call.entry.name().to_owned(),
        call_id: call.request.id.to_string(),
        key: call.key().text(session).to_owned(),
        caller: session.caller().map(str::to_owned),
        conversation_id: session.id().to_owned(),
        arguments: checked.0.valid.text().to_owned(),
        inputs: checked.0.inputs.clone(),
        idempotent: call.spec().is_idempotent(),
        attempts: call.entry.retry.attempts,
        timeout: call.settings().limits.job_timeout,
    }
}

/// Gives the call to the runner, and waits for its end.
pub(super) fn send<'a>(
    call: &'a Call<'_>,
    checked: &'a CheckedCall,
    runner: &'a dyn DynRunner,
) -> BoxFuture<'a, ToolResult> {
    Box::pin(async move {
        let (limits, signal) = (&call.settings().limits, call.cancellation().child());
        let (conversation, report) = (call.conversation.clone(), call.report.cloned());
        let live = call.job.cloned();
        let job = Dispatch {
            request: Arc::new(request(call, checked)),
            cancellation: signal.clone(),
            progress: Arc::new(move |progress| {
                report::progress(
                    &conversation.0,
                    report.as_deref(),
                    live.as_deref(),
                    progress,
                );
            }),
            is_takeover: call.is_takeover(),
        };
        call.count_attempt();
        let mut work = CatchPanic::new(|| runner.run(job));
        let deadline = Instant::now().checked_add(limits.job_timeout);
        let mut ended = work.until(deadline, Some(&signal)).await;
        if let Err(Stop::Cancelled | Stop::TimedOut) = ended {
            signal.cancel();
            let deadline = Instant::now().checked_add(limits.guard_timeout);
            ended = work.until(deadline, None).await.or(ended);
        }

        let error = match ended {
            Ok(Ok(outcome)) => {
                return ToolResult {
                    id: call.request.id.clone(),
                    ..outcome.to_result()
                };
            }
            Ok(Err(error)) if error.is_interruption() && signal.is_cancelled() => {
                error.with_kind(ErrorKind::Cancelled)
            }
            Ok(Err(error)) if error.is_interruption() || call.is_takeover() => error,
            Ok(Err(error)) => {
                let message = messages::not_run(error.kind(), call.masked(&error)).to_string();
                let error = error
                    .into_refusal(message)
                    .with_kind(ErrorKind::Unavailable);
                return call.request.ended_by(Some(call.entry), error);
            }
            Err(stop) => messages::stopped(stop, Some(limits.job_timeout)),
        };
        Attempts::uncertain().failure(call, error)
    })
}

/// Runs a call that was cleared elsewhere: the stages that say whether it can run here, and its attempts.
pub(in crate::manager) async fn run_job(
    conversation: &Conversation,
    job: &JobRequest,
) -> JobOutcome {
    let session = &*conversation.0;
    let snapshot = Arc::clone(&session.core().registry.snapshot());
    let found = catalog::resolve(conversation, &snapshot, job.name());
    // Guards and approval are skipped, so no other tool may be reached this way.
    let found = found.filter(|found| found.entry.is_background);
    let request = Request::with_id(job.call_id().into(), job.name(), &job.arguments);
    let open = Report::open(conversation, &request.id, job.name(), &job.arguments, found);
    let report = open.as_ref().map(|open| open.report());
    let stages = async {
        resolve::check_limits(session, &request)?;
        let call = resolve::resolve(conversation, &request, found, report, &mut Vec::new())?;
        let mut call = call.with_key(job.idempotency_key());
        call.is_cleared_elsewhere = true;
        let checked = decode::replace(&call, &job.arguments)?.with_inputs(job.inputs.clone());
        Ok(super::execute(&call, &checked.0.valid, Some(&checked), None).await)
    };
    let span = report.map_or_else(tracing::Span::none, |report| report.span());
    let mut result = (stages.instrument(span).await)
        .unwrap_or_else(|error| request.refusal(found.map(|found| &**found.entry), error));
    redact::redact(session, &mut result);
    let outcome = JobOutcome {
        version: Version,
        result: bounded(&result, &session.settings().limits),
    };
    if let Some(open) = &open {
        _ = open.end(result);
    }
    outcome
}
