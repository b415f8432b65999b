use tooldef::tool;

/// Search the catalogue.
#[tool]
async fn search(#[arg(flatten)] _query: String) {}

fn main() {}
