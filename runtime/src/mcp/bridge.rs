//! Selects tools for a coding agent's prompt, and writes the agent's configuration.

use std::time::Duration;

use serde_json::{Value, json};

use super::server::Timeouts;
use super::{McpError, Server};
use crate::{Conversation, ToolManager};

/// Gives a coding agent, such as Claude Code, the few tools that suit the prompt that it is about to get.
///
/// The agent knows the server by its namespace, and each tool as `mcp__<namespace>__<tool>`.
///
/// ```
/// use std::time::Duration;
/// use tooldef::{DynamicTool, ToolManager, mcp::Bridge};
///
/// # tokio::runtime::Builder::new_current_thread().build()?.block_on(async {
/// # let tool = |name, about| DynamicTool::text(name, about, |text, _| async move { Ok(text) });
/// let tools = ToolManager::builder()
///     .tool(tool("find_order", "Look an order up."))
///     .tool(tool("get_weather", "Forecast for a city."))
///     .build()?;
/// let bridge = Bridge::new(tools, "shop").limit(1).timeout(Duration::from_secs(30));
/// let bridged = bridge.select("Where is order 7?").await?;
/// assert_eq!(bridged.tool_names(), ["mcp__shop__find_order"]);
/// let server = bridged.into_server(); // serve it over stdio or HTTP
/// # Ok::<(), Box<dyn std::error::Error>>(()) })?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Bridge {
    server: Server,
    namespace: String,
    limit: Option<usize>,
    timeouts: Timeouts,
}

impl Bridge {
    /// A bridge to the tools of a [`ToolManager`], or of a [`Server`] with its settings.
    pub fn new(tools: impl Into<Server>, namespace: impl Into<String>) -> Self {
        Self {
            server: tools.into(),
            namespace: namespace.into(),
            limit: None,
            timeouts: Timeouts::default(),
        }
    }

    /// How many tools the agent gets. 15 by default; pinned tools are kept in any case.
    pub fn limit(mut self, tools: usize) -> Self {
        self.limit = Some(tools);
        self
    }

    /// How long the agent waits for any tool, with its queueing and retries but not its approval.
    ///
    /// The manager's timeout for each attempt still holds.
    pub fn timeout(mut self, time: Duration) -> Self {
        self.timeouts.all = Some(time);
        self
    }

    /// The same for one tool, in place of [`timeout`](Self::timeout).
    pub fn timeout_for(mut self, tool: impl Into<String>, time: Duration) -> Self {
        self.timeouts.by_tool.insert(tool.into(), time);
        self
    }

    /// Picks the tools for `prompt`, and logs how many and which were dropped.
    ///
    /// # Errors
    ///
    /// If the namespace is unusable, or a timeout names no tool.
    pub async fn select(&self, prompt: &str) -> Result<Bridged, McpError> {
        self.check(self.server.chat.manager())?;
        let selection = self.server.chat.select(prompt, self.limit).await;
        let dropped: Vec<_> = selection
            .dropped()
            .iter()
            .map(|spec| spec.name().to_owned())
            .collect();
        if !dropped.is_empty() {
            let (namespace, count, names) = (&self.namespace, dropped.len(), dropped.join(", "));
            tracing::info!(
                namespace,
                count,
                names,
                "tools were dropped from the bridge"
            );
        }
        let mut server = self
            .server
            .clone()
            .name(&self.namespace)
            .structured_content(false);
        server.chat = Conversation::clone(selection.tools());
        server.timeouts = Some(self.timeouts.clone());
        Ok(Bridged {
            server,
            namespace: self.namespace.clone(),
            dropped,
        })
    }

    fn check(&self, tools: &ToolManager) -> Result<(), McpError> {
        let namespace = &self.namespace;
        if namespace.is_empty() || namespace.contains("__") || !namespace.chars().all(is_plain) {
            return Err(McpError::config(format!(
                "the namespace {namespace:?} must be ASCII letters, digits, hyphens and single underscores"
            )));
        }
        let unknown = |name: &&String| tools.get(name).is_none_or(|spec| spec.name() != *name);
        match self.timeouts.by_tool.keys().find(unknown) {
            Some(name) => Err(McpError::config(format!(
                "there is no tool {name:?} to set a timeout for"
            ))),
            None => Ok(()),
        }
    }
}

fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

/// The tools that a [`Bridge`] picked for one prompt.
///
/// ```
/// use tooldef::{ToolManager, mcp::Bridge};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let bridged = Bridge::new(ToolManager::builder().build()?, "shop").select("Where is order 7?").await?;
/// let config = bridged.command_config("my-tools", ["serve"]);
/// assert_eq!(config["mcpServers"]["shop"]["command"], "my-tools");
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Bridged {
    server: Server,
    namespace: String,
    dropped: Vec<String>,
}

impl Bridged {
    /// The tools as the agent names them, for its list of allowed tools.
    pub fn tool_names(&self) -> Vec<String> {
        let specs = self.server.chat.offered().unwrap_or_default();
        let names = specs
            .iter()
            .filter(|spec| !spec.is_external())
            .map(|spec| spec.name().replace(|c| !is_plain(c), "_"));
        names
            .map(|name| format!("mcp__{}__{name}", self.namespace))
            .collect()
    }

    /// The tools that were left out, the nearest miss first.
    pub fn dropped(&self) -> &[String] {
        &self.dropped
    }

    /// The agent's MCP configuration, if it is to start the server with this command.
    pub fn command_config(
        &self,
        command: &str,
        args: impl IntoIterator<Item = impl Into<String>>,
    ) -> Value {
        let args: Vec<String> = args.into_iter().map(Into::into).collect();
        self.config(json!({"type": "stdio", "command": command, "args": args}))
    }

    /// The agent's MCP configuration, if the server runs at this URL.
    pub fn url_config(&self, url: &str, bearer_token: Option<&str>) -> Value {
        let mut entry = json!({"type": "http", "url": url});
        if let Some(token) = bearer_token {
            entry["headers"] = json!({"Authorization": format!("Bearer {token}")});
        }
        self.config(entry)
    }

    /// The server of these tools alone. It never offers a `confirm` argument, whatever it is told.
    pub fn into_server(self) -> Server {
        self.server
    }

    fn config(&self, entry: Value) -> Value {
        json!({"mcpServers": {&self.namespace: entry}})
    }
}
