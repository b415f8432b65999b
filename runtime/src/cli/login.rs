//! The `login` command, for a program that uses MCP servers.

use super::output::{Exit, Failure, note};
use crate::mcp::Remote;

pub(super) async fn log_in(name: &str, servers: &[Remote]) -> Result<Exit, Failure> {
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
