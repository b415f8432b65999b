use tooldef::tool;

/// ```
/// assert!(true);
/// ```
#[tool]
async fn search() {}

fn main() {}
