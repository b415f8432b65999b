use tooldef::tool;

/// Search the catalogue.
#[tool(read_only, destructive, sequential, concurrency = 2)]
async fn search() {}

fn main() {}
