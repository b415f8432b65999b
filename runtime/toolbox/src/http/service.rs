//! A web API at an address that the host chose.

use std::{fmt, io};

use reqwest::header::HeaderMap;
use reqwest::{Client, Method, RequestBuilder, StatusCode};
use tooldef::ToolError;
use url::{Host, Url};

const MAX_BYTES: u64 = 4 << 20;

#[derive(Clone)]
pub(crate) struct Service {
    name: &'static str,
    base: Url,
    client: Client,
}

pub(crate) struct Answer {
    name: &'static str,
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Vec<u8>,
}

impl Service {
    pub(crate) fn new(name: &'static str, base_url: &str) -> io::Result<Self> {
        // The URL is not quoted, since it may hold a password.
        let base = (Url::parse(base_url).ok())
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| {
                let fault = format!("the base URL of {name} must be a whole http or https URL");
                io::Error::new(io::ErrorKind::InvalidInput, fault)
            })?;
        // A proxy would take this for its own machine.
        let local = match base.host() {
            Some(Host::Ipv4(ip)) => ip.is_loopback(),
            Some(Host::Ipv6(ip)) => ip.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        };
        let client = super::client(|client| if local { client.no_proxy() } else { client })?;
        Ok(Self { name, base, client })
    }

    /// A request for `path` under the base URL.
    pub(crate) fn request(
        &self,
        method: Method,
        path: &str,
        query: &[(&str, &str)],
    ) -> RequestBuilder {
        let mut url = self.base.clone();
        let folder = self.base.path().trim_end_matches('/');
        url.set_path(&format!("{folder}/{path}"));
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        self.client.request(method, url)
    }

    pub(crate) async fn send(&self, request: RequestBuilder) -> Result<Answer, ToolError> {
        let name = self.name;
        let response = request.send().await.map_err(|e| super::broken(name, e))?;
        let (status, headers) = (response.status(), response.headers().clone());
        let body = match super::read(name, response, MAX_BYTES).await {
            // The status says more than a fault in the page that came with it.
            Err(_) if !status.is_success() => Vec::new(),
            body => body?,
        };
        Ok(Answer {
            name,
            status,
            headers,
            body,
        })
    }
}

impl Answer {
    pub(crate) fn failure(&self, said: &str) -> ToolError {
        super::failure(self.name, self.status, &self.headers, said)
    }

    pub(crate) fn unreadable(&self, cause: impl fmt::Display) -> ToolError {
        let (name, cause) = (self.name, super::line(&cause.to_string(), 200));
        ToolError::new(format!("The answer from {name} cannot be read: {cause}."))
    }
}

impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.base.origin().ascii_serialization().fmt(f)
    }
}
