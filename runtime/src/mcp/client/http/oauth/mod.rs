//! Logging in to a server with OAuth 2.1: the settings.

mod authorizer;
mod redirect;
mod storage;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

pub(super) use authorizer::{Authorizer, Challenge};

use crate::mcp::{McpError, McpErrorKind};

type LoginHook = dyn Fn(&str) + Send + Sync;

/// How a [`Remote`](crate::mcp::Remote) gets its tokens. It finds the authorization server and the scopes by itself, when
/// the server first asks for a token, and renews a token when the server refuses it.
///
/// ```no_run
/// use tooldef::mcp::{OAuth, Remote};
///
/// # async fn run(tools: tooldef::ToolManager) -> Result<(), tooldef::mcp::McpError> {
/// let crm = Remote::url("https://crm.example.com/mcp")
///     .oauth(OAuth::new().token_folder("tokens"))
///     .on_login(|url| println!("Open {url}"));
/// crm.login().await?; // once; later runs find the tokens
/// let connection = crm.connect(&tools).await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct OAuth {
    client_id: Option<String>,
    client_secret: Option<String>,
    client_metadata_url: Option<String>,
    /// The program logs in as itself, with no person.
    is_machine: bool,
    issuer: Option<String>,
    scopes: Vec<String>,
    redirect_port: u16,
    token_folder: Option<PathBuf>,
}

impl OAuth {
    /// A person logs in with a browser. The client registers itself, unless it is given an id.
    pub fn new() -> Self {
        Self::default()
    }

    /// The program logs in as itself, by the client credentials grant.
    ///
    /// ```
    /// # use tooldef::mcp::{OAuth, Remote};
    /// # let secret = "a-long-random-secret";
    /// let oauth = OAuth::client_credentials("reports", secret).issuer("https://login.example.com");
    /// let crm = Remote::url("https://crm.example.com/mcp").oauth(oauth);
    /// ```
    pub fn client_credentials(id: impl Into<String>, secret: impl Into<String>) -> Self {
        let mut oauth = Self::new().client_id(id).client_secret(secret);
        oauth.is_machine = true;
        oauth
    }

    /// The id of a client that was registered beforehand.
    pub fn client_id(mut self, id: impl Into<String>) -> Self {
        self.client_id = Some(id.into());
        self
    }

    /// That client's secret. Set the [`issuer`](Self::issuer) too, or the MCP server chooses who gets it.
    pub fn client_secret(mut self, secret: impl Into<String>) -> Self {
        self.client_secret = Some(secret.into());
        self
    }

    /// The URL of a document that describes this client, as its id where the authorization server takes one.
    pub fn client_metadata_url(mut self, url: impl Into<String>) -> Self {
        self.client_metadata_url = Some(url.into());
        self
    }

    /// Refuses any authorization server but this one.
    pub fn issuer(mut self, issuer: impl Into<String>) -> Self {
        self.issuer = Some(issuer.into());
        self
    }

    /// The scopes to ask for at first, in place of those that the server suggests.
    pub fn scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.scopes = scopes.into_iter().map(Into::into).collect();
        self
    }

    /// Has the browser come back to `http://localhost:PORT/callback`. By default it is a free port.
    pub fn redirect_port(mut self, port: u16) -> Self {
        self.redirect_port = port;
        self
    }

    /// Keeps the tokens in this folder, in a file that only the user can read. By default they are in memory.
    pub fn token_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.token_folder = Some(folder.into());
        self
    }

    /// The same, in the folder where `tooldef login` keeps a person's.
    pub(in crate::mcp::client) fn in_user_folder(mut self) -> Self {
        if !self.is_machine {
            self.token_folder = storage::user_folder();
        }
        self
    }
}

impl fmt::Debug for OAuth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OAuth")
            .field("client_id", &self.client_id)
            .field("scopes", &self.scopes)
            .finish_non_exhaustive()
    }
}

/// What an endpoint knows of logging in.
#[derive(Clone, Default)]
pub(in crate::mcp::client) struct Login {
    pub(super) authorizer: Option<Arc<Authorizer>>,
    pub(in crate::mcp::client) hook: Option<Arc<LoginHook>>,
}

impl Login {
    pub(in crate::mcp::client) fn set_up(&mut self, url: &str, oauth: OAuth) {
        self.authorizer = Some(Arc::new(Authorizer::new(url.to_owned(), oauth)));
    }

    pub(in crate::mcp::client) async fn run(&self) -> Result<(), McpError> {
        let Some(authorizer) = &self.authorizer else {
            return Err(McpError::config("it is not reached over HTTP with OAuth"));
        };
        let done = authorizer.login(self.hook.clone()).await;
        done.map_err(|failure| McpError::new(McpErrorKind::Unauthorized, failure.to_string()))
    }
}
