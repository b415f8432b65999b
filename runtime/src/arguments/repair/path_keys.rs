//! Nests the values of keys that spell out a path, such as `items[0].sku`.

use std::collections::HashMap;

use super::rename::Extra;
use crate::arguments::path::Step;
use crate::arguments::repair_kind::RepairKind;
use crate::arguments::validate::Validator;
use crate::arguments::value::{Data, Note, Value};
use crate::schema::{Kinds, NodeId};

/// `object` with its path keys nested, if it needs that and they fit together.
pub(super) fn nest_path_keys(
    validator: &Validator<'_>,
    id: NodeId,
    object: &Value,
    max_depth: usize,
) -> Option<Value> {
    let keys = validator.keys(id);
    let is_path = |key: &str| key.contains(['.', '[']) && !keys.declares(key);
    if !object.members().iter().any(|(key, _)| is_path(key)) {
        return None;
    }
    let (mut paths, mut notes, mut is_needed) = (Vec::new(), Vec::new(), false);
    for (key, _) in object.members() {
        let extra = Extra::of(validator.rules, &keys, key);
        if is_path(key)
            && extra != Extra::Described
            && let Some(path) = read_path(validator, id, key, max_depth)
            && let [Step::Key(head), _, ..] = &path[..]
            && keys.declares(head)
        {
            is_needed |= extra == Extra::Refused || keys.requires(head);
            let sent = Data::String(key.clone());
            notes.push(Note::Member(RepairKind::PathKey, head.clone(), sent));
            paths.push(path);
        } else {
            paths.push(vec![Step::Key(key.clone())]);
        }
    }
    if !is_needed {
        return None;
    }
    let values = object.members().iter().map(|(_, value)| value);
    let nested = assemble(paths.iter().map(Vec::as_slice).zip(values).collect())?;
    Some(object.with_data(nested.data).noted(notes))
}

/// The steps of `a.b[0]`, `a.b.0` or `a[b][0]`, if the schema says where each one ends.
fn read_path(
    validator: &Validator<'_>,
    id: NodeId,
    key: &str,
    max_depth: usize,
) -> Option<Vec<Step>> {
    let (mut path, mut nodes, mut rest) = (Vec::new(), vec![id], key);
    let mut was_declared = true;
    while !rest.is_empty() {
        let is_declared = |key: &str| nodes.iter().any(|&id| validator.keys(id).declares(key));
        let (name, after) = match rest.strip_prefix('[') {
            Some(inside) => inside.split_once(']')?,
            None => {
                let dotted = if path.is_empty() {
                    rest
                } else {
                    rest.strip_prefix('.')?
                };
                let (name, after) =
                    dotted.split_at(dotted.find(['.', '[']).unwrap_or(dotted.len()));
                if !after.is_empty() && is_declared(dotted) {
                    return None;
                }
                (name, after)
            }
        };
        let admits = |kind| nodes.iter().any(|&id| validator.rules[id].admits.has(kind));
        let index = name
            .parse::<usize>()
            .ok()
            .filter(|index| index.to_string() == name);
        let step = match index {
            Some(index) if !admits(Kinds::OBJECT) => Step::Index(index),
            Some(_) if admits(Kinds::ARRAY) => return None,
            _ => Step::Key(name.into()),
        };
        // A map's key may hold a dot, so only the schema's own name can be known to follow it.
        let is_known = matches!(step, Step::Index(_)) || is_declared(name);
        if name.is_empty()
            || name.contains(['"', '\''])
            || !is_known && !was_declared
            || path.len() == max_depth
        {
            return None;
        }
        (nodes, rest, was_declared) = (validator.children(&nodes, &step), after, is_known);
        path.push(step);
    }
    Some(path)
}

/// A value, and the path that is left to it.
type Leaf<'l> = (&'l [Step], &'l Value);

/// The one value that has just these leaves: none may be inside another, and no index skipped.
fn assemble(leaves: Vec<Leaf<'_>>) -> Option<Value> {
    if let [([], value)] = leaves[..] {
        return Some(value.clone());
    }
    let (mut order, mut groups) = (Vec::new(), HashMap::<Step, Vec<Leaf<'_>>>::new());
    for (path, value) in leaves {
        let (step, rest) = path.split_first()?;
        let group = groups.entry(step.clone()).or_default();
        if group.is_empty() {
            order.push(step);
        }
        group.push((rest, value));
    }
    let (mut items, mut members) = (Vec::new(), Vec::new());
    for step in order {
        match step {
            Step::Key(key) => members.push((key.clone(), assemble(groups.remove(step)?)?)),
            Step::Index(_) => {
                let next = groups.get_mut(&Step::Index(items.len()))?;
                items.push(assemble(std::mem::take(next))?);
            }
        }
    }
    match (items.is_empty(), members.is_empty()) {
        (true, _) => Some(Value::object(members)),
        (_, true) => Some(Value::array(items)),
        _ => None,
    }
}
