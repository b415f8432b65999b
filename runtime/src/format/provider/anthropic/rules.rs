//! The schemas that Claude takes.

use crate::format::adapt::rules::{
    ANYTHING, Recursion, Rules, STRICT_FORMATS, Strict, TypeLists, all, escapes, is_portable,
    looks_around, repeats_often, text,
};
use crate::json::{Json, Object};

pub(crate) static ANTHROPIC: Rules = Rules {
    plain_parameter_names: true,
    ..ANYTHING
};

pub(crate) const CLAUDE_STRICT: Rules = Rules {
    takes: claude_strict_takes,
    conditions: false,
    type_lists: TypeLists::NotBesideEnum,
    recursion: Recursion::Refused,
    plain_parameter_names: true,
    strict: Some(Strict::Budgeted),
    ..ANYTHING
};

pub(crate) static ANTHROPIC_STRICT: Rules = CLAUDE_STRICT;

fn claude_strict_takes(keyword: &str, value: &Json, _: &Object) -> bool {
    let is_scalar = |value: &Json| !matches!(value, Json::Array(_) | Json::Object(_));
    match keyword {
        "additionalProperties" | "default" => true,
        "const" => is_scalar(value),
        "enum" => all(value, is_scalar),
        "minItems" => matches!(value.as_u64(), Some(0 | 1)),
        "format" => text(value) == "uri" || STRICT_FORMATS.contains(&text(value)),
        "pattern" => {
            let pattern = text(value);
            let refers_back = escapes(pattern).any(|c| matches!(c, '1'..='9' | 'b' | 'B'));
            is_portable(pattern)
                && !looks_around(pattern)
                && !refers_back
                && !repeats_often(pattern)
        }
        _ => false,
    }
}
