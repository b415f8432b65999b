//! Integration and property tests, through the public API, in one binary.

mod attribute;
mod compress;
mod deferred;
mod search;
mod store;
