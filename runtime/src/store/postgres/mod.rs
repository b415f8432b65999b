//! The store in a PostgreSQL table.

mod url;

use std::error::Error;
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::task::AbortHandle;
use tokio::time::{Instant, timeout};
use tokio_postgres::config::Host;
use tokio_postgres::error::Severity;
use tokio_postgres::types::{FromSqlOwned, ToSql, Type};
use tokio_postgres::{Client, Config, Row};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::connection::{Answer, SharedConnection};
use super::{Claim, SWEEP_EVERY, SWEEP_ROWS, Store, StoreError, StoreFuture, key_range, millis};
use crate::panics::lock;

/// Run on each new connection. A role that may not create tables can use one that is there.
///
/// Keys are `bytea`, which compares byte by byte and can hold a NUL. The advisory lock keeps apart
/// replicas that start together, which `IF NOT EXISTS` alone does not.
const SETUP: &str = "
    SET default_transaction_isolation = 'read committed';
    DO $$ BEGIN
        IF current_setting('synchronous_commit') = 'off' THEN SET synchronous_commit = on; END IF;
        IF to_regclass('tooldef_store_v1') IS NULL THEN
            PERFORM pg_advisory_xact_lock(hashtext('tooldef_store_v1'));
            CREATE TABLE IF NOT EXISTS tooldef_store_v1 (
                key bytea PRIMARY KEY, expires timestamptz NOT NULL, value bytea NOT NULL);
            CREATE INDEX IF NOT EXISTS tooldef_store_v1_expires ON tooldef_store_v1 (expires);
        END IF;
    END $$";

const GET: &str = "SELECT value FROM tooldef_store_v1 WHERE key = $1 AND expires > now()";
const KEYS: &str =
    "SELECT key FROM tooldef_store_v1 WHERE key >= $1 AND key < $2 AND expires > now()";
const TAKE: &str =
    "DELETE FROM tooldef_store_v1 WHERE key = $1 AND expires > now() RETURNING value";
const SWEEP: &str = "
    DELETE FROM tooldef_store_v1 WHERE key IN
        (SELECT key FROM tooldef_store_v1 WHERE expires <= now() LIMIT $1 FOR UPDATE SKIP LOCKED)
    RETURNING true";

// These take a key, a value and its milliseconds, which are null for one that must never be read.
const PUT: &str = "
    INSERT INTO tooldef_store_v1 (key, value, expires)
    VALUES ($1, $2, coalesce(now() + $3 * interval '1 ms', '-infinity'))
    ON CONFLICT (key) DO UPDATE SET value = $2, expires = excluded.expires";
const PUT_IF_ABSENT: &str = "
    INSERT INTO tooldef_store_v1 AS entry (key, value, expires)
    VALUES ($1, $2, coalesce(now() + $3 * interval '1 ms', '-infinity'))
    ON CONFLICT (key) DO UPDATE SET value = $2, expires = excluded.expires
    WHERE entry.expires <= now() RETURNING true";
const PUT_IF_EQUAL: &str = "
    UPDATE tooldef_store_v1
    SET value = $2, expires = coalesce(now() + $3 * interval '1 ms', '-infinity')
    WHERE key = $1 AND value = $4 AND expires > now() RETURNING true";

type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);

/// A [`Store`] in PostgreSQL, which any number of processes can share.
///
/// It connects at first use, and again after a failure, so a program can start while the server is
/// down. It creates the table `tooldef_store_v1` if the search path has none. Values expire by the
/// server's clock.
///
/// ```
/// use tooldef::ToolManager;
/// use tooldef::store::PostgresStore;
///
/// let store = PostgresStore::new("postgres://shop@db.example.com/shop?sslmode=require")?;
/// let tools = ToolManager::builder().store(store).build()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct PostgresStore {
    config: Config,
    tls: MakeRustlsConnect,
    connect_timeout: Duration,
    command_timeout: Duration,
    connections: Vec<SharedConnection<Connection>>,
    next_sweep: Mutex<Instant>,
}

struct Connection {
    client: Client,
    task: AbortHandle,
}

impl Drop for Connection {
    fn drop(&mut self) {
        // Otherwise it would wait for the answers of a server that has gone silent.
        self.task.abort();
    }
}

