//! Integration and property tests, through the public API, in one binary.

#[cfg(feature = "agent")]
mod agent;
mod arguments;
mod attribute;
mod compress;
mod deferred;
mod format;
mod manager;
mod model;
mod search;
mod store;
