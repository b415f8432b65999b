use tooldef::tool;

type Limit = Option<u32>;

/// Search the catalogue.
#[tool]
async fn search(#[arg(max_len = 3)] _limit: Limit) {}

fn main() {}
