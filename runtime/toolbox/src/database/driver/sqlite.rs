//! The driver for SQLite.

use std::path::{Path, PathBuf};

use tooldef::{Context, ToolError};

use super::{BoxFuture, ConnectionError, Dialect, Driver, Failure, Job, Rows};
use crate::rows::Cell;
use crate::sqlite::{Session, locate};

pub(super) struct Sqlite(PathBuf);

impl Sqlite {
    pub(super) fn new(address: &str) -> Result<Self, ConnectionError> {
        let path = Path::new(address.strip_prefix("//").unwrap_or(address));
        locate(path).map(Self).map_err(ConnectionError::file)
    }
}

/// `PRAGMA table_list` would do this itself, but gets no further than the first view that is broken.
fn compile_views(session: &Session) -> Result<(), ToolError> {
    let list = "SELECT name FROM sqlite_schema WHERE type <> 'trigger' AND rootpage = 0";
    for row in session.run(list, Rows::new(usize::MAX, usize::MAX))?.rows {
        if let [Cell::Text(name)] = &row[..] {
            _ = session.prepare(&format!(
                "SELECT * FROM {}",
                Dialect::Sqlite.identifier(name)
            ));
        }
    }
    Ok(())
}

impl Driver for Sqlite {
    fn run<'a>(&'a self, job: Job, ctx: &'a Context) -> BoxFuture<'a, Result<Rows, Failure>> {
        let path = self.0.clone();
        let work = move |ctx: &Context| {
            let session = Session::open(&path, job.writes(), job.timeout, ctx.cancellation())?;
            if job.is_look_up {
                compile_views(&session)?;
            }
            let outcome = if job.dry_run {
                session.prepare(&job.sql).map(|_| job.rows)
            } else {
                session.run(&job.sql, job.rows)
            };
            outcome.map_err(|error| {
                let cause = error.downcast_ref::<rusqlite::Error>();
                match cause.and_then(rusqlite::Error::sqlite_error_code) {
                    Some(rusqlite::ErrorCode::OperationInterrupted) => Failure::Fatal(error),
                    _ if error.is_transient() => Failure::Fatal(error),
                    _ => Failure::Rejected(error.message().to_owned()),
                }
            })
        };
        Box::pin(async { ctx.blocking(work).await? })
    }

    fn schemas_query(&self) -> &'static str {
        "SELECT 'main', 1"
    }

    // A view that does not compile has no columns, and asking for them would fail the whole query.
    fn columns_query(&self) -> &'static str {
        r#"WITH t AS MATERIALIZED (
            SELECT name, type FROM pragma_table_list
            WHERE schema = {schema} AND type <> 'shadow' AND ncol > 0 AND name NOT GLOB 'sqlite_*')
        SELECT t.name, t.type = 'view', NULL, c.name, c.type, NULL, c."notnull", c.pk > 0,
            iif(c.hidden > 1, 'GENERATED', c.dflt_value),
            {schema}, f."table",
            coalesce(f."to", (SELECT name FROM pragma_table_info(f."table") WHERE pk = f.seq + 1))
        FROM t JOIN pragma_table_xinfo(t.name) AS c
        LEFT JOIN pragma_foreign_key_list(t.name) AS f ON f."from" = c.name
        WHERE c.hidden <> 1
        ORDER BY t.name, c.cid"#
    }

    fn indexes_query(&self) -> &'static str {
        r#"WITH t AS MATERIALIZED (
            SELECT name FROM pragma_table_list WHERE schema = {schema} AND type = 'table')
        SELECT t.name, i.name, i."unique",
            iif(i.partial OR EXISTS (SELECT 1 FROM pragma_index_info(i.name) WHERE name IS NULL),
                (SELECT sql FROM sqlite_schema WHERE type = 'index' AND name = i.name), NULL),
            coalesce(c.name, '(expression)')
        FROM t JOIN pragma_index_list(t.name) AS i JOIN pragma_index_info(i.name) AS c
        WHERE i.origin <> 'pk'
        ORDER BY t.name, i.name, c.seqno"#
    }
}
