//! The two ways to say "optional": leaving a property out of `required`, and allowing `null`.

use super::node;
use super::simplify::collapse_union;
use crate::json::{Json, Object};
use crate::schema::{NULL_CLEARS, NULL_KEYWORD, is_null_meant};

/// Takes `null` out of the optional properties where it only means "absent", and notes the
/// path of the first where it means more.
pub(super) fn drop_redundant(
    node: &mut Object,
    path: &str,
    typed: bool,
    first_meant: &mut Option<String>,
) {
    let required = node::required(node);
    for (name, schema) in node::properties_mut(node) {
        let schema = node::as_node(schema);
        if required.contains(name) || !accepts_null(schema) || is_only_null(schema) {
            continue;
        }
        if !is_null_meant(schema, typed) {
            refuse_null(schema);
            continue;
        }
        first_meant.get_or_insert_with(|| node::member_path(path, name));
        if schema.get(NULL_KEYWORD).and_then(Json::as_str) == Some(NULL_CLEARS) {
            let own = schema
                .get("description")
                .and_then(Json::as_str)
                .unwrap_or_default();
            let description = format!("{own}\nSend null to clear it. Leave it out to keep it.");
            schema.insert("description", description.trim_start());
        }
        // It would say that leaving it out is the same.
        if schema.get("default") == Some(&Json::Null) {
            schema.remove("default");
        }
    }
    node.remove(NULL_KEYWORD);
    for (path, part) in node::parts(node, path) {
        drop_redundant(part, &path, typed, first_meant);
    }
}

pub(super) fn accepts_null(node: &Object) -> bool {
    match node::choice(node) {
        Some(keyword) => node::list(node, keyword)
            .iter()
            .filter_map(Json::as_object)
            .any(accepts_null),
        None => {
            node::has_type(node, "null")
                && (!node.contains("enum") || node::list(node, "enum").contains(&Json::Null))
        }
    }
}

fn is_only_null(node: &Object) -> bool {
    node::types(node) == ["null"]
}

fn refuse_null(node: &mut Object) {
    if let Some(keyword) = node::choice(node) {
        let mut branches = node::take_list(node, keyword);
        branches.retain(|branch| !branch.as_object().is_some_and(is_only_null));
        branches.iter_mut().map(node::as_node).for_each(refuse_null);
        node.insert(keyword, branches);
        return collapse_union(node);
    }
    let mut names = node::types(node);
    names.retain(|name| *name != "null");
    if !names.is_empty() {
        let names = node::type_value(&names);
        node.insert("type", names);
    }
    if let Some(Json::Array(values)) = node.get_mut("enum") {
        values.retain(|value| *value != Json::Null);
    }
}

pub(super) fn allow_null(node: &mut Object) {
    if accepts_null(node) {
        return;
    }
    let null = Json::object([("type", "null".into())]);
    if let Some(reference) = node.remove("$ref") {
        node.insert("anyOf", vec![Json::object([("$ref", reference)]), null]);
    } else if let Some(keyword) = node::choice(node) {
        let mut branches = node::take_list(node, keyword);
        branches.push(null);
        node.insert(keyword, branches);
    } else {
        let mut names = node::types(node);
        if !names.contains(&"null") {
            names.push("null");
        }
        let names = node::type_value(&names);
        node.insert("type", names);
        if let Some(value) = node.remove("const") {
            node.insert("enum", vec![value]);
        }
        if let Some(Json::Array(values)) = node.get_mut("enum")
            && !values.contains(&Json::Null)
        {
            values.push(Json::Null);
        }
    }
}
