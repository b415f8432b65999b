//! Where a manager keeps what must outlive a call: pending approvals, grants, the journal and the
//! originals of cut results.
//!
//! | Store | Feature | Serves |
//! |---|---|---|
//! | [`MemoryStore`], the default | | one process, until it ends |
//! | `SqliteStore` | `sqlite` | the processes of one machine, across restarts |
//! | `PostgresStore` | `postgres` | replicas |
//! | `RedisStore` | `redis` | replicas, if the server is set up for it |
//!
//! Any other implementation of [`Store`] will do, and
//! [`check_store`](crate::testing::check_store) tests it. [Stores](crate::guide::stores) says what each needs.

#[cfg(any(feature = "postgres", feature = "redis"))]
mod connection;
mod id;
mod lease;
mod memory;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "redis")]
mod redis;
#[cfg(feature = "sqlite")]
mod sqlite;
pub(crate) mod suite;
mod timeout;
mod version;

use std::error::Error;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

#[cfg(feature = "redis")]
pub use self::redis::RedisStore;
pub(crate) use id::{random_id, secret_id};
#[cfg(feature = "agent")]
pub(crate) use lease::until_renewal;
pub(crate) use lease::{Holder, Lease, Leased, new_run, unix_ms};
pub use memory::MemoryStore;
#[cfg(feature = "postgres")]
pub use postgres::PostgresStore;
#[cfg(feature = "sqlite")]
pub use sqlite::SqliteStore;
pub(crate) use timeout::TimeoutStore;
pub(crate) use version::Version;

/// Longer lives are cut to a century, which every clock and server can add to the present.
const LONGEST_TTL: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);

/// How often a SQL store deletes what has expired, and how many rows in one statement.
#[cfg(any(feature = "postgres", feature = "sqlite"))]
const SWEEP_EVERY: Duration = Duration::from_secs(60);
#[cfg(any(feature = "postgres", feature = "sqlite"))]
const SWEEP_ROWS: u16 = 1000;

/// What every method of a [`Store`] returns.
pub type StoreFuture<'a, T> = Pin<Box<dyn Future<Output = Result<T, StoreError>> + Send + 'a>>;

/// Bytes by key, each with a time to live.
///
/// A value is gone once its `ttl` has passed, so a zero `ttl` stores nothing that can be read. Keys
/// begin with a namespace and a colon, such as `grant:`. A full store may drop `result:` and `fate:`
/// keys early, and should otherwise refuse the write.
///
/// To implement a method, return `Box::pin(async move { .. })`, with failures in a [`StoreError`].
/// A key that is absent is no failure.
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

    /// Stores `value` for `ttl` only if the key now holds `expected`: a compare-and-swap.
    ///
    /// An `expected` of `None` stands for a key that is absent or has expired. This must be atomic:
    /// of callers that race to change one value, exactly one wins.
    ///
    /// A store that cannot do this returns `None`, as the default does. tooldef finds out by calling
    /// this method and dropping the future, so do nothing until it is polled.
    ///
    /// ```
    /// use std::time::Duration;
    /// use tooldef::store::{Claim, MemoryStore, Store};
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tooldef::store::StoreError> {
    /// let (store, minute) = (MemoryStore::new(), Duration::from_secs(60));
    /// let claim = |name: &str| store.claim("job:7", None, name.into(), minute).unwrap();
    /// assert_eq!(claim("ada").await?, Claim::Won);
    /// assert_eq!(claim("bob").await?, Claim::Lost(Some("ada".into())));
    /// # Ok(()) }
    /// ```
    fn claim<'a>(
        &'a self,
        key: &'a str,
        expected: Option<&'a [u8]>,
        value: Vec<u8>,
        ttl: Duration,
    ) -> Option<StoreFuture<'a, Claim>> {
        let _ = (key, expected, value, ttl);
        None
    }
}

/// How a [`Store::claim`] ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Claim {
    /// The key held what was expected, and now holds the new value.
    Won,
    /// Nothing changed. The key held this instead, or nothing.
    Lost(Option<Vec<u8>>),
}

/// [`Store::claim`], where a store without it has failed.
pub(crate) async fn claim(
    store: &dyn Store,
    key: &str,
    expected: Option<&[u8]>,
    value: Vec<u8>,
    ttl: Duration,
) -> Result<Claim, StoreError> {
    let claim = store.claim(key, expected, value, ttl);
    claim
        .ok_or_else(|| StoreError::new("the store has no atomic `claim`"))?
        .await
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

    fn claim<'a>(
        &'a self,
        key: &'a str,
        expected: Option<&'a [u8]>,
        value: Vec<u8>,
        ttl: Duration,
    ) -> Option<StoreFuture<'a, Claim>> {
        (**self).claim(key, expected, value, ttl)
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

/// A lifetime in milliseconds, rounded up so that only zero is zero.
#[cfg(any(feature = "postgres", feature = "redis", feature = "sqlite"))]
fn millis(ttl: Duration) -> i64 {
    ttl.min(LONGEST_TTL).as_nanos().div_ceil(1_000_000) as i64
}

/// The keys that start with `prefix` are in this half-open range, since UTF-8 has no byte 0xFF.
#[cfg(any(feature = "postgres", feature = "sqlite"))]
fn key_range(prefix: &str) -> (Vec<u8>, Vec<u8>) {
    (prefix.into(), [prefix.as_bytes(), &[0xff]].concat())
}
