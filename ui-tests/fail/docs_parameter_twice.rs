use tooldef::tool;

/// Search the catalogue.
///
/// Args:
///     _query: What to find.
///     _query: What to look for.
#[tool]
async fn search(_query: String) {}

fn main() {}
