//! Constraints in words.

use super::{ChangeKind, Unsupported, Work};
use crate::json::{Json, Object};
use crate::schema::is_assertion;

/// Removes a keyword and says what it asked for in the description.
pub(super) fn move_to_description(
    node: &mut Object,
    keyword: &str,
    path: &str,
    work: &mut Work,
) -> Result<(), Unsupported> {
    let Some(value) = node.remove(keyword) else {
        return Ok(());
    };
    if let Some(sentence) = in_words(keyword, &value) {
        // A schema that is quoted within a quoted schema doubles its escapes.
        work.spend(0, sentence.len())?;
        add_sentence(node, &sentence);
        work.note(ChangeKind::Described, path, format!("`{keyword}`"));
    } else if value == Json::Bool(false) && is_assertion(keyword) && !work.typed {
        work.note(
            ChangeKind::Reshaped,
            path,
            "keys that are not listed are refused",
        );
    }
    Ok(())
}

fn in_words(keyword: &str, value: &Json) -> Option<String> {
    let text = value.as_str().unwrap_or_default();
    let count = |noun: &str| {
        format!(
            "{value} {noun}{}",
            if value.as_u64() == Some(1) { "" } else { "s" }
        )
    };
    Some(match keyword {
        "minimum" => format!("At least {value}."),
        "maximum" => format!("At most {value}."),
        "exclusiveMinimum" => format!("Greater than {value}."),
        "exclusiveMaximum" => format!("Less than {value}."),
        "multipleOf" => format!("A multiple of {value}."),
        "minLength" => format!("At least {}.", count("character")),
        "maxLength" => format!("At most {}.", count("character")),
        "minItems" => format!("At least {}.", count("item")),
        "maxItems" => format!("At most {}.", count("item")),
        "minProperties" => format!("At least {}.", count("key")),
        "maxProperties" => format!("At most {}.", count("key")),
        "uniqueItems" => "No repeated items.".to_owned(),
        "pattern" => format!("Must match `{text}`."),
        "format" => format!("Format: {text}."),
        "default" => format!("Default: {value}."),
        "examples" | "example" => format!("For example: {value}."),
        "deprecated" => "Deprecated.".to_owned(),
        "enum" => format!("One of {value}."),
        "const" => format!("Must be {value}."),
        "not" => format!("Must not match {value}."),
        "anyOf" => format!("Must match at least one of {value}."),
        "oneOf" => format!("Must match exactly one of {value}."),
        "allOf" => format!("Must match all of {value}."),
        "propertyNames" if *value == Json::object([("type", "string".into())]) => return None,
        "propertyNames" => format!("Keys must match {value}."),
        "additionalProperties" | "unevaluatedProperties" if value.as_bool().is_some() => {
            return None;
        }
        "additionalProperties" => format!("Takes any keys, with values that match {value}."),
        _ if keyword.starts_with("x-") => return None,
        _ => format!("JSON Schema `{keyword}`: {value}."),
    })
}

pub(super) fn add_sentence(node: &mut Object, sentence: &str) {
    let text = description(node);
    let ends_sentence = text.ends_with(['.', '!', '?']) && !text.contains('\n');
    append(text, if ends_sentence { " " } else { "\n" }, sentence);
}

pub(super) fn add_paragraph(node: &mut Object, paragraph: &str) {
    if !paragraph.is_empty() {
        append(description(node), "\n", paragraph);
    }
}

fn description(node: &mut Object) -> &mut String {
    if !matches!(node.get("description"), Some(Json::String(_))) {
        node.insert("description", "");
    }
    match node.get_mut("description") {
        Some(Json::String(text)) => text,
        _ => unreachable!("a string was just put there"),
    }
}

pub(super) fn append(text: &mut String, separator: &str, more: &str) {
    if !text.is_empty() {
        text.push_str(separator);
    }
    text.push_str(more);
}
