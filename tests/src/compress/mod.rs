//! Result compression.

mod round_trip;
mod tables;
