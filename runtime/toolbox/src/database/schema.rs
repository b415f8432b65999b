//! The tables of a database, read once and kept for a while.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::Not;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use tokio::time::Instant;
use tooldef::{Context, ToolError};

use super::dialect::Dialect;
use super::source::Source;
use crate::rows::{Cell, Rows};

#[derive(Debug, Serialize)]
pub(super) struct Table {
    pub(super) schema: String,
    pub(super) name: String,
    #[serde(skip_serializing_if = "Not::not")]
    view: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    comment: String,
    columns: Vec<Column>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    indexes: Vec<Index>,
}

/// An index or a unique constraint, other than the primary key.
#[derive(Debug, Serialize)]
struct Index {
    name: String,
    columns: Vec<String>,
    #[serde(skip_serializing_if = "Not::not")]
    unique: bool,
    /// Only where the columns do not say all: for an expression, or a part of the rows.
    #[serde(skip_serializing_if = "String::is_empty")]
    definition: String,
}

#[derive(Debug, Serialize)]
struct Column {
    name: String,
    #[serde(rename = "type")]
    kind: String,
    #[serde(skip_serializing_if = "Not::not")]
    not_null: bool,
    #[serde(skip_serializing_if = "Not::not")]
    primary_key: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    default: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    references: Vec<Reference>,
    #[serde(skip_serializing_if = "String::is_empty")]
    comment: String,
}

#[derive(Debug, Serialize)]
struct Reference {
    schema: String,
    table: String,
    column: String,
}

impl Table {
    pub(super) fn full_name(&self) -> String {
        format!("{}.{}", self.schema, self.name)
    }

    /// With or without its schema, in any case.
    pub(super) fn is_named(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name) || self.full_name().eq_ignore_ascii_case(name)
    }

    pub(super) fn refers_to(&self, other: &Self) -> bool {
        let mut references = self.columns.iter().flat_map(|column| &column.references);
        references.any(|to| to.schema == other.schema && to.table.eq_ignore_ascii_case(&other.name))
    }

    /// What a question might say of the table, besides its name.
    pub(super) fn keywords(&self) -> String {
        let columns = self.columns.iter().flat_map(|c| [&c.name, &c.comment]);
        let words: Vec<&str> = columns.chain([&self.comment]).map(String::as_str).collect();
        words.join(" ")
    }

    /// As `CREATE TABLE`, the form that models have seen most.
    pub(super) fn definition(&self, dialect: Dialect) -> String {
        let quote = |name: &str| dialect.identifier(name);
        let path = |schema: &str, name: &str| match dialect {
            Dialect::Sqlite => quote(name),
            _ => format!("{}.{}", quote(schema), quote(name)),
        };
        let remark = |comment: &str| match comment {
            "" => String::new(),
            _ => format!(" -- {}", comment.replace(['\r', '\n'], " ")),
        };
        let noun = if self.view { "VIEW" } else { "TABLE" };
        let name = path(&self.schema, &self.name);
        let mut text = format!("CREATE {noun} {name} ({}\n", remark(&self.comment));
        for column in &self.columns {
            _ = write!(text, "  {} {}", quote(&column.name), column.kind);
            text.extend(column.not_null.then_some(" NOT NULL"));
            for to in &column.references {
                let table = path(&to.schema, &to.table);
                _ = write!(text, " REFERENCES {table} ({})", quote(&to.column));
            }
            _ = writeln!(text, ",{}", remark(&column.comment));
        }
        let key = self.columns.iter().filter(|column| column.primary_key);
        let key: Vec<String> = key.map(|column| quote(&column.name)).collect();
        if !key.is_empty() {
            _ = writeln!(text, "  PRIMARY KEY ({})", key.join(", "));
        }
        text + ");\n"
    }
}

/// What has been read of one database.
pub(super) struct Cache {
    lifetime: Duration,
    /// When the list of schemas was read. The tables are forgotten with it.
    read_at: Option<Instant>,
    /// Each schema's name, and whether it is searched by default.
    schemas: Vec<(String, bool)>,
    tables: HashMap<String, Vec<Arc<Table>>>,
}

impl Cache {
    pub(super) fn new(lifetime: Duration) -> Self {
        Self {
            lifetime,
            read_at: None,
            schemas: Vec::new(),
            tables: HashMap::new(),
        }
    }

    pub(super) fn clear(&mut self) {
        *self = Self::new(self.lifetime);
    }

    /// The schemas by their own spelling, so that no text of a model's enters a query.
    fn resolve(&self, wanted: &[String]) -> Result<Vec<String>, ToolError> {
        let names = || self.schemas.iter().map(|(name, _)| name);
        let listed = || list(names().cloned(), 2000);
        if wanted.is_empty() {
            let defaults = self.schemas.iter().filter(|(_, is_default)| *is_default);
            let defaults: Vec<String> = defaults.map(|(name, _)| name.clone()).collect();
            if defaults.is_empty() {
                let text = format!("Give `schema_names`. The schemas are: {}.", listed());
                return Err(ToolError::new(text));
            }
            return Ok(defaults);
        }
        let mut found = Vec::new();
        for name in wanted {
            let schema = (names().find(|known| *known == name))
                .or_else(|| names().find(|known| known.eq_ignore_ascii_case(name)))
                .ok_or_else(|| {
                    let name = &name[..name.floor_char_boundary(80)];
                    let schemas = listed();
                    ToolError::new(format!(
                        "There is no schema `{name}`. The schemas are: {schemas}."
                    ))
                })?;
            if !found.contains(schema) {
                found.push(schema.clone());
            }
        }
        Ok(found)
    }
}

