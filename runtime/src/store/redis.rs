//! The store in Redis or Valkey.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, Cmd, FromRedisValue, InfoDict, RedisError, cmd};

use super::connection::{Answer, SharedConnection};
use super::{Claim, Store, StoreError, StoreFuture, millis};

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
/// is down. A spent ticket stays spent only if the server has `appendfsync always` or no
/// persistence, and does not fail over; see [`warnings`](Self::warnings).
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
    connection: SharedConnection<MultiplexedConnection>,
    has_warned: AtomicBool,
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
            connection: SharedConnection::new(),
            has_warned: AtomicBool::new(false),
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

    /// Connects, and says how the server's settings could let an approved call run twice or be lost.
    ///
    /// The same is logged as warnings at the first connection.
    ///
    /// ```no_run
    /// # async fn start(store: tooldef::store::RedisStore) -> Result<(), tooldef::store::StoreError> {
    /// for warning in store.warnings().await? {
    ///     eprintln!("{warning}");
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// If the server cannot be reached.
    pub async fn warnings(&self) -> Result<Vec<String>, StoreError> {
        self.send::<()>(&cmd("PING")).await?;
        let connection = self.connection.get(self.connect()).await?;
        Ok(risks(&mut (*connection).clone()).await)
    }

    /// Sends a command, and sends it again if the connection turns out to have dropped.
    async fn send<T: FromRedisValue>(&self, command: &Cmd) -> Result<Answer<T>, StoreError> {
        let mut is_resent = false;
        loop {
            let connection = self.connection.get(self.connect()).await?;
            let error = match command.query_async(&mut (*connection).clone()).await {
                Ok(value) => return Ok(Answer { value, is_resent }),
                Err(error) => error,
            };
            // Any error may mean a dead peer, or a primary that has become a replica.
            self.connection.discard(&connection);
            if is_resent || !error.is_connection_dropped() {
                return Err(self.failure(&error));
            }
            is_resent = true;
        }
    }

    async fn connect(&self) -> Result<MultiplexedConnection, StoreError> {
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(self.connect_timeout))
            .set_response_timeout(Some(self.command_timeout));
        let connect = self
            .client
            .get_multiplexed_async_connection_with_config(&config);
        let mut connection = connect.await.map_err(|error| self.failure(&error))?;
        if !self.has_warned.swap(true, Ordering::Relaxed) {
            for risk in risks(&mut connection).await {
                tracing::warn!("{risk}");
            }
        }
        Ok(connection)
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
        Box::pin(async move { Ok(self.send(&self.command("GET", key)).await?.value) })
    }

    fn put<'a>(&'a self, key: &'a str, value: Vec<u8>, ttl: Duration) -> StoreFuture<'a, ()> {
        Box::pin(async move {
            if ttl.is_zero() {
                self.send::<()>(&self.command("DEL", key)).await?;
                return Ok(());
            }
            let mut set = self.command("SET", key);
            set.arg(value).arg("PX").arg(millis(ttl));
            self.send::<()>(&set).await?;
            Ok(())
        })
    }

    fn take<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        Box::pin(async move {
            // Finds a connection that died while idle, which would leave the answer in doubt.
            self.send::<()>(&cmd("PING")).await?;
            let taken: Answer<Option<_>> = self.send(&self.command("GETDEL", key)).await?;
            if taken.is_resent && taken.value.is_none() {
                return Err(StoreError::new(
                    "the connection dropped, and a value may have been taken",
                ));
            }
            Ok(taken.value)
        })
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
                let (next, page): (u64, Vec<Vec<u8>>) = self.send(&scan).await?.value;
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
            eval.arg(&value).arg(millis(ttl)).arg(expected);
            let Answer {
                value: (won, found),
                is_resent,
            } = self.send(&eval).await?;
            let claim = if won { Claim::Won } else { Claim::Lost(found) };
            Answer {
                value: claim,
                is_resent,
            }
            .if_certain((!ttl.is_zero()).then_some(&value))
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

/// What the server says of itself that could undo or drop a write. Hosted servers often refuse
/// `CONFIG`, and what is not told is not reported.
async fn risks(connection: &mut MultiplexedConnection) -> Vec<String> {
    let info: Option<InfoDict> = cmd("INFO").query_async(connection).await.ok();
    let info = |name| info.as_ref()?.get::<String>(name);
    let mut setting = async |name| {
        let mut get = cmd("CONFIG");
        let answer = get.arg("GET").arg(name).query_async(connection).await;
        let mut settings: HashMap<String, String> = answer.ok()?;
        settings.remove(name)
    };

    let mut risks = Vec::new();
    let undone =
        "so a crash can bring back a spent ticket or a revoked grant, and a call can run twice";
    if info("aof_enabled").is_some_and(|enabled| enabled == "1") {
        if let Some(policy) = setting("appendfsync").await
            && policy != "always"
        {
            risks.push(format!(
                "Redis has `appendfsync {policy}`, {undone}; set `appendfsync always`"
            ));
        }
    } else if setting("save").await.is_some_and(|times| !times.is_empty()) {
        risks.push(format!(
            "Redis keeps only snapshots, {undone}; set `appendonly yes` and `appendfsync always`, or `save \"\"`"
        ));
    }
    if let Some(policy) = info("maxmemory_policy")
        && policy != "noeviction"
    {
        risks.push(format!(
            "Redis has `maxmemory-policy {policy}`, so it can drop a ticket or a journal entry; set `noeviction`"
        ));
    }
    if info("cluster_enabled").is_some_and(|enabled| enabled == "1") {
        risks.push("Redis is a Cluster, which tooldef does not support".into());
    }
    if info("connected_slaves").is_some_and(|replicas| replicas != "0") {
        risks.push("Redis has replicas; a failover can undo the latest writes, and a call can then run twice".into());
    }
    risks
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
