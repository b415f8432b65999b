use tooldef::tool;

/// Search the catalogue.
///
/// # Arguments
///
/// * `qeury` - What to find.
/// * `page` - Which page.
#[tool]
async fn search(query: String, limit: u32) {
    drop((query, limit));
}

fn main() {}
