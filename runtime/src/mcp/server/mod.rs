//! Offering a manager's tools to MCP clients.

mod approval;
mod call;
mod decision;
mod elicitation;
mod form;
mod handler;
#[cfg(feature = "mcp-http")]
mod http;
mod list;
mod mailbox;
mod midway;
mod pause;
mod render;
mod shared;
mod shutdown;
mod stdio;
mod task;

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};

#[cfg(feature = "oauth")]
pub use self::http::ProtectedResource;
#[cfg(feature = "mcp-http")]
pub use self::http::{Credentials, HttpBody, HttpServer, HttpService, Listening};
pub use approval::Confirmation;
#[cfg(feature = "cli")]
pub(crate) use shutdown::stop_signal;

use super::McpError;
use crate::{Cancellation, Conversation, ToolManager};

/// Serves a manager's tools. Every call takes the same path as a direct one.
///
/// To serve only some tools, pass a [`view`](ToolManager::view).
///
/// ```no_run
/// use tooldef::mcp::Server;
/// use tooldef::{ToolManager, View};
///
/// # async fn serve() -> Result<(), Box<dyn std::error::Error>> {
/// let tools = ToolManager::discover()?.view(View::new().allow(["get_weather"]))?;
/// Server::new(tools).name("weather").serve_stdio().await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Server {
    /// That of every client that is not authenticated.
    pub(crate) chat: Conversation,
    pub(crate) name: Option<String>,
    pub(crate) version: Option<String>,
    instructions: Option<String>,
    confirmation: Confirmation,
    approval_lifetime: Duration,
    max_open_questions: usize,
    task_wait: Duration,
    required_tasks: Vec<String>,
    structured_content: bool,
    page_size: usize,
    shutdown: Option<Cancellation>,
    grace: Duration,
    /// Set by a [`Bridge`](super::Bridge).
    pub(super) timeouts: Option<Timeouts>,
}

/// How long a coding agent waits for a tool.
#[derive(Clone, Debug, Default)]
pub(super) struct Timeouts {
    pub(super) all: Option<Duration>,
    pub(super) by_tool: BTreeMap<String, Duration>,
}

impl Server {
    /// A server for these tools, which follows additions and removals.
    pub fn new(tools: ToolManager) -> Self {
        Self::for_conversation(tools.conversation())
    }

    /// A server whose clients call in this conversation, with its caller and values.
    ///
    /// A client that is authenticated over HTTP gets a conversation of its own instead.
    ///
    /// ```
    /// # let tools = tooldef::ToolManager::builder().build()?;
    /// let server = tooldef::mcp::Server::for_conversation(tools.conversation().with_caller("ada"));
    /// # Ok::<(), tooldef::SetupError>(())
    /// ```
    pub fn for_conversation(chat: Conversation) -> Self {
        Self {
            // A handle in place of a result would not fit the tool's output schema. MCP has tasks for that.
            chat: chat.with_job_wait(None),
            name: None,
            version: None,
            instructions: None,
            confirmation: Confirmation::default(),
            approval_lifetime: Duration::from_secs(15 * 60),
            max_open_questions: 100,
            task_wait: Duration::from_secs(1),
            required_tasks: Vec::new(),
            structured_content: true,
            page_size: 500,
            shutdown: None,
            grace: Duration::from_secs(10),
            timeouts: None,
        }
    }

    /// The name that clients are told. `tooldef` by default.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// The version that clients are told. This crate's by default.
    pub fn version(mut self, version: impl Into<String>) -> Self {
        self.version = Some(version.into());
        self
    }

    /// Advice on using the tools, which a client may show its model.
    pub fn instructions(mut self, instructions: impl Into<String>) -> Self {
        self.instructions = Some(instructions.into());
        self
    }

    /// Who answers when a call needs approval. By default, the person at the client.
    pub fn confirmation(mut self, confirmation: Confirmation) -> Self {
        self.confirmation = confirmation;
        self
    }

    /// How long a 2026-07-28 client has to come back with an answer. 15 minutes by default.
    ///
    /// For earlier clients the manager's approval timeout holds.
    pub fn approval_lifetime(mut self, time: Duration) -> Self {
        self.approval_lifetime = time;
        self
    }

