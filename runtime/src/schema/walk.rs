//! The one table of keywords, and the ways through a schema that follow from it.

use crate::json::{Json, Object};
use crate::sort::sort_by;

/// What a keyword is.
#[derive(Clone, Copy)]
pub(crate) struct Keyword {
    pub(crate) role: Role,
    pub(crate) holds: Holds,
    /// The one JSON type that it is about, if there is one.
    pub(crate) applies_to: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// It decides whether a value is valid.
    Assertion,
    /// It only tells the reader something.
    Annotation,
    /// It names schemas, or keeps them for references to find.
    Definition,
    Unknown,
}

/// How a keyword holds schemas.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Holds {
    /// One schema, or a list of them.
    Schemas,
    /// Schemas under names, which may look like keywords.
    Named,
    /// None: its value is never entered.
    Data,
}

impl Keyword {
    pub(crate) fn named(name: &str) -> Self {
        use Holds::{Data, Named, Schemas};
        use Role::{Annotation, Assertion, Definition, Unknown};
        let (role, holds, applies_to) = match name {
            "$ref" | "$dynamicRef" | "$recursiveRef" | "type" | "enum" | "const" => {
                (Assertion, Data, None)
            }
            "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else" => {
                (Assertion, Schemas, None)
            }
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => {
                (Assertion, Data, Some("number"))
            }
            "minLength" | "maxLength" | "pattern" => (Assertion, Data, Some("string")),
            "minItems" | "maxItems" | "uniqueItems" | "minContains" | "maxContains" => {
                (Assertion, Data, Some("array"))
            }
            "items" | "prefixItems" | "additionalItems" | "contains" | "unevaluatedItems" => {
                (Assertion, Schemas, Some("array"))
            }
            "required" | "minProperties" | "maxProperties" | "dependentRequired" => {
                (Assertion, Data, Some("object"))
            }
            "additionalProperties" | "unevaluatedProperties" | "propertyNames" => {
                (Assertion, Schemas, Some("object"))
            }
            "properties" | "patternProperties" | "dependentSchemas" | "dependencies" => {
                (Assertion, Named, Some("object"))
            }
            "format" => (Annotation, Data, Some("string")),
            "contentSchema" => (Annotation, Schemas, None),
            "title" | "description" | "default" | "examples" | "deprecated" => {
                (Annotation, Data, None)
            }
            "$defs" | "definitions" => (Definition, Named, None),
            "$schema" | "$vocabulary" | "$id" | "$anchor" => (Definition, Data, None),
            _ => (Unknown, Data, None),
        };
        Self {
            role,
            holds,
            applies_to,
        }
    }
}

pub(crate) fn is_assertion(keyword: &str) -> bool {
    Keyword::named(keyword).role == Role::Assertion
}

/// The schemas directly inside this one, in the order written.
pub(crate) fn subschemas(schema: &Json) -> Vec<&Json> {
    let keywords = schema.as_object().into_iter().flat_map(Object::iter);
    keywords
        .flat_map(|(keyword, value)| schemas_in(keyword, value))
        .collect()
}

/// The schemas in one keyword's value.
pub(crate) fn schemas_in<'a>(keyword: &str, value: &'a Json) -> Vec<&'a Json> {
    match (Keyword::named(keyword).holds, value) {
        (Holds::Named, Json::Object(named)) => named.iter().map(|(_, it)| it).collect(),
        (Holds::Schemas, Json::Array(list)) => list.iter().collect(),
        (Holds::Schemas, only) => vec![only],
        _ => Vec::new(),
    }
}

/// A copy of a keyword's value, in which `convert` has made each schema.
pub(crate) fn map_subschemas(
    keyword: &str,
    value: &Json,
    convert: &mut dyn FnMut(&Json) -> Json,
) -> Json {
    match (Keyword::named(keyword).holds, value) {
        (Holds::Named, Json::Object(named)) => {
            Json::object(named.iter().map(|(name, it)| (name, convert(it))))
        }
        (Holds::Schemas, Json::Array(list)) => Json::Array(list.iter().map(convert).collect()),
        (Holds::Schemas, only) => convert(only),
        _ => value.clone(),
    }
}

/// Puts these keywords first, in their order, then the others by name, and `$defs` last.
pub(crate) fn sort_keywords(schema: &mut Object, leading: &[&str]) {
    let rank = |keyword: &str| {
        let position = leading.iter().position(|it| *it == keyword);
        position.unwrap_or(leading.len() + usize::from(keyword == "$defs"))
    };
    sort_by(&mut schema.0, &|(a, _), (b, _)| {
        (rank(a), a).cmp(&(rank(b), b))
    });
}

/// The values without their repeats.
pub(crate) fn distinct(mut values: Vec<Json>) -> Vec<Json> {
    let mut seen = std::collections::HashSet::new();
    values.retain(|value| seen.insert(value.to_string()));
    values
}
