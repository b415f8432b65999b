//! Example arguments, which a provider checks against the schema that it was sent.

use super::nulls::accepts_null;
use super::recursion::definition;
use super::{Adapted, node};
use crate::arguments::{Checker, Options};
use crate::json::{Json, Object};

impl Adapted {
    /// Those of the tool's examples that can be made to pass this schema. One that uses an alias,
    /// or a key that a strict mode has shut out, would fail the whole request.
    pub(crate) fn examples<'a>(&self, written: impl Iterator<Item = &'a str>) -> &[Json] {
        self.examples.get_or_init(|| {
            let parsed = written.filter_map(|example| Json::parse(example).ok());
            let mut examples: Vec<_> = parsed.map(|example| fit(example, self)).collect();
            if !examples.is_empty() {
                let checker = Checker::foreign(&self.schema);
                let exact = Options {
                    repair: false,
                    ..Options::default()
                };
                examples.retain(|example| {
                    let passes =
                        |checker: &Checker| checker.check(&example.to_string(), &exact).is_ok();
                    checker.as_ref().is_ok_and(passes)
                });
            }
            examples
        })
    }
}

/// The example with wire names, and without the nulls that the wire schema no longer takes.
fn fit(mut example: Json, adapted: &Adapted) -> Json {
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
