//! Describes a subset of JSON Schema. Each provider's own is in its folder.

use crate::json::{Json, Object};

#[derive(Debug)]
pub(crate) struct Rules {
    /// Whether a keyword can stay, given its value and its node. `type`, `description`,
    /// `properties`, `required`, `items` and `anyOf` always can.
    pub(crate) takes: fn(&str, &Json, &Object) -> bool,
    /// Takes unions whose branches only add conditions, such as a choice of `required` lists.
    pub(crate) conditions: bool,
    pub(crate) type_lists: TypeLists,
    pub(crate) recursion: Recursion,
    /// Nothing may stand beside a `$ref`.
    pub(crate) lone_references: bool,
    /// Parameter names must match `[A-Za-z0-9_.-]{1,64}`.
    pub(crate) plain_parameter_names: bool,
    pub(crate) strict: Option<Strict>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum TypeLists {
    Taken,
    NotBesideEnum,
    Refused,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Recursion {
    Any,
    ThroughOptional,
    /// References vanish on the way to the model.
    Unrolled,
    Refused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Strict {
    /// Every property is required, and `null` stands for a missing one.
    AllRequired,
    /// Properties may be optional, within a budget for the whole request.
    Budgeted,
}

pub(crate) const ANYTHING: Rules = Rules {
    takes: |_, _, _| true,
    conditions: true,
    type_lists: TypeLists::Taken,
    recursion: Recursion::Any,
    lone_references: false,
    plain_parameter_names: false,
    strict: None,
};

pub(crate) static PLAIN: Rules = ANYTHING;

pub(crate) const STRICT_FORMATS: [&str; 9] = [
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

pub(crate) fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn all(values: &Json, test: impl Fn(&Json) -> bool) -> bool {
    values
        .as_array()
        .is_some_and(|values| values.iter().all(test))
}

/// The character after each backslash.
pub(crate) fn escapes(pattern: &str) -> impl Iterator<Item = char> {
    let mut chars = pattern.chars();
    std::iter::from_fn(move || {
        chars.find(|c| *c == '\\')?;
        chars.next()
    })
}

/// Whether a pattern keeps to the syntax that Rust, JavaScript and Python read alike.
pub(crate) fn is_portable(pattern: &str) -> bool {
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

pub(crate) fn looks_around(pattern: &str) -> bool {
    ["(?=", "(?!", "(?<=", "(?<!"]
        .iter()
        .any(|start| pattern.contains(start))
}

/// Whether a `{n,m}` counts to 100 or more, which makes a grammar too large.
pub(crate) fn repeats_often(pattern: &str) -> bool {
    let mut counts = pattern
        .split('{')
        .skip(1)
        .filter_map(|rest| rest.split_once('}'))
        .flat_map(|(range, _)| range.split(','));
    counts.any(|count| count.len() > 2 && count.bytes().all(|byte| byte.is_ascii_digit()))
}
