use tooldef::tool;

/// Search the catalogue.
#[tool(description = " ", grant = "")]
async fn search() {}

fn main() {}
