use tooldef::tool;

/// Search the catalogue.
#[tool]
async fn search(_query: &mut String) {}

fn main() {}
