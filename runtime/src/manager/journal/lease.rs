//! A started entry, which its process renews for as long as the call runs.

use std::sync::Arc;
use std::time::Duration;

use super::record::{Record, State, unix_ms};
use crate::manager::settings::Settings;
use crate::manager::wait::sleep;
use crate::store::{Claim, Store, StoreError};

pub(in crate::manager) struct Lease {
    store: Arc<dyn Store>,
    key: String,
    record: Record,
    /// The entry as it was last written. Every change is a claim against these bytes, so that a
    /// renewal which the store gets late can undo nothing.
    written: Vec<u8>,
    term: Duration,
    kept_for: Duration,
    /// An earlier run of the call started and was lost.
    pub(in crate::manager) took_over: bool,
}

impl Lease {
    pub(super) fn new(
        settings: &Settings,
        key: String,
        record: Record,
        written: Vec<u8>,
        took_over: bool,
    ) -> Self {
        Self {
            store: settings.store.clone(),
            key,
            record,
            written,
            term: settings.limits.journal_lease,
            kept_for: settings.limits.journal_time,
            took_over,
        }
    }

    /// Renews the entry three times in each term, until this is dropped or another run takes over.
    pub(in crate::manager) async fn keep_renewing(&mut self) {
        while sleep(self.term / 3, None).await.is_ok() {
            if let State::Started {
                renewals,
                alive_until_unix_ms,
                ..
            } = &mut self.record.state
            {
                (*renewals, *alive_until_unix_ms) = (*renewals + 1, unix_ms(self.term));
            }
            match async { self.replace(self.record.write()?, self.kept_for).await }.await {
                Ok(true) => {}
                Ok(false) => return,
                Err(error) => tracing::warn!(%error, "a journal entry could not be renewed"),
            }
        }
    }

    /// Records the result, in place of whatever is there: a run that has taken over has none yet, or an equal one.
    pub(in crate::manager) async fn finish(mut self, state: State) -> Result<(), StoreError> {
        self.record.state = state;
        self.store
            .put(&self.key, self.record.write()?, self.kept_for)
            .await
    }

    /// Gives the call up without a result. If it cannot have taken effect, the journal forgets it.
    pub(in crate::manager) async fn release(
        mut self,
        may_have_run: bool,
    ) -> Result<(), StoreError> {
        let run = std::mem::replace(&mut self.record.state, State::Stopped);
        let stopped = self.record.write()?;
        self.record.state = run;
        let kept_for = if may_have_run || self.took_over {
            self.kept_for
        } else {
            Duration::ZERO
        };
        self.replace(stopped, kept_for).await.map(drop)
    }

    /// Says whether the entry was still this run's.
    async fn replace(&mut self, value: Vec<u8>, kept_for: Duration) -> Result<bool, StoreError> {
        loop {
            match claim(
                &*self.store,
                &self.key,
                Some(&self.written),
                value.clone(),
                kept_for,
            )
            .await?
            {
                Claim::Won => {
                    self.written = value;
                    return Ok(true);
                }
                // A renewal whose answer was lost.
                Claim::Lost(Some(found))
                    if found != self.written
                        && run_of(&Record::read(&found)?) == run_of(&self.record) =>
                {
                    self.written = found;
                }
                Claim::Lost(_) => return Ok(false),
            }
        }
    }
}

fn run_of(record: &Record) -> Option<u64> {
    match record.state {
        State::Started { run, .. } => Some(run),
        State::Stopped | State::Finished(_) => None,
    }
}

pub(in crate::manager) async fn claim(
    store: &dyn Store,
    key: &str,
    expected: Option<&[u8]>,
    value: Vec<u8>,
    kept_for: Duration,
) -> Result<Claim, StoreError> {
    let claim = store.claim(key, expected, value, kept_for);
    claim
        .ok_or_else(|| StoreError::new("the store has no atomic claim"))?
        .await
}
