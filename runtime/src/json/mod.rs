//! A JSON tree that keeps key order and every digit, with its reader and writer.
//!
//! `serde_json::Value` does either only under features that change other crates' behaviour, so
//! whatever must be byte-stable or passed on exactly goes through this type.

mod convert;
pub(crate) mod cursor;
pub(crate) mod lexer;
mod parser;
pub(crate) mod pointer;
mod tree;
mod writer;

pub(crate) use tree::{Json, Object};
pub(crate) use writer::write_string;
