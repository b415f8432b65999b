//! JSON Schemas: holding, deriving and enforcing them. Nothing here knows of tools.

mod compile;
mod decimal;
mod derive;
mod document;
mod reference;

pub(crate) use compile::rules::{
    Bound, Count, Kinds, Node, NodeId, NumberRules, Rules, Union, canonical,
};
pub(crate) use decimal::{Decimal, Float, is_integer_token};
pub(crate) use derive::{Deriver, Generate, Layouts, arrange, for_model, sorted};
pub use document::{Schema, SchemaError};
