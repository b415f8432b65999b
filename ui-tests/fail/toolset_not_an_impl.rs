use tooldef::toolset;

/// Search the catalogue.
#[toolset]
async fn search(#[arg(min = 1)] _page: u32) {}

fn main() {}
