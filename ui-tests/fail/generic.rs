use tooldef::tool;

/// Search the catalogue.
#[tool]
async fn search<T: ToString>(query: T, _limit: u32) -> T {
    query
}

fn main() {}
