//! HTTP to the driver, with a cap on replies and no URL in any error.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderValue, Method, Request, Response};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use thirtyfour::error::{WebDriverError, WebDriverResult};
use thirtyfour::session::http::{Body, HttpClient};
use url::Url;

use crate::browser::fault::Fault;

const MAX_REPLY_BYTES: usize = 32 << 20;
const CONNECT_TIME: Duration = Duration::from_secs(30);
/// For what goes on after its call has ended. A server may queue it behind a page that is loading.
const AFTERWARDS_TIME: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub(in crate::browser) struct Endpoint {
    /// Ends in `/`, and has no user or password.
    url: Url,
    authorization: Option<HeaderValue>,
    is_local: bool,
}

impl Endpoint {
    pub(super) fn local(port: u16) -> Result<Self, Fault> {
        let endpoint = Self::remote(&format!("http://127.0.0.1:{port}")).map_err(Fault::new)?;
        Ok(Self {
            is_local: true,
            ..endpoint
        })
    }

    pub(super) fn remote(url: &str) -> Result<Self, String> {
        let mut url = (Url::parse(url).ok())
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or("`remote` must be an http or https URL")?;
        let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let token = BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(&login)));
        let mut authorization = HeaderValue::try_from(format!("Basic {token}")).ok();
        authorization.iter_mut().for_each(|h| h.set_sensitive(true));
        _ = url.set_username("");
        _ = url.set_password(None);
        url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
        Ok(Self {
            url,
            authorization: authorization.filter(|_| login != ":"),
            is_local: false,
        })
    }
}

#[derive(Clone)]
pub(in crate::browser) struct Transport {
    endpoint: Endpoint,
    client: reqwest::Client,
}

impl Transport {
    pub(super) fn new(endpoint: Endpoint) -> WebDriverResult<Self> {
        let mut builder = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIME);
        if endpoint.is_local {
            builder = builder.no_proxy().tls_certs_only([]);
        }
        let client = builder.build().map_err(unreachable)?;
        Ok(Self { endpoint, client })
    }

    pub(super) fn url(&self) -> &Url {
        &self.endpoint.url
    }

    /// Sends a command that holds a secret. thirtyfour would write it to the debug log.
    pub(in crate::browser) async fn post_unlogged(
        &self,
        url: Url,
        body: &Value,
    ) -> WebDriverResult<()> {
        let reply = self.exchange(Method::POST, url, Some(body)).await?;
        if reply.status().is_success() {
            return Ok(());
        }
        let text = String::from_utf8_lossy(reply.body()).into_owned();
        Err(WebDriverError::parse(reply.status().as_u16(), text))
    }

    pub(super) async fn delete(&self, url: Url) {
        _ = self.exchange(Method::DELETE, url, None).await;
    }

    /// On a thread with a runtime of its own, since the caller's may be what is being dropped.
    pub(super) fn delete_later(&self, url: Url) {
        let endpoint = self.endpoint.clone();
        let delete = async move {
            if let Ok(transport) = Self::new(endpoint) {
                _ = tokio::time::timeout(AFTERWARDS_TIME, transport.delete(url)).await;
            }
        };
        _ = std::thread::Builder::new().spawn(move || {
            let mut builder = tokio::runtime::Builder::new_current_thread();
            (builder.enable_all().build()).map(|runtime| runtime.block_on(delete))
        });
    }

    async fn exchange(
        &self,
        method: Method,
        url: Url,
        body: Option<&Value>,
    ) -> WebDriverResult<Response<Bytes>> {
        let opens_session = url.path().ends_with("/session");
        let mut request = self.client.request(method, url);
        if opens_session {
            request = request.timeout(AFTERWARDS_TIME);
        }
        if let Some(authorization) = &self.endpoint.authorization {
            request = request.header(AUTHORIZATION, authorization);
        }
        if let Some(body) = body {
            request = request.header(CONTENT_TYPE, "application/json; charset=utf-8");
            request = request.body(body.to_string());
        }
        let mut reply = request.send().await.map_err(unreachable)?;
        let mut body = Vec::new();
        while let Some(chunk) = reply.chunk().await.map_err(unreachable)? {
            if body.len() + chunk.len() > MAX_REPLY_BYTES {
                let fault = format!("the answer is larger than {MAX_REPLY_BYTES} bytes");
                return Err(WebDriverError::RequestFailed(fault));
            }
            body.extend_from_slice(&chunk);
        }
        let mut response = Response::new(body.into());
        *response.status_mut() = reply.status();
        Ok(response)
    }
}

#[async_trait::async_trait]
impl HttpClient for Transport {
    async fn send(&self, request: Request<Body<'_>>) -> WebDriverResult<Response<Bytes>> {
        let url = Url::parse(&request.uri().to_string()).map_err(WebDriverError::InvalidUrl)?;
        let body = match request.body() {
            Body::Json(body) => Some(*body),
            Body::Empty => None,
        };
        self.exchange(request.method().clone(), url, body).await
    }

    async fn new(&self) -> Arc<dyn HttpClient> {
        Arc::new(self.clone())
    }
}

fn unreachable(error: reqwest::Error) -> WebDriverError {
    let error = error.without_url();
    let mut cause: &dyn Error = &error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    WebDriverError::HttpError(format!("the driver cannot be reached: {cause}"))
}
