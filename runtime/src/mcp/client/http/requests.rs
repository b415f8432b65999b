//! The HTTP requests behind rmcp's transport. Its own would round numbers, and cannot refresh a token.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderName, HeaderValue, Method, StatusCode};
use reqwest::{RequestBuilder, Response};
use rmcp::ErrorData;
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, JsonRpcRequest, ServerJsonRpcMessage,
};
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse,
};
use sse_stream::{Sse, SseStream};
use tokio::sync::Notify;

#[cfg(feature = "oauth")]
use super::oauth::{Authorizer, Challenge, Login};
use super::{Failure, Token};
use crate::http_client::{Body, BodyError, retry_after};
use crate::mcp::client::incoming;
use crate::mcp::{MAX_MESSAGE_BYTES, raw_json};

const SESSION_ID: &str = "mcp-session-id";
const EVENT_STREAM: &str = "text/event-stream";
const QUOTED_CHARS: usize = 200;

type Headers = HashMap<HeaderName, HeaderValue>;
type Outcome<T> = Result<T, StreamableHttpError<Failure>>;
type Events = BoxStream<'static, Result<Sse, SseError>>;

#[derive(Clone)]
pub(super) struct Requests {
    pub(super) client: reqwest::Client,
    pub(super) token: Option<Arc<Token>>,
    #[cfg(feature = "oauth")]
    pub(super) login: Login,
    pub(super) list_changed: Arc<Notify>,
}

impl Requests {
    fn request(
        &self,
        method: Method,
        url: &str,
        session: Option<&str>,
        headers: Headers,
    ) -> RequestBuilder {
        let request = self
            .client
            .request(method, url)
            .headers(headers.into_iter().collect());
        let request = request.header(ACCEPT, "application/json, text/event-stream");
        match session {
            Some(id) => request.header(SESSION_ID, id),
            None => request,
        }
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        #[cfg(feature = "oauth")]
        if let (None, Some(authorizer)) = (&self.token, &self.login.authorizer) {
            return self.send_authorized(request, authorizer).await;
        }
        let (Some(token), Some(again)) = (&self.token, request.try_clone()) else {
            return Ok(request.send().await?);
        };
        let first = token.get(None).await?;
        let response = request.bearer_auth(&first).send().await?;
        if response.status() != StatusCode::UNAUTHORIZED {
            return Ok(response);
        }
        Ok(again
            .bearer_auth(token.get(Some(&first)).await?)
            .send()
            .await?)
    }

    /// Sends a refused request again: once with a new token, and once with more scopes.
    #[cfg(feature = "oauth")]
    async fn send_authorized(
        &self,
        request: RequestBuilder,
        authorizer: &Arc<Authorizer>,
    ) -> Result<Response, Failure> {
        let (mut token, mut answered) = (authorizer.token(), Vec::new());
        loop {
            let Some(attempt) = request.try_clone() else {
                return Ok(request.send().await?);
            };
            let response = token
                .iter()
                .fold(attempt, RequestBuilder::bearer_auth)
                .send()
                .await?;
            let Some(challenge) =
                Challenge::of(&response).filter(|it| !answered.contains(&it.wants_more))
            else {
                return Ok(response);
            };
            answered.push(challenge.wants_more);
            token = authorizer
                .renew(token, challenge, self.login.hook.clone())
                .await?;
            if token.is_none() {
                return Ok(response);
            }
        }
    }

    /// What a status other than 2xx means for `request`.
    async fn refusal(
        &self,
        response: Response,
        request: Option<&JsonRpcRequest<ClientRequest>>,
        in_session: bool,
    ) -> Outcome<ServerJsonRpcMessage> {
        let status = response.status();
        let retry_after = retry_after(response.headers());
        let body = body(response).await.unwrap_or_default();
        let error = match serde_json::from_str(&body) {
            Ok(ServerJsonRpcMessage::Error(error)) => Some(error),
            _ => None,
        };
        let is_about_the_message =
            status.is_client_error() && !matches!(status.as_u16(), 401 | 403 | 429);
        let id = request.map(|request| request.id.clone());
        let probing =
            request.is_some_and(|sent| matches!(sent.request, ClientRequest::DiscoverRequest(_)));
        match (error, status.as_u16()) {
            // An older server refuses the probe in any of several ways, and rmcp then falls back.
            (error, _) if is_about_the_message && probing => {
                let error = error.map_or_else(
                    || ErrorData::invalid_request(status.to_string(), None),
                    |error| error.error,
                );
                Ok(JsonRpcMessage::error(error, id))
            }
            (Some(error), code)
                if is_about_the_message
                    && id.is_some()
                    && error.id == id
                    && !(in_session && code == 404) =>
            {
                Ok(JsonRpcMessage::Error(error))
            }
            // Many servers answer 400 to a session that they have forgotten. The next may have other tools.
            (_, 400 | 404) if in_session => {
                if request
                    .is_some_and(|sent| matches!(sent.request, ClientRequest::CallToolRequest(_)))
                {
                    self.list_changed.notify_one();
                }
                Err(StreamableHttpError::SessionExpired)
            }
            _ => Err(StreamableHttpError::Client(Failure::Status {
                status,
                retry_after,
                body: body.trim().chars().take(QUOTED_CHARS).collect(),
            })),
        }
    }
}

