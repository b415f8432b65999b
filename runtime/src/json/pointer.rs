//! JSON Pointers, as in RFC 6901.

/// The key that one step of a pointer names.
pub(crate) fn unescape(step: &str) -> String {
    step.replace("~1", "/").replace("~0", "~")
}
