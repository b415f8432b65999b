//! Finds calls in a model's text.
//!
//! `syntax` is the table of ways to mark one; `elements`, `header`, `literal` and `objects` read its rows.
//! `reading` and `react` serve the text protocols, and `trailing` every format.

mod elements;
mod header;
mod literal;
mod objects;
mod opener;
pub(super) mod react;
pub(super) mod reading;
mod scan;
pub(super) mod syntax;
pub(super) mod thinking;
mod trailing;

pub(super) use scan::{Balance, Container, unquote};
pub(super) use trailing::trailing_calls;

/// Stands for a stop reason where only the text shows that a call was cut off.
const UNFINISHED: &str = "unfinished_text";
