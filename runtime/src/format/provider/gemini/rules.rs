//! The schemas that Gemini takes.

use crate::format::adapt::rules::{ANYTHING, Recursion, Rules, TypeLists, all, text};
use crate::json::Json;

pub(crate) static GEMINI: Rules = Rules {
    takes: |keyword, value, _| match keyword {
        "additionalProperties"
        | "prefixItems"
        | "minimum"
        | "maximum"
        | "minItems"
        | "maxItems" => true,
        "enum" => all(value, |value| {
            matches!(value, Json::String(_) | Json::Number(_))
        }),
        "format" => text(value) == "date-time",
        _ => false,
    },
    conditions: false,
    type_lists: TypeLists::Refused,
    recursion: Recursion::ThroughOptional,
    lone_references: true,
    ..ANYTHING
};
