use tooldef::tool;

/// Search the catalogue.
#[tool(alias = "search")]
async fn search() {}

fn main() {}
