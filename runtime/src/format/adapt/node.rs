//! Reading one schema node, and finding the schemas inside it.

use std::collections::HashSet;

use crate::json::{Json, Object};

pub(super) const UNIONS: [&str; 2] = ["anyOf", "oneOf"];

/// Every JSON type. `number` covers `integer`.
pub(super) const ALL_TYPES: [&str; 6] = ["string", "number", "boolean", "object", "array", "null"];

/// How a keyword holds schemas. Anything else is data, and is never entered.
pub(super) enum Holds {
    /// One schema, or a list of them.
    Schemas,
    /// Schemas under names, which may look like keywords.
    Named,
    Data,
}

pub(super) fn holds(keyword: &str) -> Holds {
    match keyword {
        "properties" | "patternProperties" | "dependentSchemas" | "dependencies" => Holds::Named,
        "items"
        | "prefixItems"
        | "additionalItems"
        | "additionalProperties"
        | "anyOf"
        | "oneOf"
        | "allOf"
        | "not"
        | "if"
        | "then"
        | "else"
        | "contains"
        | "propertyNames"
        | "unevaluatedItems"
        | "unevaluatedProperties"
        | "contentSchema" => Holds::Schemas,
        _ => Holds::Data,
    }
}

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
    match path {
        "" => name.to_owned(),
        _ => format!("{path}.{name}"),
    }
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

pub(super) fn distinct(values: impl IntoIterator<Item = Json>) -> Vec<Json> {
    let mut seen = HashSet::new();
    values
        .into_iter()
        .filter(|value| seen.insert(value.clone()))
        .collect()
}

/// One schema that accepts what any of these accepts.
pub(super) fn any_of(schemas: impl IntoIterator<Item = Json>) -> Json {
    match <[Json; 1]>::try_from(distinct(schemas)) {
        Ok([only]) => only,
        Err(several) => Json::object([("anyOf", several.into())]),
    }
}

/// What a copy of `value` counts for against the inlining limit, beyond its first node.
pub(super) fn weight(value: &Json) -> usize {
    fn bytes(value: &Json) -> usize {
        match value {
            Json::String(text) => 8 + text.len(),
            Json::Array(items) => 8 + items.iter().map(bytes).sum::<usize>(),
            Json::Object(members) => members
                .iter()
                .map(|(key, value)| 32 + key.len() + bytes(value))
                .sum(),
            _ => 8,
        }
    }
    bytes(value) / 512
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
    let rank = |keyword: &str| {
        FIRST
            .iter()
            .position(|first| *first == keyword)
            .unwrap_or(FIRST.len())
    };
    node.0
        .sort_by(|(a, _), (b, _)| (rank(a), a).cmp(&(rank(b), b)));
}
