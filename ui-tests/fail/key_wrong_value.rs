use tooldef::tool;

/// Search the catalogue.
#[tool(name = search, title = 1, read_only = "yes", tags = [1], attempts = 0, concurrency = "4")]
async fn search() {}

fn main() {}
