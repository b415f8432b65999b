use tooldef::tool;

/// Search the catalogue.
#[tool]
async fn search(#[arg(min = 1)] _query: &str) {}

fn main() {}
