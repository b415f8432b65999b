use tooldef::tool;

/// Search the catalogue.
#[tool(name = "search_the_whole_catalogue_for_anything_that_matches_the_given_query")]
async fn search() {}

fn main() {}
