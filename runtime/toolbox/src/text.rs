//! Text files, as editors save them.

const BINARY: &str = "it is not text";

/// What Windows-1252 has at 0x80 to 0x9F, where Latin-1 has control codes that no text uses.
const WINDOWS: [char; 32] = [
    '€', '\u{81}', '‚', 'ƒ', '„', '…', '†', '‡', 'ˆ', '‰', 'Š', '‹', 'Œ', '\u{8D}', 'Ž', '\u{8F}',
    '\u{90}', '‘', '’', '“', '”', '•', '–', '—', '˜', '™', 'š', '›', 'œ', '\u{9D}', 'ž', 'Ÿ',
];

/// Reads UTF-8 or UTF-16, with or without a byte order mark, or else Latin-1 as Windows writes it.
/// Line ends stay as they are. The error is the cause of a refusal.
pub(crate) fn decode(bytes: &[u8]) -> Result<String, &'static str> {
    match bytes {
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => Err("it is UTF-32; save it as UTF-8"),
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] => (str::from_utf8(rest).map(str::to_owned))
            .map_err(|_| "it begins as UTF-8 but does not go on as such"),
        _ if bytes.contains(&0) => unmarked_utf16(bytes),
        _ => (str::from_utf8(bytes).map(str::to_owned)).or_else(|_| latin1(bytes)),
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, &'static str> {
    const BROKEN: &str = "it begins as UTF-16 but does not go on as such";
    let (pairs, []) = bytes.as_chunks() else {
        return Err(BROKEN);
    };
    let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
    String::from_utf16(&units).map_err(|_| BROKEN)
}

/// The byte order is the one that gives more white space or, failing that, more ASCII.
fn unmarked_utf16(bytes: &[u8]) -> Result<String, &'static str> {
    let likelihood = |text: &String| {
        let count = |test: fn(&u8) -> bool| text.bytes().filter(test).count();
        (count(u8::is_ascii_whitespace), count(u8::is_ascii))
    };
    [u16::from_be_bytes, u16::from_le_bytes]
        .into_iter()
        .filter_map(|unit| utf16(bytes, unit).ok())
        .max_by_key(likelihood)
        .filter(|text| is_plausible(text))
        .ok_or(BINARY)
}

fn latin1(bytes: &[u8]) -> Result<String, &'static str> {
    // Latin-1 is seldom valid UTF-8 by chance, and reading damaged UTF-8 as Latin-1 garbles all of it.
    let (mut sound, mut damaged) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        sound += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
        damaged += usize::from(!chunk.invalid().is_empty());
    }
    if sound > damaged {
        return Err("it is UTF-8 with damaged characters");
    }
    let character = |&byte: &u8| match byte {
        0x80..=0x9F => WINDOWS[usize::from(byte - 0x80)],
        _ => char::from(byte),
    };
    Some(bytes.iter().map(character).collect::<String>())
        .filter(|text| is_plausible(text))
        .ok_or(BINARY)
}

/// Any bytes can be read in a guessed encoding, but only text is then free of odd control codes.
fn is_plausible(text: &str) -> bool {
    !text.contains(|c: char| c.is_control() && !c.is_whitespace() && c != '\x1B')
}

#[cfg(test)]
mod tests {
    use super::decode;

    #[test]
    fn every_form_of_unicode_reads_the_same() {
        for text in ["Zoë 🦀\r\n", "一一一、東京\n", "Привет, мир", "Øl", "a"] {
            for source in [text.to_owned(), format!("\u{FEFF}{text}")] {
                let units = || source.encode_utf16();
                let little: Vec<u8> = units().flat_map(u16::to_le_bytes).collect();
                let big: Vec<u8> = units().flat_map(u16::to_be_bytes).collect();
                for bytes in [source.as_bytes(), &little, &big] {
                    assert_eq!(decode(bytes).as_deref(), Ok(text), "{bytes:x?}");
                }
            }
        }
        assert_eq!(decode(b"").as_deref(), Ok(""));
    }

    #[test]
    fn other_text_is_latin_1_as_windows_writes_it() {
        assert_eq!(decode(b"\x93Zo\xEB\x94 \x805").as_deref(), Ok("“Zoë” €5"));
    }

    #[test]
    fn the_rest_is_refused_with_the_cause() {
        for (bytes, cause) in [
            (&b"\x89PNG\r\n\x1A\n\0\0\0\rIHDR"[..], "not text"),
            (b"\x1F\x8B\x08", "not text"),
            (b"\xFF\xFEa", "UTF-16"),
            (b"\xFF\xFE\0\0a\0\0\0", "UTF-32"),
            (b"\xEF\xBB\xBFZo\xEB", "UTF-8"),
            (b"bl\xC3\xA5b\xC3\xA6r \xC3", "damaged"),
        ] {
            assert!(decode(bytes).unwrap_err().contains(cause), "{bytes:x?}");
        }
    }
}
