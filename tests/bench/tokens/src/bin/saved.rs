//! Counts the o200k tokens that `compress::columnar` saves on the JSON files given as arguments.

use serde_json::Value;
use tooldef::compress::{columnar, expand};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let vocabulary = tiktoken_rs::o200k_base()?;
    let tokens = |value: &Value| vocabulary.encode_ordinary(&value.to_string()).len();
    let report = |label: &str, before: usize, after: usize| {
        let saved = 100.0 - 100.0 * after as f64 / before as f64;
        println!("{label}: {before} -> {after} tokens, {saved:.1}% saved");
    };

    let (mut all_before, mut all_after) = (0, 0);
    for path in std::env::args().skip(1) {
        let text = std::fs::read_to_string(&path).map_err(|error| format!("{path}: {error}"))?;
        let value: Value = serde_json::from_str(&text)?;
        let table = columnar(&value);
        assert!(expand(&table)? == value, "{path} was not restored");
        let (before, after) = (tokens(&value), tokens(&table));
        report(&path, before, after);
        (all_before, all_after) = (all_before + before, all_after + after);
    }
    if all_before == 0 {
        return Err("name some JSON files".into());
    }
    report("all", all_before, all_after);
    Ok(())
}
