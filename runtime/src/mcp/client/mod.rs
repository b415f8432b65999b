//! Using an MCP server's tools.

mod catalog;
mod config;
mod connection;
mod elicitation;
#[cfg(feature = "mcp-http")]
mod http;
mod incoming;
mod notifications;
mod output;
mod pin;
mod process;
mod session;
mod shared;
mod task;
mod tool;

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

#[cfg(feature = "oauth")]
pub use self::http::OAuth;
pub use catalog::Skipped;
pub use connection::Connection;
pub(super) use output::{ORDER, UNPROMISED};

use super::McpError;
#[cfg(feature = "mcp-http")]
use crate::ToolError;
use crate::contract::Contract;
use crate::{ToolManager, ToolSpec};
use process::Program;

type Change = dyn Fn(ToolSpec) -> ToolSpec + Send + Sync;

/// An MCP server whose tools are to join a manager's.
///
/// They are then tools like any other: one batch can mix them with local ones, and repair, guards,
/// search and compression apply.
///
/// ```no_run
/// use tooldef::{ToolManager, mcp::Remote};
///
/// # async fn run() -> Result<(), Box<dyn std::error::Error>> {
/// let tools = ToolManager::builder().build()?;
/// let git = Remote::command("uvx", ["mcp-server-git"]).connect(&tools).await?;
/// println!("{}", tools.call("git_status", r#"{"repo_path": "."}"#).await.text());
/// git.close().await;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Remote {
    name: String,
    address: Address,
    prefix: String,
    allowed: Option<Vec<String>>,
    denied: Vec<String>,
    background: Vec<String>,
    trust_annotations: bool,
    changes: Vec<Arc<Change>>,
    pinned: Option<Arc<Contract>>,
    connect_timeout: Duration,
    elicitation: bool,
    optional: bool,
    /// The prefix as a configuration wrote it, if that makes no valid name.
    alias_prefix: Option<String>,
    /// A mistake in the settings, to be reported on connecting.
    fault: Option<String>,
    /// Where a configuration has it, for a setting that turns out to be unusable on connecting.
    line: Option<usize>,
}

#[derive(Clone)]
enum Address {
    Program(Program),
    #[cfg(feature = "mcp-http")]
    Url(http::Endpoint),
}

impl Remote {
    /// A server that is started as a child process, and spoken to over stdio.
    pub fn command(
        program: impl Into<OsString>,
        args: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Self {
        let program = Program {
            path: program.into(),
            args: args.into_iter().map(Into::into).collect(),
            ..Program::default()
        };
        Self::new(
            program.path.to_string_lossy().into_owned(),
            Address::Program(program),
        )
    }

    fn new(name: String, address: Address) -> Self {
        Self {
            name,
            address,
            prefix: String::new(),
            allowed: None,
            denied: Vec::new(),
            background: Vec::new(),
            trust_annotations: false,
            changes: Vec::new(),
            pinned: None,
            connect_timeout: Duration::from_secs(60),
            elicitation: true,
            optional: false,
            alias_prefix: None,
            fault: None,
            line: None,
        }
    }

    /// What errors and logs call the server: its key in a configuration, its program or its host.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether their prefixes let a tool of each get the same name. The one that connects first keeps it.
    #[doc(hidden)] // for the `tooldef` program
    pub fn may_clash_with(&self, other: &Self) -> bool {
        let extends = |long: &str, short: &str| {
            let rest = long.strip_prefix(short);
            short.is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
        };
        extends(&self.prefix, &other.prefix) || extends(&other.prefix, &self.prefix)
    }

    /// Whether its configuration says `optional`: the program is to go on if it cannot connect.
    pub fn is_optional(&self) -> bool {
        self.optional
    }

    /// Sets an environment variable for the command.
    pub fn env(self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.program("env", |program| {
            program.env.push((name.into(), value.into()))
        })
    }

    /// Whether the command gets this process's whole environment.
    ///
    /// By default it gets only `PATH`, `HOME` and the like, so that your keys stay with you.
    pub fn inherit_env(self, inherit: bool) -> Self {
        self.program("inherit_env", |program| program.inherit_env = inherit)
    }

    /// The folder that the command runs in.
    pub fn current_dir(self, folder: impl Into<PathBuf>) -> Self {
        self.program("current_dir", |program| {
            program.folder = Some(folder.into())
        })
    }

    /// Puts `prefix` and an underscore before each tool's name. An empty one puts nothing.
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        (self.prefix, self.alias_prefix) = (prefix.into(), None);
        self
    }

    /// Takes only these tools, by the server's own names.
    ///
    /// ```
    /// # use tooldef::mcp::Remote;
    /// let reader = Remote::command("uvx", ["mcp-server-git"]).allow(["git_status", "git_log"]);
    /// ```
    pub fn allow(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.allowed
            .get_or_insert_default()
            .extend(names.into_iter().map(Into::into));
        self
    }

