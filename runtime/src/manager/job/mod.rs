//! Background jobs as the store and this process know them. `call/background.rs` is the stage that starts one.

mod local;
mod record;
mod status;

pub(super) use local::{Live, LocalJobs, Place};
pub(super) use record::{Record, State, Stored, bounded, handles};
pub use status::Job;
