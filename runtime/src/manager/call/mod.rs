//! The one path of a call. Direct calls, batches, MCP, agents and scripts all enter at [`run`].
//!
//! [`pass_stages`] names the stages in order, and each is a function in a file of its own. To add one,
//! write such a file, and call it from the function whose turn it is:
//!
//! - [`pass_stages`] until the call is cleared to run, and [`dry_run`] too if it comes before the plans;
//! - [`run_cleared`] around the journal;
//! - [`obtain`] for a result that does not come from the tool;
//! - [`execute`] for each attempt.
//!
//! Calls skip stages unless told not to. Add the tools that need yours to `has_stage` in
//! `registry/entry.rs`, or for one that every call needs, see `is_plain` in `builder.rs`.

mod hold;
mod key;
mod report;
mod state;

mod approval;
mod ask;
mod attempt;
mod background;
mod cache;
mod changes;
mod compress;
mod context;
mod decode;
mod dispatch;
mod external;
mod grant;
mod guards;
mod journal;
mod partial;
mod person;
mod plan;
mod queue;
mod redact;
mod resolve;
mod retry;
mod shortcut;
mod task;
pub(super) mod watch;

use std::borrow::Cow;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use tracing::Instrument;

pub(super) use dispatch::run_job;
pub(super) use hold::{Arrival, Given, Held, Hold, PauseSlot, Resumed};
pub(super) use key::{Key, digest};
pub(super) use redact::redact;
pub(super) use state::Request;

use super::builtin::unwrap_call;
use super::registry::{Entry, Found, Snapshot};
use super::state::{Conversation, Session, ToolManager};
use super::wait::{HAS_CLOCK, Stop};
use super::{catalog, messages};
use crate::arguments::{Repair, Valid};
use crate::guard::CheckedCall;
use crate::tool::{BoxFuture, InputSource, ToolError, ToolResult};
use approval::Approval;
use attempt::{Ending, Outcome, PlainAttempt};
use background::Background;
use report::Report;
use retry::Attempts;
use state::Call;

/// Answers one call. A manager's own calls have no conversation, and get one only if a stage needs it.
///
/// This future is moved several times, and is compiled again in every crate that awaits it. So it holds
/// only the shortcut, and all else is boxed.
#[inline]
#[expect(
    clippy::manual_async_fn,
    reason = "an async fn would hold its arguments twice"
)]
pub(super) fn run<'a>(
    manager: &'a ToolManager,
    conversation: Option<&'a Conversation>,
    request: Request<'a>,
) -> impl Future<Output = ToolResult> + Send + 'a {
    async move {
        if !HAS_CLOCK {
            return request.refusal(None, messages::no_clock());
        }
        let snapshot = manager.core.registry.snapshot();
        let mut valid = Valid::default();
        let Some(entry) = shortcut::admit(manager, conversation, &snapshot, &request, &mut valid)
        else {
            return run_in_full(manager, conversation, &snapshot, &request).await;
        };
        let mut attempt = PlainAttempt::start(entry, &valid);
        match attempt.first_poll().await {
            Poll::Ready(Ok(Ok(output))) if compress::leaves_alone(manager, entry, &output) => {
                request.success(entry, output, 1, attempt.elapsed())
            }
            polled => {
                finish_plain(
                    manager,
                    conversation,
                    &request,
                    entry,
                    &valid,
                    attempt,
                    polled,
                )
                .await
            }
        }
    }
}

