use tooldef::tool;

struct Filter;

/// Search the catalogue.
#[tool]
async fn search(_filter: Filter) {}

fn main() {}
