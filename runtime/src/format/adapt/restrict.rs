//! Respells the keywords that a provider does not take, or else moves them into the description.

use super::describe::{add_sentence, move_to_description};
use super::rules::{Rules, TypeLists};
use super::{ChangeKind, Unsupported, Work, node, overlap};
use crate::json::{Json, Object};
use crate::schema::Keyword;

pub(super) fn restrict(
    node: &mut Object,
    path: &str,
    rules: &Rules,
    work: &mut Work,
) -> Result<(), Unsupported> {
    let refuses = |node: &Object, keyword| {
        node.get(keyword)
            .is_some_and(|value| !(rules.takes)(keyword, value, node))
    };
    if node.get("default") == Some(&Json::Null) {
        node.remove("default");
    }
    if refuses(node, "const")
        && (!node.contains("enum") || node::listed_values(node).is_some())
        && let Some(value) = node.remove("const")
    {
        node.insert("enum", vec![value]);
    }
    if refuses(node, "oneOf") && node::choice(node) == Some("oneOf") && !node.contains("anyOf") {
        if overlap::may_overlap(node, work) {
            overlap::report(path, work);
        }
        let branches = node::take_list(node, "oneOf");
        node.insert("anyOf", branches);
    }
    if refuses(node, "prefixItems") {
        flatten_tuple(node, path, work);
    }
    if refuses(node, "patternProperties") {
        open_map(node, path, work)?;
    }
    let splits = match rules.type_lists {
        TypeLists::Taken => false,
        TypeLists::NotBesideEnum => node.contains("enum"),
        TypeLists::Refused => true,
    };
    if splits
        && node::types(node).len() > 1
        && !node::UNIONS.iter().any(|union| node.contains(union))
    {
        split_types(node);
    }
    for (path, part) in node::parts(node, path) {
        restrict(part, &path, rules, work)?;
    }

    node::sort_keywords(node);
    let is_structure = |keyword: &str| match keyword {
        "$ref" | "type" | "description" | "properties" | "required" | "items" => true,
        "anyOf" if node::choice(node) == Some("anyOf") => true,
        _ => false,
    };
    let is_condition =
        |keyword: &str| node::UNIONS.contains(&keyword) && node::choice(node) != Some(keyword);
    let refused: Vec<_> = node
        .iter()
        .filter(|(keyword, value)| {
            let taken =
                (rules.takes)(keyword, value, node) && (rules.conditions || !is_condition(keyword));
            !is_structure(keyword) && !taken
        })
        .map(|(keyword, _)| keyword.to_owned())
        .collect();
    for keyword in refused {
        move_to_description(node, &keyword, path, work)?;
    }
    if rules.lone_references
        && node.len() > 1
        && !node.contains("anyOf")
        && let Some(reference) = node.remove("$ref")
    {
        node.insert("anyOf", vec![Json::object([("$ref", reference)])]);
    }
    node::sort_keywords(node);
    Ok(())
}

/// Lets every position of a tuple take what any may, and gives the order in words.
fn flatten_tuple(node: &mut Object, path: &str, work: &mut Work) {
    let prefix = node::take_list(node, "prefixItems");
    let summary = |item: &Json| match (item.as_object().map(node::types), item.get("description")) {
        (Some(names), Some(Json::String(text))) if !names.is_empty() => {
            format!("{} ({text})", names.join(" or "))
        }
        (Some(names), _) if !names.is_empty() => names.join(" or "),
        _ => item.to_string(),
    };
    let order: Vec<_> = prefix.iter().map(summary).collect();
    add_sentence(node, &format!("Items in order: {}.", order.join(", ")));
    work.note(ChangeKind::Described, path, "`prefixItems`");

    let listed = node::any_of(prefix.iter().cloned());
    if let Some(rest) = node.get_mut("items")
        && *rest != listed
        && rest.as_object().is_some_and(|rest| !rest.is_empty())
    {
        *rest = node::any_of(prefix.into_iter().chain([rest.clone()]));
    }
}

/// Without its patterns, a closed map would take no keys at all.
fn open_map(node: &mut Object, path: &str, work: &mut Work) -> Result<(), Unsupported> {
    let Some(Json::Object(patterns)) = node.remove("patternProperties") else {
        return Ok(());
    };
    if node.get("additionalProperties") != Some(&Json::Bool(false)) || patterns.is_empty() {
        node.insert("patternProperties", patterns);
        node.remove("additionalProperties");
        return move_to_description(node, "patternProperties", path, work);
    }
    let (keys, values): (Vec<_>, Vec<_>) = patterns.0.into_iter().unzip();
    node.insert("additionalProperties", node::any_of(values));
    add_sentence(node, &format!("Keys must match `{}`.", keys.join("` or `")));
    work.note(ChangeKind::Described, path, "`patternProperties`");
    Ok(())
}

/// Turns a list of types into a union with a branch for each.
fn split_types(node: &mut Object) {
    let mut names: Vec<_> = node::types(node).into_iter().map(str::to_owned).collect();
    // Only one branch gets the bounds, and a number without them would take every integer.
    if node::has_type(node, "number")
        && node
            .iter()
            .any(|(it, _)| Keyword::named(it).applies_to == Some("number"))
    {
        names.retain(|name| name != "integer");
    }
    node.remove("type");
    let values = node.contains("enum").then(|| node::take_list(node, "enum"));
    let mut branches = Vec::new();
    for name in &names {
        let mut branch = Object::from_iter([("type", name.as_str().into())]);
        let family = if name == "integer" { "number" } else { name };
        branch.0.extend(node.0.extract_if(.., |(keyword, _)| {
            Keyword::named(keyword).applies_to == Some(family)
        }));
        if let Some(values) = &values {
            let fits = |value: &&Json| {
                node::type_of(value) == name || (name == "number" && node::number(value).is_some())
            };
            let own: Vec<_> = values.iter().filter(fits).cloned().collect();
            if own.is_empty() {
                continue;
            }
            if name != "null" {
                branch.insert("enum", own);
            }
        }
        branches.push(Json::from(branch));
    }
    node.0
        .retain(|(keyword, _)| Keyword::named(keyword).applies_to.is_none());
    if branches.is_empty() {
        node.insert("type", names[0].as_str());
        node.insert("enum", values.unwrap_or_default());
    } else {
        node.insert("anyOf", branches);
    }
}
