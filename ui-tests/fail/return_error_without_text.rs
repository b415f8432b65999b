use tooldef::tool;

struct Closed;

/// Search the catalogue.
#[tool]
async fn search() -> Result<u32, Closed> {
    Err(Closed)
}

fn main() {}
