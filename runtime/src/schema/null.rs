//! Whether `null` for an optional property says more than leaving it out does.

use crate::json::{Json, Object};

/// Marks a property whose `null` has a meaning that nothing else in its schema shows.
pub(crate) const NULL_KEYWORD: &str = "x-null";

/// That keyword's value for a `Patch`, which is optional whatever `required` says.
pub(crate) const NULL_CLEARS: &str = "clears";

/// For an optional property that takes `null`, in a schema that describes Rust types if `typed`.
pub(crate) fn is_null_meant(property: &Object, typed: bool) -> bool {
    // Python's `x: int | None = None` says with its default what Rust says with `Option`.
    let overrides_default = property
        .get("default")
        .map_or(!typed, |default| *default != Json::Null);
    overrides_default || property.contains(NULL_KEYWORD)
}

/// Takes each `Patch` out of `required`, where schemars lists one that has no `#[serde(default)]`.
pub(super) fn make_patches_optional(schema: &mut Json) {
    match schema {
        Json::Array(items) => items.iter_mut().for_each(make_patches_optional),
        Json::Object(keywords) => {
            keywords
                .0
                .iter_mut()
                .for_each(|(_, value)| make_patches_optional(value));
            let (Some(properties), Some(Json::Array(required))) =
                (keywords.get("properties"), keywords.get("required"))
            else {
                return;
            };
            let meaning = |name: &Json| properties.get(name.as_str()?)?.get(NULL_KEYWORD)?.as_str();
            let mut kept = required.clone();
            kept.retain(|name| meaning(name) != Some(NULL_CLEARS));
            if kept.is_empty() && !required.is_empty() {
                keywords.remove("required");
            } else {
                keywords.insert("required", kept);
            }
        }
        _ => {}
    }
}
