//! Who approves a call that came over MCP, and who answers its questions.

use rmcp::model::CallToolRequestParams;
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::Value;

use super::decision::{decision, no_grant, prompt};
use super::elicitation::{Elicitation, Step, no_result};
use super::form::Form;
use super::mailbox::Outbox;
use super::shared::{Shared, is_stateless};
use super::{midway, pause};
use crate::guard::{Answer, ApprovalRequest, Approver, Asker, Decision, Question};
use crate::json::Json;
use crate::mcp::raw_json;
use crate::{Conversation, ToolCall, ToolError};

const ARGUMENT: &str = "confirm";
const SHUTTING_DOWN: &str = "the server is shutting down.";

/// Who answers when a call that came over MCP needs approval.
///
/// ```
/// use tooldef::guard::{ApprovalRequest, Decision};
/// use tooldef::mcp::{Confirmation, Server};
///
/// // The operator decides, whatever the client's user would say.
/// let tools = tooldef::ToolManager::builder()
///     .approver(|_: ApprovalRequest| async { Ok(Decision::deny("the books are closed.")) })
///     .build()?;
/// let server = Server::new(tools).confirmation(Confirmation::Approver);
/// # Ok::<(), tooldef::SetupError>(())
/// ```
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
    /// The manager's own approver and asker. The client is never asked.
    Approver,
}

/// `outbox` is there if the call may become a task.
pub(super) async fn run(
    shared: &Shared,
    chat: Conversation,
    mut request: CallToolRequestParams,
    outbox: Option<Outbox>,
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
    // The manager's own asker is not the person at the client.
    let chat = if !can_ask && server.confirmation != Confirmation::Approver && chat.has_asker() {
        chat.with_asker(|_: Question| async {
            Ok(Answer::decline(
                "it needs a person's answer, and this client cannot ask for one.",
            ))
        })
    } else {
        chat
    };
    let chat = match (server.confirmation, can_ask) {
        (Confirmation::Approver, _) => chat,
        (_, true) if let Some(outbox) = outbox => {
            let client = Elicitation::InTask(outbox);
            let chat = chat.with_approver(client.clone()).with_asker(client);
            let call = ToolCall::new(&*request.name, arguments);
            return Box::pin(pause::run(&chat, call, request, server.approval_lifetime)).await;
        }
        (_, true) if is_stateless(context) => {
            let chat = chat.with_approver(Unattended::Midway);
            let call = ToolCall::new(&*request.name, arguments);
            return Box::pin(midway::run(&shared.questions, chat, call, request)).await;
        }
        (_, true) => {
            let client = Elicitation::Request {
                peer: context.peer.clone(),
                closing: shared.shutdown.closing.clone(),
            };
            chat.with_approver(client.clone()).with_asker(client)
        }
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

impl Approver for Elicitation {
    async fn decide(&self, request: ApprovalRequest) -> Result<Decision, ToolError> {
        if let Some(scope) = request.grant() {
            return Ok(no_grant(scope));
        }
        let call = request.call();
        let prompt = prompt(request.question(), call.name(), call.arguments().as_str());
        let decision = self.ask(prompt, decision).await?;
        Ok(decision.unwrap_or_else(|| Decision::deny(SHUTTING_DOWN)))
    }
}

impl Asker for Elicitation {
    async fn answer(&self, question: Question) -> Result<Answer, ToolError> {
        let form = Form::new(question.form());
        let prompt = form.prompt(question.text(), question.problem());
        let answer = self.ask(prompt, |result| form.answer(result)).await?;
        Ok(answer.unwrap_or_else(|| Answer::decline(SHUTTING_DOWN)))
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
