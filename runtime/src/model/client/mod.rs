//! One HTTP client for every API, since the formats already know how they differ.

mod body;
mod builder;
mod endpoint;
mod failure;
mod secrets;

use std::fmt;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use reqwest::header::{CONTENT_TYPE, HeaderMap};

pub use builder::ClientBuilder;

use super::{Model, ModelError, ModelErrorKind, Request, Update};
use crate::format::{Format, FormatErrorKind, STREAM_ENDED, Turn};
use crate::http_client::Body;
use crate::tool::{RetryPolicy, ToolError};
use body::Options;
use endpoint::Endpoint;
use secrets::Secrets;

/// The most of an error's body that is read.
const MAX_ERROR_BYTES: usize = 64 << 10;
/// Enough of a body to tell a stream from a whole response.
const SNIFFED_BYTES: usize = 16;

/// A model behind OpenAI's Chat Completions or Responses, Anthropic's Messages or Gemini's API.
///
/// The [`Format`] chooses the API. A text protocol such as [`Format::REACT`] goes through Chat
/// Completions, for models that have no tool calling of their own. Clones share their connections.
///
/// It retries what may pass: 408, 429, 5xx, timeouts and broken connections or streams. It follows no
/// redirect, and neither its errors nor its `Debug` show a key.
///
/// ```
/// use tooldef::Format;
/// use tooldef::model::Client;
///
/// let model = Client::builder(Format::LLAMA_CPP, "smollm2").base_url("http://127.0.0.1:8080/v1").build()?;
/// # Ok::<(), tooldef::model::ModelError>(())
/// ```
#[derive(Clone)]
pub struct Client(Arc<Inner>);

struct Inner {
    http: reqwest::Client,
    endpoint: Endpoint,
    headers: HeaderMap,
    options: Options,
    stream: Option<bool>,
    retry: RetryPolicy,
    max_response_bytes: usize,
    secrets: Secrets,
}

impl Client {
    /// A client with default settings, whose base URL and key come from the usual variables.
    ///
    /// # Errors
    ///
    /// As for [`ClientBuilder::build`].
    pub fn from_env(format: Format, model: impl Into<String>) -> Result<Self, ModelError> {
        Self::builder(format, model).build()
    }

    /// Starts a client for the model of this name.
    pub fn builder(format: Format, model: impl Into<String>) -> ClientBuilder {
        ClientBuilder::new(format, model.into())
    }
}

impl Model for Client {
    fn format(&self) -> Format {
        self.0.options.format
    }

    async fn complete(&self, request: Request) -> Result<Turn, ModelError> {
        let mut work = pin!(self.0.complete(&request));
        // tokio has no way to ask whether its drivers are on, short of the panic.
        poll_fn(|cx| {
            catch_unwind(AssertUnwindSafe(|| work.as_mut().poll(cx))).unwrap_or_else(|panic| {
                let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                if !text.is_some_and(|text: &str| text.contains("Tokio 1.x")) {
                    std::panic::resume_unwind(panic);
                }
                Poll::Ready(Err(setup("the client needs a tokio runtime with timers and I/O, which `enable_all` on the runtime's builder turns on")))
            })
        })
        .await
    }
}

impl Inner {
    async fn complete(&self, request: &Request) -> Result<Turn, ModelError> {
        let stream = self.stream.unwrap_or(request.is_watched());
        let body = self.options.body(request, stream)?;
        let mut attempt = 1;
        loop {
            let mut error = match self.attempt(request, &body, stream).await {
                Ok(turn) => return Ok(turn),
                Err(error) => error,
            };
            error.message = self.secrets.hide(&error.message);
            let wait = (attempt < self.retry.attempts)
                .then(|| self.retry.wait_after(attempt, &for_policy(&error), true));
            let Some(wait) = wait.flatten() else {
                if attempt > 1 {
                    error.message = format!("the request failed after {attempt} attempts: {error}");
                }
                return Err(error);
            };
            tracing::warn!(target: "tooldef", attempt, ?wait, %error, "a request to a model failed, and is sent again");
            request.report(Update::Retry(error, wait));
            tokio::time::sleep(wait).await;
            attempt += 1;
        }
    }

