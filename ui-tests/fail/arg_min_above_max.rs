use tooldef::tool;

/// Search the catalogue.
#[tool]
async fn search(#[arg(min = 10, max = 1)] _limit: u32, #[arg(min_len = 3, max_len = 2)] _query: &str) {}

fn main() {}
