use tooldef::tool;

/// Search the catalogue.
#[tool]
async fn search(_query: impl AsRef<str>) {}

fn main() {}
