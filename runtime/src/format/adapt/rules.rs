//! The subset of JSON Schema that each provider takes.

use super::node;
use crate::json::{Json, Object};

#[derive(Debug)]
pub(crate) struct Rules {
    /// Whether a keyword can stay, given its value and its node. `type`, `description`,
    /// `properties`, `required`, `items` and `anyOf` always can.
    pub(super) takes: fn(&str, &Json, &Object) -> bool,
    /// Takes unions whose branches only add conditions, such as a choice of `required` lists.
    pub(super) conditions: bool,
    pub(super) type_lists: TypeLists,
    pub(super) recursion: Recursion,
    /// Nothing may stand beside a `$ref`.
    pub(super) lone_references: bool,
    /// Parameter names must match `[A-Za-z0-9_.-]{1,64}`.
    pub(super) plain_parameter_names: bool,
    pub(super) strict: Option<Strict>,
}

impl Rules {
    pub(crate) fn renames_parameters(&self) -> bool {
        self.plain_parameter_names
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum TypeLists {
    Taken,
    NotBesideEnum,
    Refused,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Recursion {
    Any,
    ThroughOptional,
    /// References vanish on the way to the model.
    Unrolled,
    Refused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Strict {
    /// Every property is required, and `null` stands for a missing one.
    AllRequired,
    /// Properties may be optional, within a budget for the whole request.
    Budgeted,
}

const ANYTHING: Rules = Rules {
    takes: |_, _, _| true,
    conditions: true,
    type_lists: TypeLists::Taken,
    recursion: Recursion::Any,
    lone_references: false,
    plain_parameter_names: false,
    strict: None,
};

pub(crate) static PLAIN: Rules = ANYTHING;

/// MCP clients hand schemas on to any provider, Gemini among them.
pub(crate) static MCP: Rules = Rules {
    type_lists: TypeLists::Refused,
    ..ANYTHING
};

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

pub(crate) static ANTHROPIC: Rules = Rules {
    plain_parameter_names: true,
    ..ANYTHING
};

const CLAUDE_STRICT: Rules = Rules {
    takes: claude_strict_takes,
    conditions: false,
    type_lists: TypeLists::NotBesideEnum,
    recursion: Recursion::Refused,
    plain_parameter_names: true,
    strict: Some(Strict::Budgeted),
    ..ANYTHING
};

pub(crate) static ANTHROPIC_STRICT: Rules = CLAUDE_STRICT;

pub(crate) static BEDROCK_STRICT: Rules = Rules {
    takes: |keyword, value, node| {
        matches!(keyword, "minLength" | "maxLength") || claude_strict_takes(keyword, value, node)
    },
    ..CLAUDE_STRICT
};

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

const STRICT_FORMATS: [&str; 9] = [
    "date-time",
    "time",
    "date",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "uuid",
];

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

fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}

fn text_of_number(value: &Json) -> &str {
    match value {
        Json::Number(token) => token,
        _ => "",
    }
}

fn all(values: &Json, test: impl Fn(&Json) -> bool) -> bool {
    values
        .as_array()
        .is_some_and(|values| values.iter().all(test))
}

/// The character after each backslash.
fn escapes(pattern: &str) -> impl Iterator<Item = char> {
    let mut chars = pattern.chars();
    std::iter::from_fn(move || {
        chars.find(|c| *c == '\\')?;
        chars.next()
    })
}

/// Whether a pattern keeps to the syntax that Rust, JavaScript and Python read alike.
fn is_portable(pattern: &str) -> bool {
    let plain_group = |rest: &str| {
        [":", "=", "!", "<=", "<!"]
            .iter()
            .any(|start| rest.starts_with(start))
    };
    !escapes(pattern).any(|c| matches!(c, 'p' | 'P' | 'A' | 'z' | 'k' | 'c'))
        && !["[[:", "\\u{", "\\x{"]
            .iter()
            .any(|part| pattern.contains(part))
        && pattern.split("(?").skip(1).all(plain_group)
}

fn looks_around(pattern: &str) -> bool {
    ["(?=", "(?!", "(?<=", "(?<!"]
        .iter()
        .any(|start| pattern.contains(start))
}

/// Whether a `{n,m}` counts to 100 or more, which makes a grammar too large.
fn repeats_often(pattern: &str) -> bool {
    let mut counts = pattern
        .split('{')
        .skip(1)
        .filter_map(|rest| rest.split_once('}'))
        .flat_map(|(range, _)| range.split(','));
    counts.any(|count| count.len() > 2 && count.bytes().all(|byte| byte.is_ascii_digit()))
}