/// Every stage, in order. Those that most calls skip are boxed, so that they cost the others nothing.
async fn pass_stages(
    conversation: &Conversation,
    request: &Request<'_>,
    found: Option<Found<'_>>,
    report: Option<&Arc<Report>>,
) -> ToolResult {
    let (session, entry) = (&*conversation.0, found.map(|found| &**found.entry));
    if let (Some(report), Some(slot)) = (report, request.pause) {
        approval::report_answer(report, slot);
    }
    let mut repairs = Vec::new();
    let outcome = async {
        resolve::check_limits(session, request)?;
        let call = &resolve::resolve(conversation, request, found, report, &mut repairs)?;
        let mut valid = Valid::default();
        decode::validate(call, &mut valid, &mut repairs)?;
        if !call.is_inspected() {
            return Ok(execute(call, &valid, None, None).await);
        }
        let sent = decode::complete(call, &mut valid)?;
        let background = Background::of(call, found);
        if let Some(job) = &background
            && let Some(result) = job.look_up().await?
        {
            return Ok(result);
        }
        if journal::needs_look_up(call)
            && let Some((ran, mut result)) = journal::look_up(call, &sent).await?
        {
            guards::after(call, &ran, &mut result).await;
            return Ok(result);
        }

        let mut approval = Approval::default();
        if let Some(resumed) = request.resumed() {
            approval.resume(resumed)?;
        }
        // An approver's edit goes through these stages again.
        let mut edited = None;
        let checked = loop {
            if let Some(ran_elsewhere) = external::supplied_call(call, &sent) {
                break Cow::Owned(ran_elsewhere);
            }
            let submitted = edited.as_ref().unwrap_or(&sent);
            call.submit(submitted);
            let mut checked = guards::before(call, submitted).await?;
            for input in &call.spec().signature.inputs {
                let (name, known) = (&*input.name, approval.known());
                grant::check(call).await?;
                checked = Cow::Owned(match &input.source {
                    InputSource::Plan(make) => {
                        plan::plan(call, &checked, name, &*make.0, known).await?
                    }
                    InputSource::Ask { template, form } => {
                        ask::ask(call, &checked, name, template, form, known).await?
                    }
                });
            }
            if approval.applies(call)
                && let Some(edit) = Box::pin(approval.decide(call, submitted, &checked)).await?
            {
                edited = Some(edit);
                continue;
            }
            resolve::check_still_visible(call)?;
            break checked;
        };
        external::hand_over(call, &checked)?;

        match &background {
            Some(job) => {
                job.start(sent.clone(), checked.into_owned(), repairs.clone())
                    .await
            }
            None => run_cleared(call, &sent, &checked).await,
        }
    }
    .await;

    let mut result = match outcome {
        Ok(result) => result,
        Err(error) => Box::pin(journal::refuse(session, request, entry, error)).await,
    };
    if !repairs.is_empty() {
        result.details_mut().repairs = repairs;
    }
    redact::redact(session, &mut result);
    if compress::has_work(&session.manager, entry, &result) {
        compress::compress(conversation, entry, &mut result).await;
    }
    result
}

/// The stages of a call that nobody can refuse any more. A job passes them in a task of its own.
#[inline]
async fn run_cleared(
    call: &Call<'_>,
    sent: &CheckedCall,
    checked: &CheckedCall,
) -> Result<ToolResult, ToolError> {
    let work = pin!(obtain(call, sent, checked));
    let (ran, mut result) = if call.is_journalled() {
        journal::record(call, checked, work).await?
    } else if guards::has_after(call.session()) {
        (checked.clone(), work.await)
    } else {
        return Ok(work.await);
    };
    guards::after(call, &ran, &mut result).await;
    Ok(result)
}

/// The stages that the journal records: the result from elsewhere, the cache, a runner or the tool.
#[inline]
async fn obtain(call: &Call<'_>, sent: &CheckedCall, checked: &CheckedCall) -> ToolResult {
    let mut result = if let Some(supplied) = external::supplied_result(call) {
        supplied
    } else if let Some(cached) = cache::recall(call, checked) {
        cached
    } else if let Some(runner) = dispatch::runner(call) {
        dispatch::send(call, checked, runner).await
    } else {
        execute(call, &checked.0.valid, Some(checked), None).await
    };
    cache::keep(call, checked, &result);
    changes::note(call, sent, checked, &mut result);
    result
}

/// The stages that each attempt passes. The shortcut brings the ending of the first.
async fn execute(
    call: &Call<'_>,
    valid: &Valid<'_>,
    checked: Option<&CheckedCall>,
    mut first: Option<Box<Ending>>,
) -> ToolResult {
    let mut attempts = Attempts::default();
    loop {
        let mut permits = None;
        if queue::is_limited(call) {
            match Box::pin(queue::queue(call)).await {
                Ok(granted) => permits = Some(granted),
                Err(obstacle) => return attempts.give_up(call, obstacle),
            }
        }
        let has_waited = first.is_none() && (permits.is_some() || call.attempts() > 0);
        if has_waited && let Err(obstacle) = Box::pin(check_rights(call)).await {
            return attempts.give_up(call, obstacle);
        }
        let Ending {
            start,
            outcome,
            left_running,
        } = match first.take() {
            Some(ending) => *ending,
            None => attempt::attempt(call, valid, checked, permits).await,
        };
        attempts.ended(start);
        let error = match outcome {
            Ok(output) => {
                return call.request.success(
                    call.entry,
                    output,
                    call.attempts(),
                    attempts.elapsed(),
                );
            }
            Err(error) => error,
        };
        if let Some(result) = Box::pin(retry::back_off(
            call,
            valid,
            error,
            left_running,
            &mut attempts,
        ))
        .await
        {
            return result;
        }
    }
}

