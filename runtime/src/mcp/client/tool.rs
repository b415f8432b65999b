//! A server's tool as one of ours.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientRequest, CustomRequest, ErrorCode, GetExtensions,
    GetMeta, InputResponses, ServerResult, TASKS_EXTENSION_ID,
};
use rmcp::{ErrorData, ServiceError};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};

use super::notifications::TakesTask;
use super::output::{self, OutputCheck};
use super::session::Session;
use super::shared::Client;
use super::{elicitation, task};
use crate::mcp::trace::TraceContext;
use crate::mcp::{McpErrorKind, raw_json};
use crate::panics::lock;
use crate::{AnyTool, Arguments, Context, Format, Schema, Tool, ToolError, ToolOutput, ToolSpec};

/// How often a server may put a call off by asking for it to be sent again.
const MAX_ROUNDS: u32 = 10;
const ROUND_WAIT: Duration = Duration::from_millis(50);
const TIMEOUT_MARGIN: Duration = Duration::from_millis(100);

pub(super) struct RemoteTool {
    client: Arc<Client>,
    /// The server's name for it.
    name: String,
    spec: ToolSpec,
    /// Its entry says that it can be run as a task.
    has_tasks: bool,
    output_check: OnceLock<Option<OutputCheck>>,
}

/// What one sending of a call holds.
struct Round<'a> {
    arguments: &'a str,
    state: Option<String>,
    answers: Option<InputResponses>,
}

impl RemoteTool {
    /// The error says why the entry is unusable.
    pub(super) fn from_entry(
        client: &Arc<Client>,
        name: &str,
        entry: &Value,
    ) -> Result<AnyTool, String> {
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
        let tasks = entry["execution"]["taskSupport"].as_str();
        if tasks == Some("required") || remote.background.iter().any(|it| it == name) {
            spec = spec.with_background(true).with_timeout(None);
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
            has_tasks: matches!(tasks, Some("optional" | "required")),
            output_check: OnceLock::new(),
            client: client.clone(),
            name: name.to_owned(),
            spec,
        }
        .into_any())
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

    /// Sends the call once, and gives what comes back: a result, a question or a task.
    async fn send(
        &self,
        session: &Session,
        round: &Round<'_>,
        ctx: &Arc<Context>,
    ) -> Result<ServerResult, ToolError> {
        let mut takes_task = self.spec.is_background();
        let mut answer = session
            .call(self.request(session, round, takes_task, ctx))
            .await;
        // Neither refusal has run the call.
        if let Err(ServiceError::McpError(error)) = &answer {
            if error.code == ErrorCode::HEADER_MISMATCH && !self.client.is_process() {
                // Its headers come from a schema that has changed since.
                _ = self.client.refresh(session).await;
            } else if !takes_task && demands_task(error) {
                // Later calls go to the background. This one is past that point.
                lock(&self.client.needs_task).insert(self.name.clone());
                _ = self.client.refresh(session).await;
                takes_task = true;
            } else {
                return answer.map_err(|error| self.failure(error));
            }
            answer = session
                .call(self.request(session, round, takes_task, ctx))
                .await;
        }
        // Otherwise the next call could be lost in a session that has yet to notice its end.
        if let Err(ServiceError::TransportClosed | ServiceError::TransportSend(_)) = &answer
            && self.client.is_process()
        {
            session.ended.cancel();
        }
        answer.map_err(|error| self.failure(error))
    }

    fn request(
        &self,
        session: &Session,
        round: &Round<'_>,
        takes_task: bool,
        ctx: &Arc<Context>,
    ) -> ClientRequest {
        let mut request = if takes_task && self.has_tasks && session.is_earlier() {
            // rmcp's type has lost the `task` of 2025-11-25.
            let params = json!({"name": self.name, "arguments": raw_json::seal(round.arguments), "task": {}});
            ClientRequest::CustomRequest(CustomRequest::new("tools/call", Some(params)))
        } else {
            let arguments = match self.client.is_process() {
                true => raw_json::seal(round.arguments),
                false => raw_json::seal_with_members(round.arguments),
            };
            let mut params =
                CallToolRequestParams::new(self.name.clone()).with_arguments(arguments);
            (params.request_state, params.input_responses) =
                (round.state.clone(), round.answers.clone());
            ClientRequest::CallToolRequest(CallToolRequest::new(params))
        };
        request.extensions_mut().insert(Arc::downgrade(ctx));
        if takes_task {
            request.extensions_mut().insert(TakesTask);
        }
        if let Some(trace) = ctx.value::<TraceContext>() {
            trace.write(request.get_meta_mut());
        }
        request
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
        // The server's progress and questions find the call for as long as this lives.
        let ctx = &Arc::new(ctx.clone());
        let mut round = Round {
            arguments: arguments.as_str(),
            state: None,
            answers: None,
        };
        for rounds in 1..=MAX_ROUNDS {
            let answer = self.send(&session, &round, ctx).await?;
            let more = match answer {
                ServerResult::InputRequiredResult(more) => more,
                result => {
                    let mut result = serde_json::to_value(result)?;
                    let state = match result["resultType"].as_str() {
                        Some("task") => result,
                        None if result["task"].is_object() => result["task"].take(),
                        None | Some("complete") => return self.read(&result),
                        Some(_) => return Err(cannot_give()),
                    };
                    let result = Box::pin(task::follow(&self.client, session, state, ctx)).await?;
                    return self.read(&result);
                }
            };
            (round.state, round.answers) = (more.request_state, None);
            match more.input_requests.filter(|requests| !requests.is_empty()) {
                Some(requests) => {
                    let given = elicitation::answer_all(&self.client.remote, requests, ctx).await;
                    round.answers = Some(given.ok_or_else(cannot_give)?);
                }
                None => tokio::time::sleep(ROUND_WAIT * rounds).await,
            }
        }
        Err(ToolError::interrupted(
            "The server kept putting the call off.",
        ))
    }
}

fn demands_task(error: &ErrorData) -> bool {
    let names_tasks =
        |data: &Value| !data["requiredCapabilities"]["extensions"][TASKS_EXTENSION_ID].is_null();
    error.code == ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY
        && error.data.as_ref().is_none_or(names_tasks)
}

fn cannot_give() -> ToolError {
    ToolError::new("The tool wants input which this client cannot give it.")
}
