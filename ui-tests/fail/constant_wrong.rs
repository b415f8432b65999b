use tooldef::tool;

const SECONDS: u64 = 10;
const SPACED: &str = "find a book";

/// Search the catalogue.
#[tool(timeout = SECONDS, tags = [SECONDS])]
async fn search() {}

/// Search the catalogue.
#[tool(name = SPACED)]
async fn find() {}

fn main() {}
