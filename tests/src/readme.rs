//! The README, so that its code runs as doctests.
//!
#![doc = include_str!("../../README.md")]
