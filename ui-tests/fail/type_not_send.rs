use tooldef::tool;

#[derive(tooldef::serde::Deserialize, tooldef::schemars::JsonSchema)]
#[serde(crate = "tooldef::serde")]
#[schemars(crate = "tooldef::schemars")]
struct Filter(std::marker::PhantomData<*const ()>);

/// Search the catalogue.
#[tool]
fn search(_filter: Filter) {}

fn main() {}
