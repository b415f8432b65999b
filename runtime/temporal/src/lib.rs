#![doc = include_str!("../README.md")]
#![warn(missing_docs)]

mod activity;
mod error;
mod queue;
mod worker;
mod workflow;

pub use error::{TemporalError, TemporalErrorKind};
pub use queue::TaskQueue;
pub use temporalio_client;
pub use worker::Worker;
