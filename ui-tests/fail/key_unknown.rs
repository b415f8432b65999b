use tooldef::tool;

/// Search the catalogue.
#[tool(colour = "red", retries = 2)]
async fn search() {}

fn main() {}
