use tooldef::tool;

struct Pool;

/// Search the catalogue.
#[tool]
async fn search(_pool: &Pool, _spare: std::sync::Arc<Pool>) {}

fn main() {}
