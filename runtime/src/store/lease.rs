//! Work that is one process's for as long as that keeps renewing its record.

use std::hash::{BuildHasher, RandomState};
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::Instant;

use super::timeout::timer;
use super::{Claim, Store, StoreError, claim};

/// A record that says which run holds it, and until when.
pub(crate) trait Leased: Serialize + DeserializeOwned {
    /// What errors call it.
    const NAME: &str;

    /// `None` once the work has ended.
    fn holder(&self) -> Option<Holder>;

    fn set_alive_until(&mut self, unix_ms: u64);

    /// Notes that the record is about to be written.
    fn stamp(&mut self, _kept_for: Duration) {}

    fn is_held_by(&self, run: u64) -> bool {
        self.holder().is_some_and(|holder| holder.run == run)
    }

    fn is_alive(&self) -> bool {
        let now = unix_ms(Duration::ZERO);
        (self.holder()).is_some_and(|holder| holder.alive_until_unix_ms > now)
    }

    /// Whether its holder has stopped renewing it.
    fn is_lost(&self) -> bool {
        self.holder().is_some() && !self.is_alive()
    }
}

pub(crate) struct Holder {
    /// Tells this run from one that takes over from it.
    pub(crate) run: u64,
    pub(crate) alive_until_unix_ms: u64,
}

/// One record in the store, for its holder and for those who watch it.
pub(crate) struct Lease<T> {
    store: Arc<dyn Store>,
    key: Arc<str>,
    term: Duration,
    /// How long the record is kept, unless an edit says otherwise.
    kept_for: Duration,
    /// The record as it was last read or written, and since when it has been so. Every change is a claim
    /// against these bytes, so that a renewal which the store gets late can undo nothing.
    seen: Option<(Vec<u8>, Instant)>,
    record: PhantomData<fn() -> T>,
}

impl<T: Leased> Lease<T> {
    pub(crate) fn new(
        store: Arc<dyn Store>,
        key: Arc<str>,
        term: Duration,
        kept_for: Duration,
    ) -> Self {
        Self {
            store,
            key,
            term,
            kept_for,
            seen: None,
            record: PhantomData,
        }
    }

    pub(crate) fn key(&self) -> &Arc<str> {
        &self.key
    }

    pub(crate) fn kept_for(&self) -> Duration {
        self.kept_for
    }

    /// The record as it was last read or written.
    pub(crate) fn seen(&self) -> Result<Option<T>, StoreError> {
        let record = self.seen_bytes().map(serde_json::from_slice).transpose();
        record.map_err(|error| StoreError::new(format!("{} cannot be read: {error}", T::NAME)))
    }

    /// Reads the record again. One that has stayed the same for a whole term is lost, whatever it says.
    pub(crate) async fn read(&mut self) -> Result<Option<T>, StoreError> {
        let found = self.store.get(&self.key).await?;
        self.see(found);
        let is_stale = (self.seen.as_ref()).is_some_and(|(_, since)| since.elapsed() > self.term);
        match self.seen()? {
            Some(record) if is_stale && record.is_alive() => Box::pin(self.expire(record)).await,
            record => Ok(record),
        }
    }

    /// Tells other readers too, since the holder's clock was ahead. If it lives, its next renewal undoes this.
    async fn expire(&mut self, mut record: T) -> Result<Option<T>, StoreError> {
        record.set_alive_until(0);
        match self.replace(&mut record).await {
            Ok(false) => self.seen(),
            Ok(true) | Err(_) => Ok(Some(record)),
        }
    }

    /// Writes the record if the store still has what was last seen, and says whether it did.
    pub(crate) async fn replace(&mut self, record: &mut T) -> Result<bool, StoreError> {
        self.swap(encode(record, self.kept_for)?, self.kept_for)
            .await
    }

    /// Writes the record in place of whatever is there.
    pub(crate) async fn overwrite(self, record: &mut T) -> Result<(), StoreError> {
        let value = encode(record, self.kept_for)?;
        self.store.put(&self.key, value, self.kept_for).await
    }

