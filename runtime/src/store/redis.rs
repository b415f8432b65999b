use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, Cmd, FromRedisValue, RedisError, RedisResult, cmd};

use super::{Claim, LONGEST_TTL, Store, StoreError, StoreFuture};

/// Takes a key; then a value, its milliseconds and, if one is expected, the old value.
/// Returns whether it won, and otherwise what it found.
const CLAIM: &str = "
    local found = redis.call('GET', KEYS[1])
    if found ~= (ARGV[3] or false) then return {0, found} end
    if ARGV[2] == '0' then redis.call('DEL', KEYS[1])
    else redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) end
    return {1, false}";

/// A [`Store`] in Redis (6.2 or later) or Valkey, which any number of processes can share.
///
/// It connects at first use, and again after a failure, so a program can start while the server
/// is down.
///
/// ```
/// let store = tooldef::store::RedisStore::new("redis://127.0.0.1:6379/0")?.prefix("shop:");
/// # Ok::<(), tooldef::store::StoreError>(())
/// ```
pub struct RedisStore {
    client: Client,
    prefix: String,
    connect_timeout: Duration,
    command_timeout: Duration,
    connection: Mutex<Option<MultiplexedConnection>>,
}

impl RedisStore {
    /// A store at `redis://[user][:password]@host[:port][/db]` or `redis+unix:///path`.
    ///
    /// For `rediss://`, also depend on the `redis` crate with a TLS feature such as
    /// `tokio-rustls-comp`.
    ///
    /// # Errors
    ///
    /// If the URL is not one of these. The error does not quote it.
    pub fn new(url: &str) -> Result<Self, StoreError> {
        let client = Client::open(url).map_err(|_| {
            StoreError::new(if url.starts_with("rediss:") {
                "the Redis URL is malformed, or the `redis` crate was built without TLS"
            } else {
                "the Redis URL is malformed; expected redis://[user][:password]@host[:port][/db]"
            })
        })?;
        Ok(Self {
            client,
            prefix: "tooldef:".into(),
            connect_timeout: Duration::from_secs(2),
            command_timeout: Duration::from_secs(5),
            connection: Mutex::default(),
        })
    }

    /// Puts this before every key, `tooldef:` by default, so that programs can share a server.
    #[must_use]
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.prefix = prefix.into();
        self
    }

    /// How long to wait for a connection; 2 seconds by default.
    #[must_use]
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.connect_timeout = timeout;
        self
    }

    /// How long to wait for an answer; 5 seconds by default.
    #[must_use]
    pub fn command_timeout(mut self, timeout: Duration) -> Self {
        self.command_timeout = timeout;
        self
    }

    fn command(&self, name: &str, key: &str) -> Cmd {
        let mut command = cmd(name);
        command.arg(format!("{}{key}", self.prefix));
        command
    }

    /// Sends a command that may be sent twice, which hides a connection that died while idle.
    async fn repeatable<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, StoreError> {
        let reused = self.kept().is_some();
        match self.send(command).await {
            Err(error) if reused && error.is_connection_dropped() => self.send(command).await,
            outcome => outcome,
        }
        .map_err(|error| self.failure(&error))
    }

    /// Sends a command whose answer would change if it were sent twice.
    async fn once<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, StoreError> {
        self.repeatable::<()>(&cmd("PING")).await?;
        let outcome = self.send(command).await;
        outcome.map_err(|error| self.failure(&error))
    }

    async fn send<T: FromRedisValue>(&self, command: &Cmd) -> RedisResult<T> {
        let outcome = command.query_async(&mut self.connect().await?).await;
        // Any error may mean a dead peer, or a primary that has become a replica.
        if outcome.is_err() {
            *self.kept() = None;
        }
        outcome
    }

    /// Callers connect side by side, so that in an outage nobody queues behind another's timeout.
    async fn connect(&self) -> RedisResult<MultiplexedConnection> {
        if let Some(connection) = self.kept().clone() {
            return Ok(connection);
        }
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(self.connect_timeout))
            .set_response_timeout(Some(self.command_timeout));
        let connection = self
            .client
            .get_multiplexed_async_connection_with_config(&config)
            .await?;
        Ok(self.kept().get_or_insert(connection).clone())
    }

    fn kept(&self) -> MutexGuard<'_, Option<MultiplexedConnection>> {
        self.connection
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn failure(&self, error: &RedisError) -> StoreError {
        let server = self.client.get_connection_info();
        let mut cause = error.to_string();
        // A server quotes the arguments of a command that it does not know, such as `HELLO`.
        if let Some(password) = server.redis_settings().password().filter(|p| !p.is_empty()) {
            cause = cause.replace(password, "***");
        }
        StoreError::new(format!("Redis at {}: {cause}", server.addr()))
    }
}

impl Store for RedisStore {
    fn get<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        Box::pin(async move { self.repeatable(&self.command("GET", key)).await })
    }

    fn put<'a>(&'a self, key: &'a str, value: Vec<u8>, ttl: Duration) -> StoreFuture<'a, ()> {
        Box::pin(async move {
            if ttl.is_zero() {
                return self.repeatable(&self.command("DEL", key)).await;
            }
            let mut set = self.command("SET", key);
            self.repeatable(set.arg(value).arg("PX").arg(millis(ttl)))
                .await
        })
    }

    fn take<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        Box::pin(async move { self.once(&self.command("GETDEL", key)).await })
    }

    fn keys<'a>(&'a self, prefix: &'a str) -> StoreFuture<'a, Vec<String>> {
        Box::pin(async move {
            let pattern = starting_with(&format!("{}{prefix}", self.prefix));
            // A scan can return a key twice.
            let mut keys = BTreeSet::new();
            let mut cursor = 0;
            loop {
                let mut scan = cmd("SCAN");
                scan.arg(cursor)
                    .arg("MATCH")
                    .arg(&pattern)
                    .arg("COUNT")
                    .arg(1000);
                let (next, page): (u64, Vec<Vec<u8>>) = self.repeatable(&scan).await?;
                keys.extend(page.iter().filter_map(|key| {
                    let key = str::from_utf8(key).ok()?.strip_prefix(&self.prefix)?;
                    Some(key.to_owned())
                }));
                if next == 0 {
                    return Ok(keys.into_iter().collect());
                }
                cursor = next;
            }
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
            let mut eval = cmd("EVAL");
            eval.arg(CLAIM).arg(1).arg(format!("{}{key}", self.prefix));
            eval.arg(value).arg(millis(ttl)).arg(expected);
            let (won, found) = self.once(&eval).await?;
            Ok(if won { Claim::Won } else { Claim::Lost(found) })
        }))
    }
}

impl fmt::Debug for RedisStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RedisStore")
            .field(
                "server",
                &self.client.get_connection_info().addr().to_string(),
            )
            .field("prefix", &self.prefix)
            .finish_non_exhaustive()
    }
}

/// Rounded up, since the server refuses zero.
fn millis(ttl: Duration) -> u64 {
    ttl.min(LONGEST_TTL).as_nanos().div_ceil(1_000_000) as u64
}

/// The glob that matches whatever starts with this literal text.
fn starting_with(text: &str) -> String {
    let mut pattern = String::new();
    for character in text.chars() {
        if matches!(character, '*' | '?' | '[' | ']' | '\\') {
            pattern.push('\\');
        }
        pattern.push(character);
    }
    pattern + "*"
}
