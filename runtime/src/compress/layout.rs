//! Decides how a list of records becomes a table.
//!
//! Savings are counted in bytes and never overstated, which is what keeps a table from being
//! longer than its records. A long key counts as a short one, since it is often a single token.

use std::collections::HashMap;

use super::{ABSENT, COLUMNS, DERIVED, EVERY_ROW, PREFIXES};
use crate::json::{Json, Object};
use crate::sort::sort_by_key;

/// Columns nest this deep. It bounds how often a value is looked at.
const MAX_NESTING: usize = 5;
/// Columns that another may derive from. It keeps the search linear in very wide records.
const MAX_SOURCES: usize = 48;
/// Longer lists within records get headers of their own, close to their rows.
const SHORT_LIST: usize = 8;
/// Shorter prefixes and templates are not worth a reader's effort.
const SHORTEST_PATTERN: usize = 12;

/// Where each key of some records goes. A key that is not listed stays with its record.
pub(super) struct Layout<'a> {
    pub(super) fields: Vec<(&'a str, Encoding<'a>)>,
    /// For each key, its position in `fields` and in a row.
    pub(super) positions: HashMap<&'a str, (usize, usize)>,
    pub(super) width: usize,
    pub(super) saving: isize,
}

pub(super) enum Encoding<'a> {
    Column,
    /// A column whose strings lose this start.
    Prefixed(&'a str),
    /// A column of records.
    Nested(Layout<'a>),
    /// A column of lists of records.
    NestedList(Layout<'a>),
    EveryRow(&'a Json),
    Derived(String),
}

impl Encoding<'_> {
    pub(super) fn is_column(&self) -> bool {
        !matches!(self, Self::EveryRow(_) | Self::Derived(_))
    }
}

/// One key's values, in the order of the records that have it.
struct Field<'a> {
    key: &'a str,
    values: Vec<&'a Json>,
    encoding: Encoding<'a>,
    saving: isize,
}

impl<'a> Layout<'a> {
    /// The layout for these records, if it saves anything once its header is paid for.
    pub(super) fn plan(records: &[&'a Object], nesting: usize) -> Option<Self> {
        if records.len() < 2 {
            return None;
        }
        let mut fields = fields(records)?;
        let rows = records.len();
        let constants = find_constants(&fields, rows);
        adopt(&mut fields, EVERY_ROW, constants);
        let templates = find_templates(&fields, rows);
        adopt(&mut fields, DERIVED, templates);
        let prefixes = find_prefixes(&fields);
        adopt(&mut fields, PREFIXES, prefixes);
        if nesting < MAX_NESTING {
            for field in fields.iter_mut().filter(|field| field.is_plain()) {
                field.nest(nesting + 1);
            }
        }

        // A rare key stays with its record, as does one whose value reads as the absence marker.
        let all = fields.len();
        fields.retain(|field| !field.encoding.is_column() || field.is_worth_a_column(rows));
        let braces_around_the_rest = if fields.len() < all { 2 * rows } else { 0 };
        let header = COLUMNS.len() + r#"{"":[]}"#.len();
        let mut layout = Self {
            fields: Vec::new(),
            positions: HashMap::new(),
            width: 0,
            saving: -signed(header + braces_around_the_rest),
        };
        for field in fields {
            layout.saving += field.saving;
            let position = (layout.fields.len(), layout.width);
            layout.positions.insert(field.key, position);
            layout.width += usize::from(field.encoding.is_column());
            layout.fields.push((field.key, field.encoding));
        }
        (layout.saving > 0).then_some(layout)
    }
}

/// The keys in the order first seen, each as a plain column; `None` if a record repeats one.
fn fields<'a>(records: &[&'a Object]) -> Option<Vec<Field<'a>>> {
    let mut fields: Vec<Field<'a>> = Vec::new();
    let mut seen = HashMap::new();
    for (row, record) in records.iter().enumerate() {
        for (key, value) in record.iter() {
            let (index, last_row) = seen.entry(key).or_insert((fields.len(), None));
            if last_row.replace(row) == Some(row) {
                return None;
            }
            if *index == fields.len() {
                fields.push(Field {
                    key,
                    values: Vec::new(),
                    encoding: Encoding::Column,
                    saving: 0,
                });
            }
            fields[*index].values.push(value);
        }
    }
    for field in &mut fields {
        let present = field.values.len();
        let per_key = (field.key.len() + r#""":"#.len()).min(8);
        let per_gap = ABSENT.len() + r#""","#.len() + 6;
        field.saving =
            signed((present - 1) * per_key) - signed((records.len() - present) * per_gap);
    }
    Some(fields)
}

