use tooldef::tool;

/// Search the catalogue.
#[tool]
async fn search(#[arg(defualt, description = "Most rows.")] _limit: u32) {}

fn main() {}