impl StreamableHttpClient for Requests {
    type Error = Failure;

    async fn post_message(
        &self,
        url: Arc<str>,
        mut message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Outcome<StreamableHttpPostResponse> {
        if let JsonRpcMessage::Request(sent) = &mut message
            && let ClientRequest::CallToolRequest(call) = &mut sent.request
            && let Some(arguments) = &mut call.params.arguments
        {
            raw_json::drop_members(arguments);
        }
        let text = serde_json::to_string(&message)?;
        let post = self.request(Method::POST, &url, session.as_deref(), headers);
        let post = post
            .header(CONTENT_TYPE, "application/json")
            .body(raw_json::unseal(&text).unwrap_or(text));
        let response = self.send(post).await?;

        let request = match &message {
            JsonRpcMessage::Request(request) => Some(request),
            _ => None,
        };
        let new_session = header(&response, SESSION_ID).map(str::to_owned);
        if !response.status().is_success() {
            let error = self.refusal(response, request, session.is_some()).await?;
            return Ok(StreamableHttpPostResponse::Json(error, None));
        }
        if request.is_none() || response.status() == StatusCode::ACCEPTED {
            return Ok(StreamableHttpPostResponse::Accepted);
        }
        if is_event_stream(&response) {
            return Ok(StreamableHttpPostResponse::Sse(
                events(response),
                new_session,
            ));
        }
        let text = body(response).await?;
        let answer = serde_json::from_str(&incoming::prepare(text.as_bytes()))
            .map_err(|error| Failure::Lost(format!("it is not an MCP message: {error}")))?;
        Ok(StreamableHttpPostResponse::Json(answer, new_session))
    }

    async fn get_stream(
        &self,
        url: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Outcome<Events> {
        let mut get = self.request(Method::GET, &url, session.as_deref(), headers);
        if let Some(id) = last_event {
            get = get.header("last-event-id", id);
        }
        let response = self.send(get).await?;
        match response.status() {
            status if status.is_success() && is_event_stream(&response) => {
                return Ok(events(response));
            }
            status if status.is_success() || status == StatusCode::METHOD_NOT_ALLOWED => {}
            // From a server that has no route for GET, this says nothing about the session.
            StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND => {}
            _ => _ = self.refusal(response, None, false).await?,
        }
        Err(StreamableHttpError::ServerDoesNotSupportSse)
    }

    async fn delete_session(
        &self,
        url: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Outcome<()> {
        self.send(self.request(Method::DELETE, &url, Some(&session), headers))
            .await?;
        Ok(())
    }
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn is_event_stream(response: &Response) -> bool {
    header(response, CONTENT_TYPE.as_str())
        .is_some_and(|kind| kind.to_ascii_lowercase().starts_with(EVENT_STREAM))
}

fn too_large(limit: usize) -> String {
    format!("a message may have {limit} bytes")
}

async fn body(response: Response) -> Result<String, Failure> {
    let mut bytes = Vec::new();
    let read = Body::new(response, MAX_MESSAGE_BYTES)
        .read_to_end(&mut bytes)
        .await;
    read.map_err(|error| match error {
        BodyError::Broken(error) => error.into(),
        BodyError::TooLarge { limit } => Failure::Lost(too_large(limit)),
    })?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn events(response: Response) -> Events {
    let since_last_event = Arc::new(AtomicUsize::new(0));
    let counted = since_last_event.clone();
    let mut decoder = encoding_rs::UTF_8.new_decoder();
    let bytes = response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(|error| io::Error::other(error.without_url()))?;
        match counted.fetch_add(chunk.len(), Ordering::Relaxed) {
            ..=MAX_MESSAGE_BYTES => {
                // A byte that is not UTF-8 becomes U+FFFD, which takes three.
                let mut text = String::with_capacity(3 * (chunk.len() + 4));
                _ = decoder.decode_to_string(&chunk, &mut text, false);
                Ok(bytes::Bytes::from(text))
            }
            _ => Err(io::Error::other(too_large(MAX_MESSAGE_BYTES))),
        }
    });
    let seal = move |mut event: Sse| {
        since_last_event.store(0, Ordering::Relaxed);
        event.data = event.data.map(|data| incoming::prepare(data.as_bytes()));
        event
    };
    SseStream::from_bytes_stream(bytes).map_ok(seal).boxed()
}
