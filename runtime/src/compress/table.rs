//! Writes tables.

use super::layout::{Encoding, Layout};
use super::{ABSENT, COLUMNS, DERIVED, EVERY_ROW, PREFIXES, ROWS, is_rows_marker};
use crate::json::{Json, Object};

/// Below this depth nothing becomes a table. That keeps the work linear, and keeps the output
/// from nesting much deeper than the input.
const MAX_DEPTH: usize = 24;

/// What `"$rows":` costs, and a margin, since a table's punctuation takes more tokens per byte.
const LEAST_SAVING: isize = 32;

pub(super) fn encode(json: &Json, depth: usize) -> Json {
    match json {
        Json::Array(items) => match plan(items.iter(), depth) {
            Some(layout) => table(&layout, rows(&layout, items, depth), depth),
            None => Json::Array(items.iter().map(|item| encode(item, depth + 1)).collect()),
        },
        Json::Object(members) => encode_object(members, depth),
        scalar => scalar.clone(),
    }
}

fn encode_object(members: &Object, depth: usize) -> Json {
    // Records under their ids are a list in all but name. One other member may be a note.
    let values = || members.iter().map(|(_, value)| value);
    let is_map = members.len() >= 4 && values().filter(|v| v.as_object().is_none()).count() <= 1;
    if let Some(layout) = is_map.then(|| plan(values(), depth)).flatten() {
        let rows = members
            .iter()
            .map(|(key, value)| (key, row(&layout, value, depth)));
        return table(&layout, Json::object(rows), depth);
    }
    let looks_like_a_table = members.contains(COLUMNS);
    Json::object(members.iter().map(|(key, value)| {
        let escape = if looks_like_a_table && is_rows_marker(key) {
            "$"
        } else {
            ""
        };
        ([escape, key].concat(), encode(value, depth + 1))
    }))
}

fn plan<'a>(items: impl Iterator<Item = &'a Json> + Clone, depth: usize) -> Option<Layout<'a>> {
    // An item that is a list could not be told from a row.
    if depth > MAX_DEPTH || items.clone().any(|item| item.as_array().is_some()) {
        return None;
    }
    let records: Vec<&Object> = items.filter_map(Json::as_object).collect();
    Layout::plan(&records, 0).filter(|layout| layout.saving >= LEAST_SAVING)
}

fn table(layout: &Layout<'_>, rows: Json, depth: usize) -> Json {
    let mut table = header(layout, depth);
    table.insert(ROWS, rows);
    table.into()
}

fn header(layout: &Layout<'_>, depth: usize) -> Object {
    let mut columns = Vec::new();
    let (mut derived, mut every_row, mut prefixes) = (Vec::new(), Vec::new(), Vec::new());
    for &(key, ref encoding) in &layout.fields {
        match encoding {
            Encoding::Column => columns.push(key.into()),
            Encoding::Prefixed(prefix) => {
                columns.push(key.into());
                prefixes.push((key, (*prefix).into()));
            }
            Encoding::Nested(inner) => {
                columns.push(Json::object([(key, header(inner, depth + 2).into())]));
            }
            Encoding::NestedList(inner) => {
                let list = vec![header(inner, depth + 3).into()];
                columns.push(Json::object([(key, list.into())]));
            }
            Encoding::EveryRow(value) => every_row.push((key, encode(value, depth + 2))),
            Encoding::Derived(template) => derived.push((key, template.as_str().into())),
        }
    }
    let mut header = Object::from_iter([(COLUMNS, columns.into())]);
    for (section, members) in [
        (DERIVED, derived),
        (EVERY_ROW, every_row),
        (PREFIXES, prefixes),
    ] {
        if !members.is_empty() {
            header.insert(section, Json::object(members));
        }
    }
    header
}

fn rows(layout: &Layout<'_>, items: &[Json], depth: usize) -> Json {
    Json::Array(items.iter().map(|item| row(layout, item, depth)).collect())
}

/// A record's cells, then an object of its other members if it has any. A scalar stays itself.
fn row(layout: &Layout<'_>, item: &Json, depth: usize) -> Json {
    let Some(record) = item.as_object() else {
        return item.clone();
    };
    let mut cells = vec![None; layout.width];
    let mut rest = Vec::new();
    for (key, value) in record.iter() {
        let Some(&(field, column)) = layout.positions.get(key) else {
            rest.push((key, encode(value, depth + 3)));
            continue;
        };
        cells[column] = Some(match (&layout.fields[field].1, value) {
            (Encoding::EveryRow(_) | Encoding::Derived(_), _) => continue,
            (Encoding::Prefixed(prefix), Json::String(text)) => text[prefix.len()..].into(),
            (Encoding::Nested(inner), _) => row(inner, value, depth + 2),
            (Encoding::NestedList(inner), Json::Array(items)) => rows(inner, items, depth + 3),
            _ => encode(value, depth + 2),
        });
    }
    let cells = cells
        .into_iter()
        .map(|cell| cell.unwrap_or_else(|| ABSENT.into()));
    Json::Array(
        cells
            .chain((!rest.is_empty()).then(|| Json::object(rest)))
            .collect(),
    )
}
