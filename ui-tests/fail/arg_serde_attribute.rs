use tooldef::tool;

/// Search the catalogue.
#[tool]
async fn search(#[serde(default)] _limit: u32) {}

fn main() {}
