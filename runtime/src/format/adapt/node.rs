//! Reading one schema node, and finding the schemas inside it.

use std::collections::HashSet;

use crate::json::{Json, Object};
use crate::schema::{self, distinct};

pub(super) const UNIONS: [&str; 2] = ["anyOf", "oneOf"];

/// Every JSON type. `number` covers `integer`.
pub(super) const ALL_TYPES: [&str; 6] = ["string", "number", "boolean", "object", "array", "null"];

/// A longer path is cut, since each of a schema's properties holds a copy of its parent's.
const MAX_PATH_BYTES: usize = 256;

/// What an object's member takes in memory, beyond its key and value.
pub(super) const MEMBER_BYTES: usize = 32;

/// The schema as an object, which `true` and `false` are first rewritten to.
pub(super) fn as_node(schema: &mut Json) -> &mut Object {
    match schema {
        Json::Object(node) => node,
        other => {
            *other = into_node(std::mem::take(other)).into();
            as_node(other)
        }
    }
}

pub(super) fn into_node(schema: Json) -> Object {
    match schema {
        Json::Object(node) => node,
        Json::Bool(false) => Object::from_iter([("not", Object::default().into())]),
        _ => Object::default(),
    }
}

/// The schemas that give the shape of a value or of its parts, each with its path.
///
/// Conditions (`not`, `if`, a union of `required` lists) are left out: they are fragments, which
/// would change meaning if they were completed.
pub(super) fn parts<'a>(node: &'a mut Object, path: &str) -> Vec<(String, &'a mut Object)> {
    let mut found = Vec::new();
    for (keyword, value) in &mut node.0 {
        let is_part = match keyword.as_str() {
            // An empty `items` stands for anything, and would otherwise be expanded for ever.
            "items" => value.as_object().is_some_and(|part| !part.is_empty()),
            "anyOf" | "oneOf" => value.as_array().is_some_and(is_choice),
            _ => true,
        };
        if !is_part {
            continue;
        }
        match (keyword.as_str(), value) {
            ("properties", Json::Object(members)) => {
                let members = members.0.iter_mut();
                found.extend(members.map(|(name, part)| (member_path(path, name), as_node(part))));
            }
            ("patternProperties", Json::Object(members)) => {
                let members = members.0.iter_mut();
                found.extend(members.map(|(_, part)| (member_path(path, "*"), as_node(part))));
            }
            ("additionalProperties", Json::Object(part)) => {
                found.push((member_path(path, "*"), part))
            }
            ("items", Json::Object(part)) => found.push((format!("{path}[]"), part)),
            ("prefixItems", Json::Array(items)) => {
                let items = items.iter_mut().enumerate();
                found
                    .extend(items.map(|(index, part)| (format!("{path}[{index}]"), as_node(part))));
            }
            ("anyOf" | "oneOf", Json::Array(branches)) => {
                found.extend(
                    branches
                        .iter_mut()
                        .map(|part| (path.to_owned(), as_node(part))),
                );
            }
            _ => {}
        }
    }
    found
}

pub(super) fn member_path(path: &str, name: &str) -> String {
    let kept = &name[..name.floor_char_boundary(MAX_PATH_BYTES.saturating_sub(path.len()))];
    let dot = if path.is_empty() { "" } else { "." };
    let cut = if kept.len() < name.len() { "…" } else { "" };
    format!("{path}{dot}{kept}{cut}")
}

/// Whether a union chooses between shapes, and does not merely add conditions to its parent.
pub(super) fn is_choice(branches: &[Json]) -> bool {
    branches.iter().filter_map(Json::as_object).any(has_shape)
}

pub(super) fn has_shape(node: &Object) -> bool {
    const SHAPES: [&str; 7] = [
        "type",
        "properties",
        "items",
        "prefixItems",
        "enum",
        "const",
        "$ref",
    ];
    SHAPES.iter().any(|keyword| node.contains(keyword)) || choice(node).is_some()
}

/// The keyword under which this node chooses between shapes.
pub(super) fn choice(node: &Object) -> Option<&'static str> {
    UNIONS
        .into_iter()
        .find(|keyword| is_choice(list(node, keyword)))
}

pub(super) fn list<'a>(node: &'a Object, keyword: &str) -> &'a [Json] {
    node.get(keyword)
        .and_then(Json::as_array)
        .unwrap_or_default()
}

