//! Servers repeat streamed calls, in part or whole, and some give all their calls one id.
//! Each call that the model meant must run once.

use std::collections::{HashMap, HashSet};

use crate::arguments::with_syntax_repaired;
use crate::format::FormatError;
use crate::format::api::collector::overlay;
use crate::format::error::quote;
use crate::format::fields::Fields;
use crate::json::{Json, Object};
use crate::schema::canonical;

/// How many of the latest calls with its id a call may be the rest of. It bounds the work.
const COMPARED: usize = 64;

/// The calls that came with one id.
#[derive(Default)]
struct Namesakes {
    /// Each one's place among the entries, its name and its arguments.
    calls: Vec<(usize, String, Json)>,
    /// One was taken for the rest of another, on the strength of the id.
    were_joined: bool,
}

/// How a call's arguments stand to those of an earlier one with its id and name.
enum Sequel {
    /// It has none. Run, it would use every default.
    Blank,
    /// The earlier had none, or one of the two breaks off.
    Continued,
    Extended,
    /// One call or two would look like this, as with `src` and then `src/lib.rs`.
    Unclear,
}

/// Leaves one entry for each call, where it first came. Its id, name and arguments are at these paths.
pub(crate) fn join_repeats(
    entries: &mut Vec<Json>,
    [id, name, arguments]: [&str; 3],
) -> Result<(), FormatError> {
    let (mut seen, mut by_id) = (HashSet::new(), HashMap::<_, Namesakes>::new());
    for entry in std::mem::take(entries) {
        let (Some(id), Some(name)) = (entry.word(id), entry.word(name)) else {
            entries.push(entry);
            continue;
        };
        let (id, name, value) = (
            id.to_owned(),
            name.to_owned(),
            value_of(entry.at(arguments)),
        );
        if !seen.insert(format!("{id:?}{name:?}{}", canonical(&value))) {
            continue;
        }
        let known = by_id.entry(id.clone()).or_default();
        let earlier = (known.calls.iter_mut().rev().take(COMPARED))
            .filter(|(_, other, _)| *other == name)
            .find_map(|(place, _, so_far)| Some((sequel(so_far, &value)?, *place, so_far)));
        match earlier {
            None => {
                known.calls.push((entries.len(), name, value));
                entries.push(entry);
            }
            Some((Sequel::Blank, ..)) => {}
            Some((Sequel::Unclear, ..)) => return Err(unclear(&id)),
            Some((sequel, place, so_far)) => {
                known.were_joined |= matches!(sequel, Sequel::Extended);
                *so_far = value;
                // The first may have what the others lack, such as a signature.
                overlay(&mut entries[place], entry)?;
            }
        }
        // An id that several calls have says nothing.
        if known.were_joined && known.calls.len() > 1 {
            return Err(unclear(&id));
        }
    }
    Ok(())
}

fn unclear(id: &str) -> FormatError {
    FormatError::malformed(format!(
        "the call id `{}` came twice with overlapping arguments, which may be one call or two",
        quote(id)
    ))
}

/// `None` if they are two calls.
fn sequel(earlier: &Json, later: &Json) -> Option<Sequel> {
    let is_blank = |value: &Json| value.as_object().is_some_and(Object::is_empty);
    if is_blank(later) {
        return Some(Sequel::Blank);
    }
    if is_blank(earlier) || is_continued_by(earlier, later) {
        return Some(Sequel::Continued);
    }
    match (growth(earlier, later), growth(later, earlier)) {
        (Some(Growth::Members), _) => Some(Sequel::Extended),
        (Some(Growth::Values), _) | (_, Some(Growth::Members)) => Some(Sequel::Unclear),
        _ => None,
    }
}

/// Compares as text, for when one of the two cannot be read.
fn is_continued_by(earlier: &Json, later: &Json) -> bool {
    let (start, whole) = match (earlier, later) {
        (Json::String(start), Json::String(whole)) => (start.clone(), whole.clone()),
        (Json::String(start), whole) => (start.clone(), whole.to_string()),
        (start, Json::String(whole)) => {
            let mut start = start.to_string();
            start.pop();
            (start + ",", whole.clone())
        }
        _ => return false,
    };
    let unspaced = |text: String| text.replace(char::is_whitespace, "");
    unspaced(whole).starts_with(&unspaced(start))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Growth {
    /// Objects have more members, if anything.
    Members,
    /// A string or a list is longer too.
    Values,
}

/// What `whole` adds to `part`, if it holds all of it.
fn growth(part: &Json, whole: &Json) -> Option<Growth> {
    match (part, whole) {
        (Json::Object(part), Json::Object(whole)) if part.len() <= whole.len() => {
            let whole: HashMap<_, _> = whole.iter().collect();
            part.iter().try_fold(Growth::Members, |most, (key, value)| {
                Some(most.max(growth(value, whole.get(key)?)?))
            })
        }
        (Json::Array(part), Json::Array(whole)) if part.len() <= whole.len() => {
            let own = if part.len() < whole.len() {
                Growth::Values
            } else {
                Growth::Members
            };
            (part.iter().zip(whole)).try_fold(own, |most, (part, whole)| {
                Some(most.max(growth(part, whole)?))
            })
        }
        _ if part == whole => Some(Growth::Members),
        (Json::String(part), Json::String(whole)) if whole.starts_with(part) => {
            Some(Growth::Values)
        }
        _ => None,
    }
}

/// Whether both are objects, and `whole` holds all of `part`.
pub(crate) fn is_part_of(part: &str, whole: &str) -> bool {
    object(whole)
        .is_some_and(|whole| object(part).is_some_and(|part| growth(&part, &whole).is_some()))
}

/// Arguments as an object, or as they came if they are none.
fn value_of(arguments: Option<&Json>) -> Json {
    match arguments {
        Some(Json::String(text)) if !text.trim().is_empty() => object(text)
            .or_else(|| object(&with_syntax_repaired(text)?))
            .unwrap_or_else(|| text.as_str().into()),
        Some(Json::String(_)) | None => Object::default().into(),
        Some(value) => rounded(value.clone()),
    }
}

/// One spelling for the object that `text` is.
pub(crate) fn canonical_object(text: &str) -> Option<String> {
    object(text).as_ref().map(canonical)
}

/// The object that `text` is, or that it holds as a string.
fn object(text: &str) -> Option<Json> {
    let value = match Json::parse(text).ok()? {
        Json::String(inner) => Json::parse(&inner).ok()?,
        value => value,
    };
    value.as_object().is_some().then(|| rounded(value))
}

/// An integer keeps every digit. A server that writes a fraction again has passed it through a double.
fn rounded(value: Json) -> Json {
    match value {
        Json::Object(members) => Json::object(
            members
                .0
                .into_iter()
                .map(|(key, value)| (key, rounded(value))),
        ),
        Json::Array(items) => Json::Array(items.into_iter().map(rounded).collect()),
        Json::Number(token) if token.contains(['.', 'e', 'E']) => match token.parse::<f64>() {
            Ok(number) if number.is_finite() => Json::Number(number.to_string().into()),
            _ => Json::Number(token),
        },
        other => other,
    }
}
