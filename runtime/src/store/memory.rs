use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Bound;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

use super::{Claim, LONGEST_TTL, Store, StoreError, StoreFuture};

/// A [`Store`] in this process's memory, by default of at most 64 MiB and 100,000 entries.
///
/// When it is full, expired entries go first. Then it drops the oldest entry of the namespace (a
/// key's text before the first `:`) that holds the most of what ran out, so that large results
/// cannot push out grants. Expiry follows tokio's clock, which tests can pause.
pub struct MemoryStore {
    max_bytes: usize,
    max_entries: usize,
    contents: Mutex<Contents>,
}

impl MemoryStore {
    /// An empty store with the default bounds.
    pub fn new() -> Self {
        Self {
            max_bytes: 64 << 20,
            max_entries: 100_000,
            contents: Mutex::default(),
        }
    }

    /// Bounds the bytes of all keys and values together.
    #[must_use]
    pub fn max_bytes(mut self, bytes: usize) -> Self {
        self.max_bytes = bytes;
        self
    }

    /// Bounds the number of keys.
    #[must_use]
    pub fn max_entries(mut self, entries: usize) -> Self {
        self.max_entries = entries;
        self
    }

    /// The contents, without whatever has expired.
    fn live(&self) -> MutexGuard<'_, Contents> {
        let mut contents = self.contents.lock().unwrap_or_else(PoisonError::into_inner);
        contents.expire(Instant::now());
        contents
    }

    fn insert(
        &self,
        contents: &mut Contents,
        key: &str,
        value: Vec<u8>,
        ttl: Duration,
    ) -> Result<(), StoreError> {
        let size = key.len() + value.len();
        let no_room = || {
            StoreError::new(format!(
                "no room for {size} bytes in a memory store of at most {} bytes and {} entries",
                self.max_bytes, self.max_entries
            ))
        };
        let victims = self.victims(contents, key, size).ok_or_else(no_room)?;
        for victim in victims {
            contents.remove(&victim);
        }
        contents.remove(key);
        contents.add(key, value, Instant::now() + ttl.min(LONGEST_TTL));
        Ok(())
    }

    /// The entries that must go to make room, or `None` if the newcomer's own turn would come.
    ///
    /// The newcomer counts towards its namespace, so one huge value cannot empty the others.
    fn victims(&self, contents: &Contents, key: &str, size: usize) -> Option<Vec<Arc<str>>> {
        let replaced = contents.entries.get(key).map(|entry| entry.size(key));
        let grown = |bytes: usize, entries: usize| {
            let entries = entries + usize::from(replaced.is_none());
            (bytes - replaced.unwrap_or(0) + size, entries)
        };
        let (mut bytes, mut entries) = grown(contents.bytes, contents.entries.len());
        if bytes <= self.max_bytes && entries <= self.max_entries {
            return Some(Vec::new());
        }

        let home = namespace(key);
        let unused = Namespace::default();
        let others = contents.namespaces.iter().filter(|(name, _)| *name != home);
        let mut shares: Vec<_> = [contents.namespaces.get(home).unwrap_or(&unused)]
            .into_iter()
            .chain(others.map(|(_, space)| space))
            .map(|space| ((space.bytes, space.by_age.len()), space.by_age.values()))
            .collect();
        shares[0].0 = grown(shares[0].0.0, shares[0].0.1);

        let mut victims = Vec::new();
        while bytes > self.max_bytes || entries > self.max_entries {
            let short_of_bytes = bytes > self.max_bytes;
            // Ties go to the last, which spares the newcomer's namespace.
            let (share, oldest_first) = shares
                .iter_mut()
                .max_by_key(|(share, _)| if short_of_bytes { share.0 } else { share.1 })?;
            let victim = oldest_first.find(|candidate| ***candidate != *key)?;
            let freed = contents.entries[victim].size(victim);
            *share = (share.0 - freed, share.1 - 1);
            (bytes, entries) = (bytes - freed, entries - 1);
            victims.push(victim.clone());
        }
        Some(victims)
    }
}

