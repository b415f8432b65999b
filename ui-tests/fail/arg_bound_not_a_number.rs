use tooldef::tool;

const MOST: &str = "100";

/// Search the catalogue.
#[tool]
async fn search(#[arg(max = MOST)] _limit: u32) {}

fn main() {}
