use tooldef::tool;

use std::collections::BTreeMap;

/// Search the catalogue.
#[tool]
async fn search(#[arg(flatten, default)] _filters: BTreeMap<String, String>) {}

fn main() {}
