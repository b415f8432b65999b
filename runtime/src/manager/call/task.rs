//! A job's own task: the rest of its call's path, the renewal of its record, and its end.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{Either, select};
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tracing::{Instrument, Span};

use super::report::Report;
use super::state::{Call, Request};
use super::{compress, decode, redact};
use crate::arguments::Repair;
use crate::guard::CheckedCall;
use crate::manager::job::{self, KeptRequest, Live, Record, Slot, State, bounded};
use crate::manager::messages;
use crate::manager::registry::{Entry, Found};
use crate::manager::settings::Settings;
use crate::manager::state::{Conversation, Customized, Session};
use crate::manager::stored_result::StoredResult;
use crate::manager::wait::{Stop, sleep, within};
use crate::store::{Lease, Leased, StoreError, new_run};
use crate::tool::{ErrorKind, ToolResult};

/// How often a whole result is offered to a store that fails, before a short form of it is.
const WHOLE_WRITES: usize = 3;
const SHORT_RESULT_BYTES: usize = 4096;

/// All that a cleared call needs to outlive its batch.
pub(super) struct Task {
    pub(super) conversation: Conversation,
    pub(super) entry: Arc<Entry>,
    pub(super) customized: Option<Customized>,
    pub(super) key: String,
    pub(super) sent: CheckedCall,
    pub(super) checked: CheckedCall,
    pub(super) repairs: Vec<Repair>,
    pub(super) report: Option<Arc<Report>>,
    pub(super) lease: Lease<Record>,
    pub(super) run: u64,
}

/// The call that started a job, for as long as it waits.
pub(super) struct Waiter {
    pub(super) sender: oneshot::Sender<ToolResult>,
    /// Another arrival of the call may be waiting too.
    pub(super) may_repeat: bool,
}

impl Task {
    pub(super) fn spawn(mut self, runtime: &Handle, mut slot: Slot, waiter: Option<Waiter>) {
        slot.list_as(self.lease.key());
        let session = Session {
            cancellation: slot.live.cancellation.clone(),
            ..Session::clone(&self.conversation.0)
        };
        self.conversation = session.into_conversation();
        let span = (self.report.as_deref()).map_or_else(Span::none, Report::span);
        // Each part is boxed, so that a job which waits holds only what it needs for that.
        let mut task = Box::new(self);
        let work = async move {
            let result = Box::pin(task.supervise(&slot.live)).await;
            drop(slot);
            Box::pin(task.end(result, waiter)).await;
        };
        runtime.spawn(work.instrument(span));
    }

    async fn supervise(&mut self, live: &Arc<Live>) -> ToolResult {
        let (session, checked) = (&*self.conversation.0, &self.checked);
        let request =
            Request::with_id(checked.0.id.clone(), checked.name(), checked.0.valid.text());
        let (report, customized) = (self.report.as_ref(), self.customized.take());
        let call = Call::new(
            &self.conversation,
            &request,
            &self.entry,
            report,
            customized,
        );
        let call = call.with_key(&self.key).in_job(live);

        let mut is_overdue = false;
        let outcome = if live.cancellation.is_cancelled() && !live.is_takeover {
            Err(messages::cancelled())
        } else {
            let work = Box::pin(super::run_cleared(&call, &self.sent, checked));
            let renewals = keep_renewing(session.settings(), &mut self.lease, self.run, live);
            match select(work, Box::pin(renewals)).await {
                Either::Left((outcome, _)) => outcome,
                Either::Right((overdue, work)) => {
                    is_overdue = overdue;
                    work.await
                }
            }
        };
        let mut result = outcome.unwrap_or_else(|error| request.ended_by(Some(&self.entry), error));
        if is_overdue && result.error_kind() == Some(ErrorKind::Cancelled) {
            let limit = session.settings().limits.job_timeout;
            messages::add_sentence(&mut result.output.text, &messages::overdue(limit));
            let error = &mut result.details_mut().error;
            *error = error.take().map(|it| it.with_kind(ErrorKind::TimedOut));
        }
        redact::redact(session, &mut result);
        result
    }

