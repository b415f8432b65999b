//! `Connection`: a server whose tools are in a manager.

use std::fmt;
use std::sync::Arc;

use super::shared::Client;
use super::tool::RemoteTool;
use super::{Remote, Skipped};
use crate::ToolManager;
use crate::mcp::{McpError, McpErrorKind};
use crate::panics::lock;

pub(super) async fn connect(remote: Remote, tools: &ToolManager) -> Result<Connection, McpError> {
    let (subject, line) = (remote.subject(), remote.line);
    if let Some(fault) = remote.fault {
        return Err(McpError::config(fault).about(subject));
    }
    let connection = Connection(Client::new(remote, tools.clone(), RemoteTool::from_entry));
    match connection.0.session().await {
        Ok(_) => Ok(connection),
        Err(mut error) => {
            connection.close().await;
            if let (McpErrorKind::Config, Some(line)) = (error.kind(), line) {
                error = error.about(format_args!("line {line}"));
            }
            Err(error.about(subject))
        }
    }
}

/// A server whose tools are in a manager.
///
/// Dropping it removes the tools and stops the server's process. [`close`](Self::close) also waits for that.
///
/// ```no_run
/// use tooldef::{ToolManager, mcp::Remote};
///
/// # async fn run(tools: ToolManager) -> Result<(), tooldef::mcp::McpError> {
/// let git = Remote::command("uvx", ["mcp-server-git"]).connect(&tools).await?;
/// println!("{} speaks {} and has {:?}", git.name(), git.protocol_version(), git.tools());
/// git.close().await;
/// assert!(tools.get("git_status").is_none());
/// # Ok(()) }
/// ```
#[must_use = "the server's tools are removed when the connection is dropped"]
pub struct Connection(Arc<Client>);

impl Connection {
    /// The [name](Remote::name) of the server.
    pub fn name(&self) -> &str {
        &self.0.remote.name
    }

    /// The names that the server's tools have in the manager.
    pub fn tools(&self) -> Vec<String> {
        lock(&self.0.catalog).names()
    }

    /// The server's tools that could not be added, and why.
    pub fn skipped(&self) -> Vec<Skipped> {
        lock(&self.0.catalog).skipped.clone()
    }

    /// The server's advice on using its tools. Like their descriptions, it is the server's own text.
    pub fn instructions(&self) -> Option<String> {
        lock(&self.0.info).as_ref()?.instructions.clone()
    }

    /// The revision of MCP that was agreed on, such as `2026-07-28`.
    pub fn protocol_version(&self) -> String {
        let info = lock(&self.0.info);
        info.as_ref()
            .map(|info| info.protocol_version.to_string())
            .unwrap_or_default()
    }

    /// Removes the tools, and waits until the session is over and the server's process has ended.
    pub async fn close(self) {
        let tasks = self.0.tasks.clone();
        drop(self);
        tasks.close();
        tasks.wait().await;
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.0.closed.cancel();
        lock(&self.0.catalog).clear(&self.0.tools);
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection")
            .field("name", &self.name())
            .field("tools", &self.tools())
            .finish_non_exhaustive()
    }
}
