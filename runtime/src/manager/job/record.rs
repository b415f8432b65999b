//! A job as it is stored, and its protocol with the store. What a release wrote must go on opening.

use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::guard::Owner;
use crate::manager::journal::{claim, unix_ms};
use crate::manager::limits::Limits;
use crate::manager::runner::JobRequest;
use crate::manager::settings::Settings;
use crate::manager::stored_result::StoredResult;
use crate::store::{Claim, StoreError, Version};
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
        /// Tells this run from one that takes over from it.
        run: u64,
        alive_until_unix_ms: u64,
        progress: Option<Progress>,
    },
    Ended(Box<StoredResult>),
}

impl State {
    /// A run that counts as alive for one more lease.
    pub(in crate::manager) fn running(
        run: u64,
        progress: Option<Progress>,
        limits: &Limits,
    ) -> Self {
        Self::Running {
            run,
            alive_until_unix_ms: unix_ms(limits.journal_lease),
            progress,
        }
    }

    pub(in crate::manager) fn run(&self) -> Option<u64> {
        match self {
            Self::Running { run, .. } => Some(*run),
            Self::Ended(_) => None,
        }
    }

    /// Whether its process has stopped renewing it.
    pub(in crate::manager) fn is_lost(&self) -> bool {
        matches!(self, Self::Running { alive_until_unix_ms, .. } if *alive_until_unix_ms <= unix_ms(Duration::ZERO))
    }
}

/// A job's result as it is kept or sent.
pub(in crate::manager) fn bounded(result: &ToolResult, limits: &Limits) -> StoredResult {
    let room = limits.job_result_bytes;
    StoredResult::bounded(result, room, room.min(limits.result_bytes))
}

/// One job's keys in the store.
pub(in crate::manager) struct Stored {
    pub(in crate::manager) key: Arc<str>,
    /// The record as it was last read or written. Every change is a claim against these bytes.
    seen: Option<Vec<u8>>,
}

impl Stored {
    pub(in crate::manager) fn new(owner: &Owner, handle: &str) -> Self {
        Self {
            key: format!("job:{owner}:{handle}").into(),
            seen: None,
        }
    }

    pub(in crate::manager) async fn read(
        &mut self,
        settings: &Settings,
    ) -> Result<Option<Record>, StoreError> {
        self.seen = settings.store.get(&self.key).await?;
        self.seen.as_deref().map(decode).transpose()
    }

    /// Writes a new job's record, and says whether it did: not if there is one, unless that is lost and
    /// the job `may_repeat`.
    pub(in crate::manager) async fn create(
        &mut self,
        settings: &Settings,
        mut record: Record,
        may_repeat: bool,
    ) -> Result<bool, StoreError> {
        let kept_for = settings.limits.running_job_retention();
        while !self.replace(settings, &mut record, kept_for).await? {
            if let Some(found) = self.seen.as_deref()
                && !(may_repeat && decode::<Record>(found)?.state.is_lost())
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Changes the record, and gives it as it then is. `change` says how long to keep it, or `None` to leave it.
    pub(in crate::manager) async fn edit(
        &mut self,
        settings: &Settings,
        change: impl Fn(&mut Record) -> Option<Duration>,
    ) -> Result<Option<Record>, StoreError> {
        if self.seen.is_none() {
            self.read(settings).await?;
        }
        while let Some(bytes) = &self.seen {
            let mut record = decode(bytes)?;
            match change(&mut record) {
                Some(kept_for) if !self.replace(settings, &mut record, kept_for).await? => {}
                _ => return Ok(Some(record)),
            }
        }
        Ok(None)
    }

    async fn replace(
        &mut self,
        settings: &Settings,
        record: &mut Record,
        kept_for: Duration,
    ) -> Result<bool, StoreError> {
        record.updated_unix_ms = unix_ms(Duration::ZERO);
        record.expires_unix_ms = unix_ms(kept_for);
        let (value, seen) = (encode(record)?, self.seen.as_deref());
        let claimed = claim(&*settings.store, &self.key, seen, value.clone(), kept_for).await?;
        let is_won = claimed == Claim::Won;
        self.seen = match claimed {
            Claim::Won => Some(value),
            Claim::Lost(found) => found,
        };
        Ok(is_won)
    }

    /// Keeps what a runner was sent, for whoever has to take over. It may be large, so renewals leave it alone.
    pub(in crate::manager) async fn keep_request(
        &self,
        settings: &Settings,
        request: &JobRequest,
    ) -> Result<(), StoreError> {
        let (key, kept_for) = (self.request_key(), settings.limits.running_job_retention());
        settings.store.put(&key, encode(request)?, kept_for).await
    }

    pub(in crate::manager) async fn request(
        &self,
        settings: &Settings,
    ) -> Result<Option<JobRequest>, StoreError> {
        let bytes = settings.store.get(&self.request_key()).await?;
        bytes.as_deref().map(decode).transpose()
    }

    pub(in crate::manager) async fn forget_request(
        &self,
        settings: &Settings,
    ) -> Result<(), StoreError> {
        settings.store.take(&self.request_key()).await.map(drop)
    }

    fn request_key(&self) -> String {
        self.key.replacen("job:", "job-request:", 1)
    }
}

/// The handles of one owner's jobs.
pub(in crate::manager) async fn handles(
    settings: &Settings,
    owner: &Owner,
) -> Result<Vec<String>, StoreError> {
    let prefix = Stored::new(owner, "").key;
    let keys = settings.store.keys(&prefix).await?;
    let handles = keys.iter().filter_map(|key| key.strip_prefix(&*prefix));
    Ok(handles.map(str::to_owned).collect())
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, StoreError> {
    serde_json::from_slice(bytes)
        .map_err(|error| StoreError::new(format!("a job's record cannot be read: {error}")))
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>, StoreError> {
    serde_json::to_vec(value).map_err(StoreError::new)
}
