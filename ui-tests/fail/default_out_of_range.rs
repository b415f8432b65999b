use tooldef::tool;

/// Search the catalogue.
#[tool]
async fn search(#[arg(default = 0, min = 1)] _limit: u32) {}

fn main() {}
