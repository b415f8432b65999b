//! Quotes what a model sent, safely and at a bounded length.

use std::fmt::Write;

use crate::json::write_string;

/// At most `limit` characters of `text`, on one line and with nothing that a terminal would act on.
pub(super) fn clip(text: &str, limit: usize) -> String {
    let mut clipped = String::new();
    let mut chars = text.chars();
    for c in chars.by_ref().take(limit) {
        if matches!(c, '\n' | '\r' | '\t') {
            clipped.extend(c.escape_default());
        } else if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            _ = write!(clipped, "\\u{:04x}", u32::from(c));
        } else {
            clipped.push(c);
        }
    }
    clipped.extend(chars.next().map(|_| '…'));
    clipped
}

/// The start of `text`, as a JSON string.
pub(super) fn quote_str(text: &str, limit: usize) -> String {
    let end = text
        .char_indices()
        .nth(limit)
        .map_or(text.len(), |(end, _)| end);
    let mut quoted = String::new();
    write_string(&text[..end], &mut quoted);
    clip(&quoted, limit)
}
