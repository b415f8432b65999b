//! Every message of serde's and serde_json's that is matched.

use serde_json::Error;

use crate::arguments::quote::clip;
use crate::arguments::value::{Value, quote};

/// The most of a decoder's own words that a fault repeats, besides what it quotes.
pub(super) const MAX_MESSAGE: usize = 120;

/// The field that a message says was given twice.
pub(super) fn duplicate_field(message: &str) -> Option<&str> {
    let (name, _) = message.strip_prefix("duplicate field `")?.split_once('`')?;
    Some(name)
}

/// The variant that a message says is unknown, then every spelling of the known ones.
pub(super) fn unknown_variant(message: &str) -> Option<(&str, impl Iterator<Item = &str>)> {
    let (name, known) = message.strip_prefix("unknown variant `")?.split_once('`')?;
    Some((name, known.split('`').skip(1).step_by(2)))
}

/// The field that a message says is missing.
pub(crate) fn missing_field(message: &str) -> Option<&str> {
    let (name, _) = message.strip_prefix("missing field `")?.split_once('`')?;
    Some(name)
}

/// Whether a decoder objects to a value's shape, which its schema describes, and not to its content.
pub(super) fn is_about_shape(message: &str) -> bool {
    missing_field(message).is_some()
        || message.starts_with("invalid type: ")
        || message.starts_with("unknown field `")
        || message.ends_with("128 is not supported")
}

/// What a decoder wants in place of the string `sent`, if it takes no string at all.
pub(super) fn wanted_instead_of<'m>(message: &'m str, sent: &str) -> Option<&'m str> {
    message.strip_prefix(&format!("invalid type: string {sent:?}, expected "))
}

/// Whether a type wanted to borrow a string that it could not.
pub(super) fn wants_to_borrow(error: &Error) -> bool {
    error.to_string().contains("expected a borrowed")
}

/// Whether a number was too large for a float.
pub(super) fn is_out_of_range(error: &Error) -> bool {
    error.to_string().starts_with("number out of range")
}

/// A decoder's words, without the position in a text that the model never saw.
pub(super) fn message(error: &Error) -> String {
    let text = error.to_string();
    let position = format!(" at line {} column {}", error.line(), error.column());
    text.strip_suffix(&position).unwrap_or(&text).to_owned()
}

/// A decoder's error about `sent`, in words for the model.
pub(super) fn problem(error: &Error, sent: &Value, limit: usize) -> String {
    let mut message = message(error);
    if message.starts_with("data did not match any variant") {
        message = "fits none of the allowed forms".to_owned();
    } else if message.starts_with("invalid ")
        && let Some((_, wanted)) = message.rsplit_once(", expected ")
    {
        return format!(
            "expected {}, got {}",
            clip(json_term(wanted), MAX_MESSAGE),
            quote(sent, limit)
        );
    }
    // The message may quote the value, at any length.
    if let Some(text) = sent.as_str().filter(|text| text.len() > limit) {
        message = message.replace(text, "…");
    }
    format!(
        "{}; got {}",
        clip(&message, MAX_MESSAGE),
        quote(sent, limit)
    )
}

/// What serde's own types say that they expect, in JSON's terms.
fn json_term(wanted: &str) -> &str {
    match wanted {
        "u8" => "an integer from 0 to 255",
        "u16" | "u32" | "u64" | "u128" | "usize" => "a smaller integer that is not negative",
        "i8" | "i16" | "i32" | "i64" | "i128" | "isize" => "a smaller integer",
        "f32" | "f64" => "a number",
        "a sequence" => "an array",
        "a borrowed string" => "a string without escapes",
        "unit" => "null",
        _ if wanted.starts_with("a nonzero ") => "an integer other than 0",
        _ if wanted == "a map" || wanted.starts_with("struct ") => "an object",
        _ => wanted,
    }
}
