//! What the readers of the syntaxes share: each starts at an opener, which a name follows.

use crate::tool::ToolCall;

/// The calls that were read, and the text after them. With no calls, what was passed over is prose.
pub(super) type Found<'a> = (Vec<ToolCall>, &'a str);

/// The text after the opener that a reader was given, which ends in `last`.
pub(super) fn after(text: &str, last: char) -> &str {
    text.split_once(last).map_or("", |(_, rest)| rest)
}

/// Splits off the tool's name that the text starts with.
pub(super) fn name(text: &str) -> (&str, &str) {
    let is_in_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.');
    text.split_at(text.find(|c| !is_in_name(c)).unwrap_or(text.len()))
}
