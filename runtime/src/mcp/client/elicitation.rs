//! Takes a server's questions to the asker of the call that they are about.

use rmcp::model::{
    ClientCapabilities, ClientConfig, ElicitRequestParams, ElicitResult, ElicitationCapability,
    FormElicitationCapability, Implementation, InputRequest, InputRequests, InputResponses,
    ProtocolVersion,
};
use rmcp::service::RequestContext;
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::{Value, json};

use super::Remote;
use crate::mcp::DISMISSED;
use crate::{Context, Conversation, Schema};

pub(super) fn can_ask(ctx: &Context) -> bool {
    Conversation::of(ctx).is_some_and(|chat| chat.has_asker())
}

/// The answers to what a server asks in a result. `None` if any of it cannot be put to a person.
pub(super) async fn answer_all(
    remote: &Remote,
    requests: InputRequests,
    ctx: &Context,
) -> Option<InputResponses> {
    let mut answers = InputResponses::new();
    for (name, request) in requests {
        match request {
            InputRequest::Elicitation(ask) if remote.elicitation => {
                answers.insert(name, answer(&ask.params, ctx).await?);
            }
            _ => return None,
        }
    }
    Some(answers)
}

/// The result of an elicitation. `None` if it is not a form, or there is nobody to ask.
async fn answer(params: &ElicitRequestParams, ctx: &Context) -> Option<Value> {
    let ElicitRequestParams::FormElicitationParams {
        message,
        requested_schema,
        ..
    } = params
    else {
        return None;
    };
    if !can_ask(ctx) {
        return None;
    }
    let form: Schema = serde_json::to_string(requested_schema).ok()?.parse().ok()?;
    let fields = form.to_value()["properties"].take();
    let answer = match ctx.ask_form(message, form).await {
        Ok(answer) => answer,
        Err(denied) if denied.reason() == DISMISSED => return Some(json!({"action": "cancel"})),
        Err(_) => return Some(json!({"action": "decline"})),
    };
    let mut content: serde_json::Map<_, _> = serde_json::from_str(&answer).ok()?;
    for (name, field) in fields.as_object()? {
        if let Some(default) = field.get("default") {
            content.entry(name).or_insert_with(|| default.clone());
        }
    }
    Some(json!({"action": "accept", "content": content}))
}

/// Answers the requests that a server sends before revision 2026-07-28.
pub(super) struct Handler {
    pub(super) elicits: bool,
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let mut capabilities = ClientCapabilities::default();
        let forms = ElicitationCapability::new().with_form(FormElicitationCapability::default());
        capabilities.elicitation = self.elicits.then_some(forms);
        let us = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        ClientConfig::new(capabilities, us)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn create_elicitation(
        &self,
        params: ElicitRequestParams,
        request: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let asked = async {
            let ctx = request
                .extensions
                .get::<Context>()
                .filter(|_| self.elicits)?;
            let stopped = ctx.cancellation();
            let answer = request.ct.run_until_cancelled(answer(&params, ctx));
            serde_json::from_value(stopped.run_until_cancelled(answer).await???).ok()
        };
        asked.await.ok_or_else(|| {
            ErrorData::invalid_request("this client cannot ask anyone that now", None)
        })
    }
}
