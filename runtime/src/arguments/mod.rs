//! Text and a schema in; valid arguments, or every fault, out.
//!
//! `checker` is the entry, and each folder is one job. A job uses only those listed before it.
//!
//! - `fast` accepts valid text in one pass, with no tree.
//! - `validate` gives the verdict on a tree, and explains a refusal.
//! - `serde_probe` asks a Rust type's decoder for what its schema does not say.
//! - `repair` changes what has exactly one valid reading.
//!
//! The other files hold what the jobs share: their options, tree and outcomes.

mod checker;
mod fast;
mod options;
mod path;
mod quote;
mod refusal;
mod repair;
mod repair_kind;
mod serde_probe;
mod spelling;
#[cfg(test)]
mod tests;
mod valid;
mod validate;
mod value;
mod verdict;

pub(crate) use checker::Checker;
pub(crate) use options::Options;
pub use refusal::Fault;
pub(crate) use refusal::Refusal;
pub(crate) use repair::{bare_name, with_syntax_repaired};
pub use repair_kind::{Repair, RepairKind};
pub(crate) use serde_probe::{Decode, Parameter, decode_exactly, missing_field, needs_field};
pub(crate) use spelling::closest;
pub(crate) use valid::Valid;
pub(crate) use verdict::{first_fault, passes};
