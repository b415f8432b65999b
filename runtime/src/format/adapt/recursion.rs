//! Recursive types, the only ones whose references survive inlining.

use super::describe::add_sentence;
use super::inline::DEFINITIONS;
use super::merge::merge;
use super::rules::Recursion;
use super::{ChangeKind, Document, Unsupported, Work, deeper, node};
use crate::json::{Json, Object};

pub(super) fn adapt(
    document: &mut Document,
    support: Recursion,
    work: &mut Work,
) -> Result<(), Unsupported> {
    let Some((first, _)) = document.definitions.0.first() else {
        return Ok(());
    };
    match support {
        Recursion::Any => {}
        Recursion::Refused => {
            return Err(Unsupported::new(
                "",
                format!("the type {first} is recursive"),
            ));
        }
        Recursion::ThroughOptional => {
            for (name, definition) in &mut document.definitions.0 {
                loosen(node::as_node(definition), &format!("<{name}>"), work);
            }
        }
        Recursion::Unrolled => {
            let definitions = std::mem::take(&mut document.definitions);
            unroll(
                &mut document.root,
                "",
                0,
                &definitions,
                &mut Vec::new(),
                work,
            )?;
        }
    }
    Ok(())
}

fn definition_name(node: &Object) -> Option<&str> {
    node.get("$ref")?.as_str()?.strip_prefix(DEFINITIONS)
}

/// The definition that `node` refers to.
pub(super) fn definition<'a>(node: &Object, definitions: &'a Object) -> Option<&'a Json> {
    definitions.get(definition_name(node)?)
}

/// Makes the property nearest to each reference optional. Returns whether `node` holds a reference
/// that is not yet behind a property.
fn loosen(node: &mut Object, path: &str, work: &mut Work) -> bool {
    let mut properties = node.remove("properties");
    let mut required = node::required(node);
    for (name, schema) in properties
        .iter_mut()
        .filter_map(Json::as_object_mut)
        .flat_map(|members| &mut members.0)
    {
        let (schema, path) = (node::as_node(schema), node::member_path(path, name));
        if loosen(schema, &path, work) && required.remove(name) {
            add_sentence(schema, "Required.");
            work.note(
                ChangeKind::Described,
                &path,
                "`required` on a recursive property",
            );
        }
    }
    if let Some(Json::Array(names)) = node.get_mut("required") {
        names.retain(|name| name.as_str().is_some_and(|name| required.contains(name)));
    }
    let mut refers = node.contains("$ref");
    for (path, part) in node::parts(node, path) {
        refers |= loosen(part, &path, work);
    }
    node.0
        .extend(properties.map(|properties| ("properties".to_owned(), properties)));
    refers
}

/// Writes each recursive type out once, and says in words where it repeats.
fn unroll(
    node: &mut Object,
    path: &str,
    depth: usize,
    definitions: &Object,
    enclosing: &mut Vec<(String, String)>,
    work: &mut Work,
) -> Result<(), Unsupported> {
    let depth = deeper(depth)?;
    let (Some(name), Some(target)) = (definition_name(node), definition(node, definitions)) else {
        let mut parts = node::parts(node, path).into_iter();
        return parts
            .try_for_each(|(path, part)| unroll(part, &path, depth, definitions, enclosing, work));
    };
    let name = name.to_owned();
    node.remove("$ref");
    if let Some((_, outer)) = enclosing.iter().find(|(open, _)| *open == name) {
        node.insert(
            "type",
            target
                .get("type")
                .cloned()
                .unwrap_or_else(|| "object".into()),
        );
        if node::has_type(node, "array") {
            node.insert("items", Object::default());
        }
        add_sentence(node, &format!("Has the same structure as `{outer}`."));
        work.note(
            ChangeKind::Reshaped,
            path,
            "recursion is described in words",
        );
        return Ok(());
    }
    work.spend(1, node::size(target))?;
    merge(node, node::into_node(target.clone()));
    enclosing.push((name, path.to_owned()));
    unroll(node, path, depth, definitions, enclosing, work)?;
    enclosing.pop();
    Ok(())
}
