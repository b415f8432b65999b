//! A call's checked arguments, as a tool receives them.

use std::fmt;

use serde::Deserialize;

use super::{ToolError, Valid};
use crate::arguments::decode_exactly;

/// A call's arguments: one JSON object that has been repaired and has passed the tool's schema.
///
/// Only a manager makes these, so a tool cannot be run around its checks.
///
/// [`Tool`](crate::Tool) has an example.
#[derive(Clone, Copy)]
pub struct Arguments<'a>(pub(crate) &'a Valid<'a>);

impl<'a> Arguments<'a> {
    /// The object as JSON text, with every digit that was sent.
    pub fn as_str(self) -> &'a str {
        self.0.text()
    }

    /// Decodes the whole object. `5.0` will do for an integer, and an integer too long for 64 bits
    /// is an error unless `T` can hold it.
    ///
    /// # Errors
    ///
    /// If it does not fit `T`. Returned from a tool, the error refuses the call as invalid, so
    /// decode before doing anything else.
    pub fn parse<T: Deserialize<'a>>(self) -> Result<T, ToolError> {
        decode_exactly(self.as_str()).map_err(|error| ToolError::undecodable("", &error))
    }

    /// Decodes one member. An absent one reads as `null`, so ask for an `Option` if it may be.
    ///
    /// # Errors
    ///
    /// As for [`parse`](Self::parse).
    pub fn field<T: Deserialize<'a>>(self, name: &str) -> Result<T, ToolError> {
        decode_exactly(self.get(name).unwrap_or("null"))
            .map_err(|error| ToolError::undecodable(name, &error))
    }

    /// One member's JSON text.
    #[inline]
    pub(crate) fn get(self, name: &str) -> Option<&'a str> {
        self.0.get(name)
    }
}

impl fmt::Debug for Arguments<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Arguments({})", self.as_str())
    }
}
