//! Rewrites a schema into the plainest one of the same meaning: no `allOf`, unions that stand
//! alone, enums for lists of constants, and a type on everything.

use super::describe::add_paragraph;
use super::merge::{has_unevaluated, merge};
use super::node::{self, ALL_TYPES};
use super::{ChangeKind, Unsupported, Work, deeper, overlap};
use crate::json::{Json, Object};
use crate::schema::distinct;
use crate::sort::sort_by_key;

pub(super) fn simplify(
    node: &mut Object,
    path: &str,
    depth: usize,
    work: &mut Work,
) -> Result<(), Unsupported> {
    let depth = deeper(depth)?;
    merge_all_of(node, work)?;
    let narrowed = work.narrowed;
    distribute(node, work)?;
    let may_overlap = overlap::may_overlap(node, work);
    drop_forbidden_properties(node, path, work);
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
    // A narrower branch no longer rules out what another matches.
    if may_overlap && work.narrowed > narrowed {
        overlap::report(path, work);
    }
    collapse_union(node);
    work.narrowed += usize::from(infer_type(node));
    complete_array(node, path, work)
}

fn accepts_anything(schema: &Json) -> bool {
    *schema == Json::Bool(true) || schema.as_object().is_some_and(Object::is_empty)
}

fn merge_all_of(node: &mut Object, work: &mut Work) -> Result<(), Unsupported> {
    let branches = node::take_list(node, "allOf");
    let (is_alone, mut apart) = (branches.len() == 1, Vec::new());
    for branch in branches {
        let mut branch = node::into_node(branch);
        merge_all_of(&mut branch, work)?;
        // Each merge reads the whole of what has been merged so far.
        let members = node.len() + node::properties(node).len() + node::list(node, "allOf").len();
        work.spend(1 + members / 16, 0)?;
        if has_unevaluated(&branch) && !is_alone {
            apart.push(branch.into());
        } else {
            merge(node, branch);
        }
    }
    if !apart.is_empty() {
        merge(node, Object::from_iter([("allOf", apart.into())]));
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
        work.narrowed += usize::from(has_unevaluated(&shared));
        for branch in &mut branches {
            work.spend(
                1 + node::properties(&shared).len(),
                node::object_size(&shared),
            )?;
            let own = node::into_node(std::mem::replace(branch, shared.clone().into()));
            merge(node::as_node(branch), own);
        }
    }
    node.insert(keyword, branches);
    Ok(())
}

fn drop_forbidden_properties(node: &mut Object, path: &str, work: &mut Work) {
    let is_closed = node::takes_only_listed(node);
    let Some(Json::Object(properties)) = node.get_mut("properties") else {
        return;
    };
    for (name, _) in properties
        .0
        .extract_if(.., |(_, schema)| *schema == Json::Bool(false))
    {
        if !is_closed {
            work.note(
                ChangeKind::Reshaped,
                &node::member_path(path, &name),
                "it must be left out, and is not shown",
            );
        }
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
    } else if let Some(constants) = branches.iter().map(constants).collect::<Option<Vec<_>>>()
        && let listed = distinct(constants.concat())
        && (keyword == "anyOf"
            || listed.len() == constants.iter().map(|it| it.len()).sum::<usize>())
    {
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
        node.insert("enum", listed);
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
    let only_lists = node
        .iter()
        .all(|(keyword, _)| matches!(keyword, "type" | "const" | "enum" | "description"));
    if only_lists {
        node::listed_values(node)
    } else {
        None
    }
}

/// A model writes keys in order, so it must choose the variant before that variant's fields.
fn put_tag_first(branch: &mut Object) {
    let is_tag = |schema: &Json| constants(schema).is_some_and(|values| values.len() == 1);
    sort_by_key(node::properties_mut(branch), &|(_, schema)| !is_tag(schema));
}

/// Returns whether the type rules out values that the schema took.
fn infer_type(node: &mut Object) -> bool {
    if node.contains("type") || node.contains("$ref") || node::choice(node).is_some() {
        return false;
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
    let is_guess = names.is_empty();
    if is_guess {
        names = if has_any(&["properties", "additionalProperties", "patternProperties"]) {
            vec!["object"]
        } else if has_any(&["items", "prefixItems"]) {
            vec!["array"]
        } else {
            ALL_TYPES.to_vec()
        };
    }
    node.insert("type", node::type_value(&names));
    is_guess && names.len() == 1
}

/// Gives every array an `items`, and writes a tuple of one type as a plain array.
fn complete_array(node: &mut Object, path: &str, work: &mut Work) -> Result<(), Unsupported> {
    if !node::has_type(node, "array") {
        return Ok(());
    }
    if node.contains("unevaluatedItems") && !node.contains("items") {
        work.note(
            ChangeKind::Reshaped,
            path,
            "`items` is added, and hides `unevaluatedItems`",
        );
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
        work.spend(0, prefix.iter().map(node::size).sum())?;
        node.insert("items", node::any_of(prefix.iter().cloned()));
    } else if !node.contains("items") {
        node.insert("items", Object::default());
    }
    if prefix.iter().any(|item| Some(item) != node.get("items")) {
        node.insert("prefixItems", prefix);
    }
    Ok(())
}