    /// Changes the record, and gives it as it then is. `change` says how long to keep it, or `None` to leave it.
    pub(crate) async fn edit(
        &mut self,
        change: impl Fn(&mut T) -> Option<Duration>,
    ) -> Result<Option<T>, StoreError> {
        if self.seen.is_none() {
            self.read().await?;
        }
        while let Some(mut record) = self.seen()? {
            match change(&mut record) {
                Some(kept_for) if !self.swap(encode(&mut record, kept_for)?, kept_for).await? => {}
                _ => return Ok(Some(record)),
            }
        }
        Ok(None)
    }

    /// Starts anew the time for which the record is kept, unless it has changed since it was seen.
    pub(crate) async fn prolong(&self) {
        let Some(bytes) = self.seen_bytes() else {
            return;
        };
        let (store, value) = (&*self.store, bytes.to_vec());
        if let Err(error) = claim(store, &self.key, Some(bytes), value, self.kept_for).await {
            tracing::warn!(%error, "{} could not be kept for longer", T::NAME);
        }
    }

    /// Renews the record whenever it is `run`'s, until this is dropped. It ends only if there is no timer.
    ///
    /// `visit` sees the record at each renewal, and may add to it.
    pub(crate) async fn hold(&mut self, run: u64, visit: impl Fn(&mut T)) {
        while until_renewal(self.term).await {
            // Boxed, since a holder mostly waits.
            if let Err(error) = Box::pin(self.renew(run, &visit)).await {
                tracing::warn!(%error, "{} could not be renewed", T::NAME);
            }
        }
    }

    async fn renew(&mut self, run: u64, visit: &impl Fn(&mut T)) -> Result<(), StoreError> {
        let (term, kept_for) = (self.term, self.kept_for);
        let extend = |record: &mut T| {
            let holder = record.holder().filter(|holder| holder.run == run)?;
            visit(record);
            // Always later, so that a watcher sees a change even if this clock stands still.
            let later = holder.alive_until_unix_ms.saturating_add(1);
            record.set_alive_until(unix_ms(term).max(later));
            Some(kept_for)
        };
        let is_taken = (self.edit(extend).await?).is_some_and(|record| !record.is_held_by(run));
        // What was last seen of another run's record may be old.
        if is_taken && let Some(mut record) = self.read().await? {
            visit(&mut record);
        }
        Ok(())
    }

    async fn swap(&mut self, value: Vec<u8>, kept_for: Duration) -> Result<bool, StoreError> {
        let (store, seen) = (&*self.store, self.seen_bytes());
        let claimed = claim(store, &self.key, seen, value.clone(), kept_for).await?;
        let is_won = claimed == Claim::Won;
        self.see(match claimed {
            Claim::Won => Some(value),
            Claim::Lost(found) => found,
        });
        Ok(is_won)
    }

    fn see(&mut self, found: Option<Vec<u8>>) {
        if found.as_deref() != self.seen_bytes() {
            self.seen = found.map(|bytes| (bytes, Instant::now()));
        }
    }

    fn seen_bytes(&self) -> Option<&[u8]> {
        self.seen.as_ref().map(|(bytes, _)| &**bytes)
    }
}

fn encode(record: &mut impl Leased, kept_for: Duration) -> Result<Vec<u8>, StoreError> {
    record.stamp(kept_for);
    serde_json::to_vec(record).map_err(StoreError::new)
}

/// Waits for a third of `term`, so that one renewal can fail. False if there is no timer.
pub(crate) async fn until_renewal(term: Duration) -> bool {
    let Ok(timer) = timer(term / 3) else {
        return false;
    };
    // Work that uses up the task's budget in every poll must not lose its lease.
    tokio::task::coop::unconstrained(timer).await;
    true
}

/// A number that tells one run from another.
pub(crate) fn new_run() -> u64 {
    // Not from `fastrand`, which a program may seed alike in all its processes.
    RandomState::new().hash_one(std::process::id())
}

/// The time `ahead` of now.
pub(crate) fn unix_ms(ahead: Duration) -> u64 {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    u64::try_from(now.saturating_add(ahead).as_millis()).unwrap_or(u64::MAX)
}
