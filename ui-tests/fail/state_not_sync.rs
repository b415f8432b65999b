use tooldef::tool;

/// Search the catalogue.
#[tool]
async fn search(#[state] _searches: &std::cell::Cell<u32>) {}

fn main() {}
