//! One statement on a SQLite file, fenced in by the engine itself.

mod math;

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;
use rusqlite::{Batch, Connection, Error, ErrorCode, OpenFlags, Statement};
use tooldef::{Cancellation, ToolError};

use crate::rows::{Cell, Rows};

/// The largest value that a query may read or make, and the largest row.
const LARGEST_VALUE: usize = 16 << 20;
const LARGEST_ROW: usize = 128 << 20;
/// The most bytes of table and column names in an error.
const LONGEST_HINT: usize = 2000;

const READ_ONLY: &str = "The database is read-only: only SELECT, WITH, EXPLAIN and PRAGMAs that read \
    (such as table_info) can run.";

/// The absolute path of an existing database, which SQLite cannot take for a URI.
pub(crate) fn locate(path: &Path) -> io::Result<PathBuf> {
    let named = |kind, cause: &dyn std::fmt::Display| {
        let message = format!("cannot open the SQLite file `{}`: {cause}", path.display());
        io::Error::new(kind, message)
    };
    let found = path.canonicalize().map_err(|e| named(e.kind(), &e))?;
    if !found.is_file() {
        return Err(named(io::ErrorKind::InvalidInput, &"it is not a file"));
    }
    Connection::open_with_flags(&found, OpenFlags::SQLITE_OPEN_READ_ONLY)
        .and_then(|connection| connection.execute_batch("PRAGMA schema_version"))
        .or_else(|error| match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) => Ok(()),
            _ => Err(named(io::ErrorKind::InvalidData, &error)),
        })?;
    Ok(found)
}

/// A connection that serves one call, so that no call leaves anything behind for the next.
pub(crate) struct Session {
    connection: Connection,
    writable: bool,
    timeout: Duration,
}

impl Session {
    pub(crate) fn open(
        path: &Path,
        writable: bool,
        timeout: Duration,
        cancellation: Cancellation,
    ) -> Result<Self, ToolError> {
        let open = || {
            let flags = if writable {
                OpenFlags::SQLITE_OPEN_READ_WRITE
            } else {
                OpenFlags::SQLITE_OPEN_READ_ONLY
            };
            let mut connection = Connection::open_with_flags(path, flags)?;
            connection.busy_timeout(timeout.min(Duration::from_secs(5)))?;
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
            // Or a misspelt "column" would be read as a string, and give a plausible wrong answer.
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
            connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
            connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, LARGEST_VALUE as i32)?;
            connection.set_limit(Limit::SQLITE_LIMIT_VDBE_OP, 250_000)?;
            math::register(&connection)?;
            connection.authorizer(Some(move |request: AuthContext<'_>| {
                if is_allowed(request.action, writable) {
                    Authorization::Allow
                } else {
                    Authorization::Deny
                }
            }))?;
            let start = Instant::now();
            let is_over = move || start.elapsed() >= timeout || cancellation.is_cancelled();
            connection.progress_handler(100, Some(is_over))?;
            Ok::<_, Error>(connection)
        };
        // SQLite's text names the path, which is the host's business.
        let connection = open().map_err(|error| {
            ToolError::new("The database file cannot be opened.").with_source(error)
        })?;
        Ok(Self {
            connection,
            writable,
            timeout,
        })
    }

    /// Runs the statement, and adds what it returns to `rows`.
    pub(crate) fn run(&self, sql: &str, mut rows: Rows) -> Result<Rows, ToolError> {
        let mut statement = self.prepare(sql)?;
        self.fetch(&mut statement, &mut rows)
            .map_err(|error| self.explain(error, sql))?;
        Ok(rows)
    }

    /// Compiles the statement without running it.
    pub(crate) fn prepare(&self, sql: &str) -> Result<Statement<'_>, ToolError> {
        if sql.contains('\0') {
            return Err(ToolError::new("The query contains a NUL character."));
        }
        // `Connection::prepare` would recurse once for every further statement.
        let mut statements = Batch::new(&self.connection, sql);
        let first = match statements.next() {
            Err(error) if is_quoted_string_of_view(&error, sql) => {
                let lenient = DbConfig::SQLITE_DBCONFIG_DQS_DML;
                (self.connection.set_db_config(lenient, true)).and_then(|_| statements.next())
            }
            first => first,
        };
        let statement = first
            .map_err(|error| self.explain(error, sql))?
            .ok_or_else(|| ToolError::new("The query is empty."))?;
        if !matches!(statements.next(), Ok(None)) {
            return Err(ToolError::new("Send one statement at a time."));
        }
        if !self.writable && !statement.readonly() {
            return Err(ToolError::new(READ_ONLY));
        }
        if statement.parameter_count() > 0 {
            return Err(ToolError::new(
                "The query has placeholders. Write the values into it.",
            ));
        }
        Ok(statement)
    }

    fn fetch(&self, statement: &mut Statement<'_>, rows: &mut Rows) -> rusqlite::Result<()> {
        let (width, writes) = (statement.column_count(), !statement.readonly());
        let share = (LARGEST_ROW / width.max(1)).min(LARGEST_VALUE);
        self.connection
            .set_limit(Limit::SQLITE_LIMIT_LENGTH, share as i32)?;
        rows.columns = statement.column_names().map(str::to_owned).collect();
        let mut results = statement.raw_query();
        while let Some(row) = results.next()? {
            // A write commits at its last step, so it must get there.
            if !rows.push((0..width).map(|at| cell(row.get_ref_unwrap(at)))) && !writes {
                break;
            }
        }
        rows.affected = writes.then(|| self.connection.changes());
        Ok(())
    }

    fn explain(&self, error: Error, sql: &str) -> ToolError {
        let (code, message) = match &error {
            // Its `Display` repeats the whole query.
            Error::SqlInputError { error, msg, .. } => (Some(error.code), msg.clone()),
            other => (other.sqlite_error_code(), other.to_string()),
        };
        let message = &message[..message.floor_char_boundary(500)];
        let denied = code == Some(ErrorCode::AuthorizationForStatementDenied)
            || message.starts_with("not authorized");
        let text = match code {
            _ if denied && self.writable => "SQLite does not allow that here.".to_owned(),
            _ if denied => READ_ONLY.to_owned(),
            Some(ErrorCode::OperationInterrupted) => format!(
                "The query was stopped after {:?}. Make it cheaper: filter, or add a LIMIT.",
                self.timeout
            ),
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
                return ToolError::transient("The database is locked.").with_source(error);
            }
            Some(ErrorCode::TooBig) => {
                "A value is too large. Select fewer columns, or leave out the large ones."
                    .to_owned()
            }
            _ => format!("SQLite: {message}.{}", self.hint(message, sql)),
        };
        ToolError::new(text).with_source(error)
    }

    /// The names that the model may have meant.
    fn hint(&self, message: &str, sql: &str) -> String {
        const TABLES: &str = "FROM sqlite_schema AS t \
            WHERE t.type IN ('table', 'view') AND t.name NOT GLOB 'sqlite_*'";
        let names = if message.starts_with("no such table") {
            let list = format!("SELECT group_concat(name, ', ' ORDER BY name) {TABLES}");
            self.connection.query_row(&list, [], |row| row.get(0))
        } else if message.starts_with("no such column") {
            let list = format!(
                "SELECT group_concat(t.name || '(' || \
                 (SELECT group_concat(c.name, ', ') FROM pragma_table_xinfo(t.name) AS c) || ')', ', ') \
                 {TABLES} AND instr(lower(?1), lower(t.name))"
            );
            self.connection.query_row(&list, [sql], |row| row.get(0))
        } else {
            return String::new();
        };
        names.map_or_else(
            |_| String::new(),
            |names: String| match names.floor_char_boundary(LONGEST_HINT) {
                end if end < names.len() => format!(" Tables: {}…", &names[..end]),
                _ => format!(" Tables: {names}."),
            },
        )
    }
}

