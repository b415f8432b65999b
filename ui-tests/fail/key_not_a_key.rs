use tooldef::tool;

/// Search the catalogue.
#[tool("find")]
async fn search() {}

#[tool(read_only description = "Browse the shelves.", timout = "1s")]
async fn browse() {}

#[tool(name: "all", = 1, description = "List the books.")]
async fn list() {}

fn main() {}