    /// Gives the result to the call if that still waits, and otherwise to the store and the listeners.
    async fn end(&mut self, mut result: ToolResult, waiter: Option<Waiter>) {
        let settings = self.conversation.0.settings();
        let taken = waiter.filter(|waiter| !waiter.sender.is_closed());
        let taken = taken.and_then(|Waiter { sender, may_repeat }| {
            sender.send(result.clone()).ok().map(|()| may_repeat)
        });
        let kept_for = match taken {
            Some(false) => Duration::ZERO,
            Some(true) => settings.limits.lease,
            None => settings.limits.job_retention,
        };
        if let Err(error) = write_end(settings, &mut self.lease, &result, kept_for).await {
            tracing::error!(%error, tool = self.entry.name(), "a job's result could not be stored");
        }
        if let (None, Some(report)) = (taken, &self.report) {
            result.details_mut().repairs = std::mem::take(&mut self.repairs);
            redact::redact(&self.conversation.0, &mut result);
            compress::compress(&self.conversation, Some(&self.entry), &mut result).await;
            report.end(&result);
        }
    }
}

/// Renews the record with the job's progress, and passes on a cancellation that it finds there.
///
/// Ends with true once the job is out of time and has been told to stop, or with false if there is no timer.
async fn keep_renewing(
    settings: &Settings,
    lease: &mut Lease<Record>,
    run: u64,
    live: &Live,
) -> bool {
    let visit = move |record: &mut Record| {
        if record.cancelled {
            live.cancellation.cancel();
        }
        if let State::Running { progress, .. } = &mut record.state {
            *progress = live.progress();
        }
    };
    let held = Box::pin(lease.hold(run, visit));
    let ended = within(settings.limits.job_timeout, None, || held).await;
    let is_overdue = matches!(ended, Err(Stop::TimedOut));
    if is_overdue {
        live.cancellation.cancel();
    }
    is_overdue
}

/// Records the result, unless a run that took over has one there.
async fn write_end(
    settings: &Settings,
    lease: &mut Lease<Record>,
    result: &ToolResult,
    kept_for: Duration,
) -> Result<(), StoreError> {
    let mut form = bounded(result, &settings.limits);
    for writes in 1.. {
        let end = |record: &mut Record| {
            record.holder()?;
            record.state = State::Ended(Box::new(form.clone()));
            Some(kept_for)
        };
        match lease.edit(end).await {
            Ok(_) => break,
            Err(error) if writes > WHOLE_WRITES => return Err(error),
            Err(_) if writes == WHOLE_WRITES => {
                form = StoredResult::bounded(result, SHORT_RESULT_BYTES, SHORT_RESULT_BYTES);
            }
            Err(_) => _ = sleep(settings.limits.lease / 5, None).await,
        }
    }
    if settings.runner.is_some() {
        KeptRequest::of(settings, lease).forget().await?;
    }
    Ok(())
}

/// Goes on waiting for a lost job that was sent to a runner, if this manager can and no other is first.
pub(super) async fn take_over(
    reader: &Conversation,
    handle: &str,
) -> Result<Option<Record>, StoreError> {
    let (settings, core) = (reader.0.settings(), reader.0.core());
    let mut lease = job::lease(settings, &reader.0.durable_owner(), handle);
    let request = KeptRequest::of(settings, &lease).read().await?;
    let (Some(job), Ok(runtime)) = (request, Handle::try_current()) else {
        return lease.read().await;
    };
    let session = Session {
        id: Some(job.conversation_id().into()),
        parent: None,
        ..Session::clone(&reader.0)
    };
    let conversation = session.into_conversation();
    let entry = core.registry.snapshot().tools.exact(job.name()).cloned();
    let cleared = entry.and_then(|entry| {
        let request = Request::with_id(job.call_id().into(), job.name(), &job.arguments);
        let call = Call::new(&conversation, &request, &entry, None, None);
        let checked = decode::replace(&call, &job.arguments).ok()?;
        Some((entry.clone(), checked.with_inputs(job.inputs.clone())))
    });
    let Some((entry, checked)) = cleared else {
        return lease.read().await;
    };

    let run = new_run();
    let take = |record: &mut Record| {
        record.is_lost().then(|| {
            record.state = State::running(run, &settings.limits);
            settings.limits.running_job_retention()
        })
    };
    let record = lease.edit(take).await?;
    if record.as_ref().is_some_and(|record| record.is_held_by(run)) {
        let found = Some(Found {
            entry: &entry,
            is_exact: true,
        });
        let open = Report::open(
            &conversation,
            &job.call_id().into(),
            job.name(),
            &job.arguments,
            found,
        );
        let report = open.map(|open| {
            open.report().leave_to_job(handle);
            open.report().clone()
        });
        let task = Task {
            conversation,
            entry,
            customized: None,
            key: job.key,
            sent: checked.clone(),
            checked,
            repairs: Vec::new(),
            report,
            lease,
            run,
        };
        task.spawn(&runtime, core.jobs.adopt(reader.0.owner()), None);
    }
    Ok(record)
}
