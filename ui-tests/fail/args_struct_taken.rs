use tooldef::tool;

#[derive(tooldef::serde::Deserialize, tooldef::schemars::JsonSchema)]
#[serde(crate = "tooldef::serde")]
#[schemars(crate = "tooldef::schemars")]
struct SearchArgs {}

/// Search the catalogue.
#[tool]
async fn search(_args: SearchArgs) {}

fn main() {}
