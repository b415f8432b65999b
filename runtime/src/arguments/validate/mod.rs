//! The slow path's verdict on a tree, and the faults behind it.

mod branch;
mod describe;
mod explain;
mod keys;
mod validator;

pub(super) use branch::{evident_branch, flattened_enum};
pub(super) use explain::explain;
pub(super) use keys::KeyIndex;
pub(super) use validator::{Coverage, Validator, numbers_survive};
