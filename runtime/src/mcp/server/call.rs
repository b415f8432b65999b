//! Answers `tools/call`: cancellation, progress and the result.

use std::borrow::Cow;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
    ProgressNotificationParam, ResultType,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::Server;
use super::approval;
use super::elicitation::Step;
use super::handler::{Shared, format, is_stateless};
use crate::event::{EventKind, Events};
use crate::mcp::client::UNPROMISED;
use crate::mcp::raw_json;
use crate::mcp::trace::TraceContext;
use crate::{Cancellation, Conversation, ErrorKind, Progress, Status, ToolResult};

pub(super) async fn answer(
    shared: &Shared,
    chat: Conversation,
    request: CallToolRequestParams,
    context: &RequestContext<RoleServer>,
) -> Result<CallToolResponse, ErrorData> {
    let limit = shared.server.timeouts.as_ref().and_then(|timeouts| {
        let spec = chat.manager().get(&request.name)?;
        timeouts.by_tool.get(spec.name()).copied().or(timeouts.all)
    });
    let stop = chat.cancellation().child();
    let (mut chat, mut events) = (chat.with_cancellation(stop.clone()), None);
    if let Some(trace) = TraceContext::read(&context.meta) {
        chat = chat.with_value(trace);
    }
    if limit.is_some() || context.meta.get_progress_token().is_some() {
        let (reporting, queue) = chat.with_events();
        (chat, events) = (reporting, Some(queue));
    }

    let over = Cancellation::new();
    let work = async {
        let step = approval::run(shared, chat, request, context).await;
        over.cancel();
        step
    };
    // The call is cancelled rather than dropped, so that it still gets its result.
    let cancel = over.run_until_cancelled(async {
        tokio::select! {
            () = context.ct.cancelled() => stop.cancel(),
            () = shared.shutdown.out_of_time.cancelled() => stop.cancel(),
        }
    });
    let watch = async { Box::pin(watch(events?, limit, &stop, &over, context)).await };
    let (_, step, timed_out) = tokio::join!(biased; cancel, work, watch);

    let result = match step? {
        Step::Ask(question) => return Ok(question.into()),
        Step::Done(result) => result,
    };
    let text = || result.text().to_owned();
    match (result.error_kind(), timed_out) {
        (Some(ErrorKind::UnknownTool), _) if result.status() == Status::NotRun => {
            Err(ErrorData::invalid_params(text(), None))
        }
        (Some(_), Some(limit)) => {
            let text = format!("Timed out after {limit:?}. {}", text());
            Ok(CallToolResult::error(vec![ContentBlock::text(text)]).into())
        }
        _ => render(result, &shared.server, context).map(Into::into),
    }
}

/// Passes progress on, and stops the call at `limit`, which it then returns. Time in which a
/// person is being asked does not count.
async fn watch(
    mut events: Events,
    limit: Option<Duration>,
    stop: &Cancellation,
    over: &Cancellation,
    context: &RequestContext<RoleServer>,
) -> Option<Duration> {
    let (mut left, mut questions, mut timed_out) = (limit, 0_usize, None);
    let mut reported = f64::NEG_INFINITY;
    loop {
        let (since, running) = (Instant::now(), left.filter(|_| questions == 0));
        let event = tokio::select! {
            biased;
            Some(event) = events.next() => event,
            () = over.cancelled() => match events.try_next() {
                Some(event) => event,
                None => return timed_out,
            },
            () = sleep(running.unwrap_or_default()), if running.is_some() => {
                stop.cancel();
                (left, timed_out) = (None, limit);
                continue;
            }
        };
        match event.kind() {
            EventKind::ApprovalAsked { .. } | EventKind::QuestionAsked { .. } => questions += 1,
            EventKind::ApprovalAnswered { .. } | EventKind::QuestionAnswered { .. } => {
                questions = questions.saturating_sub(1)
            }
            // MCP wants progress to grow, which that of a retry or a nested call may not.
            EventKind::Progress(progress)
                if event.parent_id().is_none()
                    && progress.done().is_finite()
                    && progress.done() > reported =>
            {
                reported = progress.done();
                report(progress, context).await;
            }
            _ => {}
        }
        if let Some(time) = running {
            left = Some(time.saturating_sub(since.elapsed()));
        }
    }
}

async fn report(progress: &Progress, context: &RequestContext<RoleServer>) {
    if let Some(token) = context.meta.get_progress_token() {
        let mut notice = ProgressNotificationParam::new(token, progress.done());
        notice.total = progress.total().filter(|total| total.is_finite());
        notice.message = progress.message().map(str::to_owned);
        _ = context.peer.notify_progress(notice).await;
    }
}

fn render(
    result: ToolResult,
    server: &Server,
    context: &RequestContext<RoleServer>,
) -> Result<CallToolResult, ErrorData> {
    let structured_content = structured(&result, server)
        .filter(|json| json.trim_start().starts_with('{') || is_stateless(context))
        .map(|json| Value::Object(raw_json::seal(&json)));

    let has_files = !result.media().is_empty() || !result.user_files().is_empty();
    let mut rendered = if result.is_error() || has_files {
        let reply = format(context).render([result]);
        serde_json::from_value(reply.messages().next().unwrap_or_default()).map_err(|error| {
            let message = format!("the tool ran, but its result cannot be sent: {error}");
            ErrorData::internal_error(message, None)
        })?
    } else {
        // What the format would give, without the JSON trees in between.
        CallToolResult::success(vec![ContentBlock::text(result.text())])
    };
    rendered.structured_content = structured_content;
    rendered.result_type = Some(ResultType::COMPLETE);
    Ok(rendered)
}

fn structured<'a>(result: &'a ToolResult, server: &Server) -> Option<Cow<'a, str>> {
    if !server.structured_content {
        return None;
    }
    let output = result.output()?;
    if output.is_json() {
        return Some(output.as_str().into());
    }
    // A local tool's metadata is for the program alone.
    let from_upstream = output.metadata().get(UNPROMISED)?;
    let spec = server.chat.manager().get(result.name())?;
    spec.is_remote().then(|| from_upstream.to_string().into())
}
