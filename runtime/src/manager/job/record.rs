//! A job as it is stored, and its protocol with the store. What a release wrote must go on opening.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::guard::Owner;
use crate::manager::limits::Limits;
use crate::manager::runner::JobRequest;
use crate::manager::settings::Settings;
use crate::manager::stored_result::StoredResult;
use crate::store::{Holder, Lease, Leased, Store, StoreError, Version, unix_ms};
use crate::tool::{Progress, ToolResult};

#[derive(Serialize, Deserialize)]
pub(in crate::manager) struct Record {
    pub(in crate::manager) version: Version,
    pub(in crate::manager) tool: String,
    pub(in crate::manager) call_id: String,
    pub(in crate::manager) conversation_id: String,
    /// The provider holds the call open, and takes the result under its id.
    pub(in crate::manager) stays_open: bool,
    pub(in crate::manager) cancelled: bool,
    pub(in crate::manager) started_unix_ms: u64,
    pub(in crate::manager) updated_unix_ms: u64,
    pub(in crate::manager) expires_unix_ms: u64,
    pub(in crate::manager) state: State,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::manager) enum State {
    Running {
        run: u64,
        alive_until_unix_ms: u64,
        progress: Option<Progress>,
    },
    Ended(Box<StoredResult>),
}

impl State {
    /// A run that counts as alive for one more lease.
    pub(in crate::manager) fn running(run: u64, limits: &Limits) -> Self {
        Self::Running {
            run,
            alive_until_unix_ms: unix_ms(limits.lease),
            progress: None,
        }
    }
}

impl Leased for Record {
    const NAME: &str = "a job's record";

    fn holder(&self) -> Option<Holder> {
        match self.state {
            State::Running {
                run,
                alive_until_unix_ms,
                ..
            } => Some(Holder {
                run,
                alive_until_unix_ms,
            }),
            State::Ended(_) => None,
        }
    }

    fn set_alive_until(&mut self, unix_ms: u64) {
        if let State::Running {
            alive_until_unix_ms,
            ..
        } = &mut self.state
        {
            *alive_until_unix_ms = unix_ms;
        }
    }

    fn stamp(&mut self, kept_for: Duration) {
        (self.updated_unix_ms, self.expires_unix_ms) = (unix_ms(Duration::ZERO), unix_ms(kept_for));
    }
}

/// A job's result as it is kept or sent.
pub(in crate::manager) fn bounded(result: &ToolResult, limits: &Limits) -> StoredResult {
    let room = limits.job_result_bytes;
    StoredResult::bounded(result, room, room.min(limits.result_bytes))
}

pub(in crate::manager) fn key(owner: &Owner, handle: &str) -> Arc<str> {
    format!("job:{owner}:{handle}").into()
}

pub(in crate::manager) fn lease(settings: &Settings, owner: &Owner, handle: &str) -> Lease<Record> {
    let (store, limits) = (settings.store.clone(), &settings.limits);
    let (term, kept_for) = (limits.lease, limits.running_job_retention());
    Lease::new(store, key(owner, handle), term, kept_for)
}

/// Writes a new job's record, and says whether it did: not if there is one, unless that is lost and
/// the job `may_repeat`.
pub(in crate::manager) async fn create(
    lease: &mut Lease<Record>,
    mut record: Record,
    may_repeat: bool,
) -> Result<bool, StoreError> {
    while !lease.replace(&mut record).await? {
        if (lease.seen()?).is_some_and(|found| !(may_repeat && found.is_lost())) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The handles of one owner's jobs.
pub(in crate::manager) async fn handles(
    settings: &Settings,
    owner: &Owner,
) -> Result<Vec<String>, StoreError> {
    let prefix = key(owner, "");
    let keys = settings.store.keys(&prefix).await?;
    let handles = keys.iter().filter_map(|key| key.strip_prefix(&*prefix));
    Ok(handles.map(str::to_owned).collect())
}

/// What a runner was sent, for whoever has to take over. It may be large, so renewals leave it alone.
pub(in crate::manager) struct KeptRequest<'a> {
    store: &'a dyn Store,
    key: String,
    kept_for: Duration,
}

impl<'a> KeptRequest<'a> {
    pub(in crate::manager) fn of(settings: &'a Settings, job: &Lease<Record>) -> Self {
        Self {
            store: &*settings.store,
            key: job.key().replacen("job:", "job-request:", 1),
            kept_for: job.kept_for(),
        }
    }

    pub(in crate::manager) async fn write(self, request: &JobRequest) -> Result<(), StoreError> {
        let bytes = serde_json::to_vec(request).map_err(StoreError::new)?;
        self.store.put(&self.key, bytes, self.kept_for).await
    }

    pub(in crate::manager) async fn read(self) -> Result<Option<JobRequest>, StoreError> {
        let bytes = self.store.get(&self.key).await?;
        let request = bytes.as_deref().map(serde_json::from_slice).transpose();
        request.map_err(|error| StoreError::new(format!("a job's request cannot be read: {error}")))
    }

    pub(in crate::manager) async fn forget(self) -> Result<(), StoreError> {
        self.store.take(&self.key).await.map(drop)
    }
}
