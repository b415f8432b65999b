//! Who approves a call that came over MCP, and how they are asked.

use rmcp::model::{CallToolRequestParams, CustomRequest, InputRequiredResult, ServerRequest};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, Peer, RoleServer};
use serde_json::{Value, json};

use super::handler::{Shared, is_stateless};
use super::pause;
use crate::guard::{ApprovalRequest, Approver, Decision};
use crate::json::Json;
use crate::mcp::{raw_json, request};
use crate::printable::Printable;
use crate::{Cancellation, Conversation, ToolCall, ToolError, ToolResult};

const ARGUMENT: &str = "confirm";
pub(super) const ELICIT: &str = "elicitation/create";

/// Who answers when a call that came over MCP needs approval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Confirmation {
    /// The person at the client, through elicitation. A client that cannot ask is denied.
    ///
    /// The manager's own approver is not asked, and no client can give itself a grant.
    #[default]
    Client,
    /// The same, but a client that cannot ask may pass the argument `confirm: true`.
    ///
    /// The model writes that argument, so this stops mistakes and not a model that has been misled.
    ClientOrArgument,
    /// The manager's own approver. The client is never asked.
    Approver,
}

/// How far one request has brought a call.
pub(super) enum Step {
    Done(ToolResult),
    Ask(InputRequiredResult),
}

pub(super) async fn run(
    shared: &Shared,
    chat: Conversation,
    mut request: CallToolRequestParams,
    context: &RequestContext<RoleServer>,
) -> Result<Step, ErrorData> {
    let server = &shared.server;
    let mut arguments =
        raw_json::text(&Value::Object(request.arguments.take().unwrap_or_default()));
    let takes_argument = server.takes_confirm_argument()
        && (chat.manager().get(&request.name))
            .is_some_and(|spec| !has_argument(spec.input_schema().json()));
    let confirmed = takes_argument && take_argument(&mut arguments);

    let can_ask = context
        .client_capabilities()
        .and_then(|capabilities| capabilities.elicitation)
        .is_some_and(|elicitation| elicitation.supports_form());
    let chat = match (server.confirmation, can_ask) {
        (Confirmation::Approver, _) => chat,
        (_, true) if is_stateless(context) => {
            let chat = chat.with_approver(Unattended::Midway);
            let call = ToolCall::new(&*request.name, arguments);
            return Box::pin(pause::run(&chat, call, request, server.approval_lifetime)).await;
        }
        (_, true) => chat.with_approver(Elicitation {
            peer: context.peer.clone(),
            closing: shared.shutdown.closing.clone(),
        }),
        _ if takes_argument => {
            let call = ToolCall::new(&*request.name, arguments);
            let call_id = call.id().to_owned();
            let chat = chat.with_approver(Unattended::ExceptByArgument { call_id, confirmed });
            let result = Box::pin(chat.call_batch([call])).await.pop();
            return result.map(Step::Done).ok_or_else(no_result);
        }
        _ => chat.with_approver(Unattended::Always),
    };
    Ok(Step::Done(chat.call(&request.name, &arguments).await))
}

pub(super) fn no_result() -> ErrorData {
    ErrorData::internal_error("the call has no result", None)
}

/// The parameters of an elicitation. The form has a field because some clients accept an empty one unasked.
pub(super) fn form(question: &str, tool: &str, arguments: &str) -> Value {
    let [question, tool, arguments] = [question, tool, arguments].map(Printable);
    json!({
        "mode": "form",
        "message": format!("{question}\n\n{tool} {arguments}"),
        "requestedSchema": {
            "type": "object",
            "properties": {"ok": {"type": "boolean", "title": "Allow this call"}},
            "required": ["ok"],
        },
    })
}

/// What the answer to a [`form`] says, if it is one.
pub(super) fn decision(answer: &Value) -> Option<Decision> {
    Some(match answer["action"].as_str()? {
        "accept" if answer["content"]["ok"] == true => Decision::approve(),
        "accept" | "decline" => Decision::deny("the user said no."),
        "cancel" => Decision::deny("the user dismissed the question."),
        _ => return None,
    })
}

pub(super) fn no_grant(scope: &str) -> Decision {
    Decision::deny(format!(
        "it needs the grant \"{scope}\", which a client cannot give itself."
    ))
}

/// Asks a client of a revision before 2026-07-28, while the call waits.
struct Elicitation {
    peer: Peer<RoleServer>,
    closing: Cancellation,
}

impl Approver for Elicitation {
    async fn decide(&self, request: ApprovalRequest) -> Result<Decision, ToolError> {
        if let Some(scope) = request.grant() {
            return Ok(no_grant(scope));
        }
        let call = request.call();
        let form = form(request.question(), call.name(), call.arguments().as_str());
        let ask = ServerRequest::CustomRequest(CustomRequest::new(ELICIT, Some(form)));
        let answer = self
            .closing
            .run_until_cancelled(request::send(&self.peer, ask));
        let Some(answer) = answer.await else {
            return Ok(Decision::deny("the server is shutting down."));
        };
        decision(&serde_json::to_value(answer?)?)
            .ok_or_else(|| ToolError::new("the client's answer is not an elicitation result"))
    }
}

/// Stands in for a person who cannot be reached.
enum Unattended {
    Always,
    /// A stateless call can be put aside before it runs, but not once it has started.
    Midway,
    ExceptByArgument {
        call_id: String,
        confirmed: bool,
    },
}

impl Approver for Unattended {
    async fn decide(&self, request: ApprovalRequest) -> Result<Decision, ToolError> {
        Ok(match (self, request.grant()) {
            (_, Some(scope)) => no_grant(scope),
            // The argument covers the call that it came with, and nothing that the tool asks later.
            (Self::ExceptByArgument { call_id, confirmed }, _)
                if request.call().id() == call_id && !request.is_running() =>
            {
                match confirmed {
                    true => Decision::approve(),
                    false => Decision::deny(format!(
                        "ask the user: \"{}\" If they agree, call again with \"{ARGUMENT}\": true.",
                        request.question()
                    )),
                }
            }
            (Self::Midway, _) => Decision::deny(
                "it needs a person's approval midway, which this revision of MCP cannot ask for.",
            ),
            _ => {
                Decision::deny("it needs a person's approval, and this client cannot ask for one.")
            }
        })
    }
}

fn has_argument(schema: &Json) -> bool {
    schema
        .get("properties")
        .is_some_and(|properties| properties.get(ARGUMENT).is_some())
}

/// Adds `confirm` to an input schema, unless the tool has a parameter of that name.
pub(super) fn offer_argument(schema: &mut Json) {
    let mut properties = schema
        .get("properties")
        .and_then(Json::as_object)
        .cloned()
        .unwrap_or_default();
    if let Some(root) = schema
        .as_object_mut()
        .filter(|_| !properties.contains(ARGUMENT))
    {
        let about = "Set this to true only after the user has agreed to this very call.";
        let argument = Json::object([("type", "boolean".into()), ("description", about.into())]);
        properties.insert(ARGUMENT, argument);
        root.insert("properties", properties);
    }
}

/// Removes `confirm` from the arguments, and says whether it was `true`.
fn take_argument(arguments: &mut String) -> bool {
    let Ok(Json::Object(mut members)) = Json::parse(arguments) else {
        return false;
    };
    let Some(value) = members.remove(ARGUMENT) else {
        return false;
    };
    *arguments = Json::from(members).to_string();
    value == Json::Bool(true)
}
