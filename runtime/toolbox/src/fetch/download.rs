//! Getting a URL's bytes, with every hop judged by the address policy.

use std::net::SocketAddr;
use std::{future, io};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::{self, HeaderValue};
use reqwest::{Client, Response};
use tooldef::ToolError;
use url::Url;

use super::Format;
use super::content::{self, MediaType};
use crate::address::AddressPolicy;
use crate::http;

pub(super) const MAX_URL: usize = 8192;
const MAX_ERROR_BYTES: u64 = 64 << 10;
const ACCEPT: &str = "text/html, application/xhtml+xml, text/*;q=0.9, */*;q=0.8";

tokio::task_local! {
    /// Where the request that is being sent may connect.
    static VETTED: Vec<SocketAddr>;
}

/// Answers with the addresses that the policy passed, so that a name cannot resolve anew to others.
struct Vetted;

impl Resolve for Vetted {
    fn resolve(&self, _: Name) -> Resolving {
        let addresses = VETTED.try_with(|vetted| Box::new(vetted.clone().into_iter()) as Addrs);
        Box::pin(future::ready(addresses.map_err(Into::into)))
    }
}

#[derive(Clone, Debug)]
pub(super) struct Downloader {
    client: Client,
    pub(super) policy: AddressPolicy,
    pub(super) max_bytes: u64,
    pub(super) max_redirects: usize,
    pub(super) user_agent: Option<HeaderValue>,
}

pub(super) struct Download {
    pub(super) url: Url,
    pub(super) redirected: bool,
    pub(super) media_type: MediaType,
    pub(super) body: Vec<u8>,
}

impl Download {
    /// By its content, since servers give PDFs any type, and error pages the type of a PDF.
    pub(super) fn is_pdf(&self) -> bool {
        self.body.trim_ascii_start().starts_with(b"%PDF-")
    }
}

impl Downloader {
    pub(super) fn new() -> io::Result<Self> {
        // A proxy would look the name up again, and a kept connection may have passed another policy.
        let client = http::client(|client| {
            (client.no_proxy().pool_max_idle_per_host(0)).dns_resolver(Vetted)
        })?;
        Ok(Self {
            client,
            policy: AddressPolicy::new(),
            max_bytes: 10 << 20,
            max_redirects: 10,
            user_agent: None,
        })
    }

    pub(super) async fn get(&self, url: &str) -> Result<Download, ToolError> {
        let refused = |cause| ToolError::new(format!("Cannot fetch that: {cause}."));
        let (mut url, mut addresses) = self.vet(url).await.map_err(refused)?;
        for redirects in 0..=self.max_redirects {
            let response = self.send(&url, addresses).await?;
            let location = http::text_of(response.headers(), header::LOCATION);
            let moved = matches!(response.status().as_u16(), 301..=303 | 307 | 308);
            if !moved || location.is_empty() {
                return self.receive(url, redirects > 0, response).await;
            }
            if redirects == self.max_redirects {
                break;
            }
            let next = url.join(&location).map_or(location, String::from);
            (url, addresses) = self.vet(&next).await.map_err(|cause| {
                let next = http::line(&next, 200);
                ToolError::new(format!("Cannot follow the redirect to {next}: {cause}."))
            })?;
        }
        Err(ToolError::new(format!(
            "The page redirects more than {} times.",
            self.max_redirects
        )))
    }

    async fn vet(&self, url: &str) -> Result<(Url, Vec<SocketAddr>), String> {
        self.policy.check_url(url).map_err(|e| e.to_string())?;
        let url = Url::parse(url).map_err(|e| e.to_string())?;
        if url.as_str().len() > MAX_URL {
            return Err(format!("the URL is longer than {MAX_URL} characters"));
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err("a URL may not hold a user name or password".into());
        }
        let port = url.port_or_known_default().unwrap_or_default();
        let addresses = self.policy.resolve(host(&url), port).await;
        Ok((url, addresses.map_err(|e| e.to_string())?))
    }

    async fn send(&self, url: &Url, addresses: Vec<SocketAddr>) -> Result<Response, ToolError> {
        let mut request = self.client.get(url.clone()).header(header::ACCEPT, ACCEPT);
        if let Some(agent) = &self.user_agent {
            request = request.header(header::USER_AGENT, agent);
        }
        let response = VETTED.scope(addresses, async { request.send().await });
        response.await.map_err(|e| http::broken(host(url), e))
    }

    async fn receive(
        &self,
        url: Url,
        redirected: bool,
        response: Response,
    ) -> Result<Download, ToolError> {
        let (status, headers) = (response.status(), response.headers().clone());
        let media_type = MediaType::parse(&http::text_of(&headers, header::CONTENT_TYPE));
        let limit = if status.is_success() {
            media_type.may_be_text()?;
            self.max_bytes
        } else {
            self.max_bytes.min(MAX_ERROR_BYTES)
        };
        let who = host(&url).to_owned();
        let download = http::read(&who, response, limit)
            .await
            .map(|body| Download {
                url,
                redirected,
                media_type,
                body,
            });
        if status.is_success() {
            return download;
        }
        let page = download.and_then(|page| content::read(&page, Format::Text, false));
        let said = page.map(|page| page.text).unwrap_or_default();
        Err(http::failure(&who, status, &headers, &said))
    }
}

fn host(url: &Url) -> &str {
    url.host_str().unwrap_or_default()
}
