//! Puts a form to the client: as a request of ours before revision 2026-07-28, and since then as a
//! result, or in a task's state.

use rmcp::model::{CustomRequest, InputRequiredResult, ServerRequest};
use rmcp::{ErrorData, Peer, RoleServer};
use serde_json::{Value, json};

use super::form::Prompt;
use super::mailbox::Outbox;
use crate::json::Json;
use crate::mcp::{raw_json, request};
use crate::{Cancellation, ToolError, ToolResult};

const METHOD: &str = "elicitation/create";
/// The names of the one entry in `inputRequests`.
pub(super) const APPROVAL: &str = "approval";
pub(super) const ANSWER: &str = "answer";

/// How far one request has brought a call.
pub(super) enum Step {
    Done(ToolResult),
    Ask(InputRequiredResult),
}

impl Step {
    /// The client is to call again, with `handle` and the answer.
    pub(super) fn ask(name: &str, prompt: Prompt, handle: &str) -> Result<Self, ErrorData> {
        let requests =
            serde_json::from_str(&Json::object([(name, input_request(prompt))]).to_string())
                .map_err(|error| {
                    ErrorData::internal_error(format!("the question cannot be sent: {error}"), None)
                })?;
        Ok(Self::Ask(InputRequiredResult::new(
            Some(requests),
            Some(handle.to_owned()),
        )))
    }
}

pub(super) fn no_result() -> ErrorData {
    ErrorData::internal_error("the call has no result", None)
}

fn input_request(prompt: Prompt) -> Json {
    let params = [
        ("mode", "form".into()),
        ("message", prompt.message.into()),
        ("requestedSchema", prompt.schema),
    ];
    Json::object([("method", METHOD.into()), ("params", Json::object(params))])
}

/// Asks while the call waits.
#[derive(Clone)]
pub(super) enum Elicitation {
    Request {
        peer: Peer<RoleServer>,
        closing: Cancellation,
    },
    InTask(Outbox),
}

impl Elicitation {
    /// What `read` makes of the client's result. `None` if the server shuts down first.
    pub(super) async fn ask<T>(
        &self,
        prompt: Prompt,
        read: impl FnOnce(&Value) -> Option<T>,
    ) -> Result<Option<T>, ToolError> {
        let result = match self {
            Self::Request { peer, closing } => {
                let schema = raw_json::seal(&prompt.schema.to_string());
                let params =
                    json!({"mode": "form", "message": prompt.message, "requestedSchema": schema});
                let ask = ServerRequest::CustomRequest(CustomRequest::new(METHOD, Some(params)));
                match closing.run_until_cancelled(request::send(peer, ask)).await {
                    Some(result) => serde_json::to_value(result?)?,
                    None => return Ok(None),
                }
            }
            Self::InTask(outbox) => outbox.ask(input_request(prompt).to_value()).await?,
        };
        read(&result)
            .map(Some)
            .ok_or_else(|| ToolError::new("the client's answer is not an elicitation result"))
    }
}
