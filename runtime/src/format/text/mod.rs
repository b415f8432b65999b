//! Finds calls in a model's text.

pub(super) mod markup;
pub(super) mod react;
mod scan;
pub(super) mod thinking;

pub(super) use scan::{Balance, Container, unquote};

use crate::tool::ToolCall;

/// What was found in a model's text.
#[derive(Default)]
pub(super) struct Reading {
    pub(super) calls: Vec<ToolCall>,
    pub(super) prose: String,
    /// Nothing shows that the model had finished its last call.
    pub(super) ends_in_call: bool,
    /// How many bytes at the end are a result that the model made up, and what followed from it.
    pub(super) invented: usize,
}
