//! The README and pages of the manual, so that their code runs as doctests.
//!
#![doc = include_str!("../../README.md")]

#[doc = include_str!("../../runtime/docs/side-effects.md")]
pub mod side_effects {}
