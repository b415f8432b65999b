use tooldef::tool;

/// Search the catalogue.
#[tool]
async fn search(#[arg(pattern = "^[a-z]+$")] _tags: Vec<String>) {}

fn main() {}
