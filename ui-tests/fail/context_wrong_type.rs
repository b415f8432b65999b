use tooldef::tool;

struct Pool;

/// Search the catalogue.
#[tool]
async fn search(#[context] _pool: &Pool) {}

fn main() {}
