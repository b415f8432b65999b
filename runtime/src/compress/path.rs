//! Picks a part of a JSON value by a path such as `items[2].title`.

use super::{ROWS, SHORTENED};
use crate::json::{Json, pointer};

/// The part of `json` at `path`, or what is wrong with the path.
///
/// A path has keys (`.name`, or `["any text"]`), indices (`[2]`) and ranges (`[20:40]`). A JSON
/// Pointer (`/items/2`) works too, since models write both.
pub(crate) fn select(mut json: Json, path: &str) -> Result<Json, String> {
    if let Some(pointer) = path.strip_prefix('/') {
        let mut steps = pointer.split('/').filter(|_| !pointer.is_empty());
        return steps.try_fold(json, |json, step| child(json, &pointer::unescape(step)));
    }
    let is_root = |rest: &&str| rest.is_empty() || rest.starts_with(['.', '[']);
    let mut rest = path.strip_prefix('$').filter(is_root).unwrap_or(path);
    while !rest.is_empty() {
        (json, rest) = step(json, rest.strip_prefix('.').unwrap_or(rest))?;
    }
    Ok(json)
}

/// Takes the first step of `path`, and returns the rest.
fn step(json: Json, path: &str) -> Result<(Json, &str), String> {
    let Some(inside) = path.strip_prefix('[') else {
        let (key, rest) = path.split_at(path.find(['.', '[']).unwrap_or(path.len()));
        return Ok((
            if key.is_empty() {
                json
            } else {
                child(json, key)?
            },
            rest,
        ));
    };
    let unclosed = || "a `[` or a quote is not closed".to_owned();
    if inside.starts_with('"') {
        let mut keys = serde_json::Deserializer::from_str(inside).into_iter::<String>();
        let key = keys.next().and_then(Result::ok).ok_or_else(unclosed)?;
        let rest = inside[keys.byte_offset()..]
            .strip_prefix(']')
            .ok_or_else(unclosed)?;
        return Ok((child(json, &key)?, rest));
    }
    let (index, rest) = inside.split_once(']').ok_or_else(unclosed)?;
    match (index.split_once(':'), json) {
        (Some((start, end)), Json::Array(mut items)) => {
            let bound = |text: &str, default: usize| match text.trim() {
                "" => Ok(default),
                text => text
                    .parse()
                    .map_err(|_| "a range looks like [20:40]".to_owned()),
            };
            items.truncate(bound(end, usize::MAX)?);
            items.drain(..bound(start, 0)?.min(items.len()));
            Ok((items.into(), rest))
        }
        (_, json) => Ok((child(json, index.trim_matches('\''))?, rest)),
    }
}

fn child(json: Json, key: &str) -> Result<Json, String> {
    let quote = |text: &str| format!("{:?}", &text[..text.floor_char_boundary(80)]);
    // A model may copy its path from the shortened result, whose wrappers the original lacks.
    if [SHORTENED, ROWS].contains(&key) && json.get(key).is_none() {
        return Ok(json);
    }
    match json {
        Json::Array(mut items) => match key.parse() {
            Ok(index) if index < items.len() => Ok(items.swap_remove(index)),
            _ => Err(format!(
                "no item {} in a list of {}",
                quote(key),
                items.len()
            )),
        },
        Json::Object(mut members) => members.remove(key).ok_or_else(|| {
            let keys: Vec<String> = members.iter().take(40).map(|(key, _)| quote(key)).collect();
            let more = if members.len() > keys.len() {
                ", …"
            } else {
                ""
            };
            format!("no key {} among {}{more}", quote(key), keys.join(", "))
        }),
        _ => Err(format!(
            "no {} in a value that is neither a list nor an object",
            quote(key)
        )),
    }
}
