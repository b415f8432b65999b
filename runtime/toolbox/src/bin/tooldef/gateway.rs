//! From a configuration to a server.

use std::path::Path;

use tokio::task::JoinSet;
use tooldef::cli::Invocation;
use tooldef::compress::Level;
use tooldef::contract::Contract;
use tooldef::event::Console;
use tooldef::mcp::{Connection, McpErrorKind, Remote, Server};
use tooldef::store::Store;
use tooldef::{Deferral, Limits, Rate, ToolManager, ToolSpec};
use tooldef_toolbox::CatalogErrorKind;

use crate::config::Config;
use crate::{Fallible, pattern, store};

const MANIFEST: &str = ".tooldef/compressors.toml";

/// Holds the connections to the upstream servers.
#[derive(Default)]
pub struct Gateway {
    connections: Vec<Connection>,
}

impl Gateway {
    pub async fn open(
        &mut self,
        config: Config,
        mut remotes: Vec<Remote>,
        cli: &Invocation,
    ) -> Fallible<Server> {
        if let Some(file) = &config.contract
            && !cli.is_contract()
        {
            let contract = Contract::read(file)
                .map_err(|error| format!("{error}; `tooldef contract FILE` writes one"))?;
            remotes = remotes
                .into_iter()
                .map(|remote| remote.pin(contract.clone()))
                .collect();
        }
        let all = manager(&config, store::open(&config, cli).await?)?;
        // The search tools come first, so that no upstream can take their names.
        let offered = match config.search {
            true => all.deferred(Deferral::Proxy)?,
            false => all.clone(),
        };
        let complete = self.connect(remotes, &config, &all, cli).await?;

        let specs = all.list();
        config.guards.check_arguments(&specs)?;
        for pattern in config.guards.patterns().chain(&config.pinned) {
            if !specs.iter().any(|spec| pattern.matches(spec.name())) {
                let fault = format!("no tool matches {:?}", pattern.text);
                if complete {
                    return Err(format!("{fault}, and a misspelt guard would guard nothing").into());
                }
                cli.warn(fault);
            }
        }
        for name in config.code_mode_tools() {
            if !specs.iter().any(|spec| spec.name() == name) {
                let fault = format!("`code_mode` lists {name:?}, but no tool has that name");
                if complete {
                    return Err(fault.into());
                }
                cli.warn(fault);
            }
        }

        // Structured content is never compressed, and some clients show it to the model.
        let level = config.compression.map(Level::from).unwrap_or_default();
        let compresses =
            !matches!(level, Level::None | Level::Minimal) || Path::new(MANIFEST).exists();
        let mut server = Server::new(offered)
            .structured_content(config.structured_content.unwrap_or(!compresses));
        if let Some(name) = config.name {
            server = server.name(name);
        }
        if let Some(instructions) = config.instructions.or_else(|| self.instructions()) {
            server = server.instructions(instructions);
        }
        Ok(server)
    }

    /// The servers' own, each under its name, in an order that does not depend on which started first.
    fn instructions(&self) -> Option<String> {
        let mut sections: Vec<_> = (self.connections.iter())
            .filter_map(|server| Some(format!("# {}\n\n{}", server.name(), server.instructions()?)))
            .collect();
        sections.sort();
        (!sections.is_empty()).then(|| sections.join("\n\n"))
    }

    /// Starts the servers side by side, and says whether all their tools are there.
    async fn connect(
        &mut self,
        remotes: Vec<Remote>,
        config: &Config,
        tools: &ToolManager,
        cli: &Invocation,
    ) -> Fallible<bool> {
        // A race must not decide which server a name leads to.
        let in_turn = (remotes.iter().enumerate()).any(|(index, one)| {
            remotes[..index]
                .iter()
                .any(|other| one.may_clash_with(other))
        });
        let (mut connecting, mut outcomes) = (JoinSet::new(), Vec::new());
        for remote in remotes {
            let optional = remote.is_optional();
            let (remote, tools) = (remote.configure(marker(config)), tools.clone());
            connecting.spawn(async move { (connect(remote, &tools).await, optional) });
            if in_turn {
                outcomes.extend(std::mem::take(&mut connecting).join_all().await);
            }
        }
        outcomes.extend(connecting.join_all().await);
        let (mut complete, mut faults) = (true, Vec::new());
        for outcome in outcomes {
            match outcome {
                (Ok(connection), _) => {
                    for skipped in connection.skipped() {
                        cli.warn(format_args!(
                            "the MCP server `{}`: {skipped}",
                            connection.name()
                        ));
                        complete = false;
                    }
                    self.connections.push(connection);
                }
                (Err(error), true) => {
                    cli.warn(error);
                    complete = false;
                }
                (Err(error), false) => faults.push(error),
            }
        }
        if faults.is_empty() {
            Ok(complete)
        } else {
            Err(faults.join("\n").into())
        }
    }

    pub async fn close(self) {
        JoinSet::from_iter(self.connections.into_iter().map(Connection::close))
            .join_all()
            .await;
    }
}

async fn connect(remote: Remote, tools: &ToolManager) -> Result<Connection, String> {
    let name = remote.name().to_owned();
    remote
        .connect(tools)
        .await
        .map_err(|error| match error.kind() {
            McpErrorKind::Unauthorized => {
                format!("{error}; if it uses OAuth, run `tooldef login {name:?}`")
            }
            _ => error.to_string(),
        })
}

/// Sets the flags that the configuration gives a tool.
fn marker(config: &Config) -> impl Fn(ToolSpec) -> ToolSpec + Send + Sync + use<> {
    let (pinned, confirm) = (config.pinned.clone(), config.guards.confirm.clone());
    move |spec| {
        let pinned = spec.is_pinned() || pattern::any(&pinned, spec.name());
        let confirm = spec.needs_confirmation() || pattern::any(&confirm, spec.name());
        spec.with_pinned(pinned).with_confirmation(confirm)
    }
}

/// The manager with its settings and the built-in tools.
fn manager(config: &Config, store: impl Store) -> Fallible<ToolManager> {
    let mut builder = config
        .guards
        .apply(ToolManager::builder())?
        .limits(limits(config))
        .store(store)
        .journal(config.journal);
    let mark = marker(config);
    for (name, settings) in &config.tools {
        let tools = tooldef_toolbox::load_with(name, settings.clone().into());
        let tools = tools
            .map_err(|error| match error.kind() {
                CatalogErrorKind::InvalidSettings => {
                    format!("{error}; they go under [tools.{name}] in tooldef.toml")
                }
                _ => error.to_string(),
            })?
            .into_iter();
        builder = builder.toolset(tools.map(|tool| tool.map_spec(&mark)).collect::<Vec<_>>());
    }
    if let Some(timeout) = config.timeout {
        builder = builder.timeout(timeout.0);
    }
    if let Some(compression) = config.compression {
        builder = builder.compression(compression.into());
    }
    if Path::new(MANIFEST).exists() {
        builder = builder.compression_manifest(MANIFEST);
    }
    if config.limits.result_bytes.is_some() {
        builder = builder.recovery(true);
    }
    if config.log {
        builder = builder.subscriber(Console::brief());
    }
    Ok(builder.build()?)
}

fn limits(config: &Config) -> Limits {
    let mut limits = Limits::new().shared_rates(config.limits.shared_rates);
    if let Some(calls) = config.limits.concurrency {
        limits = limits.concurrency(calls);
    }
    if let Some(calls) = config.limits.calls_per_minute {
        limits = limits.rate(Rate::per_minute(calls.get()));
    }
    if let Some(bytes) = config.limits.result_bytes {
        limits = limits.result_bytes(bytes);
    }
    limits
}
