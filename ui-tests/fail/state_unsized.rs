use tooldef::tool;

/// Search the catalogue.
#[tool]
async fn search(#[state] _key: &str, #[state] _shelves: &[u32]) {}

fn main() {}
