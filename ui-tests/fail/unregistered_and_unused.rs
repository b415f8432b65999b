#![deny(dead_code)]

use tooldef::tool;

/// Search the catalogue.
#[tool(register = false)]
async fn search() {}

fn main() {}
