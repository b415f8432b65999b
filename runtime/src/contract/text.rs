//! The lock file: JSON that is laid out for a diff. Users keep these: change nothing without a new version.

use std::collections::HashSet;
use std::ptr;

use super::entry::{Entry, FLAGS};
use super::error::{ContractError, ContractErrorKind};
use crate::json::{Json, Object, pointer};
use crate::printable::{Clipped, Printable};
use crate::schema::{Rules, Schema};

const VERSION: usize = 1;

/// A list or object of plain values stays on one line up to this length.
const MAX_INLINE_BYTES: usize = 60;

pub(super) fn write(entries: &[Entry]) -> String {
    let tools = entries
        .iter()
        .map(|entry| (&entry.name, entry.fields.clone().into()));
    let mut text = String::new();
    write_value(
        &Json::object([("version", VERSION.into()), ("tools", Json::object(tools))]),
        0,
        &mut text,
    );
    text + "\n"
}

fn write_value(value: &Json, depth: usize, out: &mut String) {
    let (brackets, members): (_, Vec<_>) = match value {
        Json::Array(items) => (['[', ']'], items.iter().map(|item| (None, item)).collect()),
        Json::Object(members) => (
            ['{', '}'],
            members.iter().map(|(key, it)| (Some(key), it)).collect(),
        ),
        // What hides in a description must show to whoever reviews the file.
        plain => return out.push_str(&format!("{:#}", Printable(&plain.to_string()))),
    };
    let is_flat = members
        .iter()
        .all(|(_, it)| !matches!(it, Json::Array(_) | Json::Object(_)));
    let is_inline = is_flat && value.to_string().len() <= MAX_INLINE_BYTES;
    let gap = |depth| {
        if is_inline {
            String::new()
        } else {
            format!("\n{}", "  ".repeat(depth))
        }
    };
    out.push(brackets[0]);
    for (index, (key, member)) in members.into_iter().enumerate() {
        if index > 0 {
            out.push_str(if is_inline { ", " } else { "," });
        }
        out.push_str(&gap(depth + 1));
        if let Some(key) = key {
            write_value(&key.into(), depth, out);
            out.push_str(": ");
        }
        write_value(member, depth + 1, out);
    }
    out.push_str(&gap(depth));
    out.push(brackets[1]);
}

pub(super) fn read(text: &str) -> Result<Vec<Entry>, ContractError> {
    let text = text.trim_start_matches('\u{feff}');
    let line_at = |offset| {
        1 + text
            .bytes()
            .take(offset)
            .filter(|byte| *byte == b'\n')
            .count()
    };
    let root = Json::parse(text).map_err(|error| {
        let problem = format!("this is not JSON: {}", error.problem);
        ContractError::new(ContractErrorKind::Malformed, line_at(error.offset), problem)
    })?;
    let line_of = |value| line_at(offset_of(value, &root, text));
    if let Some(version) = root.get("version")
        && version.as_u64().is_some_and(|it| it > VERSION as u64)
    {
        let problem =
            format!("it has format version {version}, and this release of tooldef reads {VERSION}");
        return Err(ContractError::new(
            ContractErrorKind::LaterVersion,
            line_of(version),
            problem,
        ));
    }
    entries(&root).map_err(|(value, problem)| {
        ContractError::new(ContractErrorKind::Malformed, line_of(value), problem)
    })
}

/// The value at fault, and what is wrong with it.
type Checked<'a, T> = Result<T, (&'a Json, String)>;

fn entries(root: &Json) -> Checked<'_, Vec<Entry>> {
    let mut entries = Vec::new();
    for (key, value) in members(root, &["version", "tools"])?.iter() {
        match key {
            "version" => expect(value, *value == VERSION.into(), "the number of a version")?,
            "tools" => {
                for (name, tool) in members(value, &[])?.iter() {
                    entries.push(entry(name, tool)?);
                }
            }
            _ => return Err(unknown(key, value)),
        }
    }
    Ok(entries)
}

