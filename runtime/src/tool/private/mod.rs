//! What the code that `#[tool]` and `#[toolset]` generate calls at run time.
//!
//! It is exported as `tooldef::__private`, which is no part of the public API: the macro crate is
//! pinned to this one's exact version.

#![allow(
    missing_docs,
    missing_debug_implementations,
    clippy::missing_errors_doc
)]

mod argument;
mod constant;
mod default;
mod definition;
mod docs;
mod input;
mod input_schema;
mod integer;
mod kind;
mod output;
mod parameter;
mod probe;
mod registry;
mod run;
mod shown;
mod stream;
mod typed;

pub(crate) use registry::discover;

/// Traits that only the runtime names are here too, so that errors give them a short path.
#[doc(hidden)]
pub mod __private {
    pub use inventory::submit;
    pub use serde_json::Value;

    pub use super::argument::*;
    pub use super::constant::*;
    pub use super::default::*;
    pub use super::definition::*;
    pub use super::input::*;
    pub use super::kind::*;
    pub use super::output::{Convert, ConvertError, Failure, Output, Serialized, Tried};
    pub use super::parameter::*;
    pub use super::probe::Probe;
    pub use super::registry::{Defined, Methods, Registration, methods};
    pub use super::run::*;
    pub use super::shown::*;
    pub use super::stream::Items;
    pub use super::typed::*;

    /// The traits that a [`Probe`] falls back on, imported without their names.
    pub mod fallbacks {
        pub use super::super::output::Convert as _;
        pub use super::super::probe::Fallback as _;
    }
}
