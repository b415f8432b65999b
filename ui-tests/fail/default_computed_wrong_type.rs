use tooldef::tool;

fn page_size() -> String {
    String::new()
}

/// Search the catalogue.
#[tool]
async fn search(#[arg(default = page_size())] _limit: u32) {}

fn main() {}
