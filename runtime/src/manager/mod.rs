//! The tools that a program offers, and the one path that every call of them takes.
//!
//! Start at `call/mod.rs`, which names the stages in order. A module here uses only those that are
//! declared above it.

mod error;
mod limits;
mod wait;

mod cache;
mod listeners;
mod messages;
mod stored_result;
mod view;

mod runner;

mod settings;

mod journal;

mod job;

mod shared_rate;

mod limiter;

mod registry;

mod state;

mod catalog;

mod builtin;

mod call;

mod started;

mod batch;
mod open_jobs;

mod pause;
mod wait_tool;

mod early;

mod builder;
mod conversation;
mod tool_manager;

pub use builder::ToolManagerBuilder;
pub use catalog::Selection;
pub use early::EarlyStart;
pub use error::{SetupError, SetupErrorKind};
pub use job::Job;
pub use journal::UnfinishedCall;
pub use limits::Limits;
pub use pause::{Answers, Outcome, Paused, PendingCall, ResumeError, ResumeErrorKind};
pub use runner::{Dispatch, JobOutcome, JobRequest, JobRunner};
pub use state::{Conversation, Offer, ToolManager};
pub use view::{Deferral, View};
