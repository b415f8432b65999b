//! The journal's stages: a look for an earlier arrival, the start before the run, and the result after it.

use std::pin::{Pin, pin};
use std::time::Duration;

use futures_util::future::{Either, select};

use super::hold::Arrival;
use super::state::{Call, Request};
use super::{decode, guards, redact};
use crate::guard::CheckedCall;
use crate::manager::journal::{Earlier, Journal, Lease, Record, State, unix_ms};
use crate::manager::messages;
use crate::manager::registry::Entry;
use crate::manager::state::Session;
use crate::manager::stored_result::StoredResult;
use crate::store::{StoreError, Version};
use crate::tool::{ErrorKind, Inputs, Status, ToolError, ToolResult};

/// A recorded result, with the call as it ran for the output guards to see.
type Recorded = Box<(CheckedCall, ToolResult)>;

pub(super) enum Start<'a> {
    /// Run the call. It has an entry if it is journalled.
    Run(Option<Box<Started<'a>>>),
    Recorded(Recorded),
}

/// A call that the journal has as started. If it is dropped, the journal is told so.
pub(super) struct Started<'a> {
    call: &'a Call<'a>,
    lease: Option<Lease>,
}

/// The result of an earlier arrival, so that nobody is asked about a call that has run, and no guard denies that it did.
pub(super) async fn look_up(
    call: &Call<'_>,
    sent: &CheckedCall,
) -> Result<Option<Recorded>, ToolError> {
    let may_be_stopped = || {
        call.entry.is_guarded
            || call.session().manager.outer.is_some()
            || call.request.resumed().is_some()
    };
    if !(call.entry.is_journalled && may_be_stopped() && call.key().may_repeat()) {
        return Ok(None);
    }
    let is_abandoned = call
        .request
        .resumed()
        .is_some_and(|resumed| resumed.abandonment().is_some());
    match Box::pin(wait(call.session(), journal(call).look_up())).await? {
        None => Ok(None),
        Some(Earlier::Lost(_)) if call.spec().is_idempotent() && !is_abandoned => Ok(None),
        Some(earlier) => recorded(call, sent, earlier).map(Some),
    }
}

pub(super) async fn start<'a>(
    call: &'a Call<'a>,
    checked: &CheckedCall,
) -> Result<Start<'a>, ToolError> {
    if !call.entry.is_journalled {
        return Ok(Start::Run(None));
    }
    let start = async {
        let record = record(
            call.session(),
            call.request,
            call.entry.name(),
            Some(checked),
        );
        wait(
            call.session(),
            journal(call).start(record, call.spec().is_idempotent()),
        )
        .await
    };
    match Box::pin(start).await? {
        Ok(lease) => Ok(Start::Run(Some(Box::new(Started {
            call,
            lease: Some(lease),
        })))),
        Err(earlier) => recorded(call, checked, earlier).map(Start::Recorded),
    }
}

/// Awaits `run`, and meanwhile tells other processes that this one is alive.
pub(super) async fn keep_alive(
    started: &mut Option<Box<Started<'_>>>,
    run: Pin<&mut impl Future<Output = ToolResult>>,
) -> ToolResult {
    let Some(lease) = started.as_mut().and_then(|started| started.lease.as_mut()) else {
        return run.await;
    };
    match select(run, Box::pin(lease.keep_renewing())).await {
        Either::Left((result, _)) => result,
        Either::Right(((), run)) => run.await,
    }
}

/// Records the result. If that fails the entry stays as started, and a later arrival is told that it may have taken effect.
pub(super) async fn finish(started: Option<Box<Started<'_>>>, result: &mut ToolResult) {
    let Some(mut started) = started else { return };
    let (call, Some(lease)) = (started.call, started.lease.take()) else {
        return;
    };
    let is_paused = result.error_kind() == Some(ErrorKind::Pending);
    if lease.took_over && !is_paused && matches!(result.status, Status::NotRun | Status::Failed) {
        result.status = Status::Interrupted;
        messages::add_sentence(
            &mut result.output.text,
            " An earlier run of it was lost, and may have taken effect.",
        );
    }
    let was_refused = result.status == Status::NotRun && arrival(call.request) == Arrival::First;
    // A tool that is retried must get to make such a call again.
    let will_be_retried = call.session().parent.is_some()
        && result.status == Status::Failed
        && result.error().is_some_and(ToolError::is_transient);
    let write = async {
        if is_paused || was_refused || will_be_retried {
            lease.release(is_paused).await
        } else {
            lease.finish(finished(call.session(), result)).await
        }
    };
    if let Err(error) = Box::pin(write).await {
        tracing::error!(%error, tool = call.entry.name(), "a call's result could not be written to the journal");
    }
}

