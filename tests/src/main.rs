//! Integration and property tests, through the public API, in one binary.

mod compress;
mod store;
