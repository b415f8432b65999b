//! The `#[tool]` and `#[toolset]` attributes of tooldef. Use them through that crate.
//!
//! An item passes four stages: `item` parses it, `conditions` settles the `cfg`s inside it, `model`
//! reads and checks it, and `emit` writes a table for the run-time crate.

mod conditions;
mod emit;
mod errors;
mod expand;
mod item;
mod model;

use proc_macro::TokenStream;

// Documented where tooldef exports it, so that the examples run.
#[proc_macro_attribute]
pub fn tool(keys: TokenStream, item: TokenStream) -> TokenStream {
    expand::tool(keys.into(), item.into()).into()
}

// Documented where tooldef exports it, so that the examples run.
#[proc_macro_attribute]
pub fn toolset(keys: TokenStream, item: TokenStream) -> TokenStream {
    expand::toolset(keys.into(), item.into()).into()
}