/// The result of a call that was stopped before it ran.
///
/// Every resume of one state has to end alike. So the refusal of a resumed call is recorded, unless
/// another resume has got further, and then this one gives what that did.
pub(super) async fn refuse(
    session: &Session,
    request: &Request<'_>,
    entry: Option<&Entry>,
    error: ToolError,
) -> ToolResult {
    let refusal = request.refusal(entry, error);
    let is_journalled = entry.map_or(session.settings().journal, |entry| entry.is_journalled);
    let Some(slot) = request
        .pause
        .filter(|slot| is_journalled && slot.arrival != Arrival::First && !slot.is_held())
    else {
        return refusal;
    };
    let settle = async {
        let mut record = record(session, request, refusal.name(), None);
        record.state = finished(session, &refusal);
        let journal = Journal::new(
            session.settings(),
            &session.durable_owner(),
            slot.key.text(session),
        );
        // A cancelled conversation still records that its call did not run.
        journal.settle(&record).await
    };
    let earlier = match Box::pin(settle).await {
        Ok(None) => return refusal,
        Ok(Some(earlier)) => result_of(request, earlier),
        Err(_) if slot.arrival == Arrival::Resume => return refusal,
        Err(error) => {
            Err(messages::outcome_unknown("the journal cannot be read").with_source(error))
        }
    };
    let has_output_guards = session
        .all_settings()
        .any(|settings| !settings.safety.after.is_empty());
    match earlier {
        Ok((result, _)) if has_output_guards && result.status != Status::NotRun => {
            guards::withhold(
                result,
                "it could not be checked.",
                Some(refusal.text().to_owned()),
            )
        }
        Ok((result, _)) => result,
        Err(error) => request.ended_by(entry, error),
    }
}

impl Drop for Started<'_> {
    fn drop(&mut self) {
        // Without a runtime the entry stays as it is, and counts as lost at the end of its lease.
        if let (Some(lease), Ok(runtime)) =
            (self.lease.take(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(lease.release(self.call.attempts() > 0));
        }
    }
}

fn journal<'a>(call: &Call<'a>) -> Journal<'a> {
    let session = call.session();
    Journal::new(
        session.settings(),
        &session.durable_owner(),
        call.key().text(session),
    )
}

fn arrival(request: &Request<'_>) -> Arrival {
    request.pause.map_or(Arrival::First, |slot| slot.arrival)
}

/// Waits for the journal. A call that cannot be recorded is not run.
async fn wait<T>(
    session: &Session,
    work: impl Future<Output = Result<T, StoreError>>,
) -> Result<T, ToolError> {
    // The work comes first, so that an answer which is there is not lost to a cancellation.
    match select(pin!(work), pin!(session.cancellation.cancelled())).await {
        Either::Left((answer, _)) => answer.map_err(|error| {
            messages::not_run(ErrorKind::Unavailable, "it could not be recorded.")
                .with_source(error)
        }),
        Either::Right(_) => Err(messages::outcome_unknown(
            "it was cancelled while the journal was consulted",
        )),
    }
}

fn record(
    session: &Session,
    request: &Request<'_>,
    tool: &str,
    checked: Option<&CheckedCall>,
) -> Record {
    let room = session.settings().limits.journal_entry_bytes / 4;
    let arguments = checked
        .map(|checked| checked.arguments().as_str())
        .filter(|text| text.len() <= room);
    let mut inputs = checked
        .map_or(Inputs::NONE, |checked| &checked.0.inputs)
        .clone();
    inputs.0.retain(|input| input.json.len() <= room / 4);
    for input in &mut inputs.0 {
        (input.question, input.json) = (None, session.redact_json(&input.json));
    }
    Record {
        version: Version,
        tool: tool.to_owned(),
        call_id: messages::clip(&request.id).into_owned(),
        caller: session.caller.as_deref().map(str::to_owned),
        conversation_id: session.id().to_owned(),
        arguments: arguments.map(|text| session.redact_json(text)),
        inputs,
        started_unix_ms: unix_ms(Duration::ZERO),
        state: State::Stopped,
    }
}

fn finished(session: &Session, result: &ToolResult) -> State {
    let mut result = result.clone();
    redact::redact(session, &mut result);
    // The record has the arguments.
    result.details_mut().arguments = None;
    let room = session.settings().limits.journal_entry_bytes / 2;
    State::Finished(Box::new(StoredResult::bounded(&result, room, room)))
}

fn recorded(call: &Call<'_>, sent: &CheckedCall, earlier: Earlier) -> Result<Recorded, ToolError> {
    let (result, inputs) = result_of(call.request, earlier)?;
    let ran = result
        .arguments()
        .and_then(|arguments| decode::replace(call, arguments).ok());
    Ok(Box::new((
        ran.as_ref().unwrap_or(sent).with_inputs(inputs),
        result,
    )))
}

/// An earlier arrival's result, as the answer to this one, which has started no attempt.
fn result_of(request: &Request<'_>, earlier: Earlier) -> Result<(ToolResult, Inputs), ToolError> {
    match earlier {
        Earlier::Finished(mut result, inputs) => {
            (result.id, result.attempts) = (request.id.clone(), 0);
            Ok((*result, inputs))
        }
        Earlier::Running => Err(messages::outcome_unknown("it is still running elsewhere")),
        Earlier::Lost(_) => Err(messages::outcome_unknown("it was stopped midway")),
    }
}