impl<'a> Field<'a> {
    fn is_plain(&self) -> bool {
        matches!(self.encoding, Encoding::Column)
    }

    fn is_worth_a_column(&self, rows: usize) -> bool {
        // The share also bounds the number of gaps, and so the size of the table.
        self.saving > 0
            && self.values.len() * 4 >= rows
            && self
                .values
                .iter()
                .all(|value| value.as_str() != Some(ABSENT))
    }

    fn nest(&mut self, nesting: usize) {
        let values = || self.values.iter().copied();
        let lists: Vec<&[Json]> = values().filter_map(Json::as_array).collect();
        let mut records: Vec<&Object> = values().filter_map(Json::as_object).collect();
        if !lists.is_empty() {
            let items = || lists.iter().copied().flatten();
            if !records.is_empty()
                || items().count() > lists.len() * SHORT_LIST
                || items().any(|item| item.as_array().is_some())
            {
                return;
            }
            records = items().filter_map(Json::as_object).collect();
        }
        let wrapper = signed("{:[]}".len() + 8);
        if let Some(layout) = Layout::plan(&records, nesting).filter(|l| l.saving > wrapper) {
            self.saving += layout.saving - wrapper;
            self.encoding = match lists.is_empty() {
                true => Encoding::Nested(layout),
                false => Encoding::NestedList(layout),
            };
        }
    }
}

/// A field's index, a better encoding for it, and what that saves beyond a plain column.
type Proposal<'a> = (usize, Encoding<'a>, usize);

/// Takes the proposals if together they pay for their section of the header.
fn adopt<'a>(fields: &mut [Field<'a>], section: &str, proposals: Vec<Proposal<'a>>) {
    let cost = section.len() + r#""":{},"#.len();
    if proposals.iter().map(|(.., saving)| saving).sum::<usize>() <= cost {
        return;
    }
    // A column may yet be left with its records, so each pays for the whole section.
    let mut unpaid = cost;
    for (index, encoding, saving) in proposals {
        let share = if encoding.is_column() {
            cost
        } else {
            unpaid.min(saving)
        };
        unpaid = unpaid.saturating_sub(share);
        fields[index].saving += signed(saving) - signed(share);
        fields[index].encoding = encoding;
    }
}

fn find_constants<'a>(fields: &[Field<'a>], rows: usize) -> Vec<Proposal<'a>> {
    let constant = |(index, field): (usize, &Field<'a>)| {
        let first = field.values[0];
        let same = field.values.len() == rows && field.values[1..].iter().all(|v| *v == first);
        let size = match first {
            Json::String(text) => text.len() + 2,
            Json::Number(token) => token.len(),
            Json::Array(items) => 2 + items.len(),
            Json::Object(members) => 2 + members.len() * 4,
            Json::Null | Json::Bool(_) => 4,
        };
        same.then(|| {
            (
                index,
                Encoding::EveryRow(first),
                ((rows - 1) * size).saturating_sub(1),
            )
        })
    };
    fields.iter().enumerate().filter_map(constant).collect()
}

