//! Where a manager keeps what must outlive a call: pending approvals, grants and the originals
//! of cut results.
//!
//! [`MemoryStore`] is the default and serves one process. Replicas share a `RedisStore` (feature
//! `redis`), or any other implementation of [`Store`].

mod memory;
#[cfg(feature = "redis")]
mod redis;

use std::error::Error;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::pin::Pin;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

#[cfg(feature = "redis")]
pub use self::redis::RedisStore;
pub use memory::MemoryStore;

/// Longer lives are cut to a century, which every clock and server can add to the present.
const LONGEST_TTL: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);

/// What every method of a [`Store`] returns.
pub type StoreFuture<'a, T> = Pin<Box<dyn Future<Output = Result<T, StoreError>> + Send + 'a>>;

/// Bytes by key, each with a time to live.
///
/// A value is gone once its `ttl` has passed, so a zero `ttl` stores nothing that can be read. A
/// store may also drop values early to stay within its bounds. Keys begin with a namespace and a
/// colon, such as `grant:`.
///
/// To implement a method, return `Box::pin(async move { .. })`, with failures in a [`StoreError`].
///
/// ```
/// use std::time::Duration;
/// use tooldef::store::{MemoryStore, Store};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), tooldef::store::StoreError> {
/// let store = MemoryStore::new();
/// store.put("ticket:7", b"open".to_vec(), Duration::from_secs(60)).await?;
/// assert_eq!(store.take("ticket:7").await?, Some(b"open".to_vec()));
/// assert_eq!(store.take("ticket:7").await?, None);
/// # Ok(()) }
/// ```
pub trait Store: Send + Sync + 'static {
    /// The value under `key`, if it is there and has not expired.
    fn get<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>>;

    /// Stores `value` for `ttl`, in place of any value that is there.
    fn put<'a>(&'a self, key: &'a str, value: Vec<u8>, ttl: Duration) -> StoreFuture<'a, ()>;

    /// Removes the value under `key` and returns it.
    ///
    /// This must be atomic: of two racing callers, exactly one gets the value.
    fn take<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>>;

    /// The live keys that start with `prefix`, each once, in any order. The prefix is literal
    /// text, not a pattern.
    fn keys<'a>(&'a self, prefix: &'a str) -> StoreFuture<'a, Vec<String>>;
}

impl<S: Store + ?Sized> Store for Arc<S> {
    fn get<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        (**self).get(key)
    }

    fn put<'a>(&'a self, key: &'a str, value: Vec<u8>, ttl: Duration) -> StoreFuture<'a, ()> {
        (**self).put(key, value, ttl)
    }

    fn take<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        (**self).take(key)
    }

    fn keys<'a>(&'a self, prefix: &'a str) -> StoreFuture<'a, Vec<String>> {
        (**self).keys(prefix)
    }
}

/// A [`Store`] could not do what it was asked.
#[derive(Debug)]
pub struct StoreError(Box<dyn Error + Send + Sync>);

impl StoreError {
    /// Wraps a message or another error. Its text may be logged, so keep credentials out of it.
    pub fn new(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self(cause.into())
    }
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Error for StoreError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.source()
    }
}

/// 128 unguessable bits, as hex.
pub(crate) fn random_id() -> String {
    // `RandomState` is SipHash under a key that the operating system supplies and that changes with
    // every instance. The process and the time keep apart copies of one forked or restored image.
    let keyed = RandomState::new();
    let half = |index: u8| keyed.hash_one((index, std::process::id(), SystemTime::now()));
    format!("{:016x}{:016x}", half(0), half(1))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    #[test]
    fn ids_are_128_bits_of_hex_and_do_not_repeat() {
        let ids: HashSet<String> = (0..1000).map(|_| super::random_id()).collect();
        assert_eq!(ids.len(), 1000);
        for id in ids {
            assert!(
                id.len() == 32 && u128::from_str_radix(&id, 16).is_ok(),
                "{id}"
            );
        }
    }
}
