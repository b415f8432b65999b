//! One key order for what schemars gives, whose own depends on serde_json's `preserve_order`.

use serde_json::{Map, Value};

use super::{Layouts, for_model};
use crate::json::{Json, Object};
use crate::schema::{Holds, Keyword, sort_keywords};
use crate::sort::sort_by;

/// These come first, in this order. Other keywords follow by name, and `$defs` comes last.
const LEADING: [&str; 17] = [
    "$ref",
    "type",
    "title",
    "description",
    "const",
    "enum",
    "format",
    "properties",
    "required",
    "prefixItems",
    "items",
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
];

pub(super) fn schema(value: &Value, layouts: &Layouts) -> Json {
    let keywords = match value {
        Value::Object(keywords) => keywords,
        Value::Array(list) => {
            return Json::Array(list.iter().map(|item| schema(item, layouts)).collect());
        }
        other => return other.into(),
    };
    let convert = |keyword: &str, value: &Value| match (keyword, value) {
        ("description", Value::String(text)) => Some(for_model(text))
            .filter(|text| !text.is_empty())
            .map(Json::String),
        ("properties", Value::Object(members)) => {
            let mut properties = schemas(members, layouts);
            let required = keywords.get("required").and_then(Value::as_array);
            let required: Vec<_> = required
                .into_iter()
                .flatten()
                .filter_map(Value::as_str)
                .collect();
            layouts.order(&mut properties, &required);
            Some(properties.into())
        }
        _ => Some(match (Keyword::named(keyword).holds, value) {
            (Holds::Named, Value::Object(members)) => schemas(members, layouts).into(),
            (Holds::Schemas, _) => schema(value, layouts),
            _ => sorted(value.into()),
        }),
    };
    let mut members: Object = keywords
        .iter()
        .filter_map(|(keyword, value)| Some((keyword, convert(keyword, value)?)))
        .collect();
    arrange(&mut members);
    members.into()
}

/// A map of names to schemas, by name.
pub(super) fn schemas(members: &Map<String, Value>, layouts: &Layouts) -> Object {
    let mut members: Object = members
        .iter()
        .map(|(name, value)| (name, schema(value, layouts)))
        .collect();
    sort_by(&mut members.0, &|a, b| a.0.cmp(&b.0));
    members
}

/// Puts one schema's keywords in order.
pub(crate) fn arrange(keywords: &mut Object) {
    sort_keywords(keywords, &LEADING);
}

/// Plain data, with its keys sorted at every depth.
pub(crate) fn sorted(data: Json) -> Json {
    match data {
        Json::Array(items) => Json::Array(items.into_iter().map(sorted).collect()),
        Json::Object(Object(mut members)) => {
            sort_by(&mut members, &|a, b| a.0.cmp(&b.0));
            Json::object(members.into_iter().map(|(key, value)| (key, sorted(value))))
        }
        scalar => scalar,
    }
}
