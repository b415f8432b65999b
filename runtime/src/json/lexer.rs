//! Finds the ends of strict JSON tokens. Our readers share these, so they agree on the grammar.

/// serde_json's `Value` reads an object with such a key as the JSON in its string, which nothing has checked.
pub(crate) const RESERVED_PREFIX: &str = "$serde_json::private::";

#[inline(always)]
pub(crate) fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\t' | b'\n' | b'\r') = bytes.get(at) {
        at += 1;
    }
    at
}

#[inline(always)]
pub(crate) fn skip_digits(bytes: &[u8], mut at: usize) -> usize {
    while bytes.get(at).is_some_and(u8::is_ascii_digit) {
        at += 1;
    }
    at
}

/// The end of the number that starts at `at`.
pub(crate) fn number_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    let digits = |at| Some(skip_digits(bytes, at)).filter(|&end| end > at);
    at += usize::from(bytes.get(at) == Some(&b'-'));
    at = if bytes.get(at) == Some(&b'0') {
        at + 1
    } else {
        digits(at)?
    };
    if bytes.get(at) == Some(&b'.') {
        at = digits(at + 1)?;
    }
    if let Some(b'e' | b'E') = bytes.get(at) {
        at = digits(at + 1 + usize::from(matches!(bytes.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Some(at)
}

pub(crate) fn is_number(text: &str) -> bool {
    number_end(text.as_bytes(), 0) == Some(text.len())
}

#[inline(always)]
fn is_special(byte: u8) -> bool {
    (byte == b'"') | (byte == b'\\') | (byte < 0x20)
}

/// The first double quote, backslash or control character from `at` on, or the end of the text.
#[inline(always)]
pub(crate) fn plain_end(bytes: &[u8], mut at: usize) -> usize {
    // Most strings are short, and end within a few words.
    for _ in 0..4 {
        let Some(word) = bytes.get(at..).and_then(<[u8]>::first_chunk) else {
            break;
        };
        const ONES: u64 = u64::MAX / 255;
        let word = u64::from_le_bytes(*word);
        let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word;
        let found =
            below(word ^ (ONES * 0x22), 1) | below(word ^ (ONES * 0x5c), 1) | below(word, 0x20);
        let found = found & (ONES << 7);
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    long_plain_end(bytes, at)
}

fn long_plain_end(bytes: &[u8], mut at: usize) -> usize {
    // With no early exit inside a block, the compiler tests it with vector instructions.
    for block in bytes.get(at..).unwrap_or_default().as_chunks::<32>().0 {
        if block
            .iter()
            .fold(0, |found, &byte| found | u8::from(is_special(byte)))
            != 0
        {
            break;
        }
        at += 32;
    }
    while bytes.get(at).is_some_and(|&byte| !is_special(byte)) {
        at += 1;
    }
    at
}

/// The character of the escape whose backslash is at `at`, and the escape's end.
#[inline]
pub(crate) fn escape(bytes: &[u8], at: usize) -> Option<(char, usize)> {
    let simple = match bytes.get(at + 1)? {
        b'"' => '"',
        b'\\' => '\\',
        b'/' => '/',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'u' => return unicode_escape(bytes, at),
        _ => return None,
    };
    Some((simple, at + 2))
}

fn unicode_escape(bytes: &[u8], at: usize) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let digits = bytes.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits.iter().try_fold(0, |sum, &digit| {
            Some(sum * 16 + char::from(digit).to_digit(16)?)
        })
    };
    let first = unit(at)?;
    if let Some(c) = char::from_u32(first) {
        return Some((c, at + 6));
    }
    let pair = [first as u16, unit(at + 6)? as u16];
    Some((char::decode_utf16(pair).next()?.ok()?, at + 12))
}

/// The end of the string whose opening quote is at `at`, and whether it holds an escape.
#[inline(always)]
pub(crate) fn string_end(bytes: &[u8], at: usize) -> Option<(usize, bool)> {
    let at = plain_end(bytes, at + 1);
    if bytes.get(at) == Some(&b'"') {
        return Some((at + 1, false));
    }
    Some((escaped_string_end(bytes, at)?, true))
}

fn escaped_string_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        match bytes.get(at)? {
            b'"' => return Some(at + 1),
            b'\\' => at = plain_end(bytes, escape(bytes, at)?.1),
            _ => return None,
        }
    }
}

/// The end of the value that starts at `at`, in text that is known to be JSON.
pub(crate) fn value_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    let mut depth = 0usize;
    loop {
        at = match bytes.get(at)? {
            b'"' => string_end(bytes, at)?.0,
            b'[' | b'{' => {
                depth += 1;
                at + 1
            }
            b']' | b'}' => {
                depth = depth.checked_sub(1)?;
                at + 1
            }
            b't' | b'n' => at + 4,
            b'f' => at + 5,
            b'-' | b'0'..=b'9' => number_end(bytes, at)?,
            _ => at + 1,
        };
        if depth == 0 {
            return Some(at);
        }
    }
}
