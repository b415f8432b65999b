//! The journal: each call with effects is recorded under its key before it starts, and its result afterwards.
//!
//! This is the protocol with the store. `call/journal.rs` is the stage that uses it.

mod record;
mod unfinished;

use std::time::Duration;

use tokio::time::Instant;

pub(super) use record::{Record, State};
pub use unfinished::UnfinishedCall;

use super::limits::Limits;
use super::settings::Settings;
use super::wait::sleep;
use crate::guard::Owner;
use crate::store::{Lease, Leased, StoreError, new_run, unix_ms};
use crate::tool::{Inputs, ToolResult};

/// A call that waits for another's result looks for it after this long, and then at twice the interval.
const FIRST_POLL: Duration = Duration::from_millis(2);
const LONGEST_POLL: Duration = Duration::from_millis(250);

/// One call's entry.
pub(super) struct Journal<'a> {
    limits: &'a Limits,
    entry: Lease<Record>,
}

/// A call that this process has recorded as started.
pub(super) struct Run {
    entry: Lease<Record>,
    record: Record,
    id: u64,
    /// An earlier run of the call started and was lost.
    pub(super) took_over: bool,
}

/// What is known of an earlier arrival of a call.
pub(super) enum Earlier {
    /// Its result, with the arguments that ran, and its plans and answers.
    Finished(Box<ToolResult>, Inputs),
    /// It started, and its process is gone.
    Lost,
    /// It is still running after the queue timeout.
    Running,
}

impl<'a> Journal<'a> {
    pub(super) fn new(settings: &'a Settings, owner: &Owner, key: &str) -> Self {
        Self {
            limits: &settings.limits,
            entry: entry(settings, &format!("journal:{owner}:{key}")),
        }
    }

    /// What became of an earlier arrival, if there was one. Waits while that is running.
    pub(super) async fn look_up(mut self) -> Result<Option<Earlier>, StoreError> {
        let found = self.entry.read().await?;
        self.wait_for_end(found, false).await
    }

    /// Records the start, unless the call has been here before. `may_repeat` lets it take over from a lost run.
    pub(super) async fn start(
        mut self,
        mut record: Record,
        may_repeat: bool,
    ) -> Result<Result<Run, Earlier>, StoreError> {
        let (id, mut took_over) = (new_run(), false);
        loop {
            record.state = State::Started {
                run: id,
                renewals: 0,
                alive_until_unix_ms: unix_ms(self.limits.lease),
            };
            if self.entry.replace(&mut record).await? {
                return Ok(Ok(Run {
                    entry: self.entry,
                    record,
                    id,
                    took_over,
                }));
            }
            took_over = match self.wait_for_end(self.entry.seen()?, may_repeat).await? {
                None => false,
                Some(Earlier::Lost) if may_repeat => true,
                Some(earlier) => return Ok(Err(earlier)),
            };
        }
    }

    /// Records that the call ended without starting, unless it has been here before.
    pub(super) async fn settle(
        mut self,
        mut record: Record,
    ) -> Result<Option<Earlier>, StoreError> {
        while !self.entry.replace(&mut record).await? {
            if let Some(earlier) = self.wait_for_end(self.entry.seen()?, false).await? {
                return Ok(Some(earlier));
            }
        }
        Ok(None)
    }

    /// Keeps the entry, if there is one, for longer than a ticket that has just been written.
    pub(super) async fn prolong(mut self) -> Result<(), StoreError> {
        self.entry.read().await?;
        self.entry.prolong().await;
        Ok(())
    }

    /// `None` if there is no entry, or its run gave it up before it started.
    ///
    /// An entry that answers a call is kept for its whole time again, since a spent ticket can be resumed for as long.
    async fn wait_for_end(
        &mut self,
        mut found: Option<Record>,
        will_take_over: bool,
    ) -> Result<Option<Earlier>, StoreError> {
        let (began, mut interval) = (Instant::now(), FIRST_POLL);
        while found.as_ref().is_some_and(Record::is_alive) {
            if began.elapsed() > self.limits.queue_timeout || sleep(interval, None).await.is_err() {
                return Ok(Some(Earlier::Running));
            }
            interval = LONGEST_POLL.min(2 * interval);
            found = self.entry.read().await?;
        }
        let earlier = found.map(Earlier::of);
        if !(will_take_over && matches!(earlier, Some(Earlier::Lost))) {
            self.entry.prolong().await;
        }
        Ok(earlier)
    }
}

impl Earlier {
    /// For an entry that no process is renewing.
    fn of(record: Record) -> Self {
        let State::Finished(stored) = record.state else {
            return Self::Lost;
        };
        let mut result = stored.restore();
        result.details_mut().arguments = record.arguments;
        Self::Finished(Box::new(result), record.inputs)
    }
}

impl Run {
    pub(super) fn keep_renewing(&mut self) -> impl Future<Output = ()> {
        self.entry.hold(self.id, |_| {})
    }

    /// Records the result, in place of whatever is there: a run that has taken over has none yet, or an equal one.
    pub(super) async fn finish(mut self, state: State) -> Result<(), StoreError> {
        self.record.state = state;
        self.entry.overwrite(&mut self.record).await
    }

    /// Gives the call up without a result. If it cannot have taken effect, the journal forgets it.
    pub(super) async fn release(mut self, may_have_run: bool) -> Result<(), StoreError> {
        let kept_for = match may_have_run || self.took_over {
            true => self.entry.kept_for(),
            false => Duration::ZERO,
        };
        let stop = |record: &mut Record| {
            record.is_held_by(self.id).then(|| {
                record.state = State::Stopped;
                kept_for
            })
        };
        self.entry.edit(stop).await.map(drop)
    }
}

fn entry(settings: &Settings, key: &str) -> Lease<Record> {
    let (store, limits) = (settings.store.clone(), &settings.limits);
    Lease::new(store, key.into(), limits.lease, limits.journal_retention)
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
        if let Some(record) = entry(settings, &key)
            .read()
            .await?
            .filter(Record::is_unfinished)
        {
            let call = UnfinishedCall::new(key.rsplit(':').next().unwrap_or_default(), record);
            calls.insert(
                calls.partition_point(|other| other.started() <= call.started()),
                call,
            );
        }
    }
    Ok(calls)
}