/// The tables of some schemas.
pub(super) struct Catalog {
    pub(super) tables: Vec<Arc<Table>>,
    pub(super) other_schemas: Vec<String>,
}

impl Catalog {
    /// With no `schema_names`, the connection's default schemas.
    pub(super) async fn of(
        source: &Source,
        schema_names: &[String],
        ctx: &Context,
    ) -> Result<Self, ToolError> {
        let (driver, dialect) = (&source.connection.driver, source.connection.dialect);
        // Held throughout, so that calls side by side read the schema once.
        let mut cache = source.cache.lock().await;
        if (cache.read_at).is_none_or(|at| at.elapsed() >= cache.lifetime) {
            cache.clear();
            let rows = source.look_up(driver.schemas_query(), ctx).await?;
            let schemas = rows.rows.into_iter().map(Fields::new);
            cache.schemas = schemas.map(|mut row| (row.text(), row.flag())).collect();
            cache.read_at = Some(Instant::now());
        }
        let chosen = cache.resolve(schema_names)?;
        let mut tables = Vec::new();
        for schema in &chosen {
            if !cache.tables.contains_key(schema) {
                let within = |query: &str| query.replace("{schema}", &dialect.literal(schema));
                let columns = source.look_up(&within(driver.columns_query()), ctx).await?;
                let indexes = source.look_up(&within(driver.indexes_query()), ctx).await?;
                let read = read_tables(schema, columns, read_indexes(indexes));
                cache.tables.insert(schema.clone(), read);
            }
            tables.extend_from_slice(&cache.tables[schema]);
        }
        let others = cache.schemas.iter().map(|(name, _)| name);
        let others = others.filter(|name| !chosen.contains(name));
        Ok(Self {
            tables,
            other_schemas: others.take(100).cloned().collect(),
        })
    }
}

/// The names, with commas between, in about `room` bytes.
pub(super) fn list(names: impl ExactSizeIterator<Item = String>, room: usize) -> String {
    let (count, mut text) = (names.len(), String::new());
    for (position, name) in names.enumerate() {
        if text.len() > room {
            return format!("{text} and {} more", count - position);
        }
        text.extend([if position == 0 { "" } else { ", " }, &name]);
    }
    if count == 0 { "none".into() } else { text }
}

/// By the name of their table.
fn read_indexes(rows: Rows) -> HashMap<String, Vec<Index>> {
    let mut tables: HashMap<String, Vec<Index>> = HashMap::new();
    for mut row in rows.rows.into_iter().map(Fields::new) {
        let indexes = tables.entry(row.text()).or_default();
        let next = Index {
            name: row.text(),
            unique: row.flag(),
            definition: row.text(),
            columns: Vec::new(),
        };
        let mut index = indexes
            .pop_if(|last| last.name == next.name)
            .unwrap_or(next);
        index.columns.push(row.text());
        indexes.push(index);
    }
    tables
}

fn read_tables(
    schema: &str,
    rows: Rows,
    mut indexes: HashMap<String, Vec<Index>>,
) -> Vec<Arc<Table>> {
    let mut tables: Vec<Table> = Vec::new();
    for mut row in rows.rows.into_iter().map(Fields::new) {
        let name = row.text();
        let next = Table {
            schema: schema.to_owned(),
            indexes: indexes.remove(&name).unwrap_or_default(),
            name,
            view: row.flag(),
            comment: row.text(),
            columns: Vec::new(),
        };
        let mut table = tables.pop_if(|last| last.name == next.name).unwrap_or(next);
        let next = Column {
            name: row.text(),
            kind: row.text(),
            comment: row.text(),
            not_null: row.flag(),
            primary_key: row.flag(),
            default: row.text(),
            references: Vec::new(),
        };
        // A column has a row for each of its foreign keys.
        let mut column = (table.columns.pop_if(|last| last.name == next.name)).unwrap_or(next);
        let reference = Reference {
            schema: row.text(),
            table: row.text(),
            column: row.text(),
        };
        (column.references).extend(Some(reference).filter(|to| !to.table.is_empty()));
        table.columns.push(column);
        tables.push(table);
    }
    tables.into_iter().map(Arc::new).collect()
}

/// A row of the catalog, read from left to right.
struct Fields(std::vec::IntoIter<Cell>);

impl Fields {
    fn new(row: Vec<Cell>) -> Self {
        Self(row.into_iter())
    }

    fn text(&mut self) -> String {
        match self.0.next() {
            Some(Cell::Text(text) | Cell::Cut { start: text, .. }) => text,
            _ => String::new(),
        }
    }

    fn flag(&mut self) -> bool {
        matches!(self.0.next(), Some(Cell::Integer(1)))
    }
}
