//! Changes to what a schema says in words: descriptions, titles, examples and the like.

use std::collections::{HashMap, HashSet};
use std::ptr;

use crate::json::{Json, Object};
use crate::printable::Clipped;
use crate::schema::{Normalized, canonical, is_assertion, schemas_in};

const MAX_QUOTED: usize = 200;
/// What is said further down than this is not looked at.
const MAX_PATH_BYTES: usize = 1_000;

/// How a text has changed, as the rest of a sentence. It quotes from shortly before the first difference.
pub(super) fn rewording(old: &str, new: &str) -> String {
    let shared = old
        .bytes()
        .zip(new.bytes())
        .take_while(|(a, b)| a == b)
        .count();
    let start = new.floor_char_boundary(if shared < 60 { 0 } else { shared - 30 });
    let [was, is] = [old, new].map(|text| {
        format!(
            "\"{}{}\"",
            if start > 0 { "…" } else { "" },
            Clipped(&text[start..], MAX_QUOTED)
        )
    });
    match (old, new) {
        ("", _) => format!("is now {is}"),
        (_, "") => format!("is gone, and was {was}"),
        _ => format!("was {was}, and is now {is}"),
    }
}

/// For each place that both schemas have: its steps, a keyword that differs there, and how.
pub(super) fn differences<'a>(
    old: &'a Normalized<'a>,
    new: &'a Normalized<'a>,
) -> Vec<(String, &'a str, String)> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    let mut pending = vec![(String::new(), old.root(), new.root())];
    while let Some((path, before, after)) = pending.pop() {
        let (Json::Object(ours), Json::Object(theirs)) = (before, after) else {
            continue;
        };
        if path.len() > MAX_PATH_BYTES
            || !seen.insert((ptr::from_ref(before), ptr::from_ref(after)))
        {
            continue;
        }
        let [was, is] = [ours, theirs].map(|it| it.iter().collect::<HashMap<&str, &Json>>());
        let mut inner = Vec::new();
        for (keyword, _) in ours
            .iter()
            .chain(theirs.iter().filter(|(it, _)| !was.contains_key(it)))
        {
            let values = [&was, &is].map(|it| it.get(keyword).copied());
            if !is_assertion(keyword) && values[0].map(canonical) != values[1].map(canonical) {
                let [was, is] = values.map(|it| {
                    it.map_or_else(String::new, |it| {
                        it.as_str().map_or_else(|| it.to_string(), String::from)
                    })
                });
                found.push((path.clone(), keyword, rewording(&was, &is)));
            } else if let [Some(was), Some(is)] = values {
                inner.extend(
                    counterparts(keyword, was, is)
                        .into_iter()
                        .map(|(step, a, b)| (format!("{path}{step}"), a, b)),
                );
            }
        }
        if let (Some(a), Some(b)) = (Normalized::target_of(before), Normalized::target_of(after)) {
            inner.push((path, &old.parts[a].schema, &new.parts[b].schema));
        }
        pending.extend(inner.into_iter().rev());
    }
    found
}

/// The subschemas of one keyword that stand for the same thing in both, each with its step.
fn counterparts<'a>(
    keyword: &str,
    old: &'a Json,
    new: &'a Json,
) -> Vec<(String, &'a Json, &'a Json)> {
    if let ("properties", Json::Object(old), Json::Object(new)) = (keyword, old, new) {
        let new: HashMap<&str, &Json> = new.iter().collect();
        return old
            .iter()
            .filter_map(|(name, it)| Some((format!(".{}", Clipped(name, 80)), it, *new.get(name)?)))
            .collect();
    }
    let step = match keyword {
        "items" | "prefixItems" => "[]",
        "additionalProperties" | "patternProperties" => ".*",
        _ => "",
    };
    let (old, new) = (schemas_in(keyword, old), schemas_in(keyword, new));
    let labels: Vec<_> = new.iter().map(|it| label(it)).collect();
    let by_label: HashMap<&str, &Json> = labels
        .iter()
        .map(String::as_str)
        .zip(new.iter().copied())
        .collect();
    let counterpart = |(index, schema)| {
        let label = label(schema);
        let is_in_place =
            labels.get(index) == Some(&label) || !matches!(keyword, "anyOf" | "oneOf");
        let other = if is_in_place {
            new.get(index)
        } else {
            by_label.get(label.as_str())
        };
        Some((step.to_owned(), schema, *other?))
    };
    old.into_iter()
        .enumerate()
        .filter_map(counterpart)
        .collect()
}

/// What tells a branch from the others, wherever it has moved to: its constant, its tag or its first key.
fn label(branch: &Json) -> String {
    let properties = branch
        .get("properties")
        .and_then(Json::as_object)
        .into_iter()
        .flat_map(Object::iter);
    let tag = properties
        .map(|(_, it)| it)
        .chain([branch])
        .find_map(|it| it.get("const"));
    let first_key = branch
        .get("required")
        .and_then(Json::as_array)
        .and_then(<[Json]>::first);
    tag.or(first_key)
        .or(branch.get("type"))
        .map(Json::to_string)
        .unwrap_or_default()
}