    /// Leaves these tools out, by the server's own names.
    pub fn deny(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.denied.extend(names.into_iter().map(Into::into));
        self
    }

    /// Makes these [background](ToolSpec::with_background) tools with no timeout, by the server's own
    /// names. The server may then run them as tasks.
    ///
    /// A tool that the server runs only as a task is one in any case.
    ///
    /// ```
    /// # use tooldef::mcp::Remote;
    /// let reports = Remote::command("report-server", ["--stdio"]).background(["export"]);
    /// ```
    pub fn background(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.background.extend(names.into_iter().map(Into::into));
        self
    }

    /// Whether to believe the server when it calls a tool read-only, idempotent or harmless.
    ///
    /// By default every remote tool counts as destructive, so none is cached, and none is repeated
    /// once it may have run.
    pub fn trust_annotations(mut self, trust: bool) -> Self {
        self.trust_annotations = trust;
        self
    }

    /// Whether the server may put questions to the [asker](crate::guard::Asker) of a call's conversation. On by default.
    pub fn elicitation(mut self, allow: bool) -> Self {
        self.elicitation = allow;
        self
    }

    /// Changes the spec of each tool, those that come later included. The prefix is on the name by then.
    ///
    /// ```
    /// # use tooldef::mcp::Remote;
    /// let careful = Remote::command("uvx", ["mcp-server-git"]).configure(|spec| {
    ///     let writes = spec.name() == "git_commit";
    ///     spec.with_tag("git").with_confirmation(writes)
    /// });
    /// ```
    pub fn configure(
        mut self,
        change: impl Fn(ToolSpec) -> ToolSpec + Send + Sync + 'static,
    ) -> Self {
        self.changes.push(Arc::new(change));
        self
    }

    /// Holds back each tool that `contract` lacks, or whose title, description, schemas or trusted
    /// annotations differ from it, now or later. [`Connection::skipped`] says what has changed.
    ///
    /// ```no_run
    /// # use tooldef::{contract::Contract, mcp::Remote};
    /// let git = Remote::command("uvx", ["mcp-server-git"]).pin(Contract::read("tools.lock")?);
    /// # Ok::<(), tooldef::contract::ContractError>(())
    /// ```
    pub fn pin(mut self, contract: Contract) -> Self {
        self.pinned = Some(Arc::new(contract));
        self
    }

    /// How long the server may take to start, and again to list its tools. 60 s by default.
    ///
    /// A process that answers nothing for this long after a call has timed out is started anew.
    pub fn connect_timeout(mut self, time: Duration) -> Self {
        self.connect_timeout = time;
        self
    }

    #[cfg_attr(not(feature = "mcp-http"), expect(unused_variables))]
    fn program(mut self, setting: &'static str, change: impl FnOnce(&mut Program)) -> Self {
        match &mut self.address {
            Address::Program(program) => change(program),
            #[cfg(feature = "mcp-http")]
            Address::Url(_) => self.fault = Some(for_other_transport(setting)),
        }
        self
    }

    /// The start of a sentence about this server.
    fn subject(&self) -> String {
        format!(
            "the MCP server `{}`",
            crate::printable::Printable(&self.name)
        )
    }
}

/// # Reading a configuration, and connecting
impl Remote {
    /// The servers in a host's configuration, in its order. Each one's key is the [`prefix`](Self::prefix) of its tools.
    ///
    /// It reads what Claude, VS Code, Cursor, Copilot and Zed write, with comments and trailing commas.
    /// `${NAME}` and `${NAME:-default}` stand for environment variables. Servers that are
    /// `disabled` are left out, and keys that only other hosts know are ignored.
    ///
    /// ```
    /// let remotes = tooldef::mcp::Remote::from_json(r#"{"mcpServers": {
    ///     "git": {"command": "uvx", "args": ["mcp-server-git"], "env": {"LOG": "${LOG:-quiet}"}}
    /// }}"#)?;
    /// assert_eq!(remotes[0].name(), "git");
    /// # Ok::<(), tooldef::mcp::McpError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the text is not such JSON, needs a variable that is not set, or has a key that looks like a
    /// misspelt `allow` or `deny`. A mistake in an [optional](Self::is_optional) server shows when it connects.
    pub fn from_json(text: &str) -> Result<Vec<Self>, McpError> {
        config::read(text, Path::new("."))
    }

