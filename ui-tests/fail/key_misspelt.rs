use tooldef::tool;

/// Search the catalogue.
#[tool(timout = "1s", readonly)]
async fn search() {}

fn main() {}
