use tooldef::tool;

#[tool]
async fn search() {}

fn main() {}