    /// How many of one caller's questions may wait in this process for a 2026-07-28 client. 100 by default.
    ///
    /// A further one is declined. Those of tasks and of paused calls wait in the store, and do not count.
    pub fn max_open_questions(mut self, calls: usize) -> Self {
        self.max_open_questions = calls;
        self
    }

    /// How long a background tool's call may run before the client gets a task in place of its result. 1 s by default.
    ///
    /// A client that cannot follow a task waits for the result.
    pub fn task_wait(mut self, time: Duration) -> Self {
        self.task_wait = time;
        self
    }

    /// Refuses this background tool to a client that cannot follow a task, since no request would last long enough.
    /// Serving fails unless this is the registered name of a background tool.
    ///
    /// ```
    /// use tooldef::{ToolManager, mcp::Server, tool};
    ///
    /// /// Build the search index anew.
    /// #[tool(background, timeout = "2h")]
    /// async fn reindex() {}
    ///
    /// let tools = ToolManager::builder().tool(ReindexTool).build()?;
    /// let server = Server::new(tools).require_task("reindex");
    /// # Ok::<(), tooldef::SetupError>(())
    /// ```
    pub fn require_task(mut self, tool: impl Into<String>) -> Self {
        self.required_tasks.push(tool.into());
        self
    }

    /// Whether tools have output schemas, and JSON results are also sent as structured content. On by default.
    ///
    /// Structured content is never compressed or cut. Turn it off for a client that shows it to the model.
    pub fn structured_content(mut self, send: bool) -> Self {
        self.structured_content = send;
        self
    }

    /// How many tools one page of the list holds. 500 by default, and at least 1.
    pub fn page_size(mut self, tools: usize) -> Self {
        self.page_size = tools.max(1);
        self
    }

    /// Shuts down on this signal.
    ///
    /// Without one, a server shuts down on Ctrl-C and `SIGTERM`, which from then on no longer end
    /// the process by themselves.
    ///
    /// ```
    /// use tooldef::{Cancellation, ToolManager, mcp::Server};
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let (_client, input) = tokio::io::duplex(1024);
    /// let stop = Cancellation::new();
    /// let server = Server::new(ToolManager::builder().build()?).shutdown_on(stop.clone());
    /// let serving = tokio::spawn(server.serve(input, tokio::io::sink()));
    /// stop.cancel();
    /// serving.await??;
    /// # Ok(()) }
    /// ```
    pub fn shutdown_on(mut self, signal: Cancellation) -> Self {
        self.shutdown = Some(signal);
        self
    }

    /// How long running calls get to finish at shutdown, before they are cancelled. 10 s by default.
    pub fn grace(mut self, time: Duration) -> Self {
        self.grace = time;
        self
    }

    fn takes_confirm_argument(&self) -> bool {
        self.confirmation == Confirmation::ClientOrArgument && self.timeouts.is_none()
    }
}

/// # Serving
impl Server {
    /// Serves the client that started this process, until it closes standard input or the server is
    /// [shut down](Self::shutdown_on).
    ///
    /// On Unix, whatever else is written to standard output meanwhile goes to standard error, so
    /// that a stray `println!` cannot break the protocol.
    ///
    /// # Errors
    ///
    /// If the streams cannot be had, the client does not speak MCP, or the tools cannot be served.
    pub async fn serve_stdio(self) -> Result<(), McpError> {
        stdio::serve_stdio(self).await
    }

    /// Like [`serve_stdio`](Self::serve_stdio), on any pair of streams, such as the halves of a socket.
    ///
    /// # Errors
    ///
    /// If the client does not speak MCP, or the tools cannot be served.
    pub async fn serve(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<(), McpError> {
        stdio::serve(self, input, output).await
    }

    /// Serves at `http://127.0.0.1:PORT/mcp` until the server is [shut down](Self::shutdown_on).
    ///
    /// # Errors
    ///
    /// As for [`HttpServer::bind`].
    #[cfg(feature = "mcp-http")]
    pub async fn serve_http(self, port: u16) -> Result<(), McpError> {
        self.http().port(port).serve().await
    }

    /// Goes on to the settings for HTTP.
    #[cfg(feature = "mcp-http")]
    pub fn http(self) -> HttpServer {
        HttpServer::new(self)
    }
}

impl From<ToolManager> for Server {
    fn from(tools: ToolManager) -> Self {
        Self::new(tools)
    }
}
