use tooldef::tool;

/// Search the catalogue.
#[tool]
async fn search(_range: (&str, &str), _shown: &dyn std::fmt::Display) {}

fn main() {}
