use tooldef::tool;

/// Search the catalogue.
#[tool]
struct Search;

fn main() {
    let _ = Search;
}
