//! JSON Schemas: holding, deriving and enforcing them. Nothing here knows of tools.

mod compile;
mod decimal;
mod delegate;
mod derive;
mod document;
mod normalize;
mod null;
mod pattern;
mod reference;
mod walk;

pub(crate) use compile::rules::{
    Bound, Count, Kinds, Node, NodeId, NumberRules, Property, Rules, Union, canonical,
};
pub(crate) use decimal::{Decimal, Float, is_integer_token};
pub(crate) use derive::{Deriver, Generate, Layouts, arrange, for_model, sorted};
pub use document::{Schema, SchemaError};
pub(crate) use normalize::Normalized;
pub(crate) use null::{NULL_CLEARS, NULL_KEYWORD, is_null_meant};
pub(crate) use pattern::Pattern;
pub(crate) use walk::{
    Holds, Keyword, distinct, is_assertion, map_subschemas, schemas_in, sort_keywords, subschemas,
};
