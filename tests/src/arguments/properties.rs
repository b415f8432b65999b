//! Seeded properties of validation and repair.

use fastrand::Rng;
use serde_json::{Value, json};
use tooldef::ErrorKind;

use super::corpus::{cases, shop};
use super::generate::{damaged, document, pick, value};
use super::{Bench, block_on};

#[test]
fn a_valid_call_is_never_altered_and_a_repaired_one_is_valid() {
    let mut random = Rng::with_seed(1);
    let (mut valid, mut repaired) = (0, 0);
    for _ in 0..1000 {
        let schema = document(&mut random);
        let tool = Bench::foreign(&schema);
        for _ in 0..20 {
            let arguments = json!({"v": value(&mut random, 3)});
            let text = if random.bool() {
                format!("{arguments:#}")
            } else {
                arguments.to_string()
            };
            let result = tool.call(&text);
            if !tool.call_exactly(&text).is_error() {
                valid += 1;
                tool.accepts(&text, &text);
            } else if !result.is_error() {
                repaired += 1;
                assert!(!result.repairs().is_empty(), "{schema}\n{text}");
                tool.accepts(result.text(), result.text());
            } else {
                let faults = result.error().unwrap().faults();
                assert!(
                    faults.iter().all(|fault| fault.path().starts_with('v')),
                    "{schema}\n{text}\n{}",
                    result.text()
                );
            }
        }
    }
    assert!(
        valid > 3000 && repaired > 300,
        "{valid} valid, {repaired} repaired"
    );
}

/// `value` in the syntax of a careless model.
fn sloppy(random: &mut Rng, value: &Value) -> String {
    let mut list = |parts: Vec<String>| {
        parts.join(", ")
            + if !parts.is_empty() && random.bool() {
                ","
            } else {
                ""
            }
    };
    let mut inner = Rng::with_seed(value.to_string().len() as u64);
    match value {
        Value::Null => pick(&mut inner, &["null", "None"]).to_owned(),
        Value::Bool(true) => "True".to_owned(),
        Value::String(text) if inner.bool() => {
            format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"))
        }
        Value::Array(items) => format!(
            "[{}]",
            list(items.iter().map(|item| sloppy(&mut inner, item)).collect())
        ),
        Value::Object(members) => {
            let members = members.iter().map(|(key, value)| {
                format!(
                    "{1}{key}{1}: {0}",
                    sloppy(&mut inner, value),
                    pick(&mut inner, &["", "'", "\""])
                )
            });
            format!("{{{}}}", list(members.collect()))
        }
        _ => value.to_string(),
    }
}

#[test]
fn sloppy_syntax_keeps_its_value_and_every_proper_prefix_is_refused() {
    let mut random = Rng::with_seed(2);
    let tool = Bench::foreign(json!({"type": "object"}));
    for _ in 0..200 {
        let arguments = json!({"v": value(&mut random, 3), "w": value(&mut random, 1)});
        let loose = sloppy(&mut random, &arguments);
        let spellings = [
            arguments.to_string(),
            format!("```json\n{loose}\n```"),
            Value::from(&*loose).to_string(),
            loose,
        ];
        for text in spellings {
            assert_eq!(
                serde_json::from_str::<Value>(tool.call(&text).text())
                    .ok()
                    .as_ref(),
                Some(&arguments),
                "{text}"
            );
            // No text at all is how providers send no arguments.
            for (end, _) in text.char_indices().skip(1) {
                tool.refuses(&text[..end], "cut off");
            }
        }
    }
}

#[test]
fn damaged_text_is_run_or_refused_and_nothing_panics() {
    let mut random = Rng::with_seed(3);
    let (tools, cases) = (shop(true), cases());
    for _ in 0..20_000 {
        let case = &cases[random.usize(..cases.len())];
        let text = damaged(&mut random, &case.arguments);
        let result = block_on(tools.call(&case.tool, &text));
        let is_refusal =
            |kind| matches!(kind, ErrorKind::InvalidArguments | ErrorKind::UnknownTool);
        assert!(
            result.error_kind().is_none_or(is_refusal),
            "{text}: {}",
            result.text()
        );
    }
}
