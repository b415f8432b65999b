//! Answers `tools/call`: cancellation, progress and the result.

use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ClientCapabilities, ContentBlock,
    ProgressNotificationParam,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use tokio::time::{Instant, sleep};

use super::elicitation::Step;
use super::mailbox::{Mailbox, Outbox};
use super::render::render;
use super::shared::{Shared, format, is_stateless};
use super::{Server, approval, task};
use crate::event::{EventKind, Events};
use crate::mcp::trace::TraceContext;
use crate::{Cancellation, Conversation, ErrorKind, Progress, Status};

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

    let (mut outbox, mut tasks) = (None, None);
    if may_be_task(&shared.server, &chat, &request.name, context)? {
        chat = chat.with_job_wait(shared.server.task_wait);
        let (questions, task_id) =
            Outbox::new(Mailbox::new(&chat, shared.server.approval_lifetime));
        (outbox, tasks) = (Some(questions), Some((chat.clone(), task_id)));
    }

    let over = Cancellation::new();
    let work = async {
        let step = approval::run(shared, chat, request, outbox, context).await;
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
    if let (Some(handle), Some((chat, task_id))) = (result.job_handle(), tasks) {
        task_id.send_replace(Some(handle.to_owned()));
        return Ok(CallToolResponse::Task(
            Box::pin(task::create(&chat, handle)).await,
        ));
    }
    let text = || result.text().to_owned();
    match (result.error_kind(), timed_out) {
        (Some(ErrorKind::UnknownTool), _) if result.status() == Status::NotRun => {
            Err(ErrorData::invalid_params(text(), None))
        }
        (Some(_), Some(limit)) => {
            let text = format!("Timed out after {limit:?}. {}", text());
            Ok(CallToolResult::error(vec![ContentBlock::text(text)]).into())
        }
        _ => render(result, &shared.server, format(context)).map(Into::into),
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

/// Whether the call may become a task. An error if it must, and the client cannot follow one.
fn may_be_task(
    server: &Server,
    chat: &Conversation,
    name: &str,
    context: &RequestContext<RoleServer>,
) -> Result<bool, ErrorData> {
    let Some(spec) = chat.manager().get(name).filter(|spec| spec.is_background()) else {
        return Ok(false);
    };
    let takes_task = is_stateless(context)
        && context
            .client_capabilities()
            .is_some_and(|it| it.supports_tasks());
    // A tool that this client cannot see stays unknown to it.
    let is_offered = || {
        chat.offered()
            .is_ok_and(|all| all.iter().any(|it| it.name() == spec.name()))
    };
    if !takes_task && server.required_tasks.iter().any(|it| it == spec.name()) && is_offered() {
        let needed = ClientCapabilities::builder().enable_tasks().build();
        return Err(ErrorData::missing_required_client_capability(needed));
    }
    Ok(takes_task)
}
