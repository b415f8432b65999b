use tooldef::tool;

/// Search the catalogue.
#[tool]
async fn search(_filter: Fliter) -> Hits {
    Default::default()
}

fn main() {}