    async fn attempt(
        &self,
        request: &Request,
        body: &str,
        stream: bool,
    ) -> Result<Turn, ModelError> {
        let post = self
            .http
            .post(self.endpoint.url(stream))
            .headers(self.headers.clone());
        let response = post
            .body(body.to_owned())
            .send()
            .await
            .map_err(|error| self.broken(error))?;
        let (status, headers) = (response.status(), response.headers().clone());
        let mut bytes = Vec::new();
        if !status.is_success() {
            // The status says enough if the body cannot be had.
            _ = Body::new(response, MAX_ERROR_BYTES)
                .read_to_end(&mut bytes)
                .await;
            return Err(self.refused(status, &headers, &String::from_utf8_lossy(&bytes)));
        }
        // Servers stream unasked, answer whole when asked to stream, and mislabel both.
        let mut body = Body::new(response, self.max_response_bytes);
        let unread = |error| self.unread(error);
        while bytes.len() < SNIFFED_BYTES && body.read_chunk(&mut bytes).await.map_err(unread)? {}
        if is_stream(&headers, &bytes) {
            return self.assemble(bytes, body, request).await;
        }
        body.read_to_end(&mut bytes).await.map_err(unread)?;
        self.parse(&bytes)
    }

    /// `chunk` is the start of the body, which has been read already.
    async fn assemble(
        &self,
        mut chunk: Vec<u8>,
        mut body: Body,
        request: &Request,
    ) -> Result<Turn, ModelError> {
        let mut assembler = self
            .options
            .format
            .assembler()?
            .reasoning(true)
            .max_bytes(self.max_response_bytes);
        let mut has_data = false;
        let read = loop {
            has_data |= chunk.contains(&b'{');
            for delta in assembler.push(&chunk).map_err(failure::in_response)? {
                request.report(Update::Delta(delta));
            }
            chunk.clear();
            match body.read_chunk(&mut chunk).await {
                Ok(true) => {}
                Ok(false) => break Ok(()),
                Err(error) => break Err(self.unread(error)),
            }
        };
        match (assembler.finish(), read) {
            // What fails after the last event has cost nothing.
            (Ok(turn), _) if has_data && turn.cut_off() != Some(STREAM_ENDED) => Ok(turn),
            (_, Err(error)) => Err(error),
            (Err(error), Ok(())) if error.kind() != FormatErrorKind::Malformed => {
                Err(failure::in_response(error))
            }
            _ => Err(ModelError::new(
                ModelErrorKind::Connection,
                "the stream ended before the response did",
            )),
        }
    }

    /// Reads a body that was not declared to be a stream.
    fn parse(&self, body: &[u8]) -> Result<Turn, ModelError> {
        let body = str::from_utf8(body).map_err(|_| malformed("it is not UTF-8"))?;
        let format = &self.options.format;
        if format.is_text_protocol() {
            // It would take a proxy's error page for the model's own words.
            _ = Format::OPENAI.parse(body).map_err(failure::in_response)?;
        }
        format.parse(body).map_err(failure::in_response)
    }
}

fn is_stream(headers: &HeaderMap, start: &[u8]) -> bool {
    let content_type = headers.get(CONTENT_TYPE);
    let start = start
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(start)
        .trim_ascii_start();
    match start.first() {
        Some(b'{' | b'[' | b'<') => false,
        _ => {
            ["data:", "event:", ":"]
                .iter()
                .any(|field| start.starts_with(field.as_bytes()))
                || content_type
                    .is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"))
        }
    }
}

fn for_policy(error: &ModelError) -> ToolError {
    let seen = ToolError::new(error.to_string()).with_source(error.clone());
    let seen = error
        .retry_after()
        .into_iter()
        .fold(seen, ToolError::with_retry_after);
    seen.with_transient(error.is_transient())
}

fn setup(message: impl Into<String>) -> ModelError {
    ModelError::new(ModelErrorKind::Setup, message)
}

fn malformed(problem: &str) -> ModelError {
    ModelError::new(
        ModelErrorKind::Malformed,
        format!("cannot read the response: {problem}"),
    )
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("format", &self.0.options.format)
            .field("model", &self.0.options.model)
            .field("url", &self.0.secrets.hide(&self.0.endpoint.to_string()))
            .finish_non_exhaustive()
    }
}
