//! The two paths must agree, which only a test inside the crate can ask of them directly.

use std::collections::BTreeMap;

use schemars::{JsonSchema, schema_for};
use serde::Deserialize;

use super::{Checker, Options, Parameter, Valid};
use crate::json::Json;
use crate::schema::Schema;

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code)]
struct Order {
    id: u64,
    #[serde(default)]
    #[schemars(range(min = -5, max = 16))]
    offset: i8,
    #[serde(default = "five")]
    limit: Option<u32>,
    ratio: Option<f32>,
    #[schemars(length(max = 4), pattern("^[a-z\n]*$"))]
    code: Option<String>,
    speed: Option<Speed>,
    #[serde(default)]
    shapes: Vec<Shape>,
    point: Option<(f64, bool)>,
    #[serde(default)]
    counts: BTreeMap<String, u8>,
    a_rather_long_name: Option<Box<Order>>,
    #[serde(default)]
    extra: serde_json::Value,
}

fn five() -> Option<u32> {
    Some(5)
}

#[derive(Deserialize, JsonSchema)]
enum Speed {
    /// Soon.
    Fast,
    /// Cheap.
    Slow,
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "kind")]
#[expect(dead_code)]
enum Shape {
    Dot,
    Circle { radius: f64 },
}

const SAMPLES: [&str; 6] = [
    r#"{"id":1}"#,
    r#"{"ratio":null, "limit":null ,"id":1,"a_rather_long_name":{"code":null,"id":2,"speed":null,"point":null}}"#,
    r#" { "id" : 18446744073709551615 , "offset" : -5 , "limit" : null , "ratio" : 16777216 } "#,
    r#"{"code":"a\n","speed":"Fast","id":0,"point":[-0.25,true],"counts":{"a":255,"b":0}}"#,
    r#"{"id":2,"a_rather_long_name":{"id":3,"speed":null},"extra":[{"k":"\ud83c\udf27 é, then more than thirty-two plain bytes, and more again"},1.5]}"#,
    r#"{"id":4,"shapes":[{"kind":"Dot"},{"kind":"Circle","radius":1e2}]}"#,
];

const PIECES: [&str; 30] = [
    "\"",
    "\\",
    ",",
    ":",
    "{",
    "}",
    "[",
    "]",
    " ",
    "\n",
    "\u{1}",
    "0",
    "1",
    "9",
    "-",
    ".",
    ".0",
    "e",
    "e400",
    "null",
    "true",
    "a",
    "é",
    "\\u0061",
    "\\ud83c",
    "\"id\":7,",
    "\"a\":1,",
    "\"kind\":\"Dot\",",
    "[]",
    "99999999999999999999",
];

fn mutated(random: &mut fastrand::Rng) -> String {
    let mut text = SAMPLES[random.usize(..SAMPLES.len())].to_owned();
    for _ in 0..random.usize(..3) {
        let start = text.floor_char_boundary(random.usize(..=text.len()));
        let end = text.floor_char_boundary(start + random.usize(..3));
        let piece = if random.u8(..4) == 0 {
            ""
        } else {
            PIECES[random.usize(..PIECES.len())]
        };
        text.replace_range(start..end, piece);
    }
    text
}

fn checkers() -> [Checker; 2] {
    let schema = Schema::from(schema_for!(Order));
    let decode = |text: &str| serde_json::from_str::<Order>(text).map(drop);
    let parameter = Parameter {
        name: "order",
        aliases: &[],
        flatten: true,
        decode,
    };
    [
        Checker::typed(&schema, &[parameter]).unwrap(),
        Checker::foreign(&schema).unwrap(),
    ]
}

#[test]
fn ordinary_calls_take_the_fast_path() {
    for checker in checkers() {
        for text in SAMPLES {
            assert!(
                checker.scan(
                    text,
                    &Options::default(),
                    &mut Valid::unindexed(text.into())
                ),
                "{text}"
            );
        }
    }
}

#[test]
fn what_the_fast_path_accepts_the_slow_path_accepts_alike() {
    let mut random = fastrand::Rng::with_seed(4);
    let mut accepted = 0;
    for checker in checkers() {
        for _ in 0..30_000 {
            let text = mutated(&mut random);
            let options = Options {
                repair: random.bool(),
                null_is_absent: random.bool(),
                max_depth: random.usize(1..6),
                ..Options::default()
            };
            let mut fast = Valid::unindexed(text.as_str().into());
            if !checker.scan(&text, &options, &mut fast) {
                continue;
            }
            accepted += 1;
            let slow = checker
                .check_slowly(&text, &options)
                .unwrap_or_else(|refusal| panic!("{text}\n{refusal}"));
            assert_eq!(slow.repairs(), []);
            assert_eq!(slow.get("id"), fast.get("id"));
            if slow.text() == text {
                assert_eq!(fast.text(), text);
                assert_eq!(slow.without(&["id"]), fast.without(&["id"]));
            } else {
                assert!(options.null_is_absent, "{text}");
                assert_eq!(Json::parse(fast.text()), Json::parse(slow.text()), "{text}");
            }
        }
    }
    assert!(accepted > 10_000, "{accepted}");
}

#[test]
fn what_passes_decodes() {
    let mut random = fastrand::Rng::with_seed(5);
    let [typed, _] = checkers();
    for _ in 0..10_000 {
        let text = mutated(&mut random);
        if let Ok(valid) = typed.check(&text, &Options::default()) {
            assert!(
                serde_json::from_str::<Order>(valid.text()).is_ok(),
                "{text}\n{}",
                valid.text()
            );
        }
    }
}

#[cfg(not(feature = "jsonschema"))]
#[test]
fn what_cannot_be_enforced_names_the_feature() {
    for schema in [
        r#"{"pattern":"^(?!a)"}"#,
        r##"{"items":{"$dynamicRef":"#a"}}"##,
    ] {
        let error = Checker::foreign(&schema.parse().unwrap()).unwrap_err();
        assert!(
            error.to_string().contains("`jsonschema` feature"),
            "{error}"
        );
    }
}
