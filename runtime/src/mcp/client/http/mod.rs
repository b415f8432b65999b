//! Reaching a server over streamable HTTP.

mod failure;
#[cfg(feature = "oauth")]
mod oauth;
mod requests;

use std::sync::Arc;
use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use reqwest::Url;
use reqwest::redirect::Policy;
use rmcp::RoleClient;
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, Transport};
use tokio::sync::{Mutex, Notify};

pub(super) use failure::Failure;
#[cfg(feature = "oauth")]
pub(super) use oauth::Login;
#[cfg(feature = "oauth")]
pub use oauth::OAuth;

use crate::ToolError;
use crate::mcp::McpError;
use crate::tool::BoxFuture;
use requests::Requests;

/// Shorter than servers keep an idle connection: a call that is lost on a stale one cannot be repeated.
const IDLE: Duration = Duration::from_secs(2);
const MAX_REDIRECTS: usize = 5;

#[derive(Clone)]
pub(super) struct Endpoint {
    pub(super) url: String,
    pub(super) headers: Vec<(String, String)>,
    token: Option<Arc<Token>>,
    #[cfg(feature = "oauth")]
    pub(super) login: Login,
}

type TokenHook = dyn Fn() -> BoxFuture<'static, Result<String, ToolError>> + Send + Sync;

/// A hook, and the token that it last gave.
struct Token {
    hook: Box<TokenHook>,
    current: Mutex<Option<String>>,
}

impl Token {
    /// The token in use, or a new one if that is the one that was `refused`.
    async fn get(&self, refused: Option<&str>) -> Result<String, Failure> {
        let mut current = self.current.lock().await;
        match current.as_deref() {
            Some(token) if Some(token) != refused => Ok(token.to_owned()),
            _ => {
                let token = (self.hook)()
                    .await
                    .map_err(|error| Failure::NoToken(error.to_string()))?;
                Ok(current.insert(token.trim().to_owned()).clone())
            }
        }
    }
}

impl Endpoint {
    pub(super) fn new(url: String) -> Self {
        Self {
            url,
            headers: Vec::new(),
            token: None,
            #[cfg(feature = "oauth")]
            login: Login::default(),
        }
    }

    pub(super) fn host(&self) -> String {
        let url = Url::parse(&self.url).ok();
        url.as_ref()
            .and_then(Url::host_str)
            .unwrap_or("?")
            .to_owned()
    }

    pub(super) fn set_token(&mut self, hook: Box<TokenHook>) {
        let current = Mutex::default();
        self.token = Some(Arc::new(Token { hook, current }));
    }

    pub(super) fn transport(
        &self,
        list_changed: Arc<Notify>,
    ) -> Result<impl Transport<RoleClient> + use<>, McpError> {
        let url = Url::parse(&self.url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            McpError::config("its URL must be a whole one, with http:// or https://")
        })?;
        let mut client = reqwest::Client::builder()
            .user_agent(concat!(
                env!("CARGO_PKG_NAME"),
                "/",
                env!("CARGO_PKG_VERSION")
            ))
            .default_headers(self.header_map()?)
            .pool_idle_timeout(IDLE)
            .redirect(same_origin(&url));
        if matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            client = client.no_proxy();
        }
        let client = client
            .build()
            .map_err(|error| McpError::config(crate::http_client::causes(error)))?;

        // A call's stream that cannot be resumed must fail, not wait for the timeout.
        let mut resuming = ExponentialBackoff::default();
        (resuming.max_times, resuming.base_duration) = (Some(3), Duration::from_millis(250));
        // The manager does the limiting.
        let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
            .max_concurrent_requests(usize::MAX);
        config.retry_config = Arc::new(resuming);
        let requests = Requests {
            client,
            token: self.token.clone(),
            #[cfg(feature = "oauth")]
            login: if self.has_authorization_header() {
                oauth::Login::default()
            } else {
                self.login.clone()
            },
            list_changed,
        };
        Ok(StreamableHttpClientTransport::with_client(requests, config))
    }

    #[cfg(feature = "oauth")]
    fn has_authorization_header(&self) -> bool {
        self.headers
            .iter()
            .any(|(name, _)| name.eq_ignore_ascii_case("authorization"))
    }

    fn header_map(&self) -> Result<HeaderMap, McpError> {
        let header = |(name, value): &(String, String)| match (
            HeaderName::try_from(name),
            HeaderValue::try_from(value),
        ) {
            (Ok(name), Ok(mut value)) => {
                value.set_sensitive(true);
                Ok((name, value))
            }
            _ => Err(McpError::config(format!(
                "the header {name:?} has a name or a value that HTTP does not allow"
            ))),
        };
        self.headers.iter().map(header).collect()
    }
}

/// Headers hold secrets, so they must not follow a redirect to another server.
fn same_origin(url: &Url) -> Policy {
    let origin = url.origin();
    Policy::custom(move |attempt| {
        let keeps_body = matches!(
            attempt.status(),
            StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT
        );
        if keeps_body
            && attempt.url().origin() == origin
            && attempt.previous().len() <= MAX_REDIRECTS
        {
            attempt.follow()
        } else {
            attempt.stop()
        }
    })
}
