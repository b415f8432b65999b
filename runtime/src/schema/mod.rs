//! JSON Schemas: holding, deriving and enforcing them. Nothing here knows of tools.

mod compile;
mod decimal;
mod delegate;
mod derive;
mod document;
mod keywords;
mod pattern;
mod reference;
mod rules;
mod string_format;

pub(crate) use decimal::{Decimal, Float, is_integer_token};
pub(crate) use derive::{Deriver, Generate, Layouts, arrange, for_model, sorted};
pub use document::{Schema, SchemaError};
pub(crate) use rules::{Bound, Count, Kinds, Node, NodeId, NumberRules, Rules, Union, canonical};
