//! Running calls side by side.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::builtin::unwrap_call;
use super::call::{self, PauseSlot, Request};
use super::catalog;
use super::limiter::{Limit, Need};
use super::messages::WAIT_FOR_JOB;
use super::registry::Snapshot;
use super::started::{Running, Started};
use super::state::Conversation;
use crate::format::Turn;
use crate::tool::{ToolCall, ToolResult};

/// One call of a batch.
pub(super) struct Job {
    pub(super) call: ToolCall,
    pub(super) pause: Option<Box<PauseSlot>>,
}

impl Job {
    pub(super) fn new(conversation: &Conversation, mut call: ToolCall) -> Self {
        restore(conversation, &mut call);
        Self { call, pause: None }
    }

    fn is_held(&self) -> bool {
        self.pause.as_ref().is_some_and(|slot| slot.is_held())
    }
}

/// A turn's calls, ready to run.
pub(super) fn calls_of(conversation: &Conversation, turn: &Turn) -> Vec<ToolCall> {
    let (format, mut calls) = (turn.format(), turn.calls().to_vec());
    for call in &mut calls {
        if format.has_async_tools() {
            call.may_stay_open = format.may_stay_open(turn, call.id());
            if format.is_own_wait_tool(call.name()) && catalog::offers_wait_tool(conversation) {
                call.name = WAIT_FOR_JOB.to_owned();
            }
        }
        restore(conversation, call);
    }
    calls
}

/// Undoes what the call's format did to its tool's definition, unless that has been done.
pub(super) fn restore(conversation: &Conversation, call: &mut ToolCall) {
    if let Some(format) = call.adapted_by.take()
        && let Some(spec) = catalog::find(conversation, call.name())
    {
        format.restore(call, &spec);
    }
}

/// Runs the jobs in groups, between which each sequential one runs alone.
///
/// A job has no result only if it is held, or waits behind a group in which one is.
pub(super) async fn run(conversation: &Conversation, jobs: &[Job]) -> Vec<Option<ToolResult>> {
    let limits = &conversation.0.settings().limits;
    let (accepted, excess) = jobs.split_at(jobs.len().min(limits.batch_calls));
    let sequential: Vec<_> = {
        let snapshot = conversation.0.core().registry.snapshot();
        accepted
            .iter()
            .map(|job| is_sequential(conversation, &snapshot, &job.call))
            .collect()
    };
    // A sequential call takes every permit, and so also waits for blocking calls that outlived their timeout.
    let is_limited = accepted.len() > limits.batch_concurrency || sequential.contains(&true);
    let mut started = Started::take_from(conversation);
    let limit = is_limited.then(|| {
        started
            .limit
            .take()
            .unwrap_or_else(|| Limit::concurrency(limits.batch_concurrency))
    });

    let mut results = vec![None; accepted.len()];
    let mut start = 0;
    for group in sequential.chunk_by(|one, next| !one && !next) {
        let indexes = start..start + group.len();
        start = indexes.end;
        let permits = if group[0] {
            limits.batch_concurrency
        } else {
            1
        };
        let need = limit.clone().map(|limit| Need { limit, permits });
        let mut running = FuturesUnordered::new();
        for index in indexes.clone().filter(|index| !jobs[*index].is_held()) {
            running.push(run_job(
                conversation,
                index,
                &jobs[index],
                need.as_ref(),
                started.take(index),
            ));
        }
        while let Some((index, result)) = running.next().await {
            if !jobs[index].is_held() {
                results[index] = Some(result);
            }
        }
        if jobs[indexes].iter().any(Job::is_held) {
            break;
        }
    }

    for job in excess {
        let mut request = Request::of(&job.call);
        request.past_batch_limit = true;
        results.push(Some(
            call::run(&conversation.0.manager, Some(conversation), request).await,
        ));
    }
    results
}

async fn run_job(
    conversation: &Conversation,
    index: usize,
    job: &Job,
    need: Option<&Need>,
    early: Option<Box<Running>>,
) -> (usize, ToolResult) {
    if let Some(early) = early
        && let Some(result) = Box::pin(early.finish(job.pause.as_deref())).await
    {
        return (index, result);
    }
    let mut request = Request::of(&job.call);
    (request.batch_need, request.pause) = (need, job.pause.as_deref());
    (
        index,
        call::run(&conversation.0.manager, Some(conversation), request).await,
    )
}

fn is_sequential(conversation: &Conversation, snapshot: &Snapshot, call: &ToolCall) -> bool {
    if !snapshot.has_sequential {
        return false;
    }
    let wrapped = unwrap_call(conversation, snapshot, call.name(), call.arguments());
    let name = wrapped.as_ref().map_or(call.name(), |inner| &inner.name);
    catalog::resolve(conversation, snapshot, name)
        .is_some_and(|found| found.entry.tool.spec.is_sequential())
}
