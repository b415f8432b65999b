//! Serving over streamable HTTP.

mod auth;
mod connection;
#[cfg(feature = "oauth")]
mod oauth;
mod refusal;
mod service;
mod sessions;

use std::net::SocketAddr;
use std::time::Duration;

use tokio::net::{TcpListener, lookup_host};

pub use auth::Credentials;
#[cfg(feature = "oauth")]
pub use oauth::ProtectedResource;
pub use service::{HttpBody, HttpService};

use super::Server;
use super::shutdown::{FLUSH_TIMEOUT, stop_signal};
use crate::Conversation;
use crate::mcp::McpError;
use auth::Authentication;

const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

/// A [`Server`] with its settings for streamable HTTP. It speaks no TLS: put a proxy in front for that.
///
/// ```no_run
/// use tooldef::{ToolManager, mcp::Server};
///
/// # async fn serve() -> Result<(), Box<dyn std::error::Error>> {
/// Server::new(ToolManager::discover()?)
///     .http()
///     .port(8000)
///     .allow_host("tools.example.com")
///     .bearer_token("ada", std::env::var("ADA_TOKEN")?)
///     .serve()
///     .await?;
/// # Ok(()) }
/// ```
#[derive(Debug)]
#[must_use]
pub struct HttpServer {
    server: Server,
    host: String,
    port: u16,
    path: String,
    authentication: Authentication,
    #[cfg(feature = "oauth")]
    resource: Option<ProtectedResource>,
    allow_unauthenticated: bool,
    hosts: Vec<String>,
    origins: Vec<String>,
    sessions: bool,
    max_sessions: usize,
    body_bytes: usize,
    read_timeout: Duration,
}

impl HttpServer {
    pub(super) fn new(server: Server) -> Self {
        Self {
            server,
            host: "127.0.0.1".to_owned(),
            port: 8000,
            path: "/mcp".to_owned(),
            authentication: Authentication::default(),
            #[cfg(feature = "oauth")]
            resource: None,
            allow_unauthenticated: false,
            hosts: Vec::new(),
            origins: Vec::new(),
            sessions: true,
            max_sessions: 1000,
            body_bytes: 8 << 20,
            read_timeout: Duration::from_secs(10),
        }
    }

    /// The address to listen on. `127.0.0.1` by default; any but a loopback one needs authentication.
    pub fn host(mut self, host: impl Into<String>) -> Self {
        self.host = host.into();
        self
    }

    /// The port to listen on. 8000 by default; 0 takes a free one.
    pub fn port(mut self, port: u16) -> Self {
        self.port = port;
        self
    }

    /// The endpoint's path. `/mcp` by default.
    pub fn path(mut self, path: &str) -> Self {
        self.path = format!("/{}", path.trim_matches('/'));
        self
    }

    /// Admits requests with `Authorization: Bearer TOKEN`, as this caller. Call it once for each token.
    pub fn bearer_token(mut self, caller: impl Into<String>, token: impl Into<String>) -> Self {
        self.authentication
            .tokens
            .push((caller.into(), token.into()));
        self
    }

    /// Lets `hook` admit each request that has none of the bearer tokens.
    ///
    /// It gets a new conversation, and returns it with the caller and any values set. `None` is
    /// answered with 401.
    ///
    /// ```
    /// # use tooldef::{ToolManager, mcp::Server};
    /// # async fn user_of(token: &str) -> Option<String> { None }
    /// # let server = Server::new(ToolManager::builder().build()?);
    /// let server = server.http().authenticate(|credentials, chat| async move {
    ///     let user = user_of(credentials.bearer_token()?).await?;
    ///     Some(chat.with_caller(user))
    /// });
    /// # Ok::<(), tooldef::SetupError>(())
    /// ```
    pub fn authenticate<Fut>(
        mut self,
        hook: impl Fn(Credentials, Conversation) -> Fut + Send + Sync + 'static,
    ) -> Self
    where
        Fut: Future<Output = Option<Conversation>> + Send + 'static,
    {
        self.authentication.hook = Some(Box::new(move |credentials, chat| {
            Box::pin(hook(credentials, chat))
        }));
        self
    }

    /// Admits requests with an OAuth access token for this resource, and publishes its metadata.
    ///
    /// In an app of your own, also route `/.well-known/oauth-protected-resource/mcp`, or whatever the
    /// endpoint's path is, to the service.
    #[cfg(feature = "oauth")]
    pub fn oauth(mut self, resource: ProtectedResource) -> Self {
        self.resource = Some(resource);
        self
    }

    /// Lets the server listen beyond loopback with no authentication, so that anyone who reaches it can run its tools.
    pub fn allow_unauthenticated(mut self, allow: bool) -> Self {
        self.allow_unauthenticated = allow;
        self
    }

