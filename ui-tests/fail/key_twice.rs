use tooldef::tool;

/// Search the catalogue.
#[tool(title = "Search", title = "Find")]
async fn search() {}

fn main() {}
