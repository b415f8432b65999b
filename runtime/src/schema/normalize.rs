//! The one reading of a schema, which both the validator and the formats start from.
//!
//! Older drafts, OpenAPI and the habits of real servers become draft 2020-12, and every reference
//! is resolved. What is malformed stays as it is, for the compiler to report.

use super::reference::{References, pointer_to};
use super::walk::{Holds, Keyword, Role, is_assertion, map_subschemas};
use super::{SchemaError, pattern};
use crate::json::{Json, Object};

/// A schema in one dialect, cut into parts where references point.
///
/// A `$ref` is the number of a part, or still its text if it points to nothing.
pub(crate) struct Normalized<'a> {
    /// The root comes first.
    pub(crate) parts: Vec<Part<'a>>,
    /// Any reader of JSON Schema would take the original as we do.
    pub(crate) was_standard: bool,
    /// A keyword whose target depends on where it is used, if the schema has one.
    pub(crate) dynamic: Option<&'static str>,
}

pub(crate) struct Part<'a> {
    pub(crate) schema: Json,
    /// The first reference to it, as written.
    pub(crate) reference: &'a str,
    original: &'a Json,
}

impl<'a> Normalized<'a> {
    /// Reads `root`, which describes Rust types if `typed`.
    pub(crate) fn new(root: &'a Json, typed: bool) -> Self {
        let dialect = root
            .get("$schema")
            .and_then(Json::as_str)
            .unwrap_or_default();
        let has_plain_id = dialect.contains("/draft-03") || dialect.contains("/draft-04");
        let references = References::new(root, if has_plain_id { "id" } else { "$id" });
        let mut reader = Reader {
            references: &references,
            references_hide_siblings: !typed && dialect.contains("/draft-0"),
            in_root: true,
            was_standard: true,
        };
        let mut parts = Vec::new();
        for &(reference, original) in &references.targets {
            reader.in_root = parts.is_empty();
            parts.push(Part {
                schema: reader.schema(original),
                reference,
                original,
            });
        }
        Self {
            parts,
            was_standard: reader.was_standard,
            dynamic: references.dynamic,
        }
    }

    pub(crate) fn root(&self) -> &Json {
        &self.parts[0].schema
    }

    /// The number of the part that this schema's `$ref` points to.
    pub(crate) fn target_of(schema: &Json) -> Option<usize> {
        Some(schema.get("$ref")?.as_u64()? as usize)
    }

    /// An error about `value`, which is in one of the parts.
    pub(super) fn error(&self, value: &Json, problem: impl Into<String>) -> SchemaError {
        let pointer = self.parts.iter().find_map(|part| {
            let inner = pointer_to(&part.schema, value)?;
            Some(pointer_to(self.parts[0].original, part.original)? + &inner)
        });
        SchemaError::new(pointer.unwrap_or_default(), problem)
    }
}

struct Reader<'r> {
    references: &'r References<'r>,
    /// Up to draft-07, what stands beside `$ref` asserts nothing.
    references_hide_siblings: bool,
    in_root: bool,
    was_standard: bool,
}

