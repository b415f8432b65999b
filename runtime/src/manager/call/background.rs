//! Makes a job of a cleared call, and gives its result, or after a short wait its handle.

use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::key::digest;
use super::state::Call;
use super::task::{Task, Waiter};
use super::{decode, dispatch, watch};
use crate::arguments::Repair;
use crate::guard::CheckedCall;
use crate::manager::catalog;
use crate::manager::job::{self, KeptRequest, Live, Record, State};
use crate::manager::messages;
use crate::manager::registry::{Entry, Found};
use crate::manager::wait::{Stop, within};
use crate::store::{Lease, StoreError, Version, new_run, unix_ms};
use crate::tool::{BoxFuture, Status, ToolError, ToolResult};

/// A call that is to be a job.
pub(super) struct Background<'a> {
    call: &'a Call<'a>,
    entry: &'a Arc<Entry>,
    handle: String,
    wait: Duration,
    has_wait_tool: bool,
}

impl<'a> Background<'a> {
    /// `None` if the call is to run to its end, as most do.
    #[inline]
    pub(super) fn of(call: &'a Call<'a>, found: Option<Found<'a>>) -> Option<Box<Self>> {
        let entry = found.filter(|_| call.entry.is_background)?.entry;
        Self::new(call, entry)
    }

    fn new(call: &'a Call<'a>, entry: &'a Arc<Entry>) -> Option<Box<Self>> {
        let session = call.session();
        // Code has no use for a handle, and neither has a model that cannot wait for it.
        if call.request.runs_to_end || session.is_called_by_tool() {
            return None;
        }
        let has_wait_tool = catalog::offers_wait_tool(call.conversation);
        let usual = has_wait_tool.then_some(call.settings().limits.job_wait);
        Some(Box::new(Self {
            call,
            entry,
            wait: session.job_wait.unwrap_or(usual)?,
            // The key itself is known to other services.
            handle: digest(&["job", call.key().text(session)]),
            has_wait_tool,
        }))
    }

