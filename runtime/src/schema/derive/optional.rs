//! Corrects what a derived schema says of optional fields that have a decoder of their own.
//!
//! schemars describes them as any `Option`. But with `#[serde(default)]` such a decoder may tell
//! `null` from absence, as serde's double `Option` does; and without it, serde requires the field.

use std::collections::HashSet;
use std::ptr;

use super::{Layouts, arrange};
use crate::json::{Json, Object};
use crate::schema::null::{NULL_KEYWORD, is_null_meant};
use crate::schema::reference::definition_name;

/// Whether a decoder refuses these arguments for the lack of a field of this name.
pub(crate) type NeedsField<'a> = &'a dyn Fn(&Object, &str) -> bool;

/// How many schemas one sample may draw on, which also ends one of a recursive type.
const SAMPLE_STEPS: usize = 256;

/// Strings that the usual types of each `format` decode.
const FORMATS: [(&str, &str); 9] = [
    ("date", "2000-01-01"),
    ("date-time", "2000-01-01T00:00:00Z"),
    ("ip", "127.0.0.1"),
    ("ipv4", "127.0.0.1"),
    ("ipv6", "::1"),
    ("partial-date-time", "2000-01-01T00:00:00"),
    ("partial-time", "00:00:00"),
    ("uri", "https://example.com"),
    ("uuid", "00000000-0000-0000-0000-000000000000"),
];

/// Makes each such field required, or marks its `null` as meant.
pub(super) fn correct(
    root: &mut Json,
    layouts: &Layouts,
    parameters: &[&str],
    needs_field: NeedsField<'_>,
) {
    let mut search = Search {
        root,
        layouts,
        parameters,
        needs_field,
        route: Vec::new(),
        visited: HashSet::new(),
        corrections: Vec::new(),
    };
    search.visit(root);
    let corrections = search.corrections;
    if !corrections.is_empty() {
        apply(root, &corrections);
    }
}

struct Correction {
    object: *const Json,
    field: String,
    is_required: bool,
}

struct Search<'a> {
    root: &'a Json,
    layouts: &'a Layouts,
    parameters: &'a [&'a str],
    needs_field: NeedsField<'a>,
    /// The schemas from the root down to the current one.
    route: Vec<&'a Json>,
    visited: HashSet<*const Json>,
    corrections: Vec<Correction>,
}

impl<'a> Search<'a> {
    fn visit(&mut self, schema: &'a Json) {
        if !self.visited.insert(schema) {
            return;
        }
        self.route.push(schema);
        for (name, property) in properties(schema) {
            if !is_required(schema, name) && self.takes_null(property) {
                self.examine(schema, name, property);
            }
            self.visit(property);
        }
        for keyword in ["allOf", "anyOf", "oneOf", "prefixItems"] {
            list(schema, keyword)
                .iter()
                .for_each(|part| self.visit(part));
        }
        let parts = [self.target(schema), schema.get("items"), map_values(schema)];
        parts
            .into_iter()
            .flatten()
            .for_each(|part| self.visit(part));
        self.route.pop();
    }

    fn examine(&mut self, object: &Json, name: &str, property: &Json) {
        let is_root = ptr::eq(object, self.root);
        if is_root && self.parameters.contains(&name)
            || property
                .as_object()
                .is_none_or(|it| is_null_meant(it, true))
        {
            return;
        }
        // The root's properties may come from several structs.
        let siblings = if is_root { &[] } else { properties(object) };
        let siblings: Vec<_> = siblings.iter().map(|(name, _)| name.as_str()).collect();
        let is_plain = self.layouts.is_plain_option(name, &siblings);
        if is_plain == Some(true) {
            return;
        }
        let has_default = property.get("default").is_some();
        let is_required = !has_default && self.is_needed(name);
        // Where serde hides a field's type, a default that a plain `Option` does not need is the only sign.
        if is_required || has_default || is_plain == Some(false) {
            self.corrections.push(Correction {
                object,
                field: name.to_owned(),
                is_required,
            });
        }
    }

    /// Whether decoding fails when the current object lacks this field, and nothing else does.
    fn is_needed(&self, name: &str) -> bool {
        let mut steps = SAMPLE_STEPS;
        let sample = self.sample(self.root, &self.route, name, &mut steps);
        sample
            .as_ref()
            .and_then(Json::as_object)
            .is_some_and(|it| (self.needs_field)(it, name))
    }

