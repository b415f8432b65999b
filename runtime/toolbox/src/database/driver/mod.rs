//! One statement on one database.
//!
//! Every statement gets a connection of its own, so that no setting, lock or open transaction
//! passes from one call to the next.

#![allow(dead_code, reason = "each driver needs only some of what is shared")]

#[cfg(feature = "mysql")]
mod mysql;
#[cfg(feature = "oracle")]
mod oracle;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "sql-server")]
mod sql_server;
#[cfg(feature = "sqlite")]
mod sqlite;
#[cfg(feature = "postgres")]
mod tls;

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tooldef::{Context, ToolError};

use super::ConnectionError;
use super::dialect::Dialect;
use super::validate::Effect;
use crate::rag::BoxFuture;
use crate::rows::Rows;

pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Drivers hold a whole row in memory, so this bounds what they may read of one.
const LARGEST_TRANSFER: usize = 64 << 20;

pub(super) trait Driver: Send + Sync {
    fn run<'a>(&'a self, job: Job, ctx: &'a Context) -> BoxFuture<'a, Result<Rows, Failure>>;

    /// A query for each schema's name, and 1 if it is searched by default.
    fn schemas_query(&self) -> &'static str;

    /// A query with a row for each column of the schema that `{schema}` names, in order: the table's
    /// name, 1 for a view, and its comment; the column's name, type and comment, 1 if it is `NOT NULL`,
    /// 1 if it is in the primary key, and its default; the schema, table and column that it refers to.
    fn columns_query(&self) -> &'static str;

    /// A query with a row for each column of each index in `{schema}` but the primary keys, in order:
    /// the table's name; the index's name, 1 if it is unique, and its definition if it is partial or
    /// on an expression; the column's name.
    fn indexes_query(&self) -> &'static str;
}

pub(super) struct Job {
    pub(super) sql: String,
    pub(super) effect: Effect,
    /// Has the database compile the statement, and not run it.
    pub(super) dry_run: bool,
    /// Whether this is one of the driver's own queries about the schema.
    pub(super) is_look_up: bool,
    pub(super) timeout: Duration,
    pub(super) rows: Rows,
}

impl Job {
    fn writes(&self) -> bool {
        self.effect > Effect::Read
    }

    /// Servers take zero for no limit, and refuse more than 31 bits.
    fn milliseconds(&self) -> u128 {
        self.timeout.as_millis().clamp(1, i32::MAX as u128)
    }
}

pub(super) enum Failure {
    /// The statement is at fault, so another may do better.
    Rejected(String),
    /// Nothing that a model writes would help.
    Fatal(ToolError),
}

type Cause = Box<dyn Error + Send + Sync>;

impl Failure {
    pub(super) fn into_error(self) -> ToolError {
        match self {
            Self::Rejected(fault) => ToolError::new(fault),
            Self::Fatal(error) => error,
        }
    }

    fn rejected(dialect: Dialect, message: &str) -> Self {
        let message = &message[..message.floor_char_boundary(1000)];
        Self::Rejected(format!("{}: {message}", dialect.name()))
    }

    fn placeholders() -> Self {
        Self::Rejected("The query has placeholders. Write the values into it.".into())
    }

    fn timed_out(timeout: Duration) -> Self {
        Self::Fatal(ToolError::new(format!(
            "The query was stopped after {timeout:?}. Make it cheaper: filter, or add a LIMIT."
        )))
    }

    /// The cause may name the host and the account, so it is kept from the model.
    fn unreachable(cause: impl Into<Cause>) -> Self {
        Self::Fatal(ToolError::transient("The database cannot be reached.").with_source(cause))
    }

    fn login_refused(cause: impl Into<Cause>) -> Self {
        let text = "The database did not accept the connection. Only the host can mend that.";
        Self::Fatal(ToolError::new(text).with_source(cause))
    }

    fn lost(cause: impl Into<Cause>, writes: bool) -> Self {
        const TEXT: &str = "The connection ended early: the server went away, or a value is too \
            large to fetch.";
        let error = if writes {
            ToolError::interrupted(TEXT)
        } else {
            ToolError::new(TEXT)
        };
        Self::Fatal(error.with_source(cause))
    }
}

