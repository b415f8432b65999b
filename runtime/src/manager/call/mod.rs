//! The one path of a call. Direct calls, batches, MCP, agents and scripts all enter at [`run`].
//!
//! [`pass_stages`] names the stages in order, and each is a function in a file of its own. To add a
//! stage, write such a file, call it there, and see that `Entry::is_plain` or `Core::is_plain` is false
//! wherever it has work to do.

mod hold;
mod key;
mod report;
mod state;

mod approval;
mod ask;
mod attempt;
mod cache;
mod changes;
mod compress;
mod context;
mod decode;
mod external;
mod grant;
mod guards;
mod journal;
mod person;
mod plan;
mod queue;
mod redact;
mod resolve;
mod retry;
mod shortcut;

use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use tracing::Instrument;

pub(super) use hold::{Arrival, Given, Held, Hold, PauseSlot, Resumed};
pub(super) use key::{Key, digest};
pub(super) use redact::redact;
pub(super) use state::Request;

use super::builtin::unwrap_call;
use super::catalog;
use super::registry::{Entry, Found, Snapshot};
use super::state::{Conversation, Session, ToolManager};
use super::wait::Stop;
use crate::arguments::{Repair, Valid};
use crate::guard::CheckedCall;
use crate::tool::{BoxFuture, InputSource, ToolError, ToolResult};
use approval::Approval;
use attempt::{Ending, Outcome, PlainAttempt};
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

/// Every stage, in order.
async fn pass_stages(
    conversation: &Conversation,
    request: &Request<'_>,
    found: Option<Found<'_>>,
    report: Option<&Arc<Report>>,
) -> ToolResult {
    let entry = found.map(|found| &**found.entry);
    let mut repairs = Vec::new();
    let outcome = async {
        resolve::check_limits(&conversation.0, request)?;
        let call = &resolve::resolve(conversation, request, found, report, &mut repairs)?;
        let valid = decode::validate(call, &mut repairs)?;
        if !call.is_inspected() {
            return Ok(execute(call, &valid, None, None).await);
        }
        let sent = decode::complete(call, valid)?;
        if let Some(recorded) = journal::look_up(call, &sent).await? {
            return Ok(guards::after(call, &recorded.0, recorded.1).await);
        }

        // An approver's edit goes through these stages again.
        let mut approval = Approval::begin(call)?;
        let mut edited = None;
        let checked = loop {
            if let Some(ran_elsewhere) = external::supplied_call(call, &sent) {
                break ran_elsewhere;
            }
            let submitted = edited.as_ref().unwrap_or(&sent);
            call.submit(submitted);
            let mut checked = guards::before(call, submitted).await?;
            grant::check_before_inputs(call).await?;
            for input in &call.spec().signature.inputs {
                let known = approval.known();
                checked = match &input.source {
                    InputSource::Plan(make) => {
                        plan::plan(call, &checked, &input.name, &*make.0, known).await?
                    }
                    InputSource::Ask { template, form } => {
                        ask::ask(call, &checked, &input.name, template, form, known).await?
                    }
                };
            }
            match approval.decide(call, submitted, &checked).await? {
                Some(arguments) => edited = Some(arguments),
                None => break resolve::check_still_visible(call).map(|()| checked)?,
            }
        };
        external::hand_over(call, &checked)?;

        let mut journal_entry = match journal::start(call, &checked).await? {
            journal::Start::Run(entry) => entry,
            journal::Start::Recorded(recorded) => {
                return Ok(guards::after(call, &recorded.0, recorded.1).await);
            }
        };
        let mut result =
            match external::supplied_result(call).or_else(|| cache::recall(call, &checked)) {
                Some(result) => result,
                None => {
                    let run = pin!(execute(call, &checked.0.valid, Some(&checked), None));
                    let result = journal::keep_alive(&mut journal_entry, run).await;
                    cache::keep(call, &checked, &result);
                    result
                }
            };
        changes::note(call, &sent, &checked, &mut result);
        journal::finish(journal_entry, &mut result).await;
        Ok(guards::after(call, &checked, result).await)
    };

    let mut result = match outcome.await {
        Ok(result) => result,
        Err(error) => journal::refuse(&conversation.0, request, entry, error).await,
    };
    if !repairs.is_empty() {
        result.details_mut().repairs = repairs;
    }
    redact::redact(&conversation.0, &mut result);
    compress::compress(conversation, entry, &mut result).await;
    result
}

/// The stages that each attempt passes. The shortcut brings the ending of the first.
async fn execute(
    call: &Call<'_>,
    valid: &Valid<'_>,
    checked: Option<&CheckedCall>,
    mut first: Option<Ending>,
) -> ToolResult {
    let mut attempts = Attempts::default();
    loop {
        let ending = match first.take() {
            Some(ending) => ending,
            None => match queue::queue(call).await {
                Ok(permits) => attempt::attempt(call, valid, checked, permits).await,
                Err(obstacle) => return attempts.give_up(call, obstacle),
            },
        };
        if let Some(result) = retry::end_or_back_off(call, valid, ending, &mut attempts).await {
            return result;
        }
    }
}

/// Takes a call out of its `call_tool` wrapper, and passes the stages between its start and end events.
#[inline(never)]
fn run_in_full<'a>(
    manager: &'a ToolManager,
    conversation: Option<&'a Conversation>,
    snapshot: &'a Snapshot,
    request: &'a Request<'a>,
) -> BoxFuture<'a, ToolResult> {
    Box::pin(async move {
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
    })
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
        let mut result = execute(&call, valid, None, Some(ending)).await;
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
        let sent = decode::complete(call, decode::validate(call, repairs)?)?;
        let mut checked = guards::before(call, &sent).await?;
        grant::missing(call).await?;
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
