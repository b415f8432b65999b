use tooldef::tool;

/// Search the catalogue.
#[tool]
async unsafe fn search() {}

fn main() {}
