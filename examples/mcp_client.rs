//! One batch with a local tool and an MCP server's, and a selection of them for a coding agent.
//!
//!     cargo run --features mcp --example mcp_client

use tooldef::mcp::{Bridge, Remote, Server};
use tooldef::{ToolCall, ToolManager, tool};

/// Count the words in a text.
#[tool(read_only)]
async fn count_words(text: &str) -> usize {
    text.split_whitespace().count()
}

/// Convert degrees Celsius to Fahrenheit.
#[tool(read_only)]
async fn fahrenheit(celsius: f64) -> f64 {
    celsius * 1.8 + 32.0
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    // So that the example needs nothing installed, the server is this program again.
    if std::env::args().any(|argument| argument == "serve") {
        let tools = ToolManager::builder().tool(FahrenheitTool).build()?;
        return Ok(Server::new(tools).serve_stdio().await?);
    }

    let tools = ToolManager::builder().tool(CountWordsTool).build()?;
    let remote = Remote::command(std::env::current_exe()?, ["serve"]).prefix("units");
    let connection = remote.connect(&tools).await?;

    let calls = [
        ToolCall::new("count_words", r#"{"text": "one two three"}"#),
        ToolCall::new("units_fahrenheit", "{celsius: '100'}"),
    ];
    for result in tools.call_batch(calls).await {
        println!("{}: {}", result.name(), result.text());
    }

    let bridge = Bridge::new(tools, "helper").limit(1);
    let bridged = bridge.select("How hot is 30 degrees Celsius?").await?;
    println!("A coding agent would get {:?}", bridged.tool_names());

    connection.close().await;
    Ok(())
}
