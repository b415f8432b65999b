#![deny(warnings)]

use tooldef::{ToolManager, tool};

#[derive(tooldef::serde::Deserialize, tooldef::schemars::JsonSchema)]
#[serde(crate = "tooldef::serde")]
#[schemars(crate = "tooldef::schemars")]
struct Context(String);

/// Only the marker makes a parameter the call's context, not the name of its type.
#[tool]
async fn translate(context: &Context, #[context] ctx: &tooldef::Context) -> String {
    format!("{} {}", ctx.tool_name(), context.0)
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let tools = ToolManager::discover().unwrap();
    assert_eq!(tools.call("translate", r#"{"context":"a menu"}"#).await.text(), "translate a menu");
}
