//! The schemas that OpenAI takes, and the servers that differ from it.

use crate::format::adapt::node;
use crate::format::adapt::rules::{
    ANYTHING, Recursion, Rules, STRICT_FORMATS, Strict, escapes, is_portable, looks_around,
    repeats_often, text,
};
use crate::json::Json;

pub(crate) static OPENAI: Rules = Rules {
    takes: |keyword, value, _| keyword != "pattern" || is_portable(text(value)),
    ..ANYTHING
};

pub(crate) static OPENAI_STRICT: Rules = Rules {
    takes: |keyword, value, _| match keyword {
        "additionalProperties"
        | "enum"
        | "const"
        | "minimum"
        | "maximum"
        | "exclusiveMinimum"
        | "exclusiveMaximum"
        | "multipleOf"
        | "minLength"
        | "maxLength"
        | "minItems"
        | "maxItems" => true,
        "format" => STRICT_FORMATS.contains(&text(value)),
        "pattern" => is_portable(text(value)) && !looks_around(text(value)),
        _ => false,
    },
    conditions: false,
    lone_references: true,
    strict: Some(Strict::AllRequired),
    ..ANYTHING
};

/// Ollama decodes a schema into a struct of a few fields, and silently drops the rest.
pub(crate) static OLLAMA: Rules = Rules {
    takes: |keyword, _, _| keyword == "enum",
    conditions: false,
    recursion: Recursion::Unrolled,
    ..ANYTHING
};

/// llama.cpp compiles a schema to a grammar, and fails the request on what it cannot compile.
pub(crate) static LLAMA_CPP: Rules = Rules {
    takes: |keyword, value, node| match keyword {
        "additionalProperties" | "enum" | "const" | "oneOf" | "default" => true,
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => {
            node::has_type(node, "integer") && text_of_number(value).parse::<i64>().is_ok()
        }
        "minLength" | "maxLength" | "minItems" | "maxItems" => {
            value.as_u64().is_some_and(|count| count <= 1_000)
        }
        "format" => matches!(text(value), "date" | "time" | "date-time" | "uuid"),
        "pattern" => {
            let pattern = text(value);
            let is_plain =
                !pattern.contains("(?") && !escapes(pattern).any(|c| c.is_ascii_alphanumeric());
            pattern.starts_with('^')
                && pattern.ends_with('$')
                && is_plain
                && !repeats_often(pattern)
        }
        _ => false,
    },
    conditions: false,
    ..ANYTHING
};

fn text_of_number(value: &Json) -> &str {
    match value {
        Json::Number(token) => token,
        _ => "",
    }
}
