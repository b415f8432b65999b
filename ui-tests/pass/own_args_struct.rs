#![deny(warnings)]

use tooldef::{TypedCall, tool};

#[derive(tooldef::serde::Serialize, tooldef::serde::Deserialize, tooldef::schemars::JsonSchema)]
#[serde(crate = "tooldef::serde")]
#[schemars(crate = "tooldef::schemars")]
struct SearchArgs {
    text: String,
}

/// Search.
#[tool]
async fn search(#[arg(flatten)] SearchArgs { text }: SearchArgs) -> String {
    text
}

fn main() {
    let call = SearchArgs { text: "x".into() }.into_call().unwrap();
    assert_eq!((call.name(), call.arguments()), ("search", r#"{"text":"x"}"#));
}
