//! A program whose tools can be listed, called, checked and served over MCP.
//!
//!     cargo run --features mcp --example mcp_server -- list
//!     cargo run --features mcp --example mcp_server -- call remember '{"note": "Buy milk"}'
//!     cargo run --features mcp --example mcp_server -- serve --http

use std::process::ExitCode;

use tokio::sync::Mutex;
use tooldef::{SetupError, ToolManager, toolset};

#[derive(Default)]
struct Notes(Mutex<Vec<String>>);

#[toolset]
impl Notes {
    /// Keep a note for later.
    #[tool]
    async fn remember(&self, note: String) -> String {
        let mut notes = self.0.lock().await;
        notes.push(note);
        format!("That is note {}.", notes.len())
    }

    /// Read every note.
    #[tool(read_only)]
    async fn recall(&self) -> Vec<String> {
        self.0.lock().await.clone()
    }

    /// Throw every note away.
    #[tool(destructive, confirm)]
    async fn forget(&self) -> String {
        self.0.lock().await.clear();
        "Forgotten.".to_owned()
    }
}

#[tokio::main]
async fn main() -> Result<ExitCode, SetupError> {
    let tools = ToolManager::builder().toolset(Notes::default()).build()?;
    Ok(tooldef::cli::run(tools).await)
}
