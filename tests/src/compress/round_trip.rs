//! `expand` undoes `columnar` on arbitrary JSON, and `columnar` never costs more.

use fastrand::Rng;
use serde_json::{Map, Value, json};
use tooldef::compress::{columnar, expand};

const KEYS: &[&str] = &[
    "id",
    "a",
    "",
    "name",
    "a.b",
    "}",
    "${id}",
    "\"\n\\",
    "ключ",
    "a_rather_long_key_for_a_column",
    "$absent",
    "$derived",
    "$every_row",
    "$prefixes",
    "$columns",
    "$rows",
    "$$rows",
    "columns",
    "rows",
];
const TEXTS: &[&str] = &[
    "",
    "x",
    "$absent",
    "${id}",
    "$",
    "{",
    "/",
    "é🦀",
    "\n\"",
    "null",
    "7",
    "https://example.com/",
    "https://example.com/é/",
    "https://example.com/$absent",
    "https://example.com/${a}/",
    "/a/b{/c}",
];

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn scalar(rng: &mut Rng) -> Value {
    match rng.u8(..9) {
        0 => Value::Null,
        1 => rng.bool().into(),
        2 => rng.u8(..3).into(),
        3 => json!([u64::MAX, i64::MIN, -0.0, 1.0, 1e300, 5e-324])[rng.usize(..6)].clone(),
        4 => rng.f64().into(),
        5 => rng.u64(..).into(),
        _ => pick(rng, TEXTS).into(),
    }
}

/// Values from one `shape` seed resemble each other as an API's records do, with `noise` in 256
/// of their parts breaking the pattern.
fn value(shape: u64, rng: &mut Rng, noise: u8, depth: u8) -> Value {
    let mut shape = Rng::with_seed(if rng.u8(..) < noise {
        rng.u64(..)
    } else {
        shape
    });
    let inner = shape.u64(..);
    match shape.u8(..if depth == 0 { 3 } else { 10 }) {
        0 => scalar(rng),
        1 => scalar(&mut shape),
        2 => format!("{}{}", pick(&mut shape, TEXTS), pick(rng, TEXTS)).into(),
        3..=4 => (0..rng.u8(..9))
            .map(|_| value(inner, rng, noise, depth - 1))
            .collect(),
        5 => (0..rng.u8(..7))
            .map(|_| (pick(rng, KEYS), value(inner, rng, noise, depth - 1)))
            .collect(),
        _ => {
            let id = if shape.bool() {
                json!(rng.u16(..))
            } else {
                json!(pick(rng, TEXTS))
            };
            let part = id.as_str().map_or(id.to_string(), String::from);
            let mut record = Map::new();
            for _ in 0..shape.u8(..7) {
                let member = match shape.u8(..5) {
                    0 => id.clone(),
                    1 => [pick(&mut shape, TEXTS), &part, pick(&mut shape, TEXTS)]
                        .concat()
                        .into(),
                    _ => value(shape.u64(..), rng, noise, depth - 1),
                };
                let key = pick(&mut shape, KEYS);
                if rng.u8(..) >= noise {
                    record.insert(key.into(), member);
                }
            }
            record.into()
        }
    }
}

/// The keys that must gain a `$`, so as not to be read as a table's.
fn look_alikes(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.iter().map(look_alikes).sum(),
        Value::Object(members) => {
            let is_marker =
                |key: &&String| key.ends_with("$rows") && members.contains_key("$columns");
            members.keys().filter(is_marker).count()
                + members.values().map(look_alikes).sum::<usize>()
        }
        _ => 0,
    }
}

fn assert_round_trip(value: &Value) -> Value {
    let small = columnar(value);
    let (before, after) = (value.to_string(), small.to_string());
    let restored = expand(&serde_json::from_str(&after).unwrap());
    assert_eq!(restored.as_ref(), Ok(value), "{after}");
    assert!(
        after.len() <= before.len() + look_alikes(value),
        "{before}\n{after}"
    );
    small
}

#[test]
fn arbitrary_json_comes_back_and_never_grows() {
    let mut used = [
        ("\"$derived\":{", 0),
        ("\"$every_row\":{", 0),
        ("\"$prefixes\":{", 0),
        ("[{\"$columns\":[", 0),
    ];
    for seed in 0..2000 {
        let mut rng = Rng::with_seed(seed);
        let noise = [0, 4, 32, 255][rng.usize(..4)];
        let list: Value = (0..rng.u8(..12))
            .map(|_| value(seed, &mut rng, noise, 3))
            .collect();
        let small = assert_round_trip(&list);
        // Our own output is the best imitation of our markers.
        assert_round_trip(&small);
        for (marker, count) in &mut used {
            *count += small
                .to_string()
                .matches(*marker)
                .count()
                .saturating_sub(list.to_string().matches(*marker).count());
        }
    }
    assert!(
        used.iter().all(|(_, count)| *count > 20),
        "the generator misses a form: {used:?}"
    );
}

#[test]
fn expand_never_panics_on_arbitrary_json() {
    let refused = (0..4000).filter(|&seed| {
        let mut rng = Rng::with_seed(seed);
        let mut part = || value(rng.u64(..), &mut rng, 32, 2);
        expand(&json!({"$columns": ["id", part()], "$rows": [[1, part()], part()]})).is_err()
    });
    assert!((1..4000).contains(&refused.count()));
}

#[test]
fn shapes_that_invite_quadratic_work_come_back() {
    let distinct_keys: Value = (0..20_000)
        .map(|i| json!({"id": i, format!("key{i}"): i}))
        .collect();
    let wide = |row: u32| -> Value {
        (0..10_000)
            .map(|i| (format!("k{i}"), format!("some longer text {i} {row}")))
            .collect()
    };
    let record = |inner: Value| json!({"first": 1, "second": 2, "inner": inner});
    let deep = (0..55).fold(json!(0), |inner, i| {
        json!([record(inner), record(json!(i)), record(json!([]))])
    });
    for value in [distinct_keys, json!([wide(1), wide(2)]), deep] {
        assert_round_trip(&value);
    }
}
