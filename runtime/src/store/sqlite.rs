//! The store in a SQLite file.

use std::fmt;
use std::fs::OpenOptions;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, OptionalExtension, Transaction, TransactionBehavior};
use tokio::sync::Mutex;

use super::{Claim, SWEEP_EVERY, SWEEP_ROWS, Store, StoreError, StoreFuture, key_range, millis};

const LOCK_TIMEOUT: Duration = Duration::from_secs(10);

/// Keys are blobs, which compare byte by byte. `expires` is in milliseconds since 1970.
const SETUP: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = EXTRA;
    PRAGMA fullfsync = ON;
    CREATE TABLE IF NOT EXISTS tooldef_store_v1 (
        key BLOB PRIMARY KEY NOT NULL, expires INTEGER NOT NULL, value BLOB NOT NULL);
    CREATE INDEX IF NOT EXISTS tooldef_store_v1_expires ON tooldef_store_v1 (expires);";

/// A [`Store`] in a SQLite file, which outlives a restart and which the processes of one machine
/// can share.
///
/// A write is on the disk before it returns. The file must be on a local file system.
///
/// ```no_run
/// use tooldef::ToolManager;
/// use tooldef::store::SqliteStore;
///
/// let tools = ToolManager::builder().store(SqliteStore::open("tools.db")?).build()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct SqliteStore {
    path: PathBuf,
    lock_timeout: Duration,
    database: Arc<Mutex<Database>>,
}

struct Database {
    connection: Connection,
    next_sweep: Instant,
}

impl SqliteStore {
    /// Opens the database at `path`, and adds the table `tooldef_store_v1` if it is not there.
    ///
    /// A missing file is created, on Unix for its owner's eyes only.
    ///
    /// # Errors
    ///
    /// If the file's folder does not exist, or the file cannot be written or is not a database.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        // As an absolute path, `:memory:` and `file:` are names like any other.
        let given = path.as_ref();
        let path = std::path::absolute(given).map_err(|cause| failure(given, cause))?;
        create_private(&path).map_err(|cause| failure(&path, cause))?;
        let connection = connect(&path).map_err(|cause| failure(&path, cause))?;
        Ok(Self {
            path,
            lock_timeout: LOCK_TIMEOUT,
            database: Arc::new(Mutex::new(Database {
                connection,
                next_sweep: Instant::now(),
            })),
        })
    }

    /// How long to wait while another process writes; 10 seconds by default.
    #[must_use]
    pub fn lock_timeout(mut self, timeout: Duration) -> Self {
        self.lock_timeout = timeout;
        self
    }

    fn run<'a, T: Send + 'static>(
        &'a self,
        mut work: impl FnMut(&mut Database) -> rusqlite::Result<T> + Send + 'static,
    ) -> StoreFuture<'a, T> {
        Box::pin(async move {
            // Callers queue here, so that a burst takes one blocking thread and not one each.
            let mut database = self.database.clone().lock_owned().await;
            let timeout = self.lock_timeout;
            let mut work = move || when_unlocked(timeout, || work(&mut database));
            let outcome = match tokio::runtime::Handle::try_current() {
                Ok(runtime) => runtime
                    .spawn_blocking(work)
                    .await
                    .map_err(StoreError::new)?,
                Err(_) => work(),
            };
            outcome.map_err(|cause| failure(&self.path, cause))
        })
    }
}

impl Database {
    /// Runs `change` under the file's write lock, and now and then deletes what has expired.
    fn write<T>(
        &mut self,
        change: impl FnOnce(&Transaction) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<T> {
        let transaction =
            (self.connection).transaction_with_behavior(TransactionBehavior::Immediate)?;
        if Instant::now() >= self.next_sweep {
            let swept = transaction.execute(
                "DELETE FROM tooldef_store_v1 WHERE rowid IN
                    (SELECT rowid FROM tooldef_store_v1 WHERE expires <= ? LIMIT ?)",
                (now(), SWEEP_ROWS),
            )?;
            if swept < SWEEP_ROWS.into() {
                self.next_sweep = Instant::now() + SWEEP_EVERY;
            }
        }
        let answer = change(&transaction)?;
        transaction.commit()?;
        Ok(answer)
    }
}

impl Store for SqliteStore {
    fn get<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        let key = key.to_owned();
        self.run(move |database| select(&database.connection, &key))
    }

