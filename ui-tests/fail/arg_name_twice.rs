use tooldef::tool;

/// Search the catalogue.
#[tool]
async fn search(_query: String, #[arg(rename = "_query")] _text: String, #[arg(rename = "")] _limit: u32) {}

fn main() {}