impl PostgresStore {
    /// A store at `postgres://user[:password]@host[:port][/database][?parameter=value&…]`.
    ///
    /// `sslmode=verify-full` checks the server's certificate against the system's roots, or those
    /// in the file `sslrootcert`. `require` encrypts with no check, and the default, `prefer`, does
    /// so if the server can.
    ///
    /// # Errors
    ///
    /// If the URL is malformed, or its root certificates cannot be read. The error does not quote it.
    pub fn new(url: &str) -> Result<Self, StoreError> {
        let (config, tls) = url::parse(url)?;
        // The URL's timeout is for each of its hosts.
        let hosts = u32::try_from(config.get_hosts().len().max(1)).unwrap_or(u32::MAX);
        let connect_timeout = config.get_connect_timeout().copied();
        let store = Self {
            connect_timeout: connect_timeout
                .unwrap_or(Duration::from_secs(5))
                .saturating_mul(hosts),
            command_timeout: Duration::from_secs(10),
            config,
            tls,
            connections: Vec::new(),
            next_sweep: Mutex::new(Instant::now()),
        };
        Ok(store.max_connections(4))
    }

    /// How many connections to open at most; 4 by default, and at least 1.
    #[must_use]
    pub fn max_connections(mut self, connections: usize) -> Self {
        self.connections
            .resize_with(connections.max(1), SharedConnection::new);
        self
    }

