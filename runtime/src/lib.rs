//! Give a language model tools.

#![deny(missing_docs)]

pub mod compress;
mod json;
mod schema;
pub mod store;

pub use schema::{Schema, SchemaError};
pub use {schemars, serde, serde_json};
