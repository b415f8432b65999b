//! Servers repeat streamed calls. The same id, name and JSON value is one call, which must run once.

use std::collections::HashSet;

use crate::arguments::with_syntax_repaired;
use crate::format::fields::Fields;
use crate::json::Json;
use crate::sort::sort;

/// Keeps the first of each call among `entries`, whose id, name and arguments are at these paths.
pub(crate) fn drop_repeats(entries: &mut Vec<Json>, [id, name, arguments]: [&str; 3]) {
    let mut seen = HashSet::new();
    entries.retain(|entry| {
        let (Some(id), Some(name)) = (entry.word(id), entry.word(name)) else {
            return true;
        };
        let value = match entry.at(arguments) {
            Some(Json::String(text)) if text.trim().is_empty() => "{}".to_owned(),
            Some(Json::String(text)) => canonical_object(text)
                .or_else(|| canonical_object(&with_syntax_repaired(text)?))
                .unwrap_or_else(|| text.clone()),
            Some(value) => canonical(value),
            None => "{}".to_owned(),
        };
        seen.insert(format!("{id:?}{name:?}{value}"))
    });
}

/// One spelling for the object that `text` is, or that it holds as a string.
pub(crate) fn canonical_object(text: &str) -> Option<String> {
    let value = match Json::parse(text).ok()? {
        Json::String(inner) => Json::parse(&inner).ok()?,
        value => value,
    };
    value.as_object().map(|_| canonical(&value))
}

fn canonical(value: &Json) -> String {
    match value {
        Json::Object(members) => {
            let member = |(key, value)| format!("{key:?}:{}", canonical(value));
            let mut members: Vec<String> = members.iter().map(member).collect();
            sort(&mut members);
            format!("{{{}}}", members.join(","))
        }
        Json::Array(items) => format!(
            "[{}]",
            items.iter().map(canonical).collect::<Vec<_>>().join(",")
        ),
        // An integer keeps every digit. A server that writes a fraction again has passed it through a double.
        Json::Number(token) if token.contains(['.', 'e', 'E']) => token
            .parse::<f64>()
            .map_or_else(|_| token.to_string(), |number| number.to_string()),
        other => other.to_string(),
    }
}
