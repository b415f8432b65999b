//! What the code that `#[tool]` and `#[toolset]` generate calls at run time.
//!
//! It is exported as `tooldef::__private`, which is no part of the public API: the macro crate is
//! pinned to this one's exact version.

#![allow(missing_docs, missing_debug_implementations)]

mod argument;
mod default;
mod definition;
mod docs;
mod input_schema;
mod kind;
mod output;
mod probe;
mod registry;
mod typed;

pub(crate) use registry::discover;

#[doc(hidden)]
pub mod __private {
    pub use inventory::submit;
    pub use serde::Serialize;
    pub use serde_json::Value;

    pub use super::argument::{
        Argument, FromContext, Lent, NotContext, cloned_state, flattened, flattened_share,
        lend_each, lend_optional, state_id, text, text_or, value, value_or,
    };
    pub use super::default::{default_json, default_of, type_default};
    pub use super::definition::{Definition, Limit, Parameter, Rule, Run, Setting};
    pub use super::kind::number;
    pub use super::probe::Probe;
    pub use super::registry::{Defined, Methods, Registration};
    pub use super::typed::{Returns, TypedResult, Yields, member, members, typed_call};

    /// The traits that a [`Probe`] falls back on, imported without their names.
    pub mod fallbacks {
        pub use super::super::output::Convert as _;
        pub use super::super::probe::Fallback as _;
    }
}
