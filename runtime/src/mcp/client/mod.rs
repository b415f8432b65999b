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
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

#[cfg(feature = "oauth")]
pub use self::http::OAuth;
pub use catalog::Skipped;
pub use connection::Connection;
pub(super) use output::{ORDER, UNPROMISED};

use crate::ToolSpec;
use crate::contract::Contract;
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
