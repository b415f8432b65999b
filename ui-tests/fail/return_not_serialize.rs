use tooldef::tool;

struct Hits;

/// Search the catalogue.
#[tool]
async fn search() -> Hits {
    Hits
}

/// Search the catalogue.
#[tool]
fn browse() -> std::io::Result<Hits> {
    Ok(Hits)
}

fn main() {}
