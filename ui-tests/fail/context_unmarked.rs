use tooldef::{Context, tool};

/// Search the catalogue.
#[tool]
async fn search(_ctx: &Context) {}

fn main() {}
