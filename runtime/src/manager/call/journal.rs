//! The journal's stages: a look for an earlier arrival, the start before the run, and the result after it.

use std::pin::Pin;
use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, select};

use super::hold::{Arrival, Hold};
use super::key::Key;
use super::state::{Call, Request};
use super::{decode, guards, redact};
use crate::guard::CheckedCall;
use crate::manager::journal::{Earlier, Journal, Record, Run, State};
use crate::manager::messages;
use crate::manager::registry::Entry;
use crate::manager::state::Session;
use crate::manager::stored_result::StoredResult;
use crate::store::{StoreError, Version, unix_ms};
use crate::tool::{BoxFuture, ErrorKind, InputValue, Inputs, Status, ToolError, ToolResult};

/// A result, with the call as it ran for the output guards to see.
pub(super) type Ran = (CheckedCall, ToolResult);

/// A call that the journal has as started. If it is dropped, the journal is told so.
struct Started<'a> {
    call: &'a Call<'a>,
    run: Option<Run>,
}

/// Whether to look for an earlier arrival first, so that nobody is asked about a call that has run, and
/// no guard denies that it did.
#[inline]
pub(super) fn needs_look_up(call: &Call<'_>) -> bool {
    let may_be_stopped = || {
        call.entry.is_guarded
            || call.session().manager.chain.is_some()
            || call.request.resumed().is_some()
    };
    call.is_journalled() && may_be_stopped() && call.key().may_repeat()
}

/// What an earlier arrival came to, unless the call is to run again.
pub(super) fn look_up<'a>(
    call: &'a Call<'_>,
    sent: &'a CheckedCall,
) -> BoxFuture<'a, Result<Option<Ran>, ToolError>> {
    Box::pin(async move {
        let is_abandoned = call
            .request
            .resumed()
            .is_some_and(|resumed| resumed.abandonment().is_some());
        match wait(call.session(), journal(call).look_up()).await? {
            None => Ok(None),
            Some(Earlier::Lost) if call.spec().is_idempotent() && !is_abandoned => Ok(None),
            Some(earlier) => recorded(call, sent, earlier).map(Some),
        }
    })
}

/// Records the start, awaits `work`, and records its result. A call that has been here before does not run.
pub(super) fn record<'a>(
    call: &'a Call<'a>,
    checked: &'a CheckedCall,
    work: Pin<&'a mut (dyn Future<Output = ToolResult> + Send)>,
) -> BoxFuture<'a, Result<Ran, ToolError>> {
    Box::pin(async move {
        let record = new_record(
            call.session(),
            call.request,
            call.entry.name(),
            Some(checked),
        );
        let may_repeat = call.spec().is_idempotent() || call.is_takeover();
        // The start and the finish are boxed, so that a job which waits does not hold room for them.
        let start = Box::pin(wait(
            call.session(),
            journal(call).start(record, may_repeat),
        ));
        let run = match start.await? {
            Ok(run) => run,
            Err(earlier) => return recorded(call, checked, earlier),
        };
        let mut started = Started { call, run: None };
        let run = started.run.insert(run);
        let mut result = match select(work, Box::pin(run.keep_renewing())).await {
            Either::Left((result, _)) => result,
            Either::Right(((), work)) => work.await,
        };
        if let Some(run) = started.run.take() {
            Box::pin(finish(call, run, &mut result)).await;
        }
        Ok((checked.clone(), result))
    })
}

