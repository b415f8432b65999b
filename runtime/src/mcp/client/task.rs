//! Follows a task that a server has made of a call, until it has a result.
//!
//! Revision 2025-11-25 has tasks that the client asks for, and gives the result and any questions in
//! answer to `tasks/result`. Since 2026-07-28 the server decides, and both are in the task's state.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use rmcp::ServiceError;
use rmcp::model::{ClientRequest, CustomRequest, ErrorCode, InputRequests};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::elicitation;
use super::notifications::TakesTask;
use super::session::Session;
use super::shared::Client;
use crate::{Context, Progress, ToolError};

const RESULT: &str = "tasks/result";
/// The time between two looks at a task, unless the server names one, and the bounds for that.
const INTERVAL: Duration = Duration::from_secs(1);
const LEAST_INTERVAL: Duration = Duration::from_millis(50);
const LONGEST_INTERVAL: Duration = Duration::from_secs(30);
/// The waits before a request is sent again double from this, and add up to about a minute.
const FIRST_WAIT: Duration = Duration::from_millis(250);
const RESENDS: u32 = 8;

/// Dropping it before the task is over cancels the task.
struct Task {
    client: Arc<Client>,
    session: Session,
    id: String,
    is_over: bool,
}

/// The call's result. The task has started by now, so every error is an interruption.
pub(super) async fn follow(
    client: &Arc<Client>,
    session: Session,
    mut state: Value,
    ctx: &Context,
) -> Result<Value, ToolError> {
    let id = state["taskId"].as_str();
    let mut task = Task {
        id: id.ok_or_else(|| failure(client, "has no id"))?.to_owned(),
        client: client.clone(),
        session,
        is_over: false,
    };
    let (mut interval, mut answered) = (INTERVAL, HashSet::new());
    let (mut message, mut messages) = (String::new(), 0_u32);
    loop {
        if let Some(millis) = (state["pollIntervalMs"].as_u64()).or(state["pollInterval"].as_u64())
        {
            interval = Duration::from_millis(millis).clamp(LEAST_INTERVAL, LONGEST_INTERVAL);
        }
        if let Some(news) = state["statusMessage"].as_str().filter(|it| *it != message) {
            (message, messages) = (news.to_owned(), messages.saturating_add(1));
            ctx.progress(Progress::new(messages).with_message(news));
        }
        if state["status"] == "working" || state["status"] == "input_required" {
            sleep(interval).await;
        }
        state = task.ask("tasks/get", json!({})).await?;

        let outcome = match state["status"].as_str() {
            Some("working") => continue,
            Some(_) if task.session.is_earlier() => Ok(task.ask(RESULT, json!({})).await?),
            Some("input_required") => {
                task.answer(&state, &mut answered, ctx).await?;
                continue;
            }
            Some("completed") if state["result"].is_object() => Ok(state["result"].take()),
            Some("failed") => {
                let cause = state["error"]["message"].as_str();
                Err(format!("failed: {}", cause.unwrap_or("no cause was given")))
            }
            Some("cancelled") => Err("was cancelled".to_owned()),
            _ => return Err(failure(client, "is in a state that cannot be read")),
        };
        task.is_over = true;
        return outcome.map_err(|what| failure(client, &what));
    }
}

impl Task {
    /// Puts the new questions to the person. A state may still list one that has been answered.
    async fn answer(
        &mut self,
        state: &Value,
        answered: &mut HashSet<String>,
        ctx: &Context,
    ) -> Result<(), ToolError> {
        let asked = async {
            let mut requests: InputRequests =
                serde_json::from_value(state["inputRequests"].clone()).ok()?;
            requests.retain(|name, _| answered.insert(name.clone()));
            elicitation::answer_all(&self.client.remote, requests, ctx).await
        };
        let cannot_give = || failure(&self.client, "wants input that this client cannot give");
        let answers = asked.await.ok_or_else(cannot_give)?;
        if !answers.is_empty() {
            let params = json!({"inputResponses": answers});
            self.ask("tasks/update", params).await?;
        }
        Ok(())
    }

    /// A task outlives a connection, and each of its requests is safe to send again.
    async fn ask(&mut self, method: &str, params: Value) -> Result<Value, ToolError> {
        // That one is answered only when the task is over.
        let limit = match method {
            RESULT => Duration::MAX,
            _ => self.client.remote.connect_timeout,
        };
        for resends in 0..=RESENDS {
            if resends > 0 {
                sleep(FIRST_WAIT * (1 << (resends - 1))).await;
                match self.client.session().await {
                    Ok(session) => self.session = session,
                    Err(_) if self.client.closed.is_cancelled() => break,
                    Err(_) => continue,
                }
            }
            let request = self.request(method, params.clone());
            match timeout(limit, self.session.call(request)).await {
                Ok(Ok(result)) => return Ok(serde_json::to_value(result)?),
                Ok(Err(ServiceError::McpError(error)))
                    if method == RESULT || error.code != ErrorCode::INTERNAL_ERROR =>
                {
                    return Err(failure(&self.client, &format!("failed: {}", error.message)));
                }
                Ok(Err(ServiceError::ResponseTooLarge { .. })) => {
                    return Err(failure(&self.client, "has a result that is too large"));
                }
                _ => {}
            }
        }
        Err(failure(&self.client, "can no longer be reached"))
    }

    fn request(&self, method: &str, mut params: Value) -> ClientRequest {
        params["taskId"] = self.id.as_str().into();
        let mut request = CustomRequest::new(method, Some(params));
        request.extensions.insert(TakesTask);
        ClientRequest::CustomRequest(request)
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        if !self.is_over {
            let cancel = self.request("tasks/cancel", json!({}));
            self.client.send_last(&self.session, cancel);
        }
    }
}

fn failure(client: &Client, what: &str) -> ToolError {
    let server = client.remote.subject();
    ToolError::interrupted(format!(
        "The task on {server} {}.",
        what.trim_end_matches('.')
    ))
}