/// Columns that are another column with the same text around it in every row.
fn find_templates<'a>(fields: &[Field<'a>], rows: usize) -> Vec<Proposal<'a>> {
    let mut columns: Vec<(usize, Vec<&str>)> = fields
        .iter()
        .enumerate()
        .filter(|(_, field)| field.is_plain() && field.values.len() == rows)
        .filter_map(|(index, field)| {
            let texts: Option<_> = field.values.iter().map(|value| insertable(value)).collect();
            Some((index, texts?))
        })
        .collect();
    let total = |texts: &[&str]| texts.iter().map(|text| text.len()).sum::<usize>();
    sort_by_key(&mut columns, &|(_, texts)| total(texts));

    let mut sources: Vec<(&str, Vec<&str>)> = Vec::new();
    let mut proposals = Vec::new();
    for (index, texts) in columns {
        let field = &fields[index];
        let is_text = field.values.iter().all(|value| value.as_str().is_some());
        let candidates = match is_text && total(&texts) >= rows * SHORTEST_PATTERN {
            true => &sources[..],
            false => &[],
        };
        let proposal = candidates.iter().find_map(|(key, parts)| {
            let (before, after) = surroundings(&texts, parts)?;
            // The template costs no more than the first row's text and the placeholder.
            let saving = total(&texts[1..]).checked_sub(key.len() + "${}".len())?;
            let template = format!("{before}${{{key}}}{after}");
            Some((index, Encoding::Derived(template), saving))
        });
        let can_be_source = sources.len() < MAX_SOURCES
            && is_plain_key(field.key)
            && !texts.contains(&ABSENT)
            && texts.iter().any(|text| *text != texts[0]);
        match proposal {
            Some(proposal) => proposals.push(proposal),
            None if can_be_source => sources.push((field.key, texts)),
            None => {}
        }
    }
    proposals
}

/// The text of a value that reads the same inside a string, whoever has parsed it meanwhile.
fn insertable(value: &Json) -> Option<&str> {
    match value {
        Json::String(text) => Some(text),
        Json::Number(token) if value.as_u64().is_some() => Some(token),
        _ => None,
    }
}

/// Whether a key can stand in a placeholder, and takes as many bytes in JSON as it has.
fn is_plain_key(key: &str) -> bool {
    !key.contains(|c: char| c.is_control() || matches!(c, '"' | '\\' | '}'))
}

/// What stands before and after each row's part in its text, if that is always the same.
fn surroundings<'a>(texts: &[&'a str], parts: &[&str]) -> Option<(&'a str, &'a str)> {
    let (text, part) = (texts[0], parts[0]);
    let fits = |(before, after): &(&str, &str)| {
        // A match inside a word is chance, and would mislead.
        !before.ends_with(char::is_alphanumeric)
            && !after.starts_with(char::is_alphanumeric)
            && !before.contains("${")
            && texts.iter().zip(parts).all(|(text, part)| {
                text.strip_prefix(before)
                    .and_then(|rest| rest.strip_suffix(after))
                    == Some(part)
            })
    };
    if part.len() > text.len() {
        return None;
    }
    text.match_indices(part)
        .take(8)
        .map(|(at, _)| (&text[..at], &text[at + part.len()..]))
        .find(fits)
}

/// Columns of URLs or paths under one folder.
fn find_prefixes<'a>(fields: &[Field<'a>]) -> Vec<Proposal<'a>> {
    let prefixed = |(index, field): (usize, &Field<'a>)| {
        let texts = || field.values.iter().filter_map(|value| value.as_str());
        let first = texts()
            .next()
            .filter(|_| field.is_plain() && is_plain_key(field.key))?;
        let shared = texts().fold(first.len(), |shared, text| {
            let pairs = first.bytes().zip(text.bytes()).take(shared);
            pairs.take_while(|(a, b)| a == b).count()
        });
        let slash = first.as_bytes()[..shared]
            .iter()
            .rposition(|byte| *byte == b'/')?;
        let prefix = &first[..=slash];
        let entry = field.key.len() + r#""":"","#.len();
        let saving = ((texts().count() - 1) * prefix.len()).checked_sub(entry)?;
        let worthwhile = prefix.len() >= SHORTEST_PATTERN
            && saving >= 4 * SHORTEST_PATTERN
            && !prefix.contains(char::is_whitespace)
            && texts().all(|text| text[prefix.len()..] != *ABSENT);
        worthwhile.then_some((index, Encoding::Prefixed(prefix), saving))
    };
    fields.iter().enumerate().filter_map(prefixed).collect()
}

fn signed(bytes: usize) -> isize {
    isize::try_from(bytes).unwrap_or(isize::MAX)
}
