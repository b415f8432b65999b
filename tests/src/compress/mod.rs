//! Result compression.

mod levels;
mod manifest;
mod recovery;
mod round_trip;
mod tables;
