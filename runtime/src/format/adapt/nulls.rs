//! The two ways to say "optional": leaving a property out of `required`, and allowing `null`.

use super::node;
use super::simplify::collapse_union;
use crate::json::{Json, Object};

/// Optional properties for which `null` may mean more than "absent".
#[derive(Default)]
pub(super) struct Meaningful {
    pub(super) first_path: Option<String>,
    /// One of them has a default, which `null` overrides.
    pub(super) beside_default: bool,
}

/// Takes `null` out of the optional properties where it only means "absent".
pub(super) fn drop_redundant(
    node: &mut Object,
    path: &str,
    typed: bool,
    meaningful: &mut Meaningful,
) {
    let required = node::required(node);
    for (name, schema) in node::properties_mut(node) {
        let schema = node::as_node(schema);
        if required.contains(name) || !accepts_null(schema) || is_only_null(schema) {
            continue;
        }
        // Python's `x: int | None = None` says with its default what Rust says with `Option`.
        if schema
            .get("default")
            .map_or(typed, |default| *default == Json::Null)
        {
            refuse_null(schema);
        } else {
            meaningful.beside_default |= schema.contains("default");
            meaningful
                .first_path
                .get_or_insert_with(|| node::member_path(path, name));
        }
    }
    for (path, part) in node::parts(node, path) {
        drop_redundant(part, &path, typed, meaningful);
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
