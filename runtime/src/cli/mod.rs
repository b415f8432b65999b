//! A command line for any set of tools: `list`, `schema`, `call`, `respond`, `search`, `check`,
//! `contract` and `serve`. The [manual](crate::guide::cli) has their options.
//!
//! ```no_run
//! use std::process::ExitCode;
//! use tooldef::{ToolManager, tool};
//!
//! /// Add two numbers.
//! #[tool]
//! async fn add(a: i64, b: i64) -> i64 {
//!     a + b
//! }
//!
//! #[tokio::main]
//! async fn main() -> Result<ExitCode, tooldef::SetupError> {
//!     Ok(tooldef::cli::run(ToolManager::discover()?).await)
//! }
//! ```
//!
//! | Exit code | Meaning |
//! |---|---|
//! | 0 | success |
//! | 1 | a call gave an error result, a search found nothing, a format refuses a tool, or a change is breaking |
//! | 2 | the command line or its input is wrong |
//! | 3 | the tools could not be set up or served |
//! | 4 | the tools differ from their contract, and nothing breaks |
//! | 130 | interrupted |

mod arguments;
mod call;
mod check;
mod contract;
mod describe;
mod duration;
#[cfg(feature = "oauth")]
mod login;
mod output;
mod serve;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgMatches, CommandFactory, FromArgMatches};

// The hidden items are for the `tooldef` program, which must behave as the commands do.
#[doc(hidden)]
pub use duration::parse_duration;

use crate::View;
use crate::mcp::Server;
use arguments::{Arguments, Command};
use output::{Exit, Failure, Output};

/// Runs the command that this process was started with.
///
/// `tools` is a [`ToolManager`](crate::ToolManager), or a [`Server`] if `serve` needs settings of its own.
///
/// ```no_run
/// use tooldef::{ToolManager, mcp::Server};
///
/// # async fn run(tools: ToolManager) -> std::process::ExitCode {
/// tooldef::cli::run(Server::new(tools).instructions("Amounts are in cents.")).await
/// # }
/// ```
pub async fn run(tools: impl Into<Server>) -> ExitCode {
    match Cli::new().parse() {
        Ok(invocation) => invocation.run(tools).await,
        Err(code) => code,
    }
}

/// Reads a file as the commands do: as UTF-8, or as UTF-16 if it begins with that byte order mark.
///
/// ```
/// assert!(tooldef::cli::read_text("Cargo.toml")?.contains("[package]"));
/// # Ok::<(), std::io::Error>(())
/// ```
///
/// # Errors
///
/// If it cannot be read, is not valid in that encoding, or has a NUL.
#[doc(hidden)]
pub fn read_text(path: impl AsRef<Path>) -> std::io::Result<String> {
    crate::input::read(std::fs::File::open(path)?)
}

/// Waits for Ctrl-C or `SIGTERM`.
#[doc(hidden)]
pub async fn interrupted() {
    crate::mcp::stop_signal(None).await;
}

/// The command line of a program that has its own version, or options that decide which tools it has.
///
/// ```no_run
/// use std::process::ExitCode;
/// use tooldef::{ToolManager, cli::Cli};
///
/// #[tokio::main]
/// async fn main() -> ExitCode {
///     let cli = Cli::new().version("1.2.0").option("tag", "TAG", "Only the tools with this tag");
///     let invocation = match cli.parse() {
///         Ok(invocation) => invocation,
///         Err(code) => return code,
///     };
///     let builder = match invocation.values("tag").last() {
///         Some(tag) => ToolManager::builder().discover_tagged(tag),
///         None => ToolManager::builder().discover(),
///     };
///     match builder.build() {
///         Ok(tools) => invocation.run(tools).await,
///         Err(error) => invocation.fail(error),
///     }
/// }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Cli(clap::Command);

impl Default for Cli {
    fn default() -> Self {
        Self::new()
    }
}

impl Cli {
    /// A command line named after the program's file.
    pub fn new() -> Self {
        let program = std::env::args_os().next().unwrap_or_default();
        let name = Path::new(&program).file_stem().unwrap_or_default();
        Self(Arguments::command().name(name.to_string_lossy().into_owned()))
    }

    /// Adds `--version`. `serve` tells clients the same.
    pub fn version(self, version: impl Into<String>) -> Self {
        Self(self.0.version(version.into()))
    }

    /// The first line of the help.
    pub fn about(self, about: impl Into<String>) -> Self {
        Self(self.0.about(about.into()))
    }

    /// Adds `--NAME VALUE`, which may be repeated, to every command. It must not have a built-in option's name.
    pub fn option(self, name: &str, value_name: &str, help: &str) -> Self {
        let option = Arg::new(name.to_owned())
            .long(name.to_owned())
            .value_name(value_name.to_owned())
            .help(help.to_owned())
            .action(ArgAction::Append)
            .global(true);
        Self(self.0.arg(option))
    }

    /// Reads this process's arguments.
    ///
    /// # Errors
    ///
    /// The code to exit with, once the help, the version or a mistake has been printed.
    pub fn parse(self) -> Result<Invocation, ExitCode> {
        self.parse_from(std::env::args_os().skip(1))
    }