impl Reader<'_> {
    fn schema(&mut self, original: &Json) -> Json {
        let Json::Object(keywords) = original else {
            return self.read_empty(original, Object::default().into());
        };
        let is_hidden = self.references_hide_siblings
            && keywords.get("$ref").is_some_and(|it| *it != Json::Null);
        let (mut schema, mut seen) = (Object::default(), Vec::new());
        for (name, value) in keywords.iter() {
            let role = Keyword::named(name).role;
            // Some servers write `null` for every keyword that they do not use.
            let is_unused = *value == Json::Null && !matches!(name, "const" | "default");
            if is_unused || seen.contains(&name) {
                self.was_standard &= role == Role::Unknown;
                continue;
            }
            if role != Role::Unknown {
                seen.push(name);
            }
            if role == Role::Definition || is_hidden && role == Role::Assertion && name != "$ref" {
                continue;
            }
            if let Some((name, value)) = self.keyword(name, value, original) {
                schema.0.push((name.to_owned(), value));
            }
        }
        if !is_hidden {
            Self::gather_required(keywords, &mut schema);
        }
        if schema.remove("nullable") == Some(Json::Bool(true)) {
            self.was_standard = false;
            allow_null(&mut schema);
        }
        schema.into()
    }

    /// A schema inside another. The root is kept whole, and the other parts never overlap.
    fn subschema(&mut self, original: &Json) -> Json {
        match self.references.position(original) {
            Some(part) if !self.in_root => Json::object([("$ref", part.into())]),
            _ => self.schema(original),
        }
    }

    /// One keyword of `schema` as draft 2020-12 spells it, unless another now says the same.
    fn keyword<'k>(
        &mut self,
        name: &'k str,
        value: &Json,
        schema: &Json,
    ) -> Option<(&'k str, Json)> {
        let is_set = |flag| schema.get(flag) == Some(&Json::Bool(true));
        let has_tuple =
            matches!(schema.get("items"), Some(Json::Array(items)) if !items.is_empty());
        let name = match (name, value) {
            // In draft-04 the exclusive keyword is a flag on the inclusive one.
            ("exclusiveMinimum" | "exclusiveMaximum" | "required", Json::Bool(_)) => {
                self.was_standard = false;
                return None;
            }
            ("minimum", _) if is_set("exclusiveMinimum") => "exclusiveMinimum",
            ("maximum", _) if is_set("exclusiveMaximum") => "exclusiveMaximum",
            ("items", _) if has_tuple => "prefixItems",
            ("additionalItems", _) if has_tuple => "items",
            ("prefixItems", _) if has_tuple => return None,
            ("additionalItems", _) => return None,
            _ => name,
        };
        let is_list = matches!(name, "allOf" | "anyOf" | "oneOf" | "prefixItems");
        let value = match (name, Keyword::named(name).holds, value) {
            ("$ref", _, Json::String(_)) => self
                .references
                .target_of(schema)
                .map_or_else(|| value.clone(), Json::from),
            // Anything else is malformed, and must not pass for the number of a part.
            ("$ref", ..) => Json::Bool(false),
            ("pattern", _, Json::String(source)) => self.pattern(source).into(),
            ("patternProperties", _, Json::Object(named)) => Json::object(
                named
                    .iter()
                    .map(|(source, it)| (self.pattern(source), self.subschema(it))),
            ),
            ("required", ..) => self.read_empty(value, Json::Array(Vec::new())),
            ("dependentRequired", ..) | (_, Holds::Named, Json::Array(_)) => {
                self.read_empty(value, Object::default().into())
            }
            (_, Holds::Schemas, Json::Array(_)) if !is_list => self.schema(value),
            _ => map_subschemas(name, value, &mut |it| match (name, it) {
                ("dependencies", Json::Array(_)) => it.clone(),
                _ => self.subschema(it),
            }),
        };
        Some((name, value))
    }

    /// PHP writes an empty object as `[]`, and Lua an empty list as `{}`.
    fn read_empty(&mut self, value: &Json, meant: Json) -> Json {
        let is_empty = value.as_array().is_some_and(<[Json]>::is_empty)
            || value.as_object().is_some_and(Object::is_empty);
        if !is_empty {
            return value.clone();
        }
        self.was_standard &= *value == meant;
        meant
    }

    fn pattern(&mut self, source: &str) -> String {
        let escaped = pattern::escape_literals(source);
        self.was_standard &= escaped == source;
        escaped
    }

    /// In draft-03, which hand-written schemas still echo, `required` is a flag on the property.
    fn gather_required(original: &Object, schema: &mut Object) {
        let properties = original.get("properties").and_then(Json::as_object);
        let flagged = properties
            .into_iter()
            .flat_map(Object::iter)
            .filter(|(_, it)| it.get("required") == Some(&Json::Bool(true)));
        let mut names: Vec<_> = flagged.map(|(name, _)| Json::from(name)).collect();
        match schema.get_mut("required") {
            _ if names.is_empty() => {}
            Some(Json::Array(listed)) => {
                names.splice(..0, listed.drain(..));
                *listed = super::distinct(names);
            }
            Some(_) => {}
            None => schema.insert("required", names),
        }
    }
}

/// What OpenAPI's `nullable` means to those who write it: `null` passes, whatever else is said.
fn allow_null(schema: &mut Object) {
    let applies_others = ["$ref", "allOf", "anyOf", "oneOf", "not", "if"]
        .iter()
        .any(|it| schema.contains(it));
    if applies_others || schema.contains("const") && schema.contains("enum") {
        let assertions = schema
            .0
            .extract_if(.., |(keyword, _)| is_assertion(keyword));
        let branches = vec![
            Json::object(assertions),
            Json::object([("type", "null".into())]),
        ];
        return schema.insert("anyOf", branches);
    }
    if let Some(value) = schema.remove("const") {
        schema.insert("enum", vec![value]);
    }
    for (keyword, null) in [("type", "null".into()), ("enum", Json::Null)] {
        match schema.get_mut(keyword) {
            Some(Json::Array(values)) if !values.contains(&null) => values.push(null),
            Some(name @ Json::String(_)) if keyword == "type" && *name != null => {
                *name = vec![name.clone(), null].into()
            }
            _ => {}
        }
    }
}
