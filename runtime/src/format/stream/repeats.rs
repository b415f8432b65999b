//! Servers repeat streamed calls. The same id, name and JSON value is one call, which must run once.

use std::collections::HashSet;

use crate::arguments::with_syntax_repaired;
use crate::format::fields::Fields;
use crate::json::Json;
use crate::schema::canonical;

/// Keeps the first of each call among `entries`, whose id, name and arguments are at these paths.
pub(crate) fn drop_repeats(entries: &mut Vec<Json>, [id, name, arguments]: [&str; 3]) {
    let mut seen = HashSet::new();
    entries.retain(|entry| {
        let (Some(id), Some(name)) = (entry.word(id), entry.word(name)) else {
            return true;
        };
        let value = canonical(&value_of(entry.at(arguments)));
        seen.insert(format!("{id:?}{name:?}{value}"))
    });
}

/// Arguments as an object, or as they came if they are none.
fn value_of(arguments: Option<&Json>) -> Json {
    match arguments {
        Some(Json::String(text)) if !text.trim().is_empty() => object(text)
            .or_else(|| object(&with_syntax_repaired(text)?))
            .unwrap_or_else(|| text.as_str().into()),
        Some(Json::String(_)) | None => Json::Object(Default::default()),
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
