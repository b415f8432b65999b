//! Against the `jsonschema` crate: as the reference for verdicts, and as the fallback.

use fastrand::Rng;
use serde_json::{Value, json};
use tooldef::RepairKind::{ScalarType, TrailingComma};

use super::generate::{document, value};
use super::typed::v;
use super::{Bench, echo};

#[test]
fn verdicts_match_on_generated_schemas() {
    let mut random = Rng::with_seed(6);
    let mut valid = 0;
    for _ in 0..1000 {
        let schema = document(&mut random);
        let (tool, reference) = (
            Bench::foreign(&schema),
            jsonschema::validator_for(&schema).unwrap(),
        );
        for _ in 0..20 {
            let arguments = json!({"v": value(&mut random, 3)});
            let (text, expected) = (arguments.to_string(), reference.is_valid(&arguments));
            valid += usize::from(expected);
            assert_eq!(
                !tool.call_exactly(&text).is_error(),
                expected,
                "{schema}\n{text}"
            );
            let result = tool.call(&text);
            if !result.is_error() {
                assert!(
                    reference.is_valid(&serde_json::from_str::<Value>(result.text()).unwrap()),
                    "{schema}\n{text}"
                );
            }
        }
    }
    assert!((5000..15_000).contains(&valid), "{valid}");
}

#[test]
fn a_pattern_with_look_around_is_enforced_and_repair_goes_on() {
    let tool = Bench::value(json!({"type": "string", "pattern": "^(?!0)[\\p{L}\\d]+$"}));
    tool.accepts(&v(r#""é1""#), &v(r#""é1""#));
    tool.refuses(&v(r#""01""#), "v: expected a string matching");
    tool.repairs(&v("10"), ScalarType, &v(r#""10""#));
}

#[test]
fn a_dynamic_reference_is_enforced() {
    let tool = Bench::foreign(json!({"$dynamicAnchor": "node", "properties": {
        "n": {"maximum": 1},
        "v": {"items": {"$dynamicRef": "#node"}},
    }}));
    tool.repairs(&v(r#"[{"n":1},]"#), TrailingComma, &v(r#"[{"n":1}]"#));
    tool.refuses(&v(r#"[{"n":2}]"#), "v[0].n: ");
    tool.refuses(&v(r#"[{"n":1e400}]"#), "range and precision");
}

#[test]
fn the_fallback_fetches_nothing_either() {
    let error = echo(json!({"$dynamicRef": "urn:example:elsewhere#node"})).unwrap_err();
    assert!(
        error.to_string().contains("urn:example:elsewhere"),
        "{error}"
    );
}
