//! The store in this process's memory, and what it does when it is full.

mod contents;
mod key;

use std::fmt;
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use tokio::time::Instant;

use super::{Claim, LONGEST_TTL, Store, StoreError, StoreFuture};
use crate::panics::lock;
use contents::{Contents, Size};
use key::{Class, classify};

/// What a lease's counters may add to an entry. A renewal is never refused for its owner's share.
const RENEWAL_BYTES: usize = 16;

/// A [`Store`] in this process's memory, by default of at most 64 MiB and 100,000 entries.
///
/// It never drops a live ticket, grant, approval, job or journal entry. Instead it refuses an owner who
/// would hold more of those than is left free, so one caller can take half of it, or three
/// quarters once the calls that it had started have stored their results.
///
/// To make room it drops the originals of cut results, and then keys of the application's own: the
/// oldest of the owner or namespace that holds the most. It logs a warning when it does. Expiry
/// follows tokio's clock, which tests can pause.
///
/// ```
/// use tooldef::{ToolManager, store::MemoryStore};
///
/// let builder = ToolManager::builder().store(MemoryStore::new().max_bytes(256 << 20));
/// ```
pub struct MemoryStore {
    capacity: Size,
    /// What expiry is counted from.
    epoch: OnceLock<Instant>,
    contents: Mutex<Contents>,
}

impl MemoryStore {
    /// An empty store with the default bounds.
    pub fn new() -> Self {
        Self {
            capacity: Size {
                bytes: 64 << 20,
                entries: 100_000,
            },
            epoch: OnceLock::new(),
            contents: Mutex::default(),
        }
    }

    /// Bounds the bytes of all keys and values together.
    #[must_use]
    pub fn max_bytes(mut self, bytes: usize) -> Self {
        self.capacity.bytes = bytes;
        self
    }

    /// Bounds the number of keys.
    #[must_use]
    pub fn max_entries(mut self, entries: usize) -> Self {
        self.capacity.entries = entries;
        self
    }

    /// The nanoseconds from the epoch until `time` from now.
    fn after(&self, time: Duration) -> u64 {
        (self.epoch.get_or_init(Instant::now).elapsed() + time.min(LONGEST_TTL)).as_nanos() as u64
    }

    /// The contents, without whatever has expired.
    fn live(&self) -> MutexGuard<'_, Contents> {
        let mut contents = lock(&self.contents);
        contents.remove_expired(self.after(Duration::ZERO));
        contents
    }

    fn insert(
        &self,
        mut contents: MutexGuard<'_, Contents>,
        key: &str,
        value: Vec<u8>,
        ttl: Duration,
    ) -> Result<(), StoreError> {
        if ttl.is_zero() {
            contents.remove(key);
            return Ok(());
        }
        let size = Size::of(key, &value);
        self.check_room(&contents, key, size)?;
        contents.remove(key);
        let [recoverable, others] = [Class::Recoverable, Class::Foreign].map(|class| {
            let mut dropped = 0_usize;
            while !(contents.size() + size).fits(self.capacity)
                && let Some(victim) = contents.next_to_drop(class)
            {
                contents.remove(&victim);
                dropped += 1;
            }
            dropped
        });
        contents.add(key, value, self.after(ttl));
        drop(contents);
        if recoverable + others > 0 {
            tracing::warn!(
                recoverable,
                others,
                "the memory store is full, and dropped live entries"
            );
        }
        Ok(())
    }

    /// Refuses an entry that dropping others cannot make room for, or that is over its owner's share.
    fn check_room(&self, contents: &Contents, key: &str, size: Size) -> Result<(), StoreError> {
        let refusal = |cause: &str| {
            Err(StoreError::new(format!(
                "no room for {} bytes in a memory store of at most {} bytes and {} entries{cause}",
                size.bytes, self.capacity.bytes, self.capacity.entries
            )))
        };
        let (class, group) = classify(key);
        let replaced = contents.get(key).map(|value| Size::of(key, value));
        let staying = size
            + match class {
                Class::Recoverable => contents.size() - contents.class_size(Class::Recoverable),
                Class::Foreign => contents.class_size(Class::Protected),
                Class::Protected => contents.class_size(class) - replaced.unwrap_or_default(),
            };
        if !staying.fits(self.capacity) {
            return refusal("");
        }
        let (mut share, free) = (contents.group_size(class, group), self.capacity - staying);
        share.bytes += size.bytes;
        let is_within_share = match replaced {
            None => share.fits(free),
            // An entry that was let in may grow further, as a journal's does when its call has finished.
            Some(old) => {
                size.bytes <= old.bytes + RENEWAL_BYTES
                    || (share.bytes - old.bytes) / 3 <= free.bytes
            }
        };
        if class == Class::Protected && !is_within_share {
            return refusal(": this caller already holds its share");
        }
        Ok(())
    }
}

impl Store for MemoryStore {
    fn get<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        Box::pin(async move { Ok(self.live().get(key).map(<[u8]>::to_vec)) })
    }

    fn put<'a>(&'a self, key: &'a str, value: Vec<u8>, ttl: Duration) -> StoreFuture<'a, ()> {
        Box::pin(async move { self.insert(self.live(), key, value, ttl) })
    }

    fn take<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        Box::pin(async move { Ok(self.live().remove(key)) })
    }

    fn keys<'a>(&'a self, prefix: &'a str) -> StoreFuture<'a, Vec<String>> {
        Box::pin(async move { Ok(self.live().keys(prefix)) })
    }

    fn claim<'a>(
        &'a self,
        key: &'a str,
        expected: Option<&'a [u8]>,
        value: Vec<u8>,
        ttl: Duration,
    ) -> Option<StoreFuture<'a, Claim>> {
        Some(Box::pin(async move {
            let contents = self.live();
            let found = contents.get(key);
            if found != expected {
                return Ok(Claim::Lost(found.map(<[u8]>::to_vec)));
            }
            self.insert(contents, key, value, ttl)?;
            Ok(Claim::Won)
        }))
    }
}

impl Default for MemoryStore {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryStore")
            .field("max_bytes", &self.capacity.bytes)
            .field("max_entries", &self.capacity.entries)
            .finish_non_exhaustive()
    }
}
