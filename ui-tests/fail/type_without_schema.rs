use tooldef::tool;

#[derive(tooldef::serde::Deserialize, Default)]
#[serde(crate = "tooldef::serde")]
struct Filter;

/// Search the catalogue.
#[tool]
async fn search(#[arg(default)] _filter: Filter, _more: &[Filter]) {}

fn main() {}
