//! Changes what is invalid and has exactly one valid reading.
//!
//! In order: `syntax` reads the text, `envelope` finds the arguments in it, and `repairer` walks
//! them along the schema, with `coerce` for a value and `path_keys` and `rename` for an
//! object's keys.

mod coerce;
mod envelope;
mod path_keys;
mod rename;
mod repairer;
mod syntax;
mod template;

pub(super) use envelope::Envelope;
pub(super) use repairer::Repairer;
pub(crate) use syntax::with_syntax_repaired;
pub(super) use syntax::{Parsed, parse};
pub(crate) use template::bare_name;
