//! `ClientBuilder`: the settings of a client, and their checks.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use serde_json::Value;

use super::body::Options;
use super::endpoint::{Endpoint, Provider};
use super::secrets::Secrets;
use super::{Client, Inner, setup};
use crate::format::{Family, Format};
use crate::json::Json;
use crate::model::ModelError;
use crate::tool::RetryPolicy;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// Collects the settings of a [`Client`], which has an example.
#[derive(Clone)]
#[must_use]
pub struct ClientBuilder {
    options: Options,
    base_url: Option<String>,
    api_key: Option<String>,
    headers: Vec<(String, String)>,
    stream: Option<bool>,
    retry: RetryPolicy,
    timeout: Duration,
    max_response_bytes: usize,
}

impl ClientBuilder {
    pub(super) fn new(format: Format, model: String) -> Self {
        Self {
            options: Options {
                format,
                model,
                max_tokens: None,
                temperature: None,
                extra: Vec::new(),
            },
            base_url: None,
            api_key: None,
            headers: Vec::new(),
            stream: None,
            retry: RetryPolicy::new()
                .attempts(4)
                .backoff(Duration::from_millis(500), Duration::from_secs(20)),
            timeout: Duration::from_secs(600),
            max_response_bytes: 64 << 20,
        }
    }

    /// Where the API is, as the provider's own SDK takes it: `http://127.0.0.1:8080/v1`, say.
    /// By default `OPENAI_BASE_URL` or its like, and then the provider's own address.
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.base_url = Some(url.into());
        self
    }

    /// The key. By default `OPENAI_API_KEY` or its like. An empty one sends none.
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.api_key = Some(key.into());
        self
    }

    /// Sends this header too, in place of any of that name.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Whether responses are streamed. By default they are when a request is watched.
    pub fn stream(mut self, stream: bool) -> Self {
        self.stream = Some(stream);
        self
    }

    /// The most tokens of one turn. By default the provider's limit, and 8,192 for Anthropic, which has none.
    pub fn max_tokens(mut self, tokens: u32) -> Self {
        self.options.max_tokens = Some(tokens);
        self
    }

    /// The sampling temperature. By default none is sent, which is best for Anthropic, whose SDK no longer has one.
    pub fn temperature(mut self, temperature: f64) -> Self {
        self.options.temperature = Some(temperature);
        self
    }

    /// Sets any other member of the request's body, such as `thinking`. An object is merged with the
    /// one that is there, and `null` takes a member out.
    pub fn option(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.options
            .extra
            .push((key.into(), Json::from(&value.into())));
        self
    }

    /// When a failed request is sent again. By default 4 attempts, from 500 ms apart, or after the
    /// server's `Retry-After` if that is at most a minute. `retry_if` finds the [`ModelError`] with `downcast_ref`.
    pub fn retry(mut self, policy: RetryPolicy) -> Self {
        self.retry = policy;
        self
    }

    /// How long the server may be silent, before its response or in the middle of it. 10 minutes by default.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// The size of one response, streamed or not. 64 MiB by default.
    pub fn max_response_bytes(mut self, bytes: usize) -> Self {
        self.max_response_bytes = bytes;
        self
    }

    /// Makes the client. Nothing is sent yet.
    ///
    /// # Errors
    ///
    /// If the format has no HTTP API here, if the provider's own address is used without a key, or
    /// if a setting is unusable.
    pub fn build(self) -> Result<Client, ModelError> {
        self.check()?;
        let provider = Provider::of(&self.options.format)?;
        let base_url = self.base_url.clone().or_else(|| provider.url_from_env());
        let key = self.api_key.clone().or_else(|| provider.key_from_env());
        let key = key.as_deref().map(str::trim).filter(|key| !key.is_empty());
        if key.is_none() && base_url.is_none() && self.headers.is_empty() {
            provider.check_keyless()?;
        }
        let endpoint = Endpoint::new(&provider, base_url.as_deref(), &self.options)?;

        let mut http = reqwest::Client::builder()
            .user_agent(concat!("tooldef/", env!("CARGO_PKG_VERSION")))
            // A redirect would take a key in a header of the provider's own to wherever it points.
            .redirect(Policy::none())
            .connect_timeout(self.timeout.min(CONNECT_TIMEOUT))
            .read_timeout(self.timeout);
        if endpoint.is_loopback() {
            http = http.no_proxy();
            if endpoint.url(false).scheme() == "http" {
                // A local model should not need the system's certificates, which are slow to read and may be missing.
                http = http.tls_certs_only([]);
            }
        }
        Ok(Client(Arc::new(Inner {
            http: http.build().map_err(|error| {
                setup(format!(
                    "cannot set up HTTP: {}",
                    crate::http_client::causes(error)
                ))
            })?,
            headers: self.header_map(key)?,
            secrets: Secrets::new(key, &self.headers, &endpoint.url(false)),
            endpoint,
            options: self.options,
            stream: self.stream,
            retry: self.retry,
            max_response_bytes: self.max_response_bytes,
        })))
    }

    fn check(&self) -> Result<(), ModelError> {
        let faults = [
            (
                self.options.model.trim().is_empty(),
                "the model needs a name",
            ),
            (
                self.retry.attempts == 0,
                "the retry policy needs at least 1 attempt",
            ),
            (
                self.options.max_tokens == Some(0),
                "`max_tokens` must be at least 1",
            ),
            (
                self.options.temperature.is_some_and(|it| !it.is_finite()),
                "the temperature must be a finite number",
            ),
        ];
        faults
            .into_iter()
            .find(|(found, _)| *found)
            .map_or(Ok(()), |(_, fault)| Err(setup(fault)))
    }

    fn header_map(&self, key: Option<&str>) -> Result<HeaderMap, ModelError> {
        let format = &self.options.format;
        let mut headers = HeaderMap::new();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if format.family() == Some(Family::Anthropic) {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        if let Some(key) = key {
            let (name, value) = match format.family() {
                Some(Family::Anthropic) => ("x-api-key", key.to_owned()),
                Some(Family::Gemini) if format.name() != Format::VERTEX.name() => {
                    ("x-goog-api-key", key.to_owned())
                }
                _ => ("authorization", format!("Bearer {key}")),
            };
            headers.insert(name, sensitive(&value, "the API key")?);
        }
        for (name, value) in &self.headers {
            // A name that is no name may be a whole header line, with its key.
            let name = HeaderName::try_from(name)
                .map_err(|_| setup("a header's name has a character that HTTP does not allow"))?;
            let value = sensitive(value, &format!("the header `{name}`"))?;
            headers.insert(name, value);
        }
        Ok(headers)
    }
}

fn sensitive(text: &str, what: &str) -> Result<HeaderValue, ModelError> {
    let value = HeaderValue::from_str(text).ok().filter(|_| text.is_ascii());
    let mut value =
        value.ok_or_else(|| setup(format!("{what} has a character that a header cannot hold")))?;
    value.set_sensitive(true);
    Ok(value)
}

impl fmt::Debug for ClientBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientBuilder")
            .field("format", &self.options.format)
            .field("model", &self.options.model)
            .finish_non_exhaustive()
    }
}
