use tooldef::{Tool, tool};

/// Search the catalogue.
#[tool]
async fn search<T>(/** What to find. */ query: String, _extra: T) -> String {
    query
}

fn main() {
    let _ = SearchTool.spec();
    let _ = SearchArgs { query: String::new() };
    let _ = search(String::new(), ());
}
