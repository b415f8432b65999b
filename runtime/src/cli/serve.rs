//! The `serve` command: an MCP server on stdio or HTTP.

use std::time::Duration;

use clap::Args;

use super::output::{Exit, Failure, note};
use crate::mcp::{Bridge, Confirmation, Server};

#[derive(Debug, Args)]
pub(super) struct Serve {
    /// The name that clients are told, and a coding agent's namespace
    #[arg(long, alias = "namespace")]
    name: Option<String>,
    /// Let a client that cannot ask its user pass `confirm: true`, which the model writes
    #[arg(long, conflicts_with = "prompt")]
    trust_confirm: bool,
    /// Serve only the tools that suit this prompt
    #[arg(long, help_heading = "For a coding agent")]
    prompt: Option<String>,
    /// How many tools to serve [default: 15]
    #[arg(long, requires = "prompt", help_heading = "For a coding agent")]
    limit: Option<usize>,
    /// How long the agent waits for a tool, in seconds or such as 2m
    #[arg(long, requires = "prompt", value_name = "TIME", value_parser = duration, help_heading = "For a coding agent")]
    tool_timeout: Option<Duration>,
    #[cfg(feature = "mcp-http")]
    #[command(flatten)]
    http: http::Options,
}

pub(super) async fn serve(mut server: Server, options: Serve) -> Result<Exit, Failure> {
    server.name = options.name.or(server.name);
    if options.trust_confirm {
        server = server.confirmation(Confirmation::ClientOrArgument);
    }
    if let Some(prompt) = &options.prompt {
        let namespace = server.name.clone().unwrap_or_default();
        let mut bridge = Bridge::new(server, namespace);
        if let Some(limit) = options.limit {
            bridge = bridge.limit(limit);
        }
        if let Some(time) = options.tool_timeout {
            bridge = bridge.timeout(time);
        }
        let bridged = bridge.select(prompt).await.map_err(Failure::usage)?;
        if let dropped @ [_, ..] = bridged.dropped() {
            note(format_args!(
                "Dropped {} of the tools: {}",
                dropped.len(),
                dropped.join(", ")
            ));
        }
        server = bridged.into_server();
    }
    #[cfg(feature = "mcp-http")]
    if options.http.is_wanted() {
        return http::serve(server, options.http).await;
    }
    server.serve_stdio().await.map_err(Failure::setup)?;
    Ok(Exit::Success)
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    super::parse_duration(text).ok_or("it must be a time above 0, such as 30, 500ms or 2m")
}

#[cfg(feature = "mcp-http")]
mod http {
    use std::env::{self, VarError};

    use super::{Args, Exit, Failure, Server, note};

    /// It is no option, since other users of a machine can read a command line.
    const TOKEN: &str = "TOOLDEF_TOKEN";

    #[derive(Debug, Args)]
    #[command(next_help_heading = "HTTP")]
    pub(super) struct Options {
        /// Serve streamable HTTP. If TOOLDEF_TOKEN is set, clients must send it as a bearer token
        #[arg(long, value_name = "[HOST:]PORT", value_parser = address)]
        http: Option<Option<(Option<String>, u16)>>,
        /// The address to listen on [default: 127.0.0.1]
        #[arg(long, requires = "http")]
        host: Option<String>,
        /// The port to listen on; 0 takes a free one [default: 8000]
        #[arg(long, requires = "http")]
        port: Option<u16>,
        /// The endpoint's path [default: /mcp]
        #[arg(long, requires = "http")]
        path: Option<String>,
        /// Also accept this Host header
        #[arg(long, requires = "http", value_name = "HOST")]
        allow_host: Vec<String>,
        /// Also accept this Origin header
        #[arg(long, requires = "http", value_name = "ORIGIN")]
        allow_origin: Vec<String>,
        /// Listen beyond loopback even without a token
        #[arg(long, requires = "http")]
        allow_unauthenticated: bool,
        /// Keep no sessions for clients of earlier revisions, as behind a load balancer
        #[arg(long, requires = "http")]
        stateless: bool,
        /// Admit clients by the OAuth access tokens of this authorization server
        #[cfg(feature = "oauth")]
        #[arg(long, requires_all = ["http", "resource"], value_name = "URL")]
        issuer: Option<String>,
        /// The endpoint as clients know it, which must be a token's audience
        #[cfg(feature = "oauth")]
        #[arg(long, requires = "issuer", value_name = "URL")]
        resource: Option<String>,
        /// A scope that every token must have
        #[cfg(feature = "oauth")]
        #[arg(long, requires = "issuer", value_name = "SCOPE")]
        require_scope: Vec<String>,
    }

    impl Options {
        pub(super) fn is_wanted(&self) -> bool {
            self.http.is_some()
        }
    }

    pub(super) async fn serve(server: Server, options: Options) -> Result<Exit, Failure> {
        let caller = server.chat.caller().unwrap_or("token").to_owned();
        let mut server = server
            .http()
            .allow_unauthenticated(options.allow_unauthenticated)
            .sessions(!options.stateless);
        match env::var(TOKEN) {
            Ok(token) => server = server.bearer_token(caller, token.trim()),
            Err(VarError::NotPresent) => {}
            Err(VarError::NotUnicode(_)) => {
                return Err(Failure::usage(format_args!("{TOKEN} is not text")));
            }
        }
        #[cfg(feature = "oauth")]
        if let (Some(url), Some(issuer)) = (options.resource, options.issuer) {
            let resource = crate::mcp::ProtectedResource::new(url, issuer);
            server = server.oauth(
                options
                    .require_scope
                    .into_iter()
                    .fold(resource, |it, scope| it.require_scope(scope)),
            );
        }
        let (host, port) = options.http.flatten().unzip();
        if let Some(host) = options.host.or(host.flatten()) {
            server = server.host(host);
        }
        if let Some(port) = options.port.or(port) {
            server = server.port(port);
        }
        if let Some(path) = &options.path {
            server = server.path(path);
        }
        server = options
            .allow_host
            .into_iter()
            .fold(server, |server, host| server.allow_host(host));
        server = options
            .allow_origin
            .into_iter()
            .fold(server, |server, origin| server.allow_origin(origin));

        let listening = server.bind().await.map_err(|error| match error.kind() {
            crate::mcp::McpErrorKind::Config => Failure::usage(format_args!(
                "{error}\nThe token is read from {TOKEN}; see `serve --help`."
            )),
            _ => Failure::setup(error),
        })?;
        note(format_args!("Listening on {}", listening.url()));
        listening.serve().await.map_err(Failure::setup)?;
        Ok(Exit::Success)
    }

    fn address(text: &str) -> Result<(Option<String>, u16), &'static str> {
        let (host, port) = text.rsplit_once(':').unwrap_or(("", text));
        let port = port
            .parse()
            .map_err(|_| "it must be a port, or a host and a port such as 127.0.0.1:8000")?;
        Ok((Some(host.to_owned()).filter(|host| !host.is_empty()), port))
    }
}
