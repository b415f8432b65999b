//! Quotes what a model sent, safely and at a bounded length.

use crate::json::write_string;
use crate::printable::Clipped;

/// At most `limit` characters of `text`, on one line and with nothing that a terminal would act on.
pub(super) fn clip(text: &str, limit: usize) -> String {
    format!("{:#}", Clipped(text, limit))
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