impl From<ToolError> for Failure {
    fn from(error: ToolError) -> Self {
        Self::Fatal(error)
    }
}

/// `address` is what follows the URL's first colon.
#[allow(
    unreachable_patterns,
    unused_variables,
    reason = "it depends on the features"
)]
pub(super) fn open(dialect: Dialect, address: &str) -> Result<Arc<dyn Driver>, ConnectionError> {
    match dialect {
        #[cfg(feature = "sqlite")]
        Dialect::Sqlite => Ok(Arc::new(sqlite::Sqlite::new(address)?)),
        #[cfg(feature = "postgres")]
        Dialect::Postgres => Ok(Arc::new(postgres::Postgres::new(address)?)),
        #[cfg(feature = "mysql")]
        Dialect::MySql => Ok(Arc::new(mysql::MySql::new(address)?)),
        #[cfg(feature = "sql-server")]
        Dialect::SqlServer => Ok(Arc::new(sql_server::SqlServer::new(address)?)),
        #[cfg(feature = "oracle")]
        Dialect::Oracle => Ok(Arc::new(oracle::Oracle::new(address)?)),
        _ => Err(ConnectionError::feature_off(dialect)),
    }
}

/// Removes a parameter that the driver does not know from a URL, and returns its value.
fn take_parameter(url: &mut String, key: &str) -> Option<String> {
    let (base, query) = url.rsplit_once('?')?;
    let is_wanted = |pair: &&str| pair.split('=').next() == Some(key);
    let (wanted, others): (Vec<&str>, Vec<&str>) = query.split('&').partition(is_wanted);
    let value = unescape(wanted.last()?.split_once('=')?.1);
    *url = match others[..] {
        [] => base.to_owned(),
        _ => format!("{base}?{}", others.join("&")),
    };
    Some(value)
}

#[cfg(any(feature = "postgres", feature = "mysql"))]
fn read_certificates(path: &str) -> Result<String, ConnectionError> {
    std::fs::read(path)
        .map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.into_owned())
        .map_err(|cause| {
            ConnectionError::file(format!("cannot read the certificates `{path}`: {cause}"))
        })
}

fn unescape(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// Starts a task when dropped, unless it was disarmed. A server does not notice that its client
/// has gone until it next writes, so a statement that is given up must be stopped.
struct OnAbandon(Option<BoxFuture<'static, ()>>);

impl OnAbandon {
    fn new<T>(stop: impl Future<Output = T> + Send + 'static) -> Self {
        Self(Some(Box::pin(async {
            _ = tokio::time::timeout(CONNECT_TIMEOUT, stop).await;
        })))
    }

    fn disarm(mut self) {
        self.0 = None;
    }
}

impl Drop for OnAbandon {
    fn drop(&mut self) {
        if let (Some(stop), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(stop);
        }
    }
}

/// The stream, which ends once [`LARGEST_TRANSFER`] bytes have been read.
#[cfg(any(feature = "postgres", feature = "sql-server"))]
fn bounded(stream: impl Stream + 'static) -> Box<dyn Stream> {
    let (reader, writer) = tokio::io::split(stream);
    let reader = tokio::io::AsyncReadExt::take(reader, LARGEST_TRANSFER as u64);
    Box::new(tokio::io::join(reader, writer))
}

#[cfg(any(feature = "postgres", feature = "sql-server"))]
async fn tcp(address: impl tokio::net::ToSocketAddrs) -> std::io::Result<Box<dyn Stream>> {
    let stream = tokio::net::TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    Ok(bounded(stream))
}

trait Stream: tokio::io::AsyncRead + tokio::io::AsyncWrite + Send + Unpin {}
impl<T: tokio::io::AsyncRead + tokio::io::AsyncWrite + Send + Unpin> Stream for T {}

async fn connecting<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let timed = tokio::time::timeout(CONNECT_TIMEOUT, work);
    timed.await.map_err(Failure::unreachable)?
}
