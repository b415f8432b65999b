//! A server's tool as one of ours.

use std::sync::Arc;
use std::time::Duration;

use rmcp::ServiceError;
use rmcp::model::{CallToolRequest, CallToolRequestParams, ClientRequest, ErrorCode};
use serde_json::Value;

use super::connection::Client;
use super::{Address, output};
use crate::mcp::{McpErrorKind, raw_json, request};
use crate::{Arguments, Context, Schema, Tool, ToolError, ToolOutput, ToolSpec};

/// How often a server may put a call off by asking for it to be sent again.
const MAX_ROUNDS: u32 = 10;
const ROUND_WAIT: Duration = Duration::from_millis(50);

pub(super) struct RemoteTool {
    client: Arc<Client>,
    /// The server's name for it.
    name: String,
    pub(super) spec: ToolSpec,
}

impl RemoteTool {
    /// The error says why the entry is unusable.
    pub(super) fn new(client: &Arc<Client>, name: &str, entry: &Value) -> Result<Self, String> {
        if entry["execution"]["taskSupport"] == "required" {
            return Err("it can only be run as a task".into());
        }
        let schema: Schema = match &entry["inputSchema"] {
            schema @ Value::Object(_) => raw_json::text(schema)
                .parse()
                .map_err(|error| format!("its schema is {error}"))?,
            _ => return Err("its `inputSchema` is not an object".into()),
        };
        let (remote, hints) = (&client.remote, &entry["annotations"]);
        let hint = |name: &str| hints[name].as_bool().filter(|_| remote.trust_annotations);
        let mut spec = ToolSpec::new(
            name,
            entry["description"].as_str().unwrap_or_default(),
            schema,
        )
        .with_remote(true)
        .with_read_only(hint("readOnlyHint") == Some(true))
        .with_idempotent(hint("idempotentHint") == Some(true))
        .with_destructive(
            hint("destructiveHint") != Some(false) && hint("readOnlyHint") != Some(true),
        );
        if let Some(title) = entry["title"].as_str().or(hints["title"].as_str()) {
            spec = spec.with_title(title);
        }
        if entry["outputSchema"].is_object() {
            spec = spec.with_output_schema(&entry["outputSchema"]);
        }
        if !remote.prefix.is_empty() {
            spec = spec.with_prefix(&remote.prefix);
        }
        spec = remote
            .changes
            .iter()
            .fold(spec, |spec, change| change(spec));
        if spec.is_read_only() {
            spec = spec.with_destructive(false);
        }
        Ok(Self {
            client: client.clone(),
            name: name.to_owned(),
            spec,
        })
    }

    /// A call is transient only if the server is known not to have got it.
    fn failure(&self, error: ServiceError) -> ToolError {
        let server = self.client.remote.subject();
        #[cfg(feature = "mcp-http")]
        if let ServiceError::TransportSend(error) = &error
            && let Some(failure) = super::http::Failure::inside(error)
        {
            return failure.to_tool_error(&server);
        }
        match error {
            ServiceError::McpError(error) if error.code == ErrorCode::INTERNAL_ERROR => {
                ToolError::interrupted(format!(
                    "The call failed inside {server}: {}",
                    error.message
                ))
            }
            ServiceError::McpError(error) => ToolError::new(error.message),
            ServiceError::ResponseTooLarge { .. } => {
                ToolError::new("The tool ran, but its result is too large to be read.")
            }
            error => ToolError::interrupted(format!("The connection to {server} was lost."))
                .with_source(error),
        }
    }
}

impl Tool for RemoteTool {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    async fn call(&self, arguments: Arguments<'_>, ctx: &Context) -> Result<ToolOutput, ToolError> {
        let client = &self.client;
        let session = client.session().await.map_err(|error| {
            let may_pass =
                error.kind() != McpErrorKind::Unauthorized && !client.closed.is_cancelled();
            ToolError::new(format!(
                "The call was not sent, since {} cannot be reached.",
                client.remote.subject()
            ))
            .with_transient(may_pass)
            .with_source(error)
        })?;
        let is_process = matches!(client.remote.address, Address::Program(_));
        let seal = if is_process {
            raw_json::seal
        } else {
            raw_json::seal_with_members
        };
        let mut state = None;
        for round in 1..=MAX_ROUNDS {
            let mut params = CallToolRequestParams::new(self.name.clone())
                .with_arguments(seal(arguments.as_str()));
            params.request_state = state;
            let mut call = CallToolRequest::new(params);
            call.extensions.insert(ctx.clone());
            let answer = request::send(&session.peer, ClientRequest::CallToolRequest(call)).await;
            // Otherwise the next call could be lost in a session that has yet to notice its end.
            if is_process
                && matches!(
                    answer,
                    Err(ServiceError::TransportClosed | ServiceError::TransportSend(_))
                )
            {
                session.ended.cancel();
            }
            let result = serde_json::to_value(answer.map_err(|error| self.failure(error))?)?;

            let asks = result["inputRequests"]
                .as_object()
                .is_some_and(|requests| !requests.is_empty());
            state = match (
                result["resultType"].as_str(),
                result["requestState"].as_str(),
            ) {
                (None | Some("complete"), _) => {
                    return output::read(&result, self.spec.output_schema().is_some());
                }
                (Some("input_required"), Some(state)) if !asks => Some(state.to_owned()),
                _ => {
                    return Err(ToolError::new(
                        "The tool wants input or a task, which this client cannot give it.",
                    ));
                }
            };
            tokio::time::sleep(ROUND_WAIT * round).await;
        }
        Err(ToolError::interrupted(
            "The server kept putting the call off.",
        ))
    }
}
