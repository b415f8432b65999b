use tooldef::tool;

/// Search the catalogue.
#[tool]
async fn search(#[arg(default = "ten")] _limit: u32) {}

fn main() {}
