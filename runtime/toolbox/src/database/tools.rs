//! The five operations.

use std::sync::Arc;

use serde::Serialize;
use serde_json::json;
use tooldef::model::AnyModel;
use tooldef::{Context, ToolError, ToolOutput, toolset};

use super::dialect::Dialect;
use super::driver::Failure;
use super::generate::Writer;
use super::schema::{Catalog, Table, list};
use super::source::Source;
use super::validate::{Effect, Valid};
use crate::rag::Retrieve;
use crate::rows::Rows;

/// The rows of a call that does not say how many it wants.
pub(super) const USUAL_ROWS: usize = 100;

pub(super) struct Tools {
    pub(super) sources: Vec<Source>,
    pub(super) model: Option<AnyModel>,
    pub(super) retriever: Option<Box<dyn Retrieve>>,
    pub(super) max_rows: usize,
    pub(super) max_script_bytes: usize,
    pub(super) confirm_writes: bool,
}

#[toolset]
impl Tools {
    /// List a database's tables and views, with their columns, keys and indexes.
    #[tool(read_only, tags = ["database"])]
    async fn schema_extract(
        &self,
        connection: Option<&str>,
        /// The schemas to list, if not the default ones.
        #[arg(max_len = 20)]
        schema_names: Option<Vec<String>>,
        /// Only these tables.
        #[arg(max_len = 200)]
        table_names: Option<Vec<String>>,
        /// Read the schema anew, in case it has changed.
        #[arg(default)]
        refresh: bool,
        #[context] ctx: &Context,
    ) -> Result<ToolOutput, ToolError> {
        let source = self.source(connection)?;
        if refresh {
            source.cache.lock().await.clear();
        }
        let catalog = Catalog::of(source, &schema_names.unwrap_or_default(), ctx).await?;
        let mut tables = named(&catalog.tables, &table_names.unwrap_or_default())?;
        let mut size = 0;
        let fitting = tables.iter().take_while(|table| {
            size += serde_json::to_vec(table).map_or(0, |json| json.len());
            size <= Rows::BUDGET / 2 || ctx.wants_whole()
        });
        let rest = tables.split_off(fitting.count().max(1).min(tables.len()));
        let names = rest.iter().map(|table| table.full_name());
        ToolOutput::json(&Listing {
            dialect: source.connection.dialect.name(),
            tables,
            other_schemas: &catalog.other_schemas,
            note: (!rest.is_empty()).then(|| {
                let names = list(names, Rows::BUDGET / 4);
                format!(
                    "For lack of room these are left out; ask for them in `table_names`: {names}"
                )
            }),
        })
    }

    /// Write the SQL for a question about a database, and check it, without running it.
    #[tool(read_only, tags = ["database"])]
    async fn query_generate(
        &self,
        connection: Option<&str>,
        /// What to find out, in plain words.
        #[arg(max_len = 4000, alias = "natural_language_query")]
        question: &str,
        /// The schemas to use, if not the default ones.
        #[arg(max_len = 20)]
        schema_names: Option<Vec<String>>,
        #[context] ctx: &Context,
    ) -> Result<ToolOutput, ToolError> {
        let source = self.source(connection)?;
        let writable = source.connection.writable;
        let mut writer = self
            .writer(source, question, schema_names, writable, ctx)
            .await?;
        loop {
            let sql = writer.draft().await?;
            match check(source, &sql, ctx).await {
                Ok(valid) => return ToolOutput::json(&WithSql::new(&valid, &valid)),
                Err(failure) => writer.correct(&sql, failure)?,
            }
        }
    }

    /// Check a SQL statement without running it. Returns {"valid", "effect", "tables"}, or {"valid", "error"}.
    #[tool(read_only, tags = ["database"])]
    async fn query_validate(
        &self,
        connection: Option<&str>,
        /// One statement.
        #[arg(alias = "query", alias = "sql_query")]
        sql: &str,
        #[context] ctx: &Context,
    ) -> Result<ToolOutput, ToolError> {
        match check(self.source(connection)?, sql, ctx).await {
            Ok(findings) => ToolOutput::json(&Verdict {
                valid: true,
                findings,
            }),
            Err(Failure::Rejected(fault)) => ToolOutput::json(&Verdict {
                valid: false,
                findings: json!({ "error": fault }),
            }),
            Err(Failure::Fatal(error)) => Err(error),
        }
    }

    /// Run one SQL statement. A query returns {"columns": [..], "rows": [[..]], "truncated": bool}.
    #[tool(read_only, tags = ["database"])]
    async fn query_execute(
        &self,
        connection: Option<&str>,
        /// One statement, with its values written in.
        #[arg(alias = "query", alias = "sql_query")]
        sql: &str,
        #[arg(min = 1)] max_rows: Option<usize>,
        #[context] ctx: &Context,
    ) -> Result<ToolOutput, ToolError> {
        let source = self.source(connection)?;
        let valid = source.validate(sql, source.connection.writable, ctx).await;
        let valid = valid.map_err(Failure::into_error)?;
        if self.confirm_writes && valid.effect > Effect::Read {
            let question = format!("Run this on the database {}?\n{}", source.name, valid.sql);
            ctx.confirm(question).await?;
        }
        let rows = source.execute(&valid, self.room(max_rows, ctx), ctx).await;
        match rows {
            Ok(rows) => ToolOutput::json(&rows),
            Err(failure) => Err(with_tables(failure, &valid, source, ctx).await.into_error()),
        }
    }

