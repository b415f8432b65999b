//! A database, and how to reach it.

use std::error::Error;
use std::fmt;
use std::sync::Arc;

use super::dialect::Dialect;
use super::driver::{self, Driver};

/// How to reach one database. No model sees any of it, and `Debug` shows no credentials.
///
/// | Database | Feature | URL |
/// |---|---|---|
/// | SQLite | `sqlite` | `sqlite:shop.db` |
/// | PostgreSQL | `postgres` | `postgres://user:password@host:5432/shop?sslmode=verify-full` |
/// | MySQL, MariaDB | `mysql` | `mysql://user:password@host:3306/shop?require_ssl=true` |
/// | SQL Server | `sql-server` | `sqlserver://host:1433;database=shop;user=name;password=secret` |
/// | Oracle | `oracle` | `oracle://user:password@host:1521/service` |
///
/// The drivers for SQL Server and Oracle have not been tested against a server.
///
/// ```
/// use tooldef_toolbox::database::{Connection, ConnectionErrorKind};
///
/// let error = Connection::new("sqlite:no-such.db").unwrap_err();
/// # #[cfg(feature = "sqlite")]
/// assert_eq!(error.kind(), ConnectionErrorKind::File);
/// ```
#[derive(Clone)]
pub struct Connection {
    pub(super) driver: Arc<dyn Driver>,
    pub(super) dialect: Dialect,
    pub(super) writable: bool,
}

impl Connection {
    /// Read-only access to the database at `url`. A server is first contacted when a tool is called.
    ///
    /// # Errors
    ///
    /// If the URL is malformed, its driver's feature is off, or a file that it names cannot be used.
    pub fn new(url: &str) -> Result<Self, ConnectionError> {
        let (scheme, address) = url.trim().split_once(':').unwrap_or_default();
        let dialect = Dialect::of_scheme(&scheme.to_ascii_lowercase()).ok_or_else(|| {
            ConnectionError::url(
                "it must begin with sqlite:, postgres:, mysql:, sqlserver: or oracle:",
            )
        })?;
        Ok(Self {
            driver: driver::open(dialect, address)?,
            dialect,
            writable: false,
        })
    }

    /// Lets `query_execute` change rows, and create, alter and drop tables, views and indexes.
    #[must_use]
    pub fn writable(mut self, writable: bool) -> Self {
        self.writable = writable;
        self
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection")
            .field("dialect", &self.dialect)
            .field("writable", &self.writable)
            .finish_non_exhaustive()
    }
}

/// A [`Connection`] cannot be made from a URL. The text never repeats the URL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConnectionError {
    kind: ConnectionErrorKind,
    message: String,
}

/// What sort of fault a [`ConnectionError`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConnectionErrorKind {
    /// The URL is malformed, or has an unknown scheme or parameter.
    InvalidUrl,
    /// The driver's feature is off in this build.
    FeatureOff,
    /// The SQLite file or a certificate cannot be used.
    File,
}

impl ConnectionError {
    /// The sort of fault.
    pub fn kind(&self) -> ConnectionErrorKind {
        self.kind
    }

    pub(super) fn url(cause: impl fmt::Display) -> Self {
        Self {
            kind: ConnectionErrorKind::InvalidUrl,
            message: format!("the database URL is wrong: {cause}"),
        }
    }

    pub(super) fn feature_off(dialect: Dialect) -> Self {
        let (name, feature) = (dialect.name(), dialect.feature());
        Self {
            kind: ConnectionErrorKind::FeatureOff,
            message: format!(
                "{name} is not in this build; turn on the `{feature}` feature of tooldef-toolbox"
            ),
        }
    }

    #[cfg(any(feature = "sqlite", feature = "postgres", feature = "mysql"))]
    pub(super) fn file(message: impl fmt::Display) -> Self {
        Self {
            kind: ConnectionErrorKind::File,
            message: message.to_string(),
        }
    }
}

impl fmt::Display for ConnectionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for ConnectionError {}