/// Whether the "string" that SQLite took for a column stands in an old view, and not in the query.
fn is_quoted_string_of_view(error: &Error, sql: &str) -> bool {
    let (Error::SqlInputError { msg, .. } | Error::SqliteFailure(_, Some(msg))) = error else {
        return false;
    };
    msg.strip_prefix("no such column: ")
        .and_then(|rest| rest.split_once(" - should this be a string literal"))
        .is_some_and(|(quoted, _)| !sql.contains(quoted))
}

fn cell(value: ValueRef<'_>) -> Cell {
    match value {
        ValueRef::Null => Cell::Null,
        ValueRef::Integer(value) => Cell::Integer(value.into()),
        ValueRef::Real(value) => Cell::float(value),
        ValueRef::Text(bytes) => Cell::text_or_blob(bytes),
        ValueRef::Blob(bytes) => Cell::blob(bytes),
    }
}

fn is_allowed(action: AuthAction<'_>, writable: bool) -> bool {
    use AuthAction as A;
    match action {
        A::Select | A::Read { .. } | A::Recursive => true,
        // Virtual tables prepare their writes even to be read. The file's mode stops those.
        A::Insert { .. } | A::Update { .. } | A::Delete { .. } => true,
        A::Function { function_name } => {
            !matches!(function_name, "load_extension" | "fts3_tokenizer")
        }
        A::Pragma {
            pragma_name,
            pragma_value,
        } => is_reading_pragma(&pragma_name.to_ascii_lowercase(), pragma_value.is_some()),
        A::CreateTable { .. } | A::CreateIndex { .. } | A::CreateView { .. } => writable,
        A::DropTable { .. } | A::DropIndex { .. } | A::DropView { .. } => writable,
        A::AlterTable { .. } | A::Reindex { .. } | A::DropTrigger { .. } => writable,
        _ => false,
    }
}

#[rustfmt::skip]
fn is_reading_pragma(name: &str, has_argument: bool) -> bool {
    match name {
        "foreign_key_check" | "foreign_key_list" | "index_info" | "index_list" | "index_xinfo"
        | "integrity_check" | "quick_check" | "table_info" | "table_list" | "table_xinfo" => true,
        // An argument would set these.
        "application_id" | "auto_vacuum" | "cache_size" | "collation_list" | "compile_options"
        | "data_version" | "encoding" | "foreign_keys" | "freelist_count" | "function_list"
        | "module_list" | "page_count" | "page_size" | "pragma_list" | "schema_version"
        | "synchronous" | "user_version" => !has_argument,
        _ => false,
    }
}
