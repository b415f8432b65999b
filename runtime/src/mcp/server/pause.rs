//! Approvals and questions without a connection, as revision 2026-07-28 has them.
//!
//! The paused call waits in the store, and the client gets a random handle as its `requestState`.
//! So the state cannot be forged or edited, and any replica can go on with it. The manager resumes
//! a paused call once only, so it cannot be replayed. The handle outlasts its use, so that a client
//! which lost the result and sends its answer again gets it from the journal, or is warned.

use std::fmt::Display;
use std::time::Duration;

use rmcp::ErrorData;
use rmcp::model::CallToolRequestParams;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::decision::{decision, no_grant, prompt};
use super::elicitation::{ANSWER, APPROVAL, Step, no_result};
use super::form::Form;
use crate::store::{Version, secret_id};
use crate::{
    Answers, Conversation, Outcome, Paused, PendingCall, ResumeError, ResumeErrorKind, ToolCall,
    ToolError,
};

#[derive(Serialize, Deserialize)]
struct Waiting {
    version: Version,
    /// The call as the client sent it, and has to send it again.
    name: String,
    arguments: String,
    paused: Paused,
}

pub(super) async fn run(
    chat: &Conversation,
    call: ToolCall,
    request: CallToolRequestParams,
    lifetime: Duration,
) -> Result<Step, ErrorData> {
    // Nobody can resume the call once its question has expired.
    let chat = &chat.clone().with_pause_timeout(lifetime);
    let store = chat.manager().store();
    let mut outcome = match &request.request_state {
        None => chat.call_batch_or_pause([call.clone()]).await,
        Some(handle) => {
            let paused = load(chat, handle, &call).await?;
            let pending = paused.pending().next().ok_or_else(gone)?;
            let Some(answers) = answers(pending, &request) else {
                return ask(pending, None, handle);
            };
            match chat.resume(&paused, answers).await {
                Err(error)
                    if error.kind() == ResumeErrorKind::Mismatch && pending.form().is_some() =>
                {
                    return ask(pending, Some(&error.to_string()), handle);
                }
                outcome => outcome.map_err(not_resumed)?,
            }
        }
    };
    loop {
        let paused = match outcome {
            Outcome::Finished(mut results) => {
                return results.pop().map(Step::Done).ok_or_else(no_result);
            }
            Outcome::Paused(paused) => paused,
        };
        let pending = paused.pending().next().ok_or_else(no_result)?;
        let answers = match (pending.question(), pending.grant()) {
            (_, Some(scope)) => Answers::new().decide(pending.id(), no_grant(scope)),
            (None, _) => {
                let error =
                    ToolError::new("This tool is run elsewhere, and cannot be called over MCP.");
                Answers::new().supply(pending.id(), Err(error))
            }
            (Some(_), None) => {
                let handle = secret_id().map_err(store_failed)?;
                let step = ask(pending, None, &handle)?;
                let waiting = Waiting {
                    version: Version,
                    name: call.name().to_owned(),
                    arguments: call.arguments().to_owned(),
                    paused,
                };
                let bytes = serde_json::to_vec(&waiting).map_err(store_failed)?;
                store
                    .put(&key(chat, &handle), bytes, lifetime)
                    .await
                    .map_err(store_failed)?;
                return Ok(step);
            }
        };
        outcome = chat.resume(&paused, answers).await.map_err(not_resumed)?;
    }
}

fn ask(pending: PendingCall<'_>, problem: Option<&str>, handle: &str) -> Result<Step, ErrorData> {
    let question = pending.question().unwrap_or_default();
    match pending.form() {
        Some(form) => Step::ask(ANSWER, Form::new(form).prompt(question, problem), handle),
        None => Step::ask(
            APPROVAL,
            prompt(question, pending.name(), pending.arguments()),
            handle,
        ),
    }
}

/// What the client has sent for the pending call, if anything.
fn answers(pending: PendingCall<'_>, request: &CallToolRequestParams) -> Option<Answers> {
    let (results, id) = (request.input_responses.as_ref()?, pending.id());
    Some(match pending.form() {
        Some(form) => Answers::new().answer(id, Form::new(form).answer(results.get(ANSWER)?)?),
        None => Answers::new().decide(id, decision(results.get(APPROVAL)?)?),
    })
}

async fn load(chat: &Conversation, handle: &str, call: &ToolCall) -> Result<Paused, ErrorData> {
    if handle.len() != 32 {
        return Err(gone());
    }
    let stored = chat.manager().store().get(&key(chat, handle)).await;
    let bytes = stored.map_err(store_failed)?.ok_or_else(gone)?;
    let waiting: Waiting = serde_json::from_slice(&bytes).map_err(store_failed)?;
    // What runs is what was stored; this only keeps a client from taking it for another call.
    let [asked, sent] = [&*waiting.arguments, call.arguments()]
        .map(|text| serde_json::from_str::<Value>(text).ok());
    if waiting.name != call.name() || asked != sent {
        return Err(ErrorData::invalid_params(
            "this requestState belongs to another call",
            None,
        ));
    }
    Ok(waiting.paused)
}

fn not_resumed(error: ResumeError) -> ErrorData {
    match error.kind() {
        ResumeErrorKind::Gone if error.was_resumed() => ErrorData::invalid_params(
            "this requestState was used already, so the call may have taken effect",
            None,
        ),
        ResumeErrorKind::Gone => gone(),
        _ => store_failed(error),
    }
}

/// The handle has a fixed length, so no caller's name can reach another's keys.
fn key(chat: &Conversation, handle: &str) -> String {
    format!(
        "mcp-approval:{handle}:{}",
        chat.caller().unwrap_or_default()
    )
}

fn gone() -> ErrorData {
    let message = "this requestState is unknown or has expired; call again without it";
    ErrorData::invalid_params(message, None)
}

fn store_failed(error: impl Display) -> ErrorData {
    tracing::error!(%error, "a call that waits for approval could not be stored or read");
    ErrorData::internal_error(
        "the call was not run, since the server's store failed",
        None,
    )
}
