//! Text files, as editors save them.

/// Reads UTF-8 or UTF-16, with or without a byte order mark. The error is the cause of a refusal.
pub(crate) fn decode(bytes: &[u8]) -> Result<String, &'static str> {
    // The files read here begin with ASCII, so a zero byte gives unmarked UTF-16 away.
    match bytes {
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => Err("it is UTF-32; save it as UTF-8"),
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [1..=0x7F, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0, 1..=0x7F, ..] => utf16(bytes, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => str::from_utf8(rest)
            .map(str::to_owned)
            .map_err(|_| "it is neither UTF-8 nor UTF-16; save it as UTF-8"),
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, &'static str> {
    const BROKEN: &str = "it begins as UTF-16 but does not go on as such; save it as UTF-8";
    let (pairs, []) = bytes.as_chunks() else {
        return Err(BROKEN);
    };
    char::decode_utf16(pairs.iter().copied().map(unit))
        .collect::<Result<_, _>>()
        .map_err(|_| BROKEN)
}

#[cfg(test)]
mod tests {
    use super::decode;

    #[test]
    fn every_usual_encoding_reads_the_same() {
        let text = "name = \"Zoë 🦀\"\r\n";
        for source in [text.to_owned(), format!("\u{FEFF}{text}")] {
            let units = || source.encode_utf16();
            let little: Vec<u8> = units().flat_map(u16::to_le_bytes).collect();
            let big: Vec<u8> = units().flat_map(u16::to_be_bytes).collect();
            for bytes in [source.as_bytes(), &little, &big] {
                assert_eq!(decode(bytes).as_deref(), Ok(text));
            }
        }
    }

    #[test]
    fn other_bytes_are_refused_with_the_cause() {
        assert!(decode(b"Zo\xEB").unwrap_err().contains("neither"));
        assert!(decode(b"\xFF\xFEa").unwrap_err().contains("UTF-16"));
        assert!(
            decode(b"\xFF\xFE\0\0a\0\0\0")
                .unwrap_err()
                .contains("UTF-32")
        );
    }
}
