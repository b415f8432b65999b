//! Example arguments, which a provider checks against the schema that it was sent.

use super::nulls::accepts_null;
use super::recursion::definition;
use super::{Adapted, node};
use crate::json::{Json, Object};

/// The example with wire names, and without the nulls that the wire schema no longer takes.
pub(crate) fn fit_example(mut example: Json, adapted: &Adapted) -> Json {
    if let (Json::Object(arguments), Json::Object(root)) = (&mut example, adapted.schema.json()) {
        adapted.renames.disguise(arguments);
        let none = Object::default();
        let definitions = root.get("$defs").and_then(Json::as_object).unwrap_or(&none);
        drop_nulls(&mut example, vec![root], definitions);
    }
    example
}

/// `schemas` are all those that may describe `value`.
fn drop_nulls<'a>(value: &mut Json, mut schemas: Vec<&'a Object>, definitions: &'a Object) {
    let mut next = 0;
    while let Some(&schema) = schemas.get(next) {
        next += 1;
        let branches = node::UNIONS
            .iter()
            .flat_map(|keyword| node::list(schema, keyword));
        for more in branches
            .chain(definition(schema, definitions))
            .filter_map(Json::as_object)
        {
            if !schemas.iter().any(|known| std::ptr::eq(*known, more)) {
                schemas.push(more);
            }
        }
    }
    let inside = |find: &dyn Fn(&'a Object) -> Option<&'a Json>| -> Vec<&'a Object> {
        schemas
            .iter()
            .filter_map(|schema| find(schema)?.as_object())
            .collect()
    };
    match value {
        Json::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                let own = inside(&|schema| {
                    node::list(schema, "prefixItems")
                        .get(index)
                        .or(schema.get("items"))
                });
                drop_nulls(item, own, definitions);
            }
        }
        Json::Object(members) => members.0.retain_mut(|(name, member)| {
            let listed = inside(&|schema| schema.get("properties")?.get(name));
            if *member == Json::Null {
                return listed.is_empty() || listed.into_iter().any(accepts_null);
            }
            let own = if listed.is_empty() {
                inside(&|schema| schema.get("additionalProperties"))
            } else {
                listed
            };
            drop_nulls(member, own, definitions);
            true
        }),
        _ => {}
    }
}
