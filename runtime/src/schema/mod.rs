//! JSON Schemas: holding, deriving and enforcing them. Nothing here knows of tools.

mod document;

pub use document::{Schema, SchemaError};