    /// The answer of the job that an earlier arrival started, so that nobody is asked about it again.
    pub(super) fn look_up(&self) -> BoxFuture<'_, Result<Option<ToolResult>, ToolError>> {
        Box::pin(async move {
            match self.call.key().may_repeat() {
                true => self.rejoin(self.may_restart()).await,
                false => Ok(None),
            }
        })
    }

    /// Records the job, spawns it, and waits a little.
    pub(super) fn start(
        &self,
        sent: CheckedCall,
        checked: CheckedCall,
        repairs: Vec<Repair>,
    ) -> BoxFuture<'_, Result<ToolResult, ToolError>> {
        Box::pin(async move {
            let (call, session, settings) = (self.call, self.call.session(), self.call.settings());
            let runtime = Handle::try_current().map_err(|_| messages::no_timer())?;
            let slot = (session.core().jobs).admit(session.owner(), &settings.limits)?;
            let mut lease = job::lease(settings, &session.durable_owner(), &self.handle);
            let run = new_run();
            let created = self.record(&mut lease, run, &checked).await;
            if !created.map_err(messages::unrecorded)? {
                drop(slot);
                return self.rejoin(false).await?.ok_or_else(messages::lost);
            }

            // After a pause, the model's own arguments are in the slot alone.
            let first = call.request.pause.and_then(|slot| slot.sent.get());
            let first = first.and_then(|arguments| decode::replace(call, arguments).ok());
            let (sender, receiver) = oneshot::channel();
            let live = slot.live.clone();
            let task = Task {
                conversation: call.conversation.clone(),
                entry: self.entry.clone(),
                customized: call.customized.clone(),
                key: call.key().text(session).to_owned(),
                sent: first.unwrap_or(sent),
                checked,
                repairs,
                report: call.report.cloned(),
                lease,
                run,
            };
            let waiter = Waiter {
                sender,
                may_repeat: call.key().may_repeat(),
            };
            task.spawn(&runtime, slot, Some(waiter));
            self.wait_for(&live, receiver).await
        })
    }

    /// Says whether the job is this arrival's to run.
    async fn record(
        &self,
        lease: &mut Lease<Record>,
        run: u64,
        checked: &CheckedCall,
    ) -> Result<bool, StoreError> {
        let (call, settings) = (self.call, self.call.settings());
        let record = Record {
            version: Version,
            tool: call.entry.name().to_owned(),
            call_id: call.request.id.to_string(),
            conversation_id: call.session().id().to_owned(),
            stays_open: self.may_stay_open(),
            cancelled: false,
            started_unix_ms: unix_ms(Duration::ZERO),
            updated_unix_ms: 0,
            expires_unix_ms: 0,
            state: State::running(run, &settings.limits),
        };
        let is_created = job::create(lease, record, self.may_restart()).await?;
        if is_created && dispatch::runner(call).is_some() {
            let request = dispatch::request(call, checked);
            if let Err(error) = KeptRequest::of(settings, lease).write(&request).await {
                // Nothing has run, so a later arrival must not find the job lost.
                _ = lease.edit(|_| Some(Duration::ZERO)).await;
                return Err(error);
            }
        }
        Ok(is_created)
    }

    async fn wait_for(
        &self,
        live: &Live,
        mut receiver: oneshot::Receiver<ToolResult>,
    ) -> Result<ToolResult, ToolError> {
        // Nobody has the handle yet, so nobody else could stop the job.
        let unclaimed = CancelOnDrop(live);
        if !self.wait.is_zero() {
            let (signal, answer) = (Some(self.call.cancellation()), &mut receiver);
            match within(self.wait, signal, move || Box::pin(answer)).await {
                Ok(result) => return result.map_err(|_| messages::lost()),
                Err(Stop::Cancelled) => {
                    drop(unclaimed);
                    return receiver.await.map_err(|_| messages::lost());
                }
                Err(_) => {}
            }
        }
        std::mem::forget(unclaimed);
        receiver.close();
        if let Ok(result) = receiver.try_recv() {
            return Ok(result);
        }
        if let Some(report) = self.call.report {
            report.leave_to_job(&self.handle);
        }
        Ok(self.running(self.may_stay_open()))
    }

    /// `None` if there is no such job, or it is lost and `may_restart`.
    async fn rejoin(&self, may_restart: bool) -> Result<Option<ToolResult>, ToolError> {
        let job = watch::wait(self.call.conversation, &self.handle, self.wait).await;
        let job = job.map_err(messages::unrecorded)?;
        let Some(job) = job.filter(|job| !(job.is_lost && may_restart)) else {
            return Ok(None);
        };
        Ok(Some(match job.result {
            Some(result) => ToolResult {
                id: self.call.request.id.clone(),
                attempts: 0,
                ..result
            },
            None => self.running(job.stays_open),
        }))
    }

    /// Whether a lost job may be started again. Where there is a journal, that has the last word.
    fn may_restart(&self) -> bool {
        self.call.spec().is_idempotent() || self.call.entry.is_journalled
    }

    /// A late result goes out with a later reply of the same conversation, so somebody must hold that.
    fn may_stay_open(&self) -> bool {
        let is_allowed = (self.call.request.parsed).is_some_and(|call| call.may_stay_open);
        is_allowed && self.has_wait_tool && !self.call.session().is_one_off
    }

    fn running(&self, stays_open: bool) -> ToolResult {
        let (call, handle) = (self.call, &self.handle);
        call.session().follow_job(handle);
        let text = messages::running(handle, self.has_wait_tool, stays_open);
        let mut result = (call.request).success(call.entry, text.into(), 0, Duration::ZERO);
        result.status = Status::Running;
        let details = result.details_mut();
        (details.job, details.stays_open) = (Some(handle.clone()), stays_open);
        result
    }
}

struct CancelOnDrop<'a>(&'a Live);

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        self.0.cancellation.cancel();
    }
}
