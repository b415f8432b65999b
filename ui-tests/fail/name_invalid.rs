use tooldef::tool;

/// Search the catalogue.
#[tool(name = "catalogue.search", alias = ["", "1st"])]
async fn search() {}

/// Search the catalogue.
#[tool]
async fn søk() {}

fn main() {}
