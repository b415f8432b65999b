use tooldef::{TypedCall, tool};

#[derive(tooldef::serde::Deserialize, tooldef::schemars::JsonSchema)]
#[serde(crate = "tooldef::serde")]
#[schemars(crate = "tooldef::schemars")]
struct Filter;

/// Search the catalogue.
#[tool]
async fn search(filter: Filter) {
    let Filter = filter;
}

fn send(_: impl TypedCall<()>) {}

fn main() {
    send(SearchArgs { filter: Filter });
}
