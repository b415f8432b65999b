//! Rewrites a schema into the plainest one of the same meaning: no `allOf`, unions that stand
//! alone, enums for lists of constants, and a type on everything.

use super::describe::add_paragraph;
use super::merge::merge;
use super::node::{self, ALL_TYPES};
use super::{Unsupported, Work, deeper};
use crate::json::{Json, Object};

pub(super) fn simplify(
    node: &mut Object,
    path: &str,
    depth: usize,
    work: &mut Work,
) -> Result<(), Unsupported> {
    let depth = deeper(depth)?;
    // Some servers write `null` for every keyword that they do not use.
    node.0.retain(|(keyword, value)| {
        *value != Json::Null || matches!(keyword.as_str(), "const" | "default")
    });
    merge_all_of(node, work)?;
    distribute(node, work)?;
    drop_forbidden_properties(node);
    // Spelt out here so that `parts` enters it.
    if node.get("items").is_some_and(accepts_anything) {
        node.insert(
            "items",
            Json::object([("type", node::type_value(&ALL_TYPES))]),
        );
    }
    if node
        .get("additionalProperties")
        .is_some_and(accepts_anything)
    {
        node.insert("additionalProperties", true);
    }
    for (path, part) in node::parts(node, path) {
        simplify(part, &path, depth, work)?;
    }
    collapse_union(node);
    infer_type(node);
    complete_array(node);
    Ok(())
}

fn accepts_anything(schema: &Json) -> bool {
    *schema == Json::Bool(true) || schema.as_object().is_some_and(Object::is_empty)
}

fn merge_all_of(node: &mut Object, work: &mut Work) -> Result<(), Unsupported> {
    for branch in node::take_list(node, "allOf") {
        let mut branch = node::into_node(branch);
        merge_all_of(&mut branch, work)?;
        // Each merge reads the whole of what has been merged so far.
        work.spend(
            1 + (node.len() + node::properties(node).len() + node::list(node, "allOf").len()) / 16,
        )?;
        merge(node, branch);
    }
    Ok(())
}

/// Moves what stands beside a union into each of its branches, as a flattened enum needs.
fn distribute(node: &mut Object, work: &mut Work) -> Result<(), Unsupported> {
    let Some(keyword) = node::choice(node) else {
        return Ok(());
    };
    let mut branches = node::take_list(node, keyword);
    branches.retain(|branch| *branch != Json::Bool(false));
    let stays = |keyword: &str| {
        matches!(
            keyword,
            "description" | "default" | "examples" | "deprecated"
        )
    };
    let shared: Object = node
        .0
        .extract_if(.., |(keyword, _)| !stays(keyword))
        .collect();
    if !shared.is_empty() {
        let cost = 1 + node::properties(&shared).len() + node::weight(&shared.clone().into());
        for branch in &mut branches {
            work.spend(cost)?;
            let own = node::into_node(std::mem::replace(branch, shared.clone().into()));
            merge(node::as_node(branch), own);
        }
    }
    node.insert(keyword, branches);
    Ok(())
}

fn drop_forbidden_properties(node: &mut Object) {
    if let Some(Json::Object(properties)) = node.get_mut("properties") {
        properties
            .0
            .retain(|(_, schema)| *schema != Json::Bool(false));
    }
}

/// Unwraps a union of one, and folds a union of constants into an `enum`.
pub(super) fn collapse_union(node: &mut Object) {
    let Some(keyword) = node::choice(node) else {
        return;
    };
    let mut branches = node::take_list(node, keyword);
    if branches.len() == 1 {
        merge(node, node::into_node(branches.remove(0)));
    } else if let Some(constants) = branches.iter().map(constants).collect::<Option<Vec<_>>>() {
        let mut legend = Vec::new();
        for (values, branch) in constants.iter().zip(&branches) {
            let Some(text) = branch.get("description").and_then(Json::as_str) else {
                continue;
            };
            legend.push(match values {
                [Json::String(name)] => format!("{name}: {text}"),
                [value] => format!("{value}: {text}"),
                _ => text.to_owned(),
            });
        }
        add_paragraph(node, &legend.join("\n"));
        node.insert(
            "enum",
            node::distinct(constants.into_iter().flatten().cloned()),
        );
        infer_type(node);
    } else {
        branches
            .iter_mut()
            .map(node::as_node)
            .for_each(put_tag_first);
        node.insert(keyword, branches);
    }
}

/// The values of a branch that does nothing but list them.
fn constants(branch: &Json) -> Option<&[Json]> {
    let node = branch.as_object()?;
    if !node
        .iter()
        .all(|(keyword, _)| matches!(keyword, "type" | "const" | "enum" | "description"))
    {
        return None;
    }
    match (node.get("const"), node.get("enum")) {
        (Some(value), _) => Some(std::slice::from_ref(value)),
        (None, Some(values)) => values.as_array(),
        (None, None) => (node::types(node) == ["null"]).then_some(&[Json::Null]),
    }
}

/// A model writes keys in order, so it must choose the variant before that variant's fields.
fn put_tag_first(branch: &mut Object) {
    let is_tag = |schema: &Json| constants(schema).is_some_and(|values| values.len() == 1);
    node::properties_mut(branch).sort_by_key(|(_, schema)| !is_tag(schema));
}

fn infer_type(node: &mut Object) {
    if node.contains("type") || node.contains("$ref") || node::choice(node).is_some() {
        return;
    }
    let has_any = |keywords: &[&str]| keywords.iter().any(|keyword| node.contains(keyword));
    let mut names = Vec::new();
    for name in node
        .get("const")
        .into_iter()
        .chain(node::list(node, "enum"))
        .map(node::type_of)
    {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    if names.contains(&"number") {
        names.retain(|name| *name != "integer");
    }
    if names.is_empty() {
        names = if has_any(&["properties", "additionalProperties", "patternProperties"]) {
            vec!["object"]
        } else if has_any(&["items", "prefixItems"]) {
            vec!["array"]
        } else {
            ALL_TYPES.to_vec()
        };
    }
    node.insert("type", node::type_value(&names));
}

/// Gives every array an `items`, and writes a tuple of one type as a plain array.
fn complete_array(node: &mut Object) {
    if !node::has_type(node, "array") {
        return;
    }
    let prefix = node::take_list(node, "prefixItems");
    let most = node.get("maxItems").and_then(Json::as_u64);
    let mut bounded = most.is_some_and(|most| most <= prefix.len() as u64);
    if node.get("items") == Some(&Json::Bool(false)) {
        node.remove("items");
        if !bounded {
            node.insert("maxItems", prefix.len());
        }
        bounded = true;
    }
    if bounded && !prefix.is_empty() {
        node.insert("items", node::any_of(prefix.iter().cloned()));
    } else if !node.contains("items") {
        node.insert("items", Object::default());
    }
    if prefix.iter().any(|item| Some(item) != node.get("items")) {
        node.insert("prefixItems", prefix);
    }
}