    /// Answer a question from a database: write the SQL, and run it read-only. Returns {"sql", "columns", "rows", "truncated"}.
    #[tool(read_only, tags = ["database"])]
    async fn full_pipeline(
        &self,
        connection: Option<&str>,
        /// What to find out, in plain words.
        #[arg(max_len = 4000, alias = "natural_language_query")]
        question: &str,
        /// The schemas to use, if not the default ones.
        #[arg(max_len = 20)]
        schema_names: Option<Vec<String>>,
        #[arg(min = 1)] max_rows: Option<usize>,
        #[context] ctx: &Context,
    ) -> Result<ToolOutput, ToolError> {
        // Never a write, since no guard or approver sees the statement.
        let source = self.source(connection)?;
        let mut writer = self
            .writer(source, question, schema_names, false, ctx)
            .await?;
        loop {
            let sql = writer.draft().await?;
            let attempt = async {
                let valid = source.validate(&sql, false, ctx).await?;
                let rows = source
                    .execute(&valid, self.room(max_rows, ctx), ctx)
                    .await?;
                Ok((valid, rows))
            };
            match attempt.await {
                Ok((valid, rows)) => return ToolOutput::json(&WithSql::new(&valid, rows)),
                Err(failure) => writer.correct(&sql, failure)?,
            }
        }
    }
}

impl Tools {
    fn source(&self, name: Option<&str>) -> Result<&Source, ToolError> {
        // The schema demands a known name wherever there is a choice.
        (self.sources.iter())
            .find(|source| name.map_or(self.sources.len() == 1, |name| name == source.name))
            .ok_or_else(|| ToolError::new("There is no such connection."))
    }

    /// Room for a model's page of rows, or for all that a script asks for.
    fn room(&self, wanted: Option<usize>, ctx: &Context) -> Rows {
        if ctx.wants_whole() {
            return Rows::whole(self.max_script_bytes).at_most(wanted.unwrap_or(usize::MAX));
        }
        Rows::new(wanted.unwrap_or(USUAL_ROWS), Rows::BUDGET).at_most(self.max_rows)
    }

    async fn writer(
        &self,
        source: &Source,
        question: &str,
        schema_names: Option<Vec<String>>,
        writable: bool,
        ctx: &Context,
    ) -> Result<Writer<'_>, ToolError> {
        let model = self.model.as_ref();
        let model = model.ok_or_else(|| ToolError::new("There is no model to write SQL."))?;
        let catalog = Catalog::of(source, &schema_names.unwrap_or_default(), ctx).await?;
        let (retriever, dialect) = (self.retriever.as_deref(), source.connection.dialect);
        Writer::new(
            model,
            retriever,
            question,
            &catalog.tables,
            dialect,
            writable,
        )
        .await
    }
}

async fn check(source: &Source, sql: &str, ctx: &Context) -> Result<Valid, Failure> {
    let valid = source
        .validate(sql, source.connection.writable, ctx)
        .await?;
    match source.compile(&valid, ctx).await {
        Ok(()) => Ok(valid),
        Err(failure) => Err(with_tables(failure, &valid, source, ctx).await),
    }
}

/// Adds the names of the real tables, if the database complains of one that is not among them.
async fn with_tables(failure: Failure, valid: &Valid, source: &Source, ctx: &Context) -> Failure {
    let Failure::Rejected(fault) = &failure else {
        return failure;
    };
    let said = fault.to_lowercase();
    let words = Vec::from_iter(said.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let is_blamed = |name: &&String| {
        let name = name.to_lowercase();
        let last = name.rsplit(['.', ' ', '-']).next().unwrap_or_default();
        // Oracle does not say which table it lacks.
        words.contains(&last) || said.contains("ora-00942")
    };
    let blamed = Vec::from_iter(valid.tables.iter().filter(is_blamed));
    // SQLite's errors list them already.
    if blamed.is_empty() || source.connection.dialect == Dialect::Sqlite {
        return failure;
    }
    let Ok(catalog) = Catalog::of(source, &[], ctx).await else {
        return failure;
    };
    let is_known = |name: &&String| catalog.tables.iter().any(|table| table.is_named(name));
    if blamed.iter().all(is_known) {
        return failure;
    }
    let tables = list(catalog.tables.iter().map(|table| table.name.clone()), 2000);
    let mut text = format!("{}. The tables are: {tables}.", fault.trim_end_matches('.'));
    if !catalog.other_schemas.is_empty() {
        let schemas = list(catalog.other_schemas.into_iter(), 500);
        text += &format!(" There are more in the schemas: {schemas}.");
    }
    Failure::Rejected(text)
}

/// The tables with these names, or all of them.
fn named<'a>(tables: &'a [Arc<Table>], names: &[String]) -> Result<Vec<&'a Table>, ToolError> {
    let is_unknown = |name: &&String| !tables.iter().any(|table| table.is_named(name));
    if let Some(name) = names.iter().find(is_unknown) {
        let name = &name[..name.floor_char_boundary(80)];
        let known = list(tables.iter().map(|table| table.name.clone()), 2000);
        let text = format!("There is no table `{name}`. The tables are: {known}.");
        return Err(ToolError::new(text));
    }
    let is_wanted = |table: &&Table| names.is_empty() || names.iter().any(|n| table.is_named(n));
    Ok(tables.iter().map(Arc::as_ref).filter(is_wanted).collect())
}

#[derive(Serialize)]
struct Listing<'a> {
    dialect: &'static str,
    tables: Vec<&'a Table>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    other_schemas: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

#[derive(Serialize)]
struct Verdict<T> {
    valid: bool,
    #[serde(flatten)]
    findings: T,
}

#[derive(Serialize)]
struct WithSql<'a, T> {
    sql: &'a str,
    #[serde(flatten)]
    rest: T,
}

impl<'a, T> WithSql<'a, T> {
    fn new(valid: &'a Valid, rest: T) -> Self {
        let sql = valid.sql.trim_end();
        Self { sql, rest }
    }
}
