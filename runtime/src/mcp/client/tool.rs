//! A server's tool as one of ours.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rmcp::ServiceError;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientRequest, ErrorCode, GetMeta, InputRequest,
    InputRequests, InputResponses, ServerResult,
};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};

use super::connection::Client;
use super::elicitation;
use super::output::{self, OutputCheck};
use super::session::Session;
use crate::mcp::trace::TraceContext;
use crate::mcp::{McpErrorKind, raw_json};
use crate::{Arguments, Context, Format, Schema, Tool, ToolError, ToolOutput, ToolSpec};

/// How often a server may put a call off by asking for it to be sent again.
const MAX_ROUNDS: u32 = 10;
const ROUND_WAIT: Duration = Duration::from_millis(50);
const TIMEOUT_MARGIN: Duration = Duration::from_millis(100);

pub(super) struct RemoteTool {
    client: Arc<Client>,
    /// The server's name for it.
    name: String,
    pub(super) spec: ToolSpec,
    output_check: OnceLock<Option<OutputCheck>>,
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
        if entry["_meta"].is_object() {
            spec = spec.with_provider_field(Format::MCP, "_meta", entry["_meta"].clone());
        }
        if let Some(is_open) = hint("openWorldHint") {
            let hint = json!({"openWorldHint": is_open});
            spec = spec.with_provider_field(Format::MCP, "annotations", hint);
        }
        if !remote.prefix.is_empty() {
            spec = spec.with_prefix(&remote.prefix);
        }
        if let Some(prefix) = &remote.alias_prefix {
            spec = spec.with_alias(format!("{prefix}_{name}"));
        }
        spec = remote
            .changes
            .iter()
            .fold(spec, |spec, change| change(spec));
        if spec.is_read_only() {
            spec = spec.with_destructive(false);
        }
        if let Some(contract) = &remote.pinned {
            super::pin::check(contract, &spec)?;
        }
        // One tool that no provider can be told of would fail the definitions of all.
        let definitions = Format::OPENAI.definitions(&[Arc::new(spec.clone())]);
        definitions.map_err(|error| error.to_string())?;
        Ok(Self {
            output_check: OnceLock::new(),
            client: client.clone(),
            name: name.to_owned(),
            spec,
        })
    }

    /// Gives up just before the call would time out, while it is still certain that nothing was sent.
    async fn session(&self, ctx: &Context) -> Result<Session, ToolError> {
        let client = &self.client;
        let left = ctx.deadline().map_or(Duration::MAX, |deadline| {
            let left = Instant::from_std(deadline).saturating_duration_since(Instant::now());
            left - TIMEOUT_MARGIN.min(left / 4)
        });
        let not_sent = |cause| {
            let server = client.remote.subject();
            ToolError::new(format!("The call was not sent, since {server} {cause}."))
        };
        match timeout(left, client.session()).await {
            Ok(Ok(session)) => Ok(session),
            Ok(Err(error)) => {
                let may_pass =
                    error.kind() != McpErrorKind::Unauthorized && !client.closed.is_cancelled();
                Err(not_sent("cannot be reached")
                    .with_transient(may_pass)
                    .with_source(error))
            }
            Err(_) => Err(not_sent("is still starting").with_transient(true)),
        }
    }

    /// Sends one request, and gives its result.
    async fn send(
        &self,
        session: &Session,
        params: CallToolRequestParams,
        ctx: &Context,
    ) -> Result<ServerResult, ToolError> {
        let listening = Arc::new(ctx.clone());
        let request = |params| {
            let mut call = CallToolRequest::new(params);
            call.extensions.insert(Arc::downgrade(&listening));
            let mut request = ClientRequest::CallToolRequest(call);
            if let Some(trace) = ctx.value::<TraceContext>() {
                trace.write(request.get_meta_mut());
            }
            request
        };
        let copy = (!self.client.is_process()).then(|| params.clone());
        let mut answer = session.call(request(params)).await;
        match (&answer, copy) {
            // The call was not run. Its headers come from a schema that has changed since.
            (Err(ServiceError::McpError(error)), Some(params))
                if error.code == ErrorCode::HEADER_MISMATCH =>
            {
                _ = self.client.refresh(session).await;
                answer = session.call(request(params)).await;
            }
            // Otherwise the next call could be lost in a session that has yet to notice its end.
            (Err(ServiceError::TransportClosed | ServiceError::TransportSend(_)), None) => {
                session.ended.cancel();
            }
            _ => {}
        }
        answer.map_err(|error| self.failure(error))
    }

    async fn answer(&self, requests: InputRequests, ctx: &Context) -> Option<InputResponses> {
        let mut answers = InputResponses::new();
        for (name, request) in requests {
            match request {
                InputRequest::Elicitation(ask) if self.client.remote.elicitation => {
                    answers.insert(name, elicitation::answer(&ask.params, ctx).await?);
                }
                _ => return None,
            }
        }
        Some(answers)
    }

    fn read(&self, result: &Value) -> Result<ToolOutput, ToolError> {
        let compile = || self.spec.output_schema().map(OutputCheck::new);
        output::read(result, self.output_check.get_or_init(compile).as_ref())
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
        let session = self.session(ctx).await?;
        let seal = if self.client.is_process() {
            raw_json::seal
        } else {
            raw_json::seal_with_members
        };
        let (mut state, mut answers) = (None, None);
        for round in 1..=MAX_ROUNDS {
            let mut params = CallToolRequestParams::new(self.name.clone())
                .with_arguments(seal(arguments.as_str()));
            (params.request_state, params.input_responses) = (state, answers.take());
            let more = match self.send(&session, params, ctx).await? {
                ServerResult::InputRequiredResult(more) => more,
                result => {
                    let result = serde_json::to_value(result)?;
                    return match result["resultType"].as_str() {
                        None | Some("complete") => self.read(&result),
                        Some(_) => Err(cannot_give()),
                    };
                }
            };
            state = more.request_state;
            match more.input_requests.filter(|requests| !requests.is_empty()) {
                Some(requests) => {
                    answers = Some(self.answer(requests, ctx).await.ok_or_else(cannot_give)?)
                }
                None => tokio::time::sleep(ROUND_WAIT * round).await,
            }
        }
        Err(ToolError::interrupted(
            "The server kept putting the call off.",
        ))
    }
}

fn cannot_give() -> ToolError {
    ToolError::new("The tool wants input or a task, which this client cannot give it.")
}
