//! `tooldef`: the command line for built-in tools and for MCP servers, and a gateway in front of them.

mod config;
mod gateway;
mod guards;
mod pattern;
mod store;

use std::process::ExitCode;
use std::time::Duration;

use tooldef::cli::{Cli, interrupted};

use config::Config;
use gateway::Gateway;

type Fallible<T> = Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    #[cfg(feature = "python")]
    tooldef_toolbox::python::init();

    let names: Vec<_> = tooldef_toolbox::names().collect();
    let built_in = match names.as_slice() {
        [] => "Add built-in tools; this build has none".to_owned(),
        names => format!("Add built-in tools: {}", names.join(", ")),
    };
    let cli = Cli::new()
        .version(env!("CARGO_PKG_VERSION"))
        .about("List, call, check and serve built-in tools and those of MCP servers")
        .option(
            "config",
            "FILE",
            "The configuration [default: tooldef.toml]",
        )
        .option("tools", "NAME,...", &built_in)
        .login_command();
    let invocation = match cli.parse() {
        Ok(invocation) => invocation,
        Err(code) => return code,
    };
    let config = match Config::load(
        invocation.values("config").last(),
        invocation.values("tools"),
    ) {
        Ok(config) => config,
        Err(error) => return invocation.fail(error),
    };
    let remotes = match config.remotes() {
        Ok(remotes) => remotes,
        Err(error) => return invocation.fail(error),
    };
    let runtime = match tokio::runtime::Runtime::new() {
        Ok(runtime) => runtime,
        Err(error) => return invocation.fail(error),
    };
    if let Some(code) = runtime.block_on(invocation.login(&remotes)) {
        return code;
    }
    let code = runtime.block_on(async {
        let mut gateway = Gateway::default();
        let opened = tokio::select! {
            biased;
            () = interrupted() => return None,
            opened = gateway.open(config, remotes, &invocation) => opened,
        };
        let code = match opened {
            Ok(server) => invocation.run(server).await,
            Err(error) => invocation.fail(error),
        };
        gateway.close().await;
        Some(code)
    });
    let Some(code) = code else {
        // A server has a process group of its own, which no Ctrl-C reaches. Dropping its task kills it.
        runtime.shutdown_timeout(Duration::from_secs(2));
        return ExitCode::from(130);
    };
    // A blocking tool that outlived its timeout must not keep the program.
    runtime.shutdown_background();
    code
}