    /// Like [`from_json`](Self::from_json), for a file such as `.mcp.json` or `.vscode/mcp.json`.
    ///
    /// `${workspaceFolder}` is then the project that holds the file, and not the current folder.
    ///
    /// ```no_run
    /// # async fn run(tools: tooldef::ToolManager) -> Result<(), tooldef::mcp::McpError> {
    /// let mut connections = Vec::new();
    /// for remote in tooldef::mcp::Remote::from_file(".vscode/mcp.json")? {
    ///     let is_optional = remote.is_optional();
    ///     match remote.connect(&tools).await {
    ///         Ok(connection) => connections.push(connection),
    ///         Err(error) if is_optional => eprintln!("{error}"),
    ///         Err(error) => return Err(error),
    ///     }
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for `from_json`, and if the file cannot be read.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Vec<Self>, McpError> {
        config::read_file(path.as_ref())
    }

    /// Starts or reaches the server, and adds its tools to `tools` for as long as the connection is kept.
    ///
    /// The tools follow the server's list as it changes. One that is unusable, or whose name is
    /// taken, is [skipped](Connection::skipped). If the server dies, the next call starts or reaches it again.
    ///
    /// # Errors
    ///
    /// If a setting is unusable, or the server cannot be reached or does not list its tools.
    pub async fn connect(self, tools: &ToolManager) -> Result<Connection, McpError> {
        connection::connect(self, tools).await
    }
}

/// # Over HTTP
#[cfg(feature = "mcp-http")]
impl Remote {
    /// A server at a streamable HTTP endpoint, such as `https://example.com/mcp`.
    ///
    /// ```
    /// let crm = tooldef::mcp::Remote::url("https://crm.example.com/mcp").header("X-Team", "support");
    /// assert_eq!(crm.name(), "crm.example.com");
    /// ```
    pub fn url(url: impl Into<String>) -> Self {
        let endpoint = http::Endpoint::new(url.into());
        Self::new(endpoint.host(), Address::Url(endpoint))
    }

    /// Sends this header with every request.
    pub fn header(self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.endpoint("header", |endpoint| {
            endpoint.headers.push((name.into(), value.into()))
        })
    }

    /// Sends a bearer token from `hook`, which is asked at first and again whenever the server answers 401.
    ///
    /// The refused request is then sent once more. Calls that are refused together share one new token.
    ///
    /// ```
    /// # async fn refresh_access_token() -> std::io::Result<String> { Ok(String::new()) }
    /// let remote = tooldef::mcp::Remote::url("https://example.com/mcp").token(|| async { Ok(refresh_access_token().await?) });
    /// ```
    pub fn token<Fut>(self, hook: impl Fn() -> Fut + Send + Sync + 'static) -> Self
    where
        Fut: Future<Output = Result<String, ToolError>> + Send + 'static,
    {
        self.endpoint("token", |endpoint| {
            endpoint.set_token(Box::new(move || Box::pin(hook())))
        })
    }

    fn endpoint(mut self, setting: &'static str, change: impl FnOnce(&mut http::Endpoint)) -> Self {
        match &mut self.address {
            Address::Url(endpoint) => change(endpoint),
            Address::Program(_) => self.fault = Some(for_other_transport(setting)),
        }
        self
    }
}

/// # With OAuth
#[cfg(feature = "oauth")]
impl Remote {
    /// Logs in to the server with OAuth. A [`token`](Self::token) hook or an `Authorization` header comes first.
    pub fn oauth(self, oauth: OAuth) -> Self {
        self.endpoint("oauth", |endpoint| {
            endpoint.login.set_up(&endpoint.url, oauth)
        })
    }

    /// Gives `hook` the page that a person must open, whenever a login or more scopes are needed.
    ///
    /// Without it, such a request fails as [`Unauthorized`](super::McpErrorKind::Unauthorized). With it, the
    /// request waits, for no longer than its own timeout.
    pub fn on_login(self, hook: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.endpoint("on_login", |endpoint| {
            endpoint.login.hook = Some(Arc::new(hook))
        })
    }

    /// Logs in anew, with any scopes that the server has demanded since the last time. A person has ten minutes.
    ///
    /// # Errors
    ///
    /// If the server has no [`oauth`](Self::oauth) settings, a person is needed and there is no
    /// [hook](Self::on_login), or the login fails.
    pub async fn login(&self) -> Result<(), McpError> {
        let outcome = match (&self.fault, &self.address) {
            (Some(fault), _) => Err(McpError::config(fault)),
            (_, Address::Url(endpoint)) => endpoint.login.run().await,
            _ => http::Login::default().run().await,
        };
        outcome.map_err(|error| error.about(self.subject()))
    }
}

/// Arguments, headers, the environment and the URL may all hold secrets.
impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Remote")
            .field("name", &self.name)
            .field("prefix", &self.prefix)
            .field("trust_annotations", &self.trust_annotations)
            .finish_non_exhaustive()
    }
}

#[cfg(feature = "mcp-http")]
fn for_other_transport(setting: &str) -> String {
    format!("`{setting}` is a setting for the other transport")
}
