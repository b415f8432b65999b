//! Asks a Rust type's decoder for what its schema does not say.
//!
//! serde answers only in words. `messages` holds every one of those that is matched.

mod aliases;
mod exact;
mod locate;
mod location;
mod messages;
mod parameter;

pub(super) use aliases::Aliases;
pub(crate) use exact::decode_exactly;
pub(super) use locate::decode_faults;
pub(super) use location::Location;
pub(crate) use parameter::{Decode, Parameter};
