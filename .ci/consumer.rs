//! The program that `checks/package` builds outside the checkout.

use tooldef::{ToolManager, tool};

/// Greet someone.
#[tool]
async fn greet(name: &str) -> String {
    format!("Hello, {name}.")
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let tools = ToolManager::builder()
        .discover()
        .toolset(tooldef_toolbox::load("calculator")?)
        .build()?;
    let greeting = tools.call("greet", r#"{"name": "you"}"#).await;
    assert_eq!(greeting.text(), "Hello, you.");
    let product = tools.call("calculator", r#"{"expression": "6 * 7"}"#).await;
    assert_eq!(product.text(), "42");
    Ok(())
}