    fn put<'a>(&'a self, key: &'a str, value: Vec<u8>, ttl: Duration) -> StoreFuture<'a, ()> {
        let key = key.to_owned();
        self.run(move |database| database.write(|table| replace(table, &key, &value, ttl)))
    }

    fn take<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        let key = key.to_owned();
        self.run(move |database| {
            database.write(|table| {
                let found = select(table, &key)?;
                delete(table, &key)?;
                Ok(found)
            })
        })
    }

    fn keys<'a>(&'a self, prefix: &'a str) -> StoreFuture<'a, Vec<String>> {
        let (from, to) = key_range(prefix);
        self.run(move |database| {
            let mut keys = database.connection.prepare(
                "SELECT CAST(key AS TEXT) FROM tooldef_store_v1
                    WHERE key >= ? AND key < ? AND expires > ?",
            )?;
            keys.query_map((&from, &to, now()), |row| row.get(0))?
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
        let (key, expected) = (key.to_owned(), expected.map(<[u8]>::to_vec));
        Some(self.run(move |database| {
            database.write(|table| {
                let found = select(table, &key)?;
                if found != expected {
                    return Ok(Claim::Lost(found));
                }
                replace(table, &key, &value, ttl)?;
                Ok(Claim::Won)
            })
        }))
    }
}

impl fmt::Debug for SqliteStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SqliteStore")
            .field("path", &self.path)
            .finish_non_exhaustive()
    }
}

fn select(table: &Connection, key: &str) -> rusqlite::Result<Option<Vec<u8>>> {
    let sql = "SELECT value FROM tooldef_store_v1 WHERE key = ? AND expires > ?";
    table
        .query_row(sql, (key.as_bytes(), now()), |row| row.get(0))
        .optional()
}

fn replace(table: &Connection, key: &str, value: &[u8], ttl: Duration) -> rusqlite::Result<()> {
    if ttl.is_zero() {
        return delete(table, key);
    }
    let sql = "REPLACE INTO tooldef_store_v1 (key, expires, value) VALUES (?, ?, ?)";
    table.execute(sql, (key.as_bytes(), now() + millis(ttl), value))?;
    Ok(())
}

fn delete(table: &Connection, key: &str) -> rusqlite::Result<()> {
    table.execute(
        "DELETE FROM tooldef_store_v1 WHERE key = ?",
        [key.as_bytes()],
    )?;
    Ok(())
}

fn now() -> i64 {
    super::unix_ms(Duration::ZERO).cast_signed()
}

/// The file holds calls' arguments and results. SQLite gives its side files the same permissions.
fn create_private(path: &Path) -> std::io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    // Never a file that exists: closing it would release this process's locks on it.
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(Duration::ZERO)?;
    when_unlocked(LOCK_TIMEOUT, || connection.execute_batch(SETUP))?;
    Ok(connection)
}

/// Repeats `work` while another connection holds the lock.
///
/// SQLite's own waiting backs off to 100 ms, so a busy writer can starve the others, and it does
/// not cover the change to WAL.
fn when_unlocked<T>(
    timeout: Duration,
    mut work: impl FnMut() -> rusqlite::Result<T>,
) -> rusqlite::Result<T> {
    let start = Instant::now();
    loop {
        match work() {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && start.elapsed() < timeout => {}
            outcome => return outcome,
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

fn failure(path: &Path, cause: impl fmt::Display) -> StoreError {
    StoreError::new(format!("SQLite at `{}`: {cause}", path.display()))
}
