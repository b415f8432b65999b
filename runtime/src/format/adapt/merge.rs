//! Joins two schemas that both apply to one value.

use std::collections::HashMap;

use super::describe::append;
use super::node;
use crate::json::{Json, Object};
use crate::schema::{Decimal, Holds, Keyword, distinct, is_assertion};

// Keywords whose meaning depends on each other's presence.
const TUPLE: &[&str] = &["prefixItems", "items"];
const KEYS: &[&str] = &["properties", "patternProperties", "additionalProperties"];
const CONTAINS: &[&str] = &["contains", "minContains", "maxContains"];
const CONDITION: &[&str] = &["if", "then", "else"];

/// Adds `other`'s keywords to `node`. What cannot be joined is kept under `allOf`.
pub(super) fn merge(node: &mut Object, mut other: Object) {
    if node.is_empty() {
        *node = other;
        return;
    }
    let mut conflicts = take_entangled(node, &mut other);
    forbid_unlisted(node, &mut other);
    forbid_unlisted(&other, node);
    let mut positions = positions(node);
    for (keyword, value) in other.0 {
        match positions.get(&keyword) {
            Some(&index) => {
                if let Some(value) = join(&keyword, &mut node.0[index].1, value) {
                    conflicts.0.push((keyword, value));
                }
            }
            None => {
                positions.insert(keyword.clone(), node.len());
                node.0.push((keyword, value));
            }
        }
    }
    if !conflicts.is_empty() {
        let mut all = node::take_list(node, "allOf");
        all.push(conflicts.into());
        node.insert("allOf", all);
    }
}

/// Whether the schema has a keyword that sees what all its neighbours have checked.
pub(super) fn has_unevaluated(node: &Object) -> bool {
    node.contains("unevaluatedProperties") || node.contains("unevaluatedItems")
}

/// Takes from `other` the keywords that would mean something else beside `node`'s.
fn take_entangled(node: &Object, other: &mut Object) -> Object {
    let applies_schemas =
        |keyword| keyword == "$ref" || Keyword::named(keyword).holds != Holds::Data;
    if has_unevaluated(other) && node.iter().any(|(keyword, _)| applies_schemas(keyword)) {
        return other
            .0
            .extract_if(.., |(keyword, _)| {
                is_assertion(keyword) && keyword != "type"
            })
            .collect();
    }
    let either = |keyword| {
        [node, &*other]
            .into_iter()
            .filter_map(move |it| it.get(keyword))
    };
    let limits_keys = |extra: &Json| match extra {
        Json::Object(schema) => !schema.is_empty(),
        flag => *flag == Json::Bool(false) && either("patternProperties").count() > 0,
    };
    let groups = [
        (TUPLE, either("prefixItems").count() > 0),
        (KEYS, either("additionalProperties").any(limits_keys)),
        (CONTAINS, true),
        (CONDITION, true),
    ];
    let mut taken = Object::default();
    for (group, is_entangled) in groups {
        let differs = group.iter().any(|it| node.get(it) != other.get(it));
        if is_entangled && differs && group.iter().any(|it| node.contains(it)) {
            taken.0.extend(
                other
                    .0
                    .extract_if(.., |(keyword, _)| group.contains(&keyword.as_str())),
            );
        }
    }
    taken
}

/// A closed object forbids the properties that only the other lists.
fn forbid_unlisted(closed: &Object, other: &mut Object) {
    if !node::takes_only_listed(closed) {
        return;
    }
    let listed = closed
        .get("properties")
        .and_then(Json::as_object)
        .map(positions)
        .unwrap_or_default();
    for (name, schema) in node::properties_mut(other) {
        if !listed.contains_key(name) {
            *schema = Json::Bool(false);
        }
    }
}

/// Joins two subschemas for the same value.
fn join_schemas(ours: &mut Json, theirs: Json) {
    match (ours, theirs) {
        (Json::Bool(false), _) | (_, Json::Bool(true)) => {}
        (Json::Object(ours), Json::Object(theirs)) if !has_unevaluated(ours) => merge(ours, theirs),
        (ours @ Json::Object(_), theirs @ Json::Object(_)) => {
            *ours = Json::object([("allOf", vec![std::mem::take(ours), theirs].into())]);
        }
        (ours, theirs) => *ours = theirs,
    }
}

fn positions(members: &Object) -> HashMap<String, usize> {
    members
        .iter()
        .enumerate()
        .map(|(index, (key, _))| (key.to_owned(), index))
        .collect()
}

/// Joins two values of one keyword, or gives the second back.
fn join(keyword: &str, ours: &mut Json, theirs: Json) -> Option<Json> {
    match (keyword, ours, theirs) {
        (_, ours, theirs) if *ours == theirs => {}
        ("default" | "examples" | "deprecated", ..) => {}
        ("description", Json::String(ours), Json::String(theirs)) => append(ours, "\n", &theirs),
        ("required" | "allOf", Json::Array(ours), Json::Array(theirs)) => {
            *ours = distinct(ours.drain(..).chain(theirs).collect());
        }
        ("properties", Json::Object(ours), Json::Object(theirs)) => {
            let positions = positions(ours);
            for (name, schema) in theirs.0 {
                match positions.get(&name) {
                    Some(&index) => join_schemas(&mut ours.0[index].1, schema),
                    None => ours.0.push((name, schema)),
                }
            }
        }
        ("items" | "additionalProperties", ours, theirs) => join_schemas(ours, theirs),
        ("type", ours, theirs) => match common_types(ours, &theirs) {
            Some(common) => *ours = common,
            None => return Some(theirs),
        },
        (_, Json::Number(ours), Json::Number(theirs))
            if matches!(keyword.get(..3), Some("min" | "max")) =>
        {
            if Decimal::new(&theirs).compare(Decimal::new(ours)).is_gt()
                == keyword.starts_with("min")
            {
                *ours = theirs;
            }
        }
        (.., theirs) => return Some(theirs),
    }
    None
}

fn common_types(ours: &Json, theirs: &Json) -> Option<Json> {
    let [ours, theirs] = [ours, theirs].map(|value| Object::from_iter([("type", value.clone())]));
    let names = node::ALL_TYPES.into_iter().chain(["integer"]);
    let mut common: Vec<_> = names
        .filter(|name| node::allows_type(&ours, name) && node::allows_type(&theirs, name))
        .collect();
    if common.contains(&"number") {
        common.retain(|name| *name != "integer");
    }
    (!common.is_empty()).then(|| node::type_value(&common))
}
