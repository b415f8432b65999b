//! Integration and property tests, through the public API, in one binary.

#[cfg(feature = "agent")]
mod agent;
mod arguments;
mod attribute;
mod auto_traits;
#[cfg(feature = "mcp")]
mod cli;
mod compress;
mod contract;
mod deferred;
mod format;
mod layers;
mod manager;
mod manual;
#[cfg(feature = "mcp")]
mod mcp;
mod model;
mod search;
mod store;
