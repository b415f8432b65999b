use tooldef::tool;

/// Search the catalogue.
#[tool]
async fn search(query: &str) -> u32 {
    query
}

fn main() {}
