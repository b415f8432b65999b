use tooldef::tool;

struct Pool;

/// Search the catalogue.
#[tool]
async fn search(#[state] _pool: Pool) {}

fn main() {}
