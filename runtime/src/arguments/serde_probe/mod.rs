//! Asks a Rust type's decoder for what its schema does not say.
//!
//! serde answers only in words. `messages` holds every one of those that is matched.

mod aliases;
mod backtracking;
mod exact;
mod locate;
mod location;
mod messages;
mod parameter;

pub(super) use aliases::Aliases;
pub(super) use backtracking::{is_too_costly, may_backtrack, takes_any_json};
pub(crate) use exact::decode_exactly;
pub(super) use locate::decode_faults;
pub(super) use location::Location;
pub(crate) use messages::missing_field;
pub(crate) use parameter::{Decode, Parameter, needs_field};
