//! Integration and property tests, through the public API, in one binary.

mod attribute;
mod compress;
mod store;
