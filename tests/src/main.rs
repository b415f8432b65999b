//! Integration and property tests, through the public API, in one binary.

mod arguments;
mod attribute;
mod compress;
mod model;
mod deferred;
mod search;
mod store;
