//! Any text as a model's, in each text protocol and as a native response whose text calls are run.
#![no_main]

mod turn;

use serde_json::json;
use tooldef::Format;

const FORMATS: [Format; 6] = [
    Format::REACT,
    Format::HERMES,
    Format::MISTRAL_TEXT,
    Format::JSON_TEXT,
    Format::OPENAI,
    Format::ANTHROPIC,
];

libfuzzer_sys::fuzz_target!(|text: &str| {
    let message = json!({"role": "assistant", "content": text});
    for format in FORMATS {
        turn::check(format.with_text_calls(true).parse_value(&message).unwrap());
    }
});