    /// Like [`parse`](Self::parse), for these arguments, without the program's name.
    ///
    /// # Errors
    ///
    /// As for `parse`.
    pub fn parse_from(
        self,
        arguments: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Result<Invocation, ExitCode> {
        let name = self.0.get_name().to_owned();
        let version = self.0.get_version().map(str::to_owned);
        let line =
            std::iter::once(name.clone().into()).chain(arguments.into_iter().map(Into::into));
        let parsed = (self.0.try_get_matches_from::<_, OsString>(line))
            .and_then(|matches| Ok((Arguments::from_arg_matches(&matches)?, matches)));
        match parsed {
            Ok((arguments, matches)) => Ok(Invocation {
                name,
                version,
                arguments,
                matches,
            }),
            Err(error) => {
                _ = error.print();
                Err(if error.use_stderr() {
                    Exit::Usage
                } else {
                    Exit::Success
                }
                .into())
            }
        }
    }

    /// Adds `login SERVER`, which [`Invocation::login`] runs.
    #[cfg(feature = "oauth")]
    pub fn login_command(self) -> Self {
        Self(self.0.mut_subcommand("login", |login| login.hide(false)))
    }
}

/// A command that has been read, and waits for its tools.
///
/// ```
/// let cli = tooldef::cli::Cli::new().option("shop", "NAME", "The shop to work on");
/// let invocation = cli.parse_from(["list", "--shop", "north"]).unwrap();
/// assert!(invocation.values("shop").eq(["north"]));
/// ```
#[derive(Debug)]
#[must_use]
pub struct Invocation {
    name: String,
    version: Option<String>,
    arguments: Arguments,
    matches: ArgMatches,
}

impl Invocation {
    /// What was given for one of the program's own [options](Cli::option), in order.
    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        let values = self.matches.try_get_many::<String>(name);
        values
            .ok()
            .flatten()
            .into_iter()
            .flatten()
            .map(String::as_str)
    }

    /// Whether the command is `contract`, which must see the tools that a pin would hold back.
    #[doc(hidden)] // for the `tooldef` program
    pub fn is_contract(&self) -> bool {
        matches!(self.arguments.command, Command::Contract { .. })
    }

    /// Prints a warning on standard error, with control characters escaped.
    pub fn warn(&self, warning: impl std::fmt::Display) {
        output::note(format_args!("warning: {warning}"));
    }

    /// Reports that the tools could not be set up, and gives the exit code for that.
    pub fn fail(self, error: impl std::fmt::Display) -> ExitCode {
        self.output().fail(Failure::setup(error)).into()
    }

    /// Runs the command on these tools; see [`run`].
    pub async fn run(self, tools: impl Into<Server>) -> ExitCode {
        let (output, server) = (self.output(), tools.into());
        let tools = server.chat.manager().clone();
        let outcome = self.dispatch(server).await;
        tools.flush_events().await;
        outcome
            .unwrap_or_else(|failure| output.fail(failure))
            .into()
    }

    fn output(&self) -> Output {
        Output {
            json: self.arguments.json,
        }
    }

    async fn dispatch(self, mut server: Server) -> Result<Exit, Failure> {
        let output = self.output();
        let Arguments {
            command,
            only,
            caller,
            ..
        } = self.arguments;
        if !only.is_empty() {
            server.chat = server
                .chat
                .view(View::new().allow(only))
                .map_err(Failure::usage)?;
        }
        if let Some(caller) = caller {
            server.chat = server.chat.with_caller(caller);
        }
        let chat = server.chat.clone();
        match command {
            Command::List => describe::list(&chat, output),
            Command::Schema { format, names } => describe::schema(&chat, &format, &names, output),
            Command::Search { query, limit } => {
                describe::search(&chat, &query.join(" "), limit, output).await
            }
            Command::Check { format } => check::check(&chat, format, output),
            Command::Contract { file, check } => {
                contract::contract(chat.manager(), file, check, output)
            }
            Command::Call {
                name,
                arguments,
                approval,
            } => call::call(chat, &name, arguments, approval, output).await,
            Command::Respond {
                format,
                file,
                approval,
            } => call::respond(chat, format, file, approval, output).await,
            #[cfg(feature = "oauth")]
            Command::Login { .. } => {
                Err(Failure::usage("this program has no servers to log in to"))
            }
            Command::Serve(options) => {
                server.name.get_or_insert(self.name);
                server.version = server.version.or(self.version);
                serve::serve(server, *options).await
            }
        }
    }

    /// If the command is `login`, logs in to that one of these servers, and gives the exit code.
    ///
    /// Call it before connecting to them, which fails without the login.
    ///
    /// ```
    /// use std::process::ExitCode;
    /// use tooldef::{cli::Invocation, mcp::Remote};
    ///
    /// async fn run(invocation: Invocation, tools: tooldef::ToolManager, crm: Remote) -> ExitCode {
    ///     if let Some(code) = invocation.login(std::slice::from_ref(&crm)).await {
    ///         return code;
    ///     }
    ///     match crm.connect(&tools).await {
    ///         Ok(_connection) => invocation.run(tools).await,
    ///         Err(error) => invocation.fail(error),
    ///     }
    /// }
    /// ```
    #[cfg(feature = "oauth")]
    pub async fn login(&self, servers: &[crate::mcp::Remote]) -> Option<ExitCode> {
        let Command::Login { server } = &self.arguments.command else {
            return None;
        };
        let outcome = login::log_in(server, servers).await;
        Some(
            outcome
                .unwrap_or_else(|failure| self.output().fail(failure))
                .into(),
        )
    }
}
