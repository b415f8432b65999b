//! A parameter, and the decoder of its type.

use std::panic::catch_unwind;

/// Decodes a Rust type, and drops the value.
pub(crate) type Decode = fn(&str) -> Result<(), serde_json::Error>;

/// A parameter of a `#[tool]`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Parameter {
    pub(crate) name: &'static str,
    pub(crate) aliases: &'static [&'static str],
    /// Its struct's properties are merged into the root, and it is decoded from what the others leave.
    pub(crate) flatten: bool,
    pub(crate) decode: Decode,
}

impl Parameter {
    /// What the type has against `text`. A decoder that panics has nothing to tell the model.
    pub(super) fn objection(&self, text: &str) -> Option<serde_json::Error> {
        catch_unwind(|| (self.decode)(text)).ok()?.err()
    }
}