    /// How long to wait for a connection. By default it is the URL's `connect_timeout`, or 5
    /// seconds, for each host.
    #[must_use]
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.connect_timeout = timeout;
        self
    }

    /// How long to wait for an answer; 10 seconds by default.
    #[must_use]
    pub fn command_timeout(mut self, timeout: Duration) -> Self {
        self.command_timeout = timeout;
        self
    }

    /// One key always takes one connection, so a write that was given up cannot overtake the next.
    fn connection_for(&self, key: &str) -> &SharedConnection<Connection> {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        &self.connections[hasher.finish() as usize % self.connections.len()]
    }

    async fn connect(&self) -> Result<Connection, StoreError> {
        let connect = async {
            let (client, connection) = self.config.connect(self.tls.clone()).await?;
            let task = tokio::spawn(connection).abort_handle();
            let connection = Connection { client, task };
            connection.client.batch_execute(SETUP).await?;
            Ok(connection)
        };
        let outcome = timeout(self.connect_timeout, connect).await;
        let outcome = outcome.map_err(|_| self.failure("timed out while connecting"))?;
        outcome.map_err(|error| self.failure(describe(&error)))
    }

    /// Runs one statement, and sends it again if the connection turns out to have dropped.
    async fn query(
        &self,
        key: &str,
        sql: &str,
        parameters: &[Parameter<'_>],
    ) -> Result<Answer<Vec<Row>>, StoreError> {
        let shared = self.connection_for(key);
        let mut is_resent = false;
        loop {
            let mut connection = shared.get(self.connect()).await?;
            if connection.client.is_closed() {
                shared.discard(&connection);
                connection = shared.get(self.connect()).await?;
            }
            self.sweep_if_due(&connection);
            // An unnamed statement takes one round trip, and works through a pooler.
            let query = connection.client.query_typed(sql, parameters);
            let error = match timeout(self.command_timeout, query).await {
                Ok(Ok(value)) => return Ok(Answer { value, is_resent }),
                Ok(Err(error)) => Some(error),
                Err(_) => None,
            };
            // Any error may mean a dead peer, or a primary that has become a replica.
            shared.discard(&connection);
            match error {
                Some(error) if !is_resent && is_dropped(&error) => is_resent = true,
                Some(error) => return Err(self.failure(describe(&error))),
                None => return Err(self.failure("timed out")),
            }
        }
    }

    /// Deletes what has expired, in the background and a little at a time.
    fn sweep_if_due(&self, connection: &Arc<Connection>) {
        let mut next = lock(&self.next_sweep);
        if Instant::now() < *next {
            return;
        }
        *next = Instant::now() + SWEEP_EVERY;
        let connection = connection.clone();
        tokio::spawn(timeout(SWEEP_EVERY, async move {
            let limit: [Parameter<'_>; 1] = [(&i64::from(SWEEP_ROWS), Type::INT8)];
            loop {
                match connection.client.query_typed(SWEEP, &limit).await {
                    Ok(swept) if swept.len() < SWEEP_ROWS.into() => return,
                    Ok(_) => {}
                    Err(error) => {
                        let error = describe(&error);
                        return tracing::warn!(error, "expired entries could not be deleted");
                    }
                }
            }
        }));
    }

    /// Runs one of the `PUT` statements.
    async fn write(
        &self,
        sql: &str,
        key: &str,
        expected: Option<&[u8]>,
        value: &[u8],
        ttl: Duration,
    ) -> Result<Answer<Vec<Row>>, StoreError> {
        let (bytes, life) = (key.as_bytes(), (!ttl.is_zero()).then(|| millis(ttl)));
        let mut parameters = vec![bytea(&bytes), bytea(&value), (&life, Type::INT8)];
        parameters.extend(expected.as_ref().map(bytea));
        self.query(key, sql, &parameters).await
    }

    fn first_column<T: FromSqlOwned>(&self, rows: &[Row]) -> Result<Vec<T>, StoreError> {
        let values: Result<_, _> = rows.iter().map(|row| row.try_get(0)).collect();
        values.map_err(|error| self.failure(describe(&error)))
    }

    fn server(&self) -> String {
        let host = match self.config.get_hosts().first() {
            Some(Host::Tcp(name)) => name.clone(),
            #[cfg(unix)]
            Some(Host::Unix(folder)) => folder.display().to_string(),
            None => self.config.get_hostaddrs()[0].to_string(),
        };
        format!(
            "{host}:{}",
            self.config.get_ports().first().unwrap_or(&5432)
        )
    }

    fn failure(&self, cause: impl fmt::Display) -> StoreError {
        StoreError::new(format!("PostgreSQL at {}: {cause}", self.server()))
    }
}

impl Store for PostgresStore {
    fn get<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        Box::pin(async move {
            let found = self.query(key, GET, &[bytea(&key.as_bytes())]).await?;
            Ok(self.first_column(&found.value)?.pop())
        })
    }

    fn put<'a>(&'a self, key: &'a str, value: Vec<u8>, ttl: Duration) -> StoreFuture<'a, ()> {
        Box::pin(async move { self.write(PUT, key, None, &value, ttl).await.map(drop) })
    }

    fn take<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        Box::pin(async move {
            let taken = self.query(key, TAKE, &[bytea(&key.as_bytes())]).await?;
            if taken.is_resent && taken.value.is_empty() {
                return Err(self.failure("the connection dropped, and a value may have been taken"));
            }
            Ok(self.first_column(&taken.value)?.pop())
        })
    }

    fn keys<'a>(&'a self, prefix: &'a str) -> StoreFuture<'a, Vec<String>> {
        Box::pin(async move {
            let (from, to) = key_range(prefix);
            let found = self
                .query(prefix, KEYS, &[bytea(&&*from), bytea(&&*to)])
                .await?;
            let keys = self.first_column(&found.value)?.into_iter();
            keys.map(|key| String::from_utf8(key).map_err(|error| self.failure(error)))
                .collect()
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
            let sql = expected.map_or(PUT_IF_ABSENT, |_| PUT_IF_EQUAL);
            let mut is_resent = false;
            loop {
                let written = self.write(sql, key, expected, &value, ttl).await?;
                if !written.value.is_empty() {
                    return Ok(Claim::Won);
                }
                is_resent |= written.is_resent;
                // The key may have come to hold what is expected since the write looked.
                let found = self.get(key).await?;
                if found.as_deref() != expected {
                    let lost = Answer {
                        value: Claim::Lost(found),
                        is_resent,
                    };
                    return lost.if_certain((!ttl.is_zero()).then_some(&value));
                }
            }
        }))
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresStore")
            .field("server", &self.server())
            .finish_non_exhaustive()
    }
}

fn bytea<'a>(bytes: &'a &[u8]) -> Parameter<'a> {
    (bytes, Type::BYTEA)
}

fn is_dropped(error: &tokio_postgres::Error) -> bool {
    let severity = error
        .as_db_error()
        .and_then(|error| error.parsed_severity());
    error.is_closed() || severity == Some(Severity::Fatal)
}

/// Without the server's detail, which can quote a row.
fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
