use tooldef::tool;

/// Search the catalogue.
#[tool(timeout = "ten seconds")]
async fn search() {}

/// Search the catalogue.
#[tool(timeout = 10)]
async fn browse() {}

/// Search the catalogue.
#[tool(timeout = "0s")]
async fn list() {}

fn main() {}
