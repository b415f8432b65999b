//! The journal: each call with effects is recorded under its key before it starts, and its result afterwards.
//!
//! This is the protocol with the store. `call/journal.rs` is the stage that uses it.

mod lease;
mod record;
mod unfinished;

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use tokio::time::Instant;

pub(super) use lease::{Lease, claim};
pub(super) use record::{Record, State, unix_ms};
pub use unfinished::UnfinishedCall;

use super::settings::Settings;
use super::wait::sleep;
use crate::guard::Owner;
use crate::store::{Claim, StoreError};
use crate::tool::{Inputs, ToolResult};

/// A call that waits for another's result looks for it after this long, and then at twice the interval.
const FIRST_POLL: Duration = Duration::from_millis(2);
const LONGEST_POLL: Duration = Duration::from_millis(250);

/// One call's entry.
pub(super) struct Journal<'a> {
    settings: &'a Settings,
    key: String,
}

/// What is known of an earlier arrival of a call.
pub(super) enum Earlier {
    /// Its result, with the arguments that ran, and its plans and answers.
    Finished(Box<ToolResult>, Inputs),
    /// It started, and its process is gone. These are the entry's bytes.
    Lost(Vec<u8>),
    /// It is still running after the queue timeout.
    Running,
}

impl<'a> Journal<'a> {
    pub(super) fn new(settings: &'a Settings, owner: &Owner, key: &str) -> Self {
        let key = format!("journal:{owner}:{key}");
        Self { settings, key }
    }

    /// What became of an earlier arrival, if there was one. Waits while that is running.
    pub(super) async fn look_up(&self) -> Result<Option<Earlier>, StoreError> {
        self.wait_for_end(self.settings.store.get(&self.key).await?)
            .await
    }

    /// Records the start, unless the call has been here before. `may_repeat` lets it take over from a lost run.
    pub(super) async fn start(
        self,
        mut record: Record,
        may_repeat: bool,
    ) -> Result<Result<Lease, Earlier>, StoreError> {
        let run = new_run();
        let mut lost = None;
        loop {
            record.state = State::Started {
                run,
                renewals: 0,
                alive_until_unix_ms: unix_ms(self.settings.limits.journal_lease),
            };
            let value = record.write()?;
            let Claim::Lost(found) = self.claim(lost.as_deref(), value.clone()).await? else {
                return Ok(Ok(Lease::new(
                    self.settings,
                    self.key,
                    record,
                    value,
                    lost.is_some(),
                )));
            };
            lost = match self.wait_for_end(found).await? {
                None => None,
                Some(Earlier::Lost(bytes)) if may_repeat => Some(bytes),
                Some(earlier) => return Ok(Err(earlier)),
            };
        }
    }

    /// Records that the call ended without starting, unless it has been here before.
    pub(super) async fn settle(&self, record: &Record) -> Result<Option<Earlier>, StoreError> {
        while let Claim::Lost(found) = self.claim(None, record.write()?).await? {
            if let Some(earlier) = self.wait_for_end(found).await? {
                return Ok(Some(earlier));
            }
        }
        Ok(None)
    }

    /// Keeps the entry, if there is one, for longer than a ticket that has just been written.
    pub(super) async fn prolong(&self) -> Result<(), StoreError> {
        if let Some(bytes) = self.settings.store.get(&self.key).await? {
            self.keep(&bytes).await;
        }
        Ok(())
    }

    /// Starts the entry's time anew. A spent ticket can be resumed again for as long, and needs it.
    async fn keep(&self, bytes: &[u8]) {
        if let Err(error) = self.claim(Some(bytes), bytes.to_vec()).await {
            tracing::warn!(%error, "a journal entry could not be kept for longer");
        }
    }

    async fn claim(&self, expected: Option<&[u8]>, value: Vec<u8>) -> Result<Claim, StoreError> {
        claim(
            &*self.settings.store,
            &self.key,
            expected,
            value,
            self.settings.limits.journal_time,
        )
        .await
    }

    /// `None` if there is no entry, or its run gave it up before it started.
    async fn wait_for_end(
        &self,
        mut found: Option<Vec<u8>>,
    ) -> Result<Option<Earlier>, StoreError> {
        let limits = &self.settings.limits;
        let (began, mut interval) = (Instant::now(), FIRST_POLL);
        let mut renewed = began;
        while let Some(bytes) = found {
            let record = Record::read(&bytes)?;
            if let State::Finished(stored) = &record.state {
                self.keep(&bytes).await;
                let mut result = stored.restore();
                result.details_mut().arguments = record.arguments;
                return Ok(Some(Earlier::Finished(Box::new(result), record.inputs)));
            }
            // The second test holds even if the other process's clock is far ahead.
            if !record.is_alive() || renewed.elapsed() > limits.journal_lease {
                self.keep(&bytes).await;
                return Ok(Some(Earlier::Lost(bytes)));
            }
            if began.elapsed() > limits.queue_timeout || sleep(interval, None).await.is_err() {
                return Ok(Some(Earlier::Running));
            }
            interval = LONGEST_POLL.min(2 * interval);
            found = self.settings.store.get(&self.key).await?;
            if found.as_ref() != Some(&bytes) {
                renewed = Instant::now();
            }
        }
        Ok(None)
    }
}

/// A number that tells one run of a call from another.
pub(super) fn new_run() -> u64 {
    // Not from `fastrand`, which a program may seed alike in all its processes.
    RandomState::new().hash_one(std::process::id())
}

/// The calls of one owner, or of all, that started and have not come to their end, oldest first.
pub(super) async fn unfinished(
    settings: &Settings,
    owner: Option<&Owner>,
) -> Result<Vec<UnfinishedCall>, StoreError> {
    let prefix = owner.map_or_else(
        || "journal:".to_owned(),
        |owner| format!("journal:{owner}:"),
    );
    let mut calls: Vec<UnfinishedCall> = Vec::new();
    for key in settings.store.keys(&prefix).await? {
        let Some(bytes) = settings.store.get(&key).await? else {
            continue;
        };
        let record = Record::read(&bytes)?;
        if record.is_unfinished() {
            let call = UnfinishedCall::new(key.rsplit(':').next().unwrap_or_default(), record);
            calls.insert(
                calls.partition_point(|other| other.started() <= call.started()),
                call,
            );
        }
    }
    Ok(calls)
}
