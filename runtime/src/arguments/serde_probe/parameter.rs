//! A parameter, and the decoder of its type.

use std::panic::catch_unwind;

use super::messages::{message, missing_field};
use crate::json::{Json, Object};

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

/// Whether some decoder refuses `arguments` for the lack of a field called `name`.
pub(crate) fn needs_field(parameters: &[Parameter], arguments: &Object, name: &str) -> bool {
    let mut rest = arguments.clone();
    rest.0
        .retain(|(key, _)| !parameters.iter().any(|it| !it.flatten && it.name == key));
    let rest = Json::Object(rest);
    parameters.iter().any(|parameter| {
        let value = if parameter.flatten {
            Some(&rest)
        } else {
            arguments.get(parameter.name)
        };
        let error = value.and_then(|value| parameter.objection(&value.to_string()));
        error.is_some_and(|error| missing_field(&message(&error)) == Some(name))
    })
}
