//! Background jobs as the store and this process know them. `call/background.rs` is the stage that starts one.

mod local;
mod record;
mod status;

pub(super) use local::{Live, LocalJobs, Slot};
pub(super) use record::{KeptRequest, Record, State, bounded, create, handles, key, lease};
pub use status::Job;
