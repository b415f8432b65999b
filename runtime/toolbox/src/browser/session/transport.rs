//! HTTP to the driver, with a cap on replies and no URL in any error.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use reqwest::{Client, Method};
use serde::Deserialize;
use serde_json::Value;
use tooldef::ToolError;
use url::Url;

use crate::browser::fault::{Fault, Weight};
use crate::http;

const WHO: &str = "the driver";
const MAX_REPLY_BYTES: u64 = 32 << 20;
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

pub(super) struct Transport {
    endpoint: Endpoint,
    client: Client,
}

#[derive(Deserialize)]
struct Reply {
    value: Value,
}

impl Transport {
    pub(super) fn new(endpoint: Endpoint) -> Result<Self, Fault> {
        let client = http::client(|mut client| {
            if endpoint.is_local {
                client = client.no_proxy().tls_certs_only([]);
            }
            client.connect_timeout(CONNECT_TIME)
        });
        let client = client.map_err(|error| Fault::new(error.to_string()))?;
        Ok(Self { endpoint, client })
    }

    /// The `value` of the reply to a command.
    pub(super) async fn send(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Value, Fault> {
        let mut url = self.endpoint.url.clone();
        url.set_path(&format!("{}{path}", url.path()));
        let mut request = self.client.request(method, url);
        if path == "session" {
            request = request.timeout(AFTERWARDS_TIME);
        }
        if let Some(authorization) = &self.endpoint.authorization {
            request = request.header(AUTHORIZATION, authorization);
        }
        if let Some(body) = body {
            request = request.header(CONTENT_TYPE, "application/json; charset=utf-8");
            request = request.body(body.to_string());
        }
        let lost = |error: ToolError| Fault::of(Weight::Browser, Fault::from(error).message);
        let response = request.send().await;
        let response = response.map_err(|error| lost(http::broken(WHO, error)))?;
        let status = response.status();
        let body = match http::read(WHO, response, MAX_REPLY_BYTES).await {
            Err(error) if error.is_transient() => return Err(lost(error)),
            body => body?,
        };
        let Ok(Reply { value }) = serde_json::from_slice(&body) else {
            let said = String::from_utf8_lossy(&body);
            return Err(Fault::new(format!("{WHO} answered {status}: {said}")));
        };
        if status.is_success() {
            return Ok(value);
        }
        let text = |key: &str| value[key].as_str().unwrap_or_default();
        Err(Fault::from_driver(text("error"), text("message")))
    }

    /// On a thread with a runtime of its own, since the caller's may be what is being dropped.
    pub(super) fn delete_later(&self, path: String) {
        let endpoint = self.endpoint.clone();
        let delete = async move {
            if let Ok(transport) = Self::new(endpoint) {
                let delete = transport.send(Method::DELETE, &path, None);
                _ = tokio::time::timeout(AFTERWARDS_TIME, delete).await;
            }
        };
        _ = std::thread::Builder::new().spawn(move || {
            let mut builder = tokio::runtime::Builder::new_current_thread();
            (builder.enable_all().build()).map(|runtime| runtime.block_on(delete))
        });
    }
}
