//! Any bytes as each API's stream: an error or a turn, and the same one however they are split.
#![no_main]

mod turn;

use tooldef::Format;

const FORMATS: [Format; 5] = [
    Format::OPENAI,
    Format::OPENAI_RESPONSES,
    Format::ANTHROPIC,
    Format::GEMINI,
    Format::BEDROCK,
];

fn read(format: Format, bytes: &[u8], size: usize) -> Option<String> {
    let mut assembler = format.assembler().unwrap();
    for chunk in bytes.chunks(size) {
        assembler.push(chunk).ok()?;
    }
    assembler.finish().ok().map(turn::check)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for format in FORMATS {
        let split = read(format, bytes, bytes.len() % 61 + 1);
        assert_eq!(read(format, bytes, usize::MAX), split);
    }
});
