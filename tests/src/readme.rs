//! The README, so that its code runs as a doctest.
//!
#![doc = include_str!("../../README.md")]