/// A right may have been lost in the queue, or between attempts.
async fn check_rights(call: &Call<'_>) -> Result<(), ToolError> {
    resolve::check_still_visible(call)?;
    if call.spec().grant().is_some() && !call.is_cleared_elsewhere {
        grant::check(call).await?;
    }
    Ok(())
}

/// Takes a call out of its `call_tool` wrapper, and passes the stages between its start and end events.
#[inline(never)]
fn run_in_full<'a>(
    manager: &'a ToolManager,
    conversation: Option<&'a Conversation>,
    snapshot: &'a Snapshot,
    request: &'a Request<'a>,
) -> BoxFuture<'a, ToolResult> {
    // With the box made first, this large future is built in place and not copied there.
    let stages = Box::write(Box::new_uninit(), async move {
        let one_off;
        let conversation = match conversation {
            Some(conversation) => conversation,
            None => {
                one_off = Session::one_off(manager);
                &one_off
            }
        };
        let wrapped = unwrap_call(conversation, snapshot, request.name, request.arguments);
        let inner = wrapped
            .as_ref()
            .map(|inner| request.with_call(&inner.name, &inner.arguments));
        let request = inner.as_ref().unwrap_or(request);
        let found = catalog::resolve(conversation, snapshot, request.name);

        let open = Report::open(
            conversation,
            &request.id,
            request.name,
            request.arguments,
            found,
        );
        let stages = pin!(pass_stages(
            conversation,
            request,
            found,
            open.as_ref().map(|open| open.report())
        ));
        match &open {
            Some(open) => open.end(stages.instrument(open.span()).await),
            None => stages.await,
        }
    });
    Box::into_pin(stages)
}

/// The rest of a plain call that has to wait, has failed, or has a result to compress.
#[inline(never)]
fn finish_plain<'a>(
    manager: &'a ToolManager,
    conversation: Option<&'a Conversation>,
    request: &'a Request<'a>,
    entry: &'a Entry,
    valid: &'a Valid<'a>,
    attempt: PlainAttempt<'a>,
    polled: Poll<Result<Outcome, Stop>>,
) -> BoxFuture<'a, ToolResult> {
    Box::pin(async move {
        let cancellation = conversation.map(|conversation| &conversation.0.cancellation);
        let ending = match attempt.end(polled, entry.timeout, cancellation).await {
            Ending {
                outcome: Ok(output),
                start,
                ..
            } if compress::leaves_alone(manager, entry, &output) => {
                return request.success(entry, output, 1, start.elapsed());
            }
            ending => ending,
        };
        let conversation = conversation
            .cloned()
            .unwrap_or_else(|| Session::one_off(manager));
        let call = Call::new(&conversation, request, entry, None, None);
        call.count_attempt();
        let mut result = execute(&call, valid, None, Some(Box::new(ending))).await;
        compress::compress(&conversation, Some(entry), &mut result).await;
        result
    })
}

/// The stages up to the plans, which stop short of any that needs an answer. Nobody is asked and nothing runs.
pub(super) async fn dry_run(
    conversation: &Conversation,
    request: &Request<'_>,
) -> Result<CheckedCall, ToolResult> {
    let snapshot = Arc::clone(&conversation.0.core().registry.snapshot());
    let found = catalog::resolve(conversation, &snapshot, request.name);
    let outcome = async {
        let repairs: &mut Vec<Repair> = &mut Vec::new();
        let call = &resolve::resolve(conversation, request, found, None, repairs)?;
        let mut valid = Valid::default();
        decode::validate(call, &mut valid, repairs)?;
        let sent = decode::complete(call, &mut valid)?;
        let mut checked = guards::before(call, &sent).await?.into_owned();
        grant::check(call).await?;
        for input in &call.spec().signature.inputs {
            let InputSource::Plan(make) = &input.source else {
                break;
            };
            checked = plan::plan(call, &checked, &input.name, &*make.0, None).await?;
        }
        Ok(checked)
    };
    outcome.await.map_err(|error: ToolError| {
        let mut result = request.refusal(found.map(|found| &**found.entry), error);
        redact::redact(&conversation.0, &mut result);
        result
    })
}
