//! Puts a form to the client: as a request of ours before revision 2026-07-28, and since then as a result.

use rmcp::model::{CustomRequest, InputRequiredResult, ServerRequest};
use rmcp::{ErrorData, Peer, RoleServer};
use serde_json::{Value, json};

use super::form::Prompt;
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
        let params = [
            ("mode", "form".into()),
            ("message", prompt.message.into()),
            ("requestedSchema", prompt.schema),
        ];
        let request = Json::object([("method", METHOD.into()), ("params", Json::object(params))]);
        let requests = serde_json::from_str(&Json::object([(name, request)]).to_string()).map_err(
            |error| {
                ErrorData::internal_error(format!("the question cannot be sent: {error}"), None)
            },
        )?;
        Ok(Self::Ask(InputRequiredResult::new(
            Some(requests),
            Some(handle.to_owned()),
        )))
    }
}

pub(super) fn no_result() -> ErrorData {
    ErrorData::internal_error("the call has no result", None)
}

/// Asks while the call waits.
#[derive(Clone)]
pub(super) struct Elicitation {
    pub(super) peer: Peer<RoleServer>,
    pub(super) closing: Cancellation,
}

impl Elicitation {
    /// What `read` makes of the client's result. `None` if the server shuts down first.
    pub(super) async fn ask<T>(
        &self,
        prompt: Prompt,
        read: impl FnOnce(&Value) -> Option<T>,
    ) -> Result<Option<T>, ToolError> {
        let schema = raw_json::seal(&prompt.schema.to_string());
        let params = json!({"mode": "form", "message": prompt.message, "requestedSchema": schema});
        let ask = ServerRequest::CustomRequest(CustomRequest::new(METHOD, Some(params)));
        let Some(result) = self
            .closing
            .run_until_cancelled(request::send(&self.peer, ask))
            .await
        else {
            return Ok(None);
        };
        let answer = read(&serde_json::to_value(result?)?);
        answer
            .map(Some)
            .ok_or_else(|| ToolError::new("the client's answer is not an elicitation result"))
    }
}
