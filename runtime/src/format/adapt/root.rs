//! Makes the root a plain object, which every provider demands.

use std::collections::HashMap;

use super::describe::{add_paragraph, move_to_description};
use super::merge::merge;
use super::recursion::definition;
use super::simplify::collapse_union;
use super::{ChangeKind, Document, Unsupported, Work, deeper, node};
use crate::json::{Json, Object};

/// Returns whether a choice between objects had to be flattened into one.
pub(super) fn make_plain_object(
    document: &mut Document,
    work: &mut Work,
) -> Result<bool, Unsupported> {
    let mut variants = Vec::new();
    collect_variants(
        std::mem::take(&mut document.root),
        &document.definitions,
        0,
        &mut variants,
        work,
    )?;
    let flattened = variants.len() > 1;
    let mut root = match variants.len() {
        0 => return Err(Unsupported::new("", "its arguments are not an object")),
        1 => variants.remove(0),
        _ => {
            work.note(
                ChangeKind::Reshaped,
                "",
                "a choice between objects became one object, and is described",
            );
            flatten(variants)
        }
    };
    root.insert("type", "object");
    root.remove("items");
    root.remove("default");
    for keyword in ["anyOf", "oneOf", "allOf", "not", "enum", "const"] {
        move_to_description(&mut root, keyword, "", work)?;
    }
    if !root.contains("properties") {
        // Without a list of properties, a foreign schema takes any.
        if !work.typed
            && !root.contains("additionalProperties")
            && !root.contains("unevaluatedProperties")
        {
            root.insert("additionalProperties", true);
        }
        root.insert("properties", Object::default());
    }
    document.root = root;
    Ok(flattened)
}

fn collect_variants(
    mut schema: Object,
    definitions: &Object,
    depth: usize,
    variants: &mut Vec<Object>,
    work: &mut Work,
) -> Result<(), Unsupported> {
    let depth = deeper(depth)?;
    if let Some(target) = definition(&schema, definitions) {
        work.spend(1, node::size(target))?;
        schema.remove("$ref");
        merge(&mut schema, node::into_node(target.clone()));
        return collect_variants(schema, definitions, depth, variants, work);
    }
    let Some(keyword) = node::choice(&schema) else {
        variants.extend(node::has_type(&schema, "object").then_some(schema));
        return Ok(());
    };
    for branch in node::take_list(&mut schema, keyword) {
        let mut branch = node::into_node(branch);
        work.spend(0, node::object_size(&schema))?;
        merge(&mut branch, schema.clone());
        collect_variants(branch, definitions, depth, variants, work)?;
    }
    Ok(())
}

/// One object with the properties of all the variants, and their combinations in words.
fn flatten(variants: Vec<Object>) -> Object {
    let mut names = Vec::new();
    let mut schemas: HashMap<&str, Vec<Json>> = HashMap::new();
    let mut times_required: HashMap<String, usize> = HashMap::new();
    let mut legend = String::from("Give the parameters of one of these forms:");
    for variant in &variants {
        let required = node::required(variant);
        let mut fields = Vec::new();
        for (name, schema) in node::properties(variant) {
            schemas
                .entry(name)
                .or_insert_with(|| {
                    names.push(name);
                    Vec::new()
                })
                .push(schema.clone());
            let optional = if required.contains(name) {
                ""
            } else {
                " (optional)"
            };
            fields.push(
                match (
                    schema.get("const"),
                    schema.get("enum").and_then(Json::as_array),
                ) {
                    (Some(tag), _) | (_, Some([tag])) => format!("{name} = {tag}{optional}"),
                    _ => format!("{name}{optional}"),
                },
            );
        }
        legend += &format!(
            "\n- {}",
            if fields.is_empty() {
                "none".to_owned()
            } else {
                fields.join(", ")
            }
        );
        if let Some(text) = variant.get("description").and_then(Json::as_str) {
            legend += &format!(": {text}");
        }
        for name in required {
            *times_required.entry(name).or_default() += 1;
        }
    }

    let properties = names.iter().map(|name| {
        let mut schema = node::any_of(schemas.remove(name.as_str()).unwrap_or_default());
        collapse_union(node::as_node(&mut schema));
        (name.as_str(), schema)
    });
    let mut root = Object::from_iter([("properties", Json::object(properties))]);
    names.retain(|name| times_required.get(*name) == Some(&variants.len()));
    if !names.is_empty() {
        root.insert(
            "required",
            Json::Array(names.iter().map(|name| name.as_str().into()).collect()),
        );
    }
    add_paragraph(&mut root, &legend);
    root
}
