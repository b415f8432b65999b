//! Seeded schemas and values, drawn from so few words that a value often fits a schema.

use fastrand::Rng;
use serde_json::{Map, Value, json};

const KEYS: [&str; 4] = ["a", "b", "max_n", "maxN"];
const TYPES: [&str; 7] = [
    "null", "boolean", "integer", "number", "string", "array", "object",
];

pub(crate) fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

fn several<T>(random: &mut Rng, least: usize, mut one: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    (0..random.usize(least..4)).map(|_| one(random)).collect()
}

fn keys(random: &mut Rng) -> Vec<&'static str> {
    KEYS.into_iter().filter(|_| random.u8(..3) == 0).collect()
}

fn keyed(random: &mut Rng, mut one: impl FnMut(&mut Rng) -> Value) -> Value {
    let keys: Vec<_> = KEYS.into_iter().filter(|_| random.bool()).collect();
    keys.into_iter().map(|key| (key, one(random))).collect()
}

pub(crate) fn value(random: &mut Rng, depth: usize) -> Value {
    match random.u8(..if depth == 0 { 6 } else { 10 }) {
        0 => Value::Null,
        1 => random.bool().into(),
        2 => random.i8(-2..5).into(),
        3 => pick(random, &[0.5, 2.0, -1.5]).into(),
        4 | 5 => pick(
            random,
            &[
                "", "a", "A", "ab", "2", "true", "null", "[1]", "{'a':1}", "é\n\"\\",
            ],
        )
        .into(),
        6 | 7 => several(random, 0, |random| value(random, depth - 1)).into(),
        _ => keyed(random, |random| value(random, depth - 1)),
    }
}

/// A schema for an object with one member `v`.
pub(crate) fn document(random: &mut Rng) -> Value {
    let shared = schema(random, 2, Reference::BelowOnly);
    json!({"type": "object", "properties": {"v": schema(random, 3, Reference::Anywhere)}, "$defs": {"shared": shared}})
}

/// Where `$ref` may stand without making a loop.
#[derive(Clone, Copy, PartialEq)]
enum Reference {
    Anywhere,
    BelowOnly,
}

fn schema(random: &mut Rng, depth: usize, reference: Reference) -> Value {
    if random.u8(..12) == 0 {
        return random.bool().into();
    }
    let here = |random: &mut Rng| schema(random, depth - 1, reference);
    let below = |random: &mut Rng| schema(random, depth - 1, Reference::Anywhere);
    let mut keywords = Map::new();
    for _ in 0..random.usize(1..4) {
        let (keyword, operand) = match random.u8(..if depth == 0 { 12 } else { 28 }) {
            0..3 => ("type", pick(random, &TYPES).into()),
            3 => (
                "type",
                json!([pick(random, &TYPES[..3]), pick(random, &TYPES[3..])]),
            ),
            4 => ("enum", several(random, 1, |random| value(random, 1)).into()),
            5 => ("const", value(random, 0)),
            6 => {
                let keyword = pick(
                    random,
                    &[
                        "minimum",
                        "maximum",
                        "exclusiveMinimum",
                        "exclusiveMaximum",
                        "multipleOf",
                    ],
                );
                (keyword, pick(random, &[json!(0.5), json!(1), json!(2)]))
            }
            7 => {
                let keywords = [
                    "minLength",
                    "maxLength",
                    "minItems",
                    "maxItems",
                    "minProperties",
                    "maxProperties",
                    "minContains",
                    "maxContains",
                ];
                (pick(random, &keywords), random.u8(..3).into())
            }
            8 => pick(
                random,
                &[("pattern", json!("^a")), ("uniqueItems", json!(true))],
            ),
            9 => ("required", keys(random).into()),
            10 => ("dependentRequired", json!({"a": keys(random)})),
            11 if reference == Reference::Anywhere => ("$ref", "#/$defs/shared".into()),
            11 => continue,
            12..16 => ("properties", keyed(random, below)),
            16..18 => (
                pick(random, &["items", "additionalProperties"]),
                below(random),
            ),
            18..20 => (
                pick(
                    random,
                    &[
                        "contains",
                        "propertyNames",
                        "unevaluatedItems",
                        "unevaluatedProperties",
                    ],
                ),
                below(random),
            ),
            20 => ("prefixItems", several(random, 1, below).into()),
            21 => ("patternProperties", json!({"^max": below(random)})),
            22 => ("dependentSchemas", json!({"b": here(random)})),
            23 => ("not", here(random)),
            24 => {
                keywords.insert(pick(random, &["then", "else"]).to_owned(), here(random));
                ("if", here(random))
            }
            _ => (
                pick(random, &["allOf", "anyOf", "oneOf"]),
                several(random, 1, here).into(),
            ),
        };
        keywords.insert(keyword.to_owned(), operand);
    }
    keywords.into()
}

/// `text` with a few characters inserted, replaced or removed.
pub(super) fn damaged(random: &mut Rng, text: &str) -> String {
    let pieces = [
        "", "", "\"", "'", "\\", "\\u", ",", ":", "{", "}", "[", "]", "```", "\n", "é", "0", ".0",
        "e9", "-", "None", "\u{feff}",
    ];
    let mut text = text.to_owned();
    for _ in 0..random.usize(1..4) {
        let start = text.floor_char_boundary(random.usize(..=text.len()));
        let end = text.floor_char_boundary(start + random.usize(..3));
        text.replace_range(start..end, pick(random, &pieces));
    }
    text
}