pub(super) fn take_list(node: &mut Object, keyword: &str) -> Vec<Json> {
    match node.remove(keyword) {
        Some(Json::Array(items)) => items,
        _ => Vec::new(),
    }
}

pub(super) fn properties(node: &Object) -> &[(String, Json)] {
    node.get("properties")
        .and_then(Json::as_object)
        .map_or(&[], |members| &members.0)
}

pub(super) fn properties_mut(node: &mut Object) -> &mut [(String, Json)] {
    let members = node.get_mut("properties").and_then(Json::as_object_mut);
    members.map_or(&mut [], |members| &mut members.0)
}

pub(super) fn takes_only_listed(node: &Object) -> bool {
    node.get("additionalProperties") == Some(&Json::Bool(false))
        && !node.contains("patternProperties")
}

pub(super) fn required(node: &Object) -> HashSet<String> {
    list(node, "required")
        .iter()
        .filter_map(Json::as_str)
        .map(str::to_owned)
        .collect()
}

pub(super) fn types(node: &Object) -> Vec<&str> {
    match node.get("type") {
        Some(Json::String(name)) => vec![name],
        _ => list(node, "type").iter().filter_map(Json::as_str).collect(),
    }
}

pub(crate) fn has_type(node: &Object, name: &str) -> bool {
    types(node).contains(&name)
}

/// The value of a `type` keyword.
pub(super) fn type_value(names: &[&str]) -> Json {
    match names {
        [name] => (*name).into(),
        _ => Json::Array(names.iter().map(|name| (*name).into()).collect()),
    }
}

pub(super) fn type_of(value: &Json) -> &'static str {
    match value {
        Json::Null => "null",
        Json::Bool(_) => "boolean",
        Json::Number(token) if token.contains(['.', 'e', 'E']) => "number",
        Json::Number(_) => "integer",
        Json::String(_) => "string",
        Json::Array(_) => "array",
        Json::Object(_) => "object",
    }
}

pub(super) fn number(value: &Json) -> Option<f64> {
    match value {
        Json::Number(token) => token.parse().ok(),
        _ => None,
    }
}

/// The values that a schema lists, unless its `type` or its other list rules some of them out.
pub(super) fn listed_values(node: &Object) -> Option<&[Json]> {
    let values = match (node.get("const"), node.get("enum")) {
        (Some(value), Some(_)) if !list(node, "enum").contains(value) => return None,
        (Some(value), _) => std::slice::from_ref(value),
        (None, Some(values)) => values.as_array()?,
        (None, None) => return (types(node) == ["null"]).then_some(&[Json::Null]),
    };
    values
        .iter()
        .all(|value| allows_type(node, type_of(value)))
        .then_some(values)
}

/// Whether `type` lets the values of this type through.
pub(super) fn allows_type(node: &Object, name: &str) -> bool {
    !node.contains("type") || has_type(node, name) || name == "integer" && has_type(node, "number")
}

/// One schema that accepts what any of these accepts.
pub(super) fn any_of(schemas: impl IntoIterator<Item = Json>) -> Json {
    match <[Json; 1]>::try_from(distinct(schemas.into_iter().collect())) {
        Ok([only]) => only,
        Err(several) => Json::object([("anyOf", several.into())]),
    }
}

/// About how many bytes a copy of `value` takes.
pub(super) fn size(value: &Json) -> usize {
    8 + match value {
        Json::Null | Json::Bool(_) => 0,
        Json::Number(token) => token.len(),
        Json::String(text) => text.len(),
        Json::Array(items) => items.iter().map(size).sum(),
        Json::Object(members) => object_size(members),
    }
}

pub(super) fn object_size(members: &Object) -> usize {
    members
        .iter()
        .map(|(key, value)| MEMBER_BYTES + key.len() + size(value))
        .sum()
}

/// Puts keywords in reading order, whichever order their source kept.
pub(super) fn sort_keywords(node: &mut Object) {
    const FIRST: [&str; 19] = [
        "$ref",
        "type",
        "description",
        "const",
        "enum",
        "anyOf",
        "oneOf",
        "properties",
        "required",
        "prefixItems",
        "items",
        "minimum",
        "exclusiveMinimum",
        "maximum",
        "exclusiveMaximum",
        "minLength",
        "maxLength",
        "minItems",
        "maxItems",
    ];
    schema::sort_keywords(node, &FIRST);
}