    /// Accepts this `Host` header, such as `tools.example.com`, besides loopback names and the address listened on.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.hosts.push(host.into());
        self
    }

    /// Accepts this `Origin` header, such as `https://app.example.com`, besides loopback ones.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.origins.push(origin.into());
        self
    }

    /// Whether clients of revisions before 2026-07-28 get a session, which lives in this process. On by default.
    ///
    /// Turn it off behind a load balancer. Such clients can then still list and call tools, but
    /// cannot be asked for approval and do not hear of changes.
    pub fn sessions(mut self, keep: bool) -> Self {
        self.sessions = keep;
        self
    }

    /// How many sessions may be open, at about 100 KB each. 1,000 by default.
    ///
    /// Past it a new one gets 503, unless another caller has more: that caller's oldest then ends.
    pub fn max_sessions(mut self, sessions: usize) -> Self {
        self.max_sessions = sessions;
        self
    }

    /// How long a connection may take to send a request's headers or each 16 KiB of its body, or be silent
    /// between requests, before it is closed. 10 s by default. The wait for an answer does not count.
    ///
    /// In an app of your own, only the body is timed.
    pub fn read_timeout(mut self, time: Duration) -> Self {
        self.read_timeout = time;
        self
    }

    /// The size of one request's body. 8 MiB by default; past it the answer is 413.
    pub fn body_bytes(mut self, bytes: usize) -> Self {
        self.body_bytes = bytes;
        self
    }

    /// Listens and serves until the server is [shut down](Server::shutdown_on).
    ///
    /// # Errors
    ///
    /// As for [`bind`](Self::bind).
    pub async fn serve(self) -> Result<(), McpError> {
        self.bind().await?.serve().await
    }

    /// Opens the port, so that its address can be had before serving.
    ///
    /// # Errors
    ///
    /// If a setting is unusable, the address is beyond loopback and there is no authentication, or
    /// the port cannot be had.
    pub async fn bind(mut self) -> Result<Listening, McpError> {
        let (host, port) = (self.host.trim_matches(['[', ']']).to_owned(), self.port);
        let failed =
            |error| McpError::unreachable(format!("cannot listen on {host} port {port}: {error}"));
        let addresses: Vec<_> = lookup_host((&*host, port)).await.map_err(failed)?.collect();
        self.check_exposure(&addresses)?;
        self.hosts.push(host.clone());
        let path = self.path.clone();
        let service = self.into_service()?;
        let listener = TcpListener::bind(&*addresses).await.map_err(failed)?;
        Ok(Listening {
            address: listener.local_addr().map_err(failed)?,
            listener,
            path,
            service,
        })
    }

    fn check_exposure(&self, addresses: &[SocketAddr]) -> Result<(), McpError> {
        #[cfg(feature = "oauth")]
        if self.resource.is_some() {
            return Ok(());
        }
        let exposed = addresses
            .iter()
            .find(|address| !address.ip().to_canonical().is_loopback());
        match exposed {
            Some(address) if self.authentication.is_off() && !self.allow_unauthenticated => {
                Err(McpError::config(format!(
                    "anyone who reaches {address} could run the tools; set a bearer token or an authentication hook, or allow unauthenticated clients"
                )))
            }
            _ => Ok(()),
        }
    }

    /// The endpoint alone, to mount in an app of your own. The host, port and path are then the app's.
    ///
    /// # Errors
    ///
    /// If a token or an origin is unusable, or the tools cannot be served.
    pub fn into_service(self) -> Result<HttpService, McpError> {
        HttpService::new(self)
    }
}

/// A server whose port is open.
///
/// ```
/// use tooldef::{ToolManager, mcp::Server};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let listening = Server::new(ToolManager::builder().build()?).http().port(0).bind().await?;
/// assert_eq!(listening.url(), format!("http://{}/mcp", listening.address()));
/// tokio::spawn(listening.serve());
/// # Ok(()) }
/// ```
#[derive(Debug)]
#[must_use = "nothing is answered until it serves"]
pub struct Listening {
    listener: TcpListener,
    address: SocketAddr,
    path: String,
    service: HttpService,
}

impl Listening {
    /// The address that is listened on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The endpoint.
    pub fn url(&self) -> String {
        format!("http://{}{}", self.address, self.path)
    }

    /// Serves until the server is [shut down](Server::shutdown_on). The port then closes, and
    /// running calls get their [grace](Server::grace).
    ///
    /// # Errors
    ///
    /// None at present: a connection that cannot be accepted is tried again.
    pub async fn serve(self) -> Result<(), McpError> {
        let Self {
            listener,
            path,
            service,
            ..
        } = self;
        let shared = service.shared();
        let serve = connection::accept_all(listener, service.clone().only_at(&path));
        let stop = async {
            stop_signal(shared.server.shutdown.as_ref()).await;
            service.shutdown().await;
            tokio::time::sleep(FLUSH_TIMEOUT).await;
        };
        tokio::select! {
            biased;
            () = stop => Ok(()),
            () = serve => {
                // A call can outlive its connection.
                service.shutdown().await;
                Ok(())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ToolManager;

    /// No port is opened here.
    #[test]
    fn only_loopback_is_served_without_authentication() {
        let server = || Server::new(ToolManager::builder().build().unwrap()).http();
        let check = |server: HttpServer, addresses: &[&str]| {
            let addresses: Vec<_> = addresses
                .iter()
                .map(|address| address.parse().unwrap())
                .collect();
            server.check_exposure(&addresses)
        };
        assert_eq!(
            check(
                server(),
                &["127.0.0.1:1", "[::1]:1", "[::ffff:127.0.0.1]:1"]
            ),
            Ok(())
        );
        for exposed in ["0.0.0.0:1", "[::]:1", "192.0.2.1:1"] {
            let error = check(server(), &["127.0.0.1:1", exposed]).unwrap_err();
            assert!(error.to_string().contains(exposed), "{error}");
            assert_eq!(
                check(server().bearer_token("ada", "secret"), &[exposed]),
                Ok(())
            );
            assert_eq!(
                check(server().authenticate(|_, _| async { None }), &[exposed]),
                Ok(())
            );
            assert_eq!(
                check(server().allow_unauthenticated(true), &[exposed]),
                Ok(())
            );
        }
    }
}
