use tooldef::tool;

/// Search the catalogue.
#[tool]
async fn search(#[arg(default = "anything", max_len = 3)] _query: &str) {}

fn main() {}