/// Records the result. If that fails the entry stays as started, and a later arrival is told that it may have taken effect.
async fn finish(call: &Call<'_>, run: Run, result: &mut ToolResult) {
    let is_paused = result.error_kind() == Some(ErrorKind::Pending);
    // A runner gives a takeover the result of the very run that was lost here.
    let is_rerun = run.took_over && !call.is_takeover() && !goes_on_midway(call.request);
    if is_rerun && !is_paused && matches!(result.status, Status::NotRun | Status::Failed) {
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
    let written = if is_paused || was_refused || will_be_retried {
        run.release(is_paused).await
    } else {
        run.finish(finished(call.session(), result)).await
    };
    if let Err(error) = written {
        tracing::error!(%error, tool = call.entry.name(), "a call's result could not be written to the journal");
    }
}

/// Whether the entry that the call has taken over is that of its own run up to a question.
fn goes_on_midway(request: &Request<'_>) -> bool {
    let hold = request.resumed().and_then(|resumed| resumed.hold.as_ref());
    arrival(request) == Arrival::Resume && hold.is_some_and(Hold::is_midway)
}

/// The result of a call that was stopped before it ran: that of an earlier arrival, if one got further.
///
/// Every resume of one state has to end alike, so the refusal of a resumed call is recorded.
pub(super) async fn refuse(
    session: &Session,
    request: &Request<'_>,
    entry: Option<&Entry>,
    error: ToolError,
) -> ToolResult {
    let refusal = request.refusal(entry, error);
    if !request.is_journalled(entry, session.settings()) {
        return refusal;
    }
    let key = match request.pause {
        Some(slot) if !slot.is_held() => slot.key.clone(),
        // A nested call's key is counted as it is made, and so cannot be made again.
        None if session.parent.is_none() => {
            Key::new(session, request.name, request.arguments, request.parsed)
        }
        _ => return refusal,
    };
    let is_first = arrival(request) == Arrival::First;
    if is_first && !(key.may_repeat() && refusal.status == Status::NotRun) {
        return refusal;
    }
    // A cancelled conversation waits for the journal too, or it could not tell whether its call has run.
    let journal = Journal::new(
        session.settings(),
        &session.durable_owner(),
        key.text(session),
    );
    let earlier = if is_first {
        journal.look_up().await
    } else {
        let mut record = new_record(session, request, refusal.name(), None);
        record.state = finished(session, &refusal);
        journal.settle(record).await
    };
    let earlier = match earlier {
        Ok(None) => return refusal,
        Ok(Some(earlier)) => result_of(request, earlier),
        Err(_) if arrival(request) != Arrival::Replay => return refusal,
        Err(error) => {
            Err(messages::outcome_unknown("the journal cannot be read").with_source(error))
        }
    };
    match earlier {
        Ok((mut result, _)) => {
            if result.status != Status::NotRun && guards::has_after(session) {
                guards::withhold(
                    &mut result,
                    "it could not be checked.",
                    Some(refusal.text().to_owned()),
                );
            }
            result
        }
        Err(error) => request.ended_by(entry, error),
    }
}

impl Drop for Started<'_> {
    fn drop(&mut self) {
        // Without a runtime the entry stays as it is, and counts as lost at the end of its lease.
        if let (Some(run), Ok(runtime)) = (self.run.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(run.release(self.call.attempts() > 0));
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
        Either::Left((answer, _)) => answer.map_err(messages::unrecorded),
        Either::Right(_) => Err(messages::outcome_unknown(
            "it was cancelled while the journal was consulted",
        )),
    }
}

fn new_record(
    session: &Session,
    request: &Request<'_>,
    tool: &str,
    checked: Option<&CheckedCall>,
) -> Record {
    let room = session.settings().limits.journal_entry_bytes / 4;
    let arguments = checked
        .map(|checked| checked.arguments().as_str())
        .filter(|text| text.len() <= room);
    let (mut inputs, mut left) = (Inputs::default(), room);
    for input in checked.iter().flat_map(|checked| &checked.0.inputs.0) {
        if input.json.len() <= left {
            left -= input.json.len();
            inputs.0.push(InputValue {
                question: None,
                json: session.redact_json(&input.json),
                ..input.clone()
            });
        }
    }
    Record {
        version: Version,
        tool: tool.to_owned(),
        call_id: messages::truncate(&request.id).into_owned(),
        caller: session.caller().map(str::to_owned),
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

fn recorded(call: &Call<'_>, sent: &CheckedCall, earlier: Earlier) -> Result<Ran, ToolError> {
    let (result, inputs) = result_of(call.request, earlier)?;
    let ran = result
        .arguments()
        .and_then(|arguments| decode::replace(call, arguments).ok());
    Ok((ran.as_ref().unwrap_or(sent).with_inputs(inputs), result))
}

/// An earlier arrival's result, as the answer to this one, which has started no attempt.
fn result_of(request: &Request<'_>, earlier: Earlier) -> Result<(ToolResult, Inputs), ToolError> {
    match earlier {
        Earlier::Finished(mut result, inputs) => {
            (result.id, result.attempts) = (request.id.clone(), 0);
            Ok((*result, inputs))
        }
        Earlier::Running => Err(messages::outcome_unknown("it is still running elsewhere")),
        Earlier::Lost => Err(messages::lost()),
    }
}
