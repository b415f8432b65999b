use tooldef::tool;

/// Search the catalogue.
#[tool(tool_struct = "Search tool", crate = 1, confirm = 1)]
async fn search(#[arg(default(1))] _page: u32) {}

fn main() {}
