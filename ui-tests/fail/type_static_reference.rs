use tooldef::tool;

/// Search the catalogue.
#[tool]
async fn search(_query: &'static str) {}

fn main() {}
