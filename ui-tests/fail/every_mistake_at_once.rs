use tooldef::tool;

struct Filter;

#[tool(timeout = "soon", pined)]
async fn search(#[arg(min = 9, max = 1)] _limit: u32, _query: &mut String, _filter: Filter) {}

fn main() {}
