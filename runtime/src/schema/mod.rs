//! JSON Schemas: holding, deriving and enforcing them. Nothing here knows of tools.

mod compile;
mod decimal;
mod delegate;
mod document;
mod keywords;
mod pattern;
mod reference;
mod rules;
mod string_format;

pub(crate) use decimal::{Decimal, Float, is_integer_token};
pub use document::{Schema, SchemaError};
pub(crate) use rules::{Bound, Count, Kinds, Node, NodeId, NumberRules, Rules, Union, canonical};
