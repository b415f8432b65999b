//! Joins two schemas that both apply to one value.

use std::collections::HashMap;

use super::describe::append;
use super::node;
use crate::json::{Json, Object};

/// Adds `other`'s keywords to `node`. What cannot be joined is kept under `allOf`.
pub(super) fn merge(node: &mut Object, other: Object) {
    if node.is_empty() {
        *node = other;
        return;
    }
    let mut positions = positions(node);
    let mut conflicts = Object::default();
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
            *ours = node::distinct(ours.drain(..).chain(theirs));
        }
        ("properties", Json::Object(ours), Json::Object(theirs)) => {
            let positions = positions(ours);
            for (name, schema) in theirs.0 {
                match positions.get(&name) {
                    Some(&index) => {
                        merge(node::as_node(&mut ours.0[index].1), node::into_node(schema))
                    }
                    None => ours.0.push((name, schema)),
                }
            }
        }
        ("items", Json::Object(ours), Json::Object(theirs)) => merge(ours, theirs),
        ("type", ours, theirs) => match common_types(ours, &theirs) {
            Some(common) => *ours = common,
            None => return Some(theirs),
        },
        (_, ours, theirs) => match (keyword.get(..3), node::number(ours), node::number(&theirs)) {
            (Some("min"), Some(a), Some(b)) if b > a => *ours = theirs,
            (Some("max"), Some(a), Some(b)) if b < a => *ours = theirs,
            (Some("min" | "max"), Some(_), Some(_)) => {}
            _ => return Some(theirs),
        },
    }
    None
}

fn common_types(ours: &Json, theirs: &Json) -> Option<Json> {
    let [ours, theirs] = [ours, theirs].map(|value| Object::from_iter([("type", value.clone())]));
    let allows = |node, name| {
        node::has_type(node, name) || (name == "integer" && node::has_type(node, "number"))
    };
    let names = node::ALL_TYPES.into_iter().chain(["integer"]);
    let mut common: Vec<_> = names
        .filter(|name| allows(&ours, *name) && allows(&theirs, *name))
        .collect();
    if common.contains(&"number") {
        common.retain(|name| *name != "integer");
    }
    (!common.is_empty()).then(|| node::type_value(&common))
}