impl Store for MemoryStore {
    fn get<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        Box::pin(async move { Ok(self.live().entries.get(key).map(|e| e.value.clone())) })
    }

    fn put<'a>(&'a self, key: &'a str, value: Vec<u8>, ttl: Duration) -> StoreFuture<'a, ()> {
        Box::pin(async move { self.insert(&mut self.live(), key, value, ttl) })
    }

    fn take<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        Box::pin(async move { Ok(self.live().remove(key)) })
    }

    fn keys<'a>(&'a self, prefix: &'a str) -> StoreFuture<'a, Vec<String>> {
        Box::pin(async move {
            let contents = self.live();
            let from = (Bound::Included(prefix), Bound::Unbounded);
            let keys = contents.entries.range::<str, _>(from).map(|(key, _)| key);
            Ok(keys
                .take_while(|key| key.starts_with(prefix))
                .map(|key| key.to_string())
                .collect())
        })
    }

    fn claim<'a>(
        &'a self,
        key: &'a str,
        expected: Option<&'a [u8]>,
        value: Vec<u8>,
        ttl: Duration,
    ) -> Option<StoreFuture<'a, Claim>> {
        Some(Box::pin(async move {
            let mut contents = self.live();
            let found = contents.entries.get(key).map(|entry| &*entry.value);
            if found != expected {
                return Ok(Claim::Lost(found.map(<[u8]>::to_vec)));
            }
            self.insert(&mut contents, key, value, ttl)?;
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
            .field("max_bytes", &self.max_bytes)
            .field("max_entries", &self.max_entries)
            .finish_non_exhaustive()
    }
}

#[derive(Default)]
struct Contents {
    entries: BTreeMap<Arc<str>, Entry>,
    by_expiry: BTreeSet<(Instant, Arc<str>)>,
    namespaces: BTreeMap<String, Namespace>,
    bytes: usize,
    writes: u64,
}

struct Entry {
    value: Vec<u8>,
    expires: Instant,
    serial: u64,
}

impl Entry {
    fn size(&self, key: &str) -> usize {
        key.len() + self.value.len()
    }
}

#[derive(Default)]
struct Namespace {
    by_age: BTreeMap<u64, Arc<str>>,
    bytes: usize,
}

impl Contents {
    fn add(&mut self, key: &str, mut value: Vec<u8>, expires: Instant) {
        value.shrink_to_fit();
        self.writes += 1;
        let entry = Entry {
            value,
            expires,
            serial: self.writes,
        };
        let space = self.namespaces.entry(namespace(key).into()).or_default();
        let key: Arc<str> = key.into();
        space.by_age.insert(entry.serial, key.clone());
        space.bytes += entry.size(&key);
        self.bytes += entry.size(&key);
        self.by_expiry.insert((expires, key.clone()));
        self.entries.insert(key, entry);
    }

    fn remove(&mut self, key: &str) -> Option<Vec<u8>> {
        let (owned_key, entry) = self.entries.remove_entry(key)?;
        self.by_expiry.remove(&(entry.expires, owned_key));
        self.bytes -= entry.size(key);
        if let Some(space) = self.namespaces.get_mut(namespace(key)) {
            space.by_age.remove(&entry.serial);
            space.bytes -= entry.size(key);
            if space.by_age.is_empty() {
                self.namespaces.remove(namespace(key));
            }
        }
        Some(entry.value)
    }

    fn expire(&mut self, now: Instant) {
        while let Some((_, key)) = self.by_expiry.first().filter(|(at, _)| *at <= now).cloned() {
            self.remove(&key);
        }
    }
}

/// Keys without a colon share one namespace.
fn namespace(key: &str) -> &str {
    key.split_once(':').map_or("", |(namespace, _)| namespace)
}
