//! Python values to and from JSON, with every digit and the order of keys.

use monty_types::MontyObject;
use serde::de::Error;
use serde_json::Value;
use serde_json::value::RawValue;

use super::protocol::Members;

const MAX_DEPTH: usize = 128;

pub(super) fn from_json(json: &str) -> serde_json::Result<MontyObject> {
    read(json.trim(), MAX_DEPTH)
}

fn read(json: &str, depth: usize) -> serde_json::Result<MontyObject> {
    let depth = depth
        .checked_sub(1)
        .ok_or_else(|| Error::custom("it nests too deeply"))?;
    let inner = |raw: &RawValue| read(raw.get(), depth);
    Ok(match json.as_bytes().first() {
        Some(b'[') => {
            let items: Vec<&RawValue> = serde_json::from_str(json)?;
            MontyObject::List(items.into_iter().map(inner).collect::<Result<_, _>>()?)
        }
        Some(b'{') => {
            let Members::<&RawValue>(members) = serde_json::from_str(json)?;
            let pair = |(key, raw)| Ok((MontyObject::String(key), inner(raw)?));
            MontyObject::Dict(
                members
                    .into_iter()
                    .map(pair)
                    .collect::<serde_json::Result<_>>()?,
            )
        }
        Some(b'"') => MontyObject::String(serde_json::from_str(json)?),
        Some(b't' | b'f') => MontyObject::Bool(serde_json::from_str(json)?),
        Some(b'n') => MontyObject::None,
        _ if json.contains(['.', 'e', 'E']) => {
            MontyObject::Float(json.parse().map_err(Error::custom)?)
        }
        _ => match json.parse() {
            Ok(small) => MontyObject::Int(small),
            Err(_) => MontyObject::BigInt(json.parse().map_err(Error::custom)?),
        },
    })
}

/// An object with these members. The error names what JSON cannot hold.
pub(super) fn to_json<'a>(
    members: impl IntoIterator<Item = (String, &'a MontyObject)>,
) -> Result<String, String> {
    let member = |(key, value)| Ok(format!("{}:{}", Value::String(key), write(value)?));
    let members: Result<Vec<_>, String> = members.into_iter().map(member).collect();
    Ok(format!("{{{}}}", members?.join(",")))
}

fn write(value: &MontyObject) -> Result<String, String> {
    use MontyObject::{BigInt, Bool, Dict, Float, FrozenSet, Int, List, NamedTuple, Set, Tuple};
    Ok(match value {
        MontyObject::None => "null".to_owned(),
        MontyObject::String(text) => Value::from(text.as_str()).to_string(),
        Bool(value) => value.to_string(),
        Int(value) => value.to_string(),
        BigInt(value) => value.to_string(),
        Float(value) if value.is_finite() => format!("{value:?}"),
        List(items)
        | Tuple(items)
        | Set(items)
        | FrozenSet(items)
        | NamedTuple { values: items, .. } => {
            let items: Result<Vec<_>, _> = items.iter().map(write).collect();
            format!("[{}]", items?.join(","))
        }
        Dict(pairs) => {
            let key = |(key, _): &(MontyObject, MontyObject)| match key {
                MontyObject::String(_) | Int(_) | BigInt(_) => Ok(key.to_string()),
                _ => Err(format!(
                    "a dict with the key {:.60}; keys must be strings",
                    key.py_repr()
                )),
            };
            let keys: Vec<_> = pairs.into_iter().map(key).collect::<Result<_, _>>()?;
            to_json(
                keys.into_iter()
                    .zip(pairs.into_iter().map(|(_, value)| value)),
            )?
        }
        other => {
            return Err(format!(
                "{:.60}; pass only strings, finite numbers, booleans, None, lists and dicts",
                other.py_repr()
            ));
        }
    })
}
