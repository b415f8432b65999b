//! The Model Context Protocol, both ways.
//!
//! A [`Server`] offers a manager's tools to MCP clients. A [`Remote`] adds an MCP server's tools to
//! a manager. A [`Bridge`] gives a coding agent the few tools that suit one prompt.
//!
//! The `mcp` feature gives stdio, `mcp-http` adds streamable HTTP and `oauth` logins. Both sides speak revision
//! 2026-07-28 and the four before it. The [manual](crate::guide::mcp) has the settings and the limits.
//!
//! ```no_run
//! use tooldef::mcp::{Remote, Server};
//! use tooldef::{ToolManager, tool};
//!
//! /// Add two numbers.
//! #[tool(read_only)]
//! async fn add(a: i64, b: i64) -> i64 {
//!     a + b
//! }
//!
//! #[tokio::main]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let tools = ToolManager::discover()?;
//!     let git = Remote::command("uvx", ["mcp-server-git"]).connect(&tools).await?;
//!     Server::new(tools).serve_stdio().await?;
//!     git.close().await;
//!     Ok(())
//! }
//! ```

mod bridge;
mod client;
mod error;
mod raw_json;
mod request;
mod server;
mod stdio;
mod trace;

pub use bridge::{Bridge, Bridged};
#[cfg(feature = "oauth")]
pub use client::OAuth;
pub use client::{Connection, Remote, Skipped};
pub use error::{McpError, McpErrorKind};
#[cfg(feature = "oauth")]
pub use server::ProtectedResource;
#[cfg(feature = "cli")]
pub(crate) use server::stop_signal;
pub use server::{Confirmation, Server};
#[cfg(feature = "mcp-http")]
pub use server::{Credentials, HttpBody, HttpServer, HttpService, Listening};

/// The most that one incoming message may take up, with the copies that [`raw_json`] adds to it.
const MAX_MESSAGE_BYTES: usize = 64 << 20;

/// The reason of a denial for a form that was cancelled. A gateway knows one by it, to tell its server the same.
const DISMISSED: &str = "the user dismissed the question.";