    /// A small value for `schema`. If `route` starts there, it holds the object at the route's end, without `omitted`.
    fn sample(
        &self,
        schema: &Json,
        route: &[&Json],
        omitted: &str,
        steps: &mut usize,
    ) -> Option<Json> {
        let leads_to =
            |part: &Json, route: &[&Json]| route.first().is_some_and(|it| ptr::eq(*it, part));
        let is_on_route = leads_to(schema, route);
        if !is_on_route && self.takes_null(schema) {
            return Some(Json::Null);
        }
        *steps = steps.checked_sub(1)?;
        if let Some(value) = schema.get("const").or(list(schema, "enum").first()) {
            return Some(value.clone());
        }
        let route = if is_on_route { &route[1..] } else { &[] };
        let mut part = |part: &Json| self.sample(part, route, omitted, steps);
        let first_type = schema
            .get("type")
            .map(|ty| list(schema, "type").first().unwrap_or(ty));
        let mut value = match first_type.and_then(Json::as_str) {
            Some("boolean") => false.into(),
            Some("integer" | "number") => 1.into(),
            Some("string") => {
                let format = schema.get("format").and_then(Json::as_str);
                FORMATS
                    .iter()
                    .find(|(name, _)| Some(*name) == format)
                    .map_or("1", |(_, text)| text)
                    .into()
            }
            Some("array") => {
                let length = schema
                    .get("minItems")
                    .and_then(Json::as_u64)
                    .unwrap_or(0)
                    .max(route.len().min(1) as u64);
                let mut items = Vec::new();
                for index in 0..length.min(SAMPLE_STEPS as u64) as usize {
                    items.push(part(
                        list(schema, "prefixItems")
                            .get(index)
                            .or(schema.get("items"))?,
                    )?);
                }
                items.into()
            }
            _ => {
                let mut members = Object::default();
                for (name, property) in properties(schema) {
                    let is_omitted = is_on_route && route.is_empty() && name == omitted;
                    if !is_omitted
                        && (is_required(schema, name)
                            || leads_to(property, route)
                            || self.takes_null(property))
                    {
                        members.insert(name, part(property)?);
                    }
                }
                if let Some(values) = map_values(schema).filter(|it| leads_to(it, route)) {
                    members.insert("1", part(values)?);
                }
                members.into()
            }
        };
        let chosen = ["anyOf", "oneOf"].map(|keyword| {
            let branches = list(schema, keyword);
            branches
                .iter()
                .find(|it| leads_to(it, route))
                .or(branches.first())
        });
        let mut others: Vec<_> = list(schema, "allOf").iter().collect();
        others.extend(
            [self.target(schema), chosen[0], chosen[1]]
                .into_iter()
                .flatten(),
        );
        for other in others {
            match (&mut value, part(other)?) {
                (Json::Object(members), Json::Object(more)) => members.0.extend(more.0),
                (_, Json::Null) => {}
                (_, other) => value = other,
            }
        }
        Some(value)
    }

    fn takes_null(&self, schema: &Json) -> bool {
        let is_null = |ty: &Json| ty.as_str() == Some("null");
        let names_null = |schema: &Json| {
            schema.get("type").is_some_and(is_null) || list(schema, "type").iter().any(is_null)
        };
        let schema = self.target(schema).unwrap_or(schema);
        let says_nothing = ["type", "$ref", "const", "enum", "allOf", "anyOf", "oneOf"]
            .iter()
            .all(|keyword| schema.get(keyword).is_none());
        says_nothing || names_null(schema) || list(schema, "anyOf").iter().any(names_null)
    }

    fn target(&self, schema: &Json) -> Option<&'a Json> {
        let name = definition_name(schema.get("$ref")?.as_str()?)?;
        self.root.get("$defs")?.get(&name)
    }
}

/// Goes inside out, so that a change moves no schema that is still to be found by its address.
fn apply(schema: &mut Json, corrections: &[Correction]) {
    let address = ptr::from_ref(schema);
    match schema {
        Json::Array(items) => items.iter_mut().for_each(|item| apply(item, corrections)),
        Json::Object(keywords) => {
            keywords
                .0
                .iter_mut()
                .for_each(|(_, value)| apply(value, corrections));
            for correction in corrections.iter().filter(|it| it.object == address) {
                correction.apply(keywords);
            }
        }
        _ => {}
    }
}

impl Correction {
    fn apply(&self, object: &mut Object) {
        if self.is_required {
            let required = object
                .get("required")
                .and_then(Json::as_array)
                .unwrap_or_default();
            object.insert(
                "required",
                [required, &[self.field.as_str().into()]].concat(),
            );
            arrange(object);
        } else if let Some(Json::Object(properties)) = object.get_mut("properties")
            && let Some(Json::Object(property)) = properties.get_mut(&self.field)
        {
            property.insert(NULL_KEYWORD, "meant");
        }
    }
}

fn properties(schema: &Json) -> &[(String, Json)] {
    schema
        .get("properties")
        .and_then(Json::as_object)
        .map_or(&[], |properties| &properties.0)
}

fn list<'j>(schema: &'j Json, keyword: &str) -> &'j [Json] {
    schema
        .get(keyword)
        .and_then(Json::as_array)
        .unwrap_or_default()
}

fn is_required(schema: &Json, name: &str) -> bool {
    list(schema, "required")
        .iter()
        .any(|it| it.as_str() == Some(name))
}

/// The schema of a map's values.
fn map_values(schema: &Json) -> Option<&Json> {
    let by_pattern = schema
        .get("patternProperties")
        .and_then(Json::as_object)
        .and_then(|it| it.iter().next());
    by_pattern
        .map(|(_, values)| values)
        .or(schema.get("additionalProperties"))
}
