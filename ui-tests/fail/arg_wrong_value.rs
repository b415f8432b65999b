use tooldef::tool;

/// Search the catalogue.
#[tool]
async fn search(#[arg(min = "1", max_len = -1, rename = limit)] _limit: u32, #[arg = "query"] _query: &str) {}

fn main() {}
