use tooldef::tool;

/// Search the catalogue.
#[tool(read_only)]
#[tool(title = "Search")]
async fn search() {}

fn main() {}
