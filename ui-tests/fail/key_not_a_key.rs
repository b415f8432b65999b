use tooldef::tool;

/// Search the catalogue.
#[tool("find")]
async fn search() {}

/// Search the catalogue.
#[tool(read_only idempotent)]
async fn browse() {}

fn main() {}
