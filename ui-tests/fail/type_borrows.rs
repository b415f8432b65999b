use tooldef::tool;

#[derive(tooldef::serde::Deserialize, tooldef::schemars::JsonSchema)]
#[serde(crate = "tooldef::serde")]
#[schemars(crate = "tooldef::schemars")]
struct Filter<'a>(&'a str);

/// Search the catalogue.
#[tool]
async fn search(filter: Filter<'_>) -> usize {
    filter.0.len()
}

fn main() {}
