//! Read-only queries on a SQLite file.
//!
//! [database]: crate::database
//! [python-repl-code-mode]: crate::python#code-mode
//!
#![doc = include_str!("../docs/sql.md")]

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use tooldef::{AnyTool, Context, ToolError, ToolOutput, Toolset, toolset};

use crate::rows::Rows;
use crate::sqlite::{Session, locate};

/// The tool `sql`: one read-only statement on a SQLite file.
///
/// SQLite itself enforces the rules. The file is opened read-only, and an authorizer refuses
/// `ATTACH`, temporary tables, extensions and every `PRAGMA` that sets something.
///
/// ```no_run
/// use tooldef::ToolManager;
/// use tooldef_toolbox::sql::Sql;
///
/// let tools = ToolManager::builder()
///     .toolset(Sql::open("shop.db")?.max_rows(100))
///     .build()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sql {
    path: PathBuf,
    max_rows: usize,
    max_script_bytes: usize,
    timeout: Duration,
    json: bool,
}

impl Sql {
    /// The tool for the database at `path`.
    ///
    /// # Errors
    ///
    /// If there is no such file, or it is not a SQLite database.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        Ok(Self {
            path: locate(path.as_ref())?,
            max_rows: 50,
            max_script_bytes: Rows::SCRIPT_BUDGET,
            timeout: Duration::from_secs(10),
            json: false,
        })
    }

    /// The most rows in a result; 50 by default, and at least 1.
    #[must_use]
    pub fn max_rows(mut self, rows: usize) -> Self {
        self.max_rows = rows.max(1);
        self
    }

    /// The size of the largest result that a script in code mode can get, as JSON; 16 MiB by default.
    ///
    /// A script gets every row or an error, whatever [`max_rows`](Self::max_rows) is.
    #[must_use]
    pub fn max_script_bytes(mut self, bytes: usize) -> Self {
        self.max_script_bytes = bytes;
        self
    }

    /// How long a query may run before it is interrupted; 10 seconds by default.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Answers with `{"columns", "rows", "row_count", "truncated"}` in place of a text table. A
    /// script in code mode always gets that.
    #[must_use]
    pub fn json(mut self, json: bool) -> Self {
        self.json = json;
        self
    }
}

impl Toolset for Sql {
    fn into_tools(self) -> Vec<AnyTool> {
        let shape = if self.json {
            r#"{"columns": [..], "rows": [[..]], "truncated": bool}"#
        } else {
            "a text table"
        };
        let returns = format!("Returns {shape}, with at most {} rows.", self.max_rows);
        // The engine stops first, so that the model hears why and the query is not retried.
        let timeout = self.timeout.checked_add(Duration::from_secs(5));
        let finish = |tool: AnyTool| {
            tool.map_spec(|spec| {
                let description = format!("{} {returns}", spec.description());
                spec.with_description(description)
                    .with_timeout(timeout)
                    .with_tag(crate::ROWS_TAG)
            })
        };
        Methods(self).into_tools().into_iter().map(finish).collect()
    }
}

struct Methods(Sql);

#[toolset]
impl Methods {
    /// Run one read-only query on a SQLite database. `SELECT sql FROM sqlite_schema` shows its tables.
    #[tool(read_only, tags = ["database", "sqlite"])]
    async fn sql(
        &self,
        /// A SELECT, a WITH, or a PRAGMA that reads.
        #[arg(max_len = 100_000, alias = "sql")]
        query: String,
        #[context] ctx: &Context,
    ) -> Result<ToolOutput, ToolError> {
        let sql = self.0.clone();
        ctx.blocking(move |ctx| {
            let session = Session::open(&sql.path, false, sql.timeout, ctx.cancellation())?;
            if ctx.wants_whole() {
                let rows = session.run(&query, Rows::whole(sql.max_script_bytes))?;
                return ToolOutput::json(&rows.complete()?);
            }
            let rows = session.run(&query, Rows::new(sql.max_rows, Rows::BUDGET))?;
            if sql.json {
                return ToolOutput::json(&rows);
            }
            Ok(ToolOutput::text(rows.to_string()))
        })
        .await?
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {
    path: PathBuf,
    max_rows: Option<std::num::NonZeroUsize>,
    max_script_bytes: Option<std::num::NonZeroUsize>,
    timeout_seconds: Option<std::num::NonZeroU64>,
    #[serde(default)]
    json: bool,
}

pub(crate) fn from_settings(settings: Settings) -> io::Result<Sql> {
    let mut sql = Sql::open(settings.path)?.json(settings.json);
    if let Some(rows) = settings.max_rows {
        sql = sql.max_rows(rows.get());
    }
    if let Some(bytes) = settings.max_script_bytes {
        sql = sql.max_script_bytes(bytes.get());
    }
    if let Some(seconds) = settings.timeout_seconds {
        sql = sql.timeout(Duration::from_secs(seconds.get()));
    }
    Ok(sql)
}
