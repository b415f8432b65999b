//! Reads tables.

use std::fmt;

use serde_json::{Map, Value};

use super::{ABSENT, COLUMNS, DERIVED, EVERY_ROW, PREFIXES, ROWS, is_rows_marker};

type Members = Map<String, Value>;

/// A table given to [`expand`](super::expand) is malformed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExpandError(String);

impl fmt::Display for ExpandError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "malformed table: {}", self.0)
    }
}

impl std::error::Error for ExpandError {}

fn malformed<T>(problem: impl Into<String>) -> Result<T, ExpandError> {
    Err(ExpandError(problem.into()))
}

pub(super) fn value(packed: &Value) -> Result<Value, ExpandError> {
    match packed {
        Value::Array(items) => items.iter().map(value).collect(),
        Value::Object(members) => match (members.contains_key(COLUMNS), members.get(ROWS)) {
            (true, Some(rows)) => table(&Header::read(members)?, rows),
            (escaped, _) => members
                .iter()
                .map(|(key, member)| {
                    let key = &key[usize::from(escaped && is_rows_marker(key))..];
                    Ok((key, value(member)?))
                })
                .collect(),
        },
        scalar => Ok(scalar.clone()),
    }
}

fn table(header: &Header<'_>, rows: &Value) -> Result<Value, ExpandError> {
    match rows {
        Value::Array(rows) => rows.iter().map(|row| header.record(row)).collect(),
        Value::Object(rows) => rows
            .iter()
            .map(|(key, row)| Ok((key, header.record(row)?)))
            .collect(),
        _ => malformed(format!("{ROWS} must be a list or an object")),
    }
}

struct Header<'a> {
    columns: Vec<(&'a str, Column<'a>)>,
    every_row: Members,
    /// A key, and its template's text before the placeholder, source, and text after it.
    derived: Vec<(&'a str, [&'a str; 3])>,
}

enum Column<'a> {
    Plain { prefix: &'a str },
    Nested(Header<'a>),
    NestedList(Header<'a>),
}

impl<'a> Header<'a> {
    fn read(header: &'a Members) -> Result<Self, ExpandError> {
        let known = [COLUMNS, DERIVED, EVERY_ROW, PREFIXES, ROWS];
        if let Some(key) = header.keys().find(|key| !known.contains(&key.as_str())) {
            return malformed(format!("unknown member {key:?}"));
        }
        let section = |name: &str| match header.get(name) {
            None => Ok(None),
            Some(Value::Object(members)) => Ok(Some(members)),
            Some(_) => malformed(format!("{name} must be an object")),
        };
        let Some(Value::Array(columns)) = header.get(COLUMNS) else {
            return malformed(format!("{COLUMNS} must be a list"));
        };
        let prefixes = section(PREFIXES)?;
        let columns = columns.iter().map(|column| Column::read(column, prefixes));
        let every_row = section(EVERY_ROW)?.into_iter().flatten();
        let every_row = every_row.map(|(key, member)| Ok((key.clone(), value(member)?)));
        let derived = section(DERIVED)?
            .into_iter()
            .flatten()
            .map(
                |(key, template)| match template.as_str().and_then(split_template) {
                    Some(parts) => Ok((key.as_str(), parts)),
                    None => malformed(format!("the template of {key:?} has no ${{column}}")),
                },
            );
        Ok(Self {
            columns: columns.collect::<Result<_, _>>()?,
            every_row: every_row.collect::<Result<_, _>>()?,
            derived: derived.collect::<Result<_, _>>()?,
        })
    }

    fn record(&self, row: &Value) -> Result<Value, ExpandError> {
        let cells = match row {
            Value::Array(cells) => cells,
            Value::Object(_) => return malformed("a row is an object"),
            scalar => return Ok(scalar.clone()),
        };
        let rest = match cells.get(self.columns.len()..) {
            Some([]) => None,
            Some([Value::Object(rest)]) => Some(rest),
            _ => {
                let (cells, columns) = (cells.len(), self.columns.len());
                return malformed(format!("a row has {cells} cells for {columns} columns"));
            }
        };

        let mut record = Members::new();
        for ((key, column), cell) in self.columns.iter().zip(cells) {
            if cell != ABSENT {
                add(&mut record, key, column.value(cell)?)?;
            }
        }
        for (key, member) in rest.into_iter().flatten() {
            add(&mut record, key, value(member)?)?;
        }
        for (key, [before, source, after]) in &self.derived {
            let text = match record.get(*source) {
                Some(Value::String(part)) => format!("{before}{part}{after}"),
                Some(Value::Number(part)) => format!("{before}{part}{after}"),
                _ => return malformed(format!("a row has no {source:?} to derive {key:?} from")),
            };
            add(&mut record, key, text.into())?;
        }
        for (key, member) in &self.every_row {
            add(&mut record, key, member.clone())?;
        }
        Ok(record.into())
    }
}

impl<'a> Column<'a> {
    fn read(
        column: &'a Value,
        prefixes: Option<&'a Members>,
    ) -> Result<(&'a str, Self), ExpandError> {
        if let Value::String(key) = column {
            return match prefixes.and_then(|prefixes| prefixes.get(key)) {
                None => Ok((key, Self::Plain { prefix: "" })),
                Some(Value::String(prefix)) => Ok((key, Self::Plain { prefix })),
                Some(_) => malformed(format!("the prefix of {key:?} must be a string")),
            };
        }
        let only_member = column.as_object().filter(|members| members.len() == 1);
        let Some((key, nested)) = only_member.and_then(|members| members.iter().next()) else {
            return malformed("a column must be a name, or an object with one member");
        };
        match (nested, nested.as_array().map(Vec::as_slice)) {
            (Value::Object(header), _) => Ok((key, Self::Nested(Header::read(header)?))),
            (_, Some([Value::Object(header)])) => {
                Ok((key, Self::NestedList(Header::read(header)?)))
            }
            _ => malformed(format!("the column {key:?} has no header")),
        }
    }

    fn value(&self, cell: &Value) -> Result<Value, ExpandError> {
        match (self, cell) {
            (Self::Plain { prefix }, Value::String(text)) => Ok(format!("{prefix}{text}").into()),
            (Self::Nested(header), _) => header.record(cell),
            (Self::NestedList(header), Value::Array(_)) => table(header, cell),
            _ => value(cell),
        }
    }
}

fn split_template(template: &str) -> Option<[&str; 3]> {
    let (before, rest) = template.split_once("${")?;
    let (source, after) = rest.split_once('}')?;
    Some([before, source, after])
}

fn add(record: &mut Members, key: &str, member: Value) -> Result<(), ExpandError> {
    match record.insert(key.to_owned(), member) {
        None => Ok(()),
        Some(_) => malformed(format!("a row has {key:?} twice")),
    }
}
