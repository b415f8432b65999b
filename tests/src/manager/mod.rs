//! The manager and the one path of a call. Whatever waits runs on tokio's paused clock.

mod allocations;
mod approval;
mod batches;
mod blocking;
mod cache;
mod context;
mod errors;
mod events;
mod grants;
mod guards;
mod limits;
mod pause;
mod redaction;
mod registry;
mod retries;
mod routes;
mod soak;
mod spans;
mod stored;
mod support;
mod timeouts;