fn entry<'a>(name: &str, tool: &'a Json) -> Checked<'a, Entry> {
    let fields = members(tool, &["input"])?;
    let entry = Entry {
        name: name.to_owned(),
        fields: fields.clone(),
    };
    for (key, value) in fields.iter() {
        match key {
            "title" | "description" | "question" => expect_lines(value)?,
            "grant" => expect(value, value.as_str().is_some(), "a string")?,
            "typed" => expect(value, value.as_bool().is_some(), "true or false")?,
            "aliases" | "plans" | "defaults" => {
                expect(value, is_strings(value), "a list of strings")?
            }
            "flags" => {
                let names = FLAGS.map(|flag| flag.name);
                let are_known =
                    is_strings(value) && entry.list(key).iter().all(|it| names.contains(it));
                expect(
                    value,
                    are_known,
                    &format!("a list of some of {}", names.join(", ")),
                )?;
            }
            "parameter_aliases" => {
                for (_, name) in members(value, &[])?.iter() {
                    expect(name, name.as_str().is_some(), "a parameter's name")?;
                }
            }
            "asks" => members(value, &[])?
                .iter()
                .try_for_each(|(_, it)| ask(it))?,
            "input" => schema(value, entry.is_typed())?,
            // A tool may have any output schema, since nothing enforces it.
            "output" => {}
            _ => return Err(unknown(key, value)),
        }
    }
    Ok(entry)
}

fn ask(ask: &Json) -> Checked<'_, ()> {
    members(ask, &["question", "form"])?
        .iter()
        .try_for_each(|(key, value)| match key {
            "question" => expect_lines(value),
            "form" => schema(value, true),
            _ => Err(unknown(key, value)),
        })
}

fn schema(schema: &Json, typed: bool) -> Checked<'_, ()> {
    let Err(error) = Rules::compile(&Schema::from_json(schema.clone()), typed) else {
        return Ok(());
    };
    let mut at = schema;
    for step in error.pointer().split('/').skip(1) {
        let item = step
            .parse()
            .ok()
            .and_then(|index: usize| at.as_array()?.get(index));
        at = item.or(at.get(&pointer::unescape(step))).unwrap_or(at);
    }
    Err((at, format!("the schema is wrong: {error}")))
}

fn members<'a>(value: &'a Json, required: &[&str]) -> Checked<'a, &'a Object> {
    let members = value
        .as_object()
        .ok_or((value, "expected an object".to_owned()))?;
    let mut seen = HashSet::new();
    if let Some((key, value)) = members.iter().find(|(key, _)| !seen.insert(*key)) {
        return Err((value, format!("`{}` is there twice", Clipped(key, 80))));
    }
    match required.iter().find(|key| !seen.contains(**key)) {
        Some(key) => Err((value, format!("`{key}` is missing"))),
        None => Ok(members),
    }
}

fn expect<'a>(value: &'a Json, holds: bool, expected: &str) -> Checked<'a, ()> {
    if holds {
        Ok(())
    } else {
        Err((value, format!("expected {expected}")))
    }
}

fn expect_lines(value: &Json) -> Checked<'_, ()> {
    expect(
        value,
        value.as_str().is_some() || is_strings(value),
        "a string, or a list of lines",
    )
}

fn unknown<'a>(key: &str, value: &'a Json) -> (&'a Json, String) {
    (
        value,
        format!("`{}` is no key of a contract", Clipped(key, 80)),
    )
}

fn is_strings(value: &Json) -> bool {
    value
        .as_array()
        .is_some_and(|items| items.iter().all(|it| it.as_str().is_some()))
}

/// Where in `text` the last key before `value` is. The tree has no positions, but each key has one colon.
fn offset_of(value: &Json, root: &Json, text: &str) -> usize {
    fn count_keys(at: &Json, until: &Json, keys: &mut usize) -> bool {
        match at {
            _ if ptr::eq(at, until) => true,
            Json::Array(items) => items.iter().any(|item| count_keys(item, until, keys)),
            Json::Object(members) => members.iter().any(|(_, member)| {
                *keys += 1;
                count_keys(member, until, keys)
            }),
            _ => false,
        }
    }
    let mut keys = 0;
    count_keys(root, value, &mut keys);
    let (mut in_string, mut is_escaped) = (false, false);
    let found = text.bytes().position(|byte| {
        in_string ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        keys -= usize::from(byte == b':' && !in_string && keys > 0);
        keys == 0
    });
    found.unwrap_or(0)
}
