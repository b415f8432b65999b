//! Tools that explore and query SQL databases.
//!
//! [python-repl-code-mode]: crate::python#code-mode
//! [rag]: crate::rag
//! [sql]: crate::sql
//! [sql-limits]: crate::sql#limits
//!
#![doc = include_str!("../../docs/database.md")]

mod connection;
mod dialect;
mod driver;
mod generate;
mod schema;
mod settings;
mod source;
mod tools;
mod validate;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde_json::json;
use tooldef::model::{AnyModel, Model};
use tooldef::{AnyTool, Schema, Tool, ToolSpec, Toolset};

use crate::rag::{Retrieve, Retriever};
use crate::rows::Rows;
pub use connection::{Connection, ConnectionError, ConnectionErrorKind};
use schema::Cache;
pub(crate) use settings::from_settings;
use source::Source;
use tools::{Tools, USUAL_ROWS};

/// Calls of one tool that run at once, each with a connection of its own.
const CONCURRENCY: usize = 4;
/// For both rounds of a model that writes SQL.
const MODEL_TIME: Duration = Duration::from_secs(300);

/// The database tools, over connections that the host names.
///
/// A model can read whatever a connection's account can, so give that account only what it needs.
///
/// ```no_run
/// use tooldef_toolbox::database::{Connection, Database};
///
/// let shop = Connection::new(&std::env::var("SHOP_URL")?)?.writable(true);
/// let archive = Connection::new("sqlite:archive.db")?;
/// let database = Database::new("shop", shop).connection("archive", archive).confirm_writes(true);
/// let tools = tooldef::ToolManager::builder().toolset(database).build()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct Database {
    connections: BTreeMap<String, Connection>,
    model: Option<AnyModel>,
    retriever: Option<Box<dyn Retrieve>>,
    max_rows: usize,
    max_script_bytes: usize,
    timeout: Duration,
    schema_cache: Duration,
    confirm_writes: bool,
}

impl Database {
    /// The tools for one connection.
    pub fn new(name: impl Into<String>, connection: Connection) -> Self {
        Self {
            connections: [(name.into(), connection)].into(),
            model: None,
            retriever: None,
            max_rows: 1000,
            max_script_bytes: Rows::SCRIPT_BUDGET,
            timeout: Duration::from_secs(30),
            schema_cache: Duration::from_secs(600),
            confirm_writes: false,
        }
    }

    /// Adds a connection, or replaces the one with this name. With several, each call names one.
    pub fn connection(mut self, name: impl Into<String>, connection: Connection) -> Self {
        self.connections.insert(name.into(), connection);
        self
    }

    /// Adds `query_generate` and `full_pipeline`. The model is sent definitions of tables and the
    /// database's errors, and no rows.
    pub fn model(mut self, model: impl Model) -> Self {
        self.model = Some(model.into_any());
        self
    }

    /// Finds notes on the tables for each question. The model is given the passages, and first the
    /// tables that their sources name, as `orders`, `sales.orders` or `tables/orders.md` do.
    pub fn retriever(mut self, retriever: impl Retriever) -> Self {
        self.retriever = Some(Box::new(retriever));
        self
    }

    /// The most rows that a call can get; 1,000 by default, and at least 1.
    pub fn max_rows(mut self, rows: usize) -> Self {
        self.max_rows = rows.max(1);
        self
    }

    /// The size of the largest result that a script in code mode can get, as JSON; 16 MiB by default.
    ///
    /// A script gets every row or an error, whatever [`max_rows`](Self::max_rows) is.
    pub fn max_script_bytes(mut self, bytes: usize) -> Self {
        self.max_script_bytes = bytes;
        self
    }

    /// How long a statement may run before the database stops it; 30 seconds by default.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// How long a schema is remembered; 10 minutes by default.
    pub fn schema_cache(mut self, lifetime: Duration) -> Self {
        self.schema_cache = lifetime;
        self
    }

    /// Shows each statement that writes to the manager's approver first. Queries run without asking.
    pub fn confirm_writes(mut self, confirm: bool) -> Self {
        self.confirm_writes = confirm;
        self
    }

    /// Adds to a tool's spec what only the host's settings can tell.
    fn finish(&self, spec: ToolSpec) -> ToolSpec {
        let described = self.connections.iter().map(|(name, connection)| {
            let access = if connection.writable {
                "writable"
            } else {
                "read-only"
            };
            format!("{name} ({}, {access})", connection.dialect.name())
        });
        let described: Vec<String> = described.collect();
        let description = format!(
            "{} Connected: {}.",
            spec.description(),
            described.join(", ")
        );

        let mut schema = spec.input_schema().to_value();
        if let Some(rows) = schema["properties"].get_mut("max_rows") {
            let (usual, most) = (USUAL_ROWS.min(self.max_rows), self.max_rows);
            rows["description"] = format!("{usual} by default, and {most} at most.").into();
        }
        if self.connections.len() > 1 {
            let names: Vec<&String> = self.connections.keys().collect();
            schema["properties"]["connection"] = json!({"type": "string", "enum": names});
            let mut required = schema["required"].as_array().cloned().unwrap_or_default();
            required.push("connection".into());
            schema["required"] = required.into();
        } else if let Some(properties) = schema["properties"].as_object_mut() {
            properties.remove("connection");
        }

        // Each statement has its own timeout, which tells a model more than this one would.
        let statements = Source::patience(self.timeout).saturating_mul(4);
        let thinking = if needs_model(&spec) {
            MODEL_TIME
        } else {
            Duration::ZERO
        };
        let writes =
            spec.name() == "query_execute" && self.connections.values().any(|c| c.writable);
        let spec = match spec.name() {
            "query_execute" | "full_pipeline" => spec.with_tag(crate::ROWS_TAG),
            _ => spec,
        };
        spec.with_description(description)
            .with_input_schema(Schema::from(schema))
            .with_timeout(statements.checked_add(thinking))
            .with_concurrency(CONCURRENCY)
            .with_read_only(!writes)
            .with_destructive(writes)
            .with_sequential(writes)
    }
}

fn needs_model(spec: &ToolSpec) -> bool {
    matches!(spec.name(), "query_generate" | "full_pipeline")
}

impl Toolset for Database {
    fn into_tools(mut self) -> Vec<AnyTool> {
        let sources = self.connections.iter().map(|(name, connection)| Source {
            name: name.clone(),
            connection: connection.clone(),
            timeout: self.timeout,
            cache: Cache::new(self.schema_cache).into(),
        });
        let tools = Tools {
            sources: sources.collect(),
            model: self.model.clone(),
            retriever: self.retriever.take(),
            max_rows: self.max_rows,
            max_script_bytes: self.max_script_bytes,
            confirm_writes: self.confirm_writes,
        };
        (tools.into_tools().into_iter())
            .filter(|tool| self.model.is_some() || !needs_model(&tool.spec()))
            .map(|tool| tool.map_spec(|spec| self.finish(spec)))
            .collect()
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Database")
            .field("connections", &self.connections)
            .field("max_rows", &self.max_rows)
            .field("timeout", &self.timeout)
            .finish_non_exhaustive()
    }
}
