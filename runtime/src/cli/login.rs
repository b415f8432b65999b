//! The `login` command, for a program that uses MCP servers.

use std::process::ExitCode;

use super::arguments::Command;
use super::output::{Exit, Failure, note};
use super::{Cli, Invocation};
use crate::mcp::Remote;

impl Cli {
    /// Adds `login SERVER`, which [`Invocation::login`] runs.
    pub fn login_command(self) -> Self {
        Self(self.0.mut_subcommand("login", |login| login.hide(false)))
    }
}

impl Invocation {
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
    pub async fn login(&self, servers: &[Remote]) -> Option<ExitCode> {
        let Command::Login { server } = &self.arguments.command else {
            return None;
        };
        let outcome = log_in(server, servers).await;
        Some(
            outcome
                .unwrap_or_else(|failure| self.output().fail(failure))
                .into(),
        )
    }
}

async fn log_in(name: &str, servers: &[Remote]) -> Result<Exit, Failure> {
    let Some(server) = servers.iter().find(|server| server.name() == name) else {
        let names = Vec::from_iter(servers.iter().map(Remote::name));
        return Err(Failure::usage(format_args!(
            "there is no server {name:?} among {names:?}"
        )));
    };
    let show = |url: &str| note(format_args!("Open this page to log in:\n{url}"));
    server
        .clone()
        .on_login(show)
        .login()
        .await
        .map_err(Failure::setup)?;
    note(format_args!("Logged in to {name}."));
    Ok(Exit::Success)
}
