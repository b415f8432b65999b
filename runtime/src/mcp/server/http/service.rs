//! The tower service: authentication and limits, in front of rmcp's transport.

use std::convert::Infallible;
use std::error::Error;
use std::fmt;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::{BufMut, Bytes, BytesMut};
use futures_util::future::{Either, select};
use http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{HeaderValue, Method, Request, Response, StatusCode, Uri};
use http_body::{Body, Frame, SizeHint};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::time::sleep;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::auth::Authentication;
use super::refusal::Refusal;
use super::sessions::{Sessions, is_initialize};
use super::{HttpServer, LOOPBACK};
use crate::Conversation;
use crate::mcp::server::handler::Handler;
use crate::mcp::server::shared::{Shared, admitted};
use crate::mcp::{McpError, raw_json};
use crate::tool::BoxFuture;

/// How much of a body must come within each `read_timeout`, so that a drip cannot hold a connection.
const BYTES_PER_TIMEOUT: usize = 16 << 10;

/// An MCP endpoint as a tower service, for axum or hyper. Clones share everything.
///
/// ```
/// use tooldef::{ToolManager, mcp::Server};
///
/// # let tools = ToolManager::builder().build()?;
/// let mcp = Server::new(tools).http().bearer_token("ada", "a-long-random-token").into_service()?;
/// let app: axum::Router = axum::Router::new().route_service("/mcp", mcp);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct HttpService {
    endpoint: Arc<Endpoint>,
    path: Option<Arc<str>>,
}

struct Endpoint {
    shared: Arc<Shared>,
    authentication: Authentication,
    body_bytes: usize,
    read_timeout: Duration,
    sessions: Sessions,
    transport: StreamableHttpService<Handler, LocalSessionManager>,
}

/// To rmcp an origin without a port has any port, and to a browser it has the scheme's own.
fn with_port(origin: &str) -> Result<String, McpError> {
    let uri: Option<Uri> = origin.parse().ok();
    let full = uri.filter(|uri| uri.path() == "/").and_then(|uri| {
        let (scheme, host) = (uri.scheme_str()?, uri.host()?);
        Some(match (uri.port_u16(), scheme) {
            (Some(port), _) => format!("{scheme}://{host}:{port}"),
            (None, "http") => format!("http://{host}:80"),
            (None, "https") => format!("https://{host}:443"),
            (None, _) => format!("{scheme}://{host}:*"),
        })
    });
    full.ok_or_else(|| {
        McpError::config(format!(
            "{origin:?} is not an origin, such as https://app.example.com"
        ))
    })
}

impl HttpService {
    #[cfg_attr(not(feature = "oauth"), expect(unused_mut))]
    pub(super) fn new(mut settings: HttpServer) -> Result<Self, McpError> {
        #[cfg(feature = "oauth")]
        if let Some(resource) = settings.resource {
            let verifier = super::oauth::Verifier::new(resource)?;
            settings.hosts.push(verifier.host().to_owned());
            settings.authentication.verifier = Some(verifier);
        }
        let unusable =
            |token: &str| token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic());
        if let Some((caller, _)) = settings
            .authentication
            .tokens
            .iter()
            .find(|(_, token)| unusable(token))
        {
            return Err(McpError::config(format!(
                "the bearer token of `{caller}` must be printable ASCII with no spaces, and not empty"
            )));
        }
        let mut origins: Vec<_> = settings
            .origins
            .iter()
            .map(|origin| with_port(origin))
            .collect::<Result<_, _>>()?;
        origins.extend(
            LOOPBACK
                .iter()
                .flat_map(|host| ["http", "https"].map(|scheme| format!("{scheme}://{host}:*"))),
        );
        let config = StreamableHttpServerConfig::default()
            .with_allowed_hosts(settings.hosts.iter().map(String::as_str).chain(LOOPBACK))
            .with_allowed_origins(origins)
            .with_legacy_session_mode(settings.sessions)
            .with_json_response(true)
            // The body has been measured before it was sealed.
            .with_max_request_body_bytes(usize::MAX);

        let shared = Shared::new(settings.server)?;
        let for_handlers = shared.clone();
        let handler = move || Ok(Handler::new(for_handlers.clone()));
        let sessions = Sessions::new(if settings.sessions {
            settings.max_sessions
        } else {
            usize::MAX
        });
        let endpoint = Endpoint {
            shared,
            authentication: settings.authentication,
            body_bytes: settings.body_bytes,
            read_timeout: settings.read_timeout,
            transport: StreamableHttpService::new(handler, sessions.manager.clone(), config),
            sessions,
        };
        Ok(Self {
            endpoint: Arc::new(endpoint),
            path: None,
        })
    }

    /// Gives running calls their [grace](crate::mcp::Server::grace), and ends every open stream.
    ///
    /// An app that shuts down gracefully must await this, or it waits for those streams for ever.
    ///
    /// ```
    /// async fn serve(listener: tokio::net::TcpListener, mcp: tooldef::mcp::HttpService) -> std::io::Result<()> {
    ///     let app = axum::Router::new().route_service("/mcp", mcp.clone());
    ///     let stop = async move {
    ///         _ = tokio::signal::ctrl_c().await;
    ///         mcp.shutdown().await;
    ///     };
    ///     axum::serve(listener, app).with_graceful_shutdown(stop).await
    /// }
    /// ```
    pub async fn shutdown(&self) {
        let Endpoint {
            shared, transport, ..
        } = &*self.endpoint;
        shared.shutdown.drain(shared.server.grace).await;
        transport.config.cancellation_token.cancel();
    }

    pub(super) fn shared(&self) -> &Shared {
        &self.endpoint.shared
    }

    pub(super) fn read_timeout(&self) -> Duration {
        self.endpoint.read_timeout
    }

    pub(super) fn only_at(mut self, path: &str) -> Self {
        self.path = Some(path.trim_end_matches('/').into());
        self
    }

    async fn read_body<B>(&self, body: B) -> Result<Bytes, Refusal>
    where
        B: Body<Data: Send, Error: Into<Box<dyn Error + Send + Sync>>>,
    {
        let (limit, time) = (self.endpoint.body_bytes, self.endpoint.read_timeout);
        let (mut body, mut bytes) = (pin!(Limited::new(body, limit)), BytesMut::new());
        let (mut timer, mut timed_from) = (pin!(sleep(time)), 0);
        loop {
            if bytes.len() >= timed_from + BYTES_PER_TIMEOUT {
                timer.set(sleep(time));
                timed_from = bytes.len();
            }
            let frame = match select(body.frame(), timer.as_mut()).await {
                Either::Left((frame, _)) => frame,
                Either::Right(_) => {
                    let text = format!(
                        "The request was too slow: {BYTES_PER_TIMEOUT} bytes may take {time:?}."
                    );
                    return Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, text));
                }
            };
            match frame {
                None => return Ok(bytes.freeze()),
                Some(Ok(frame)) => frame
                    .into_data()
                    .into_iter()
                    .for_each(|data| bytes.put(data)),
                Some(Err(error)) if error.is::<LengthLimitError>() => {
                    let text = format!("A request may have {limit} bytes.");
                    return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, text));
                }
                Some(Err(_)) => {
                    return Err(Refusal::new(
                        StatusCode::BAD_REQUEST,
                        "The request broke off.",
                    ));
                }
            }
        }
    }

    async fn answer<B>(self, request: Request<B>) -> Result<Response<HttpBody>, Refusal>
    where
        B: Body<Data: Send, Error: Into<Box<dyn Error + Send + Sync>>>,
    {
        let (mut head, body) = request.into_parts();
        let Endpoint {
            shared,
            authentication,
            sessions,
            transport,
            ..
        } = &*self.endpoint;
        #[cfg(feature = "oauth")]
        if let Some(metadata) = authentication
            .verifier
            .as_ref()
            .and_then(|it| it.metadata(head.uri.path()))
        {
            return Ok(document("application/json", metadata));
        }
        if let Some(path) = self.path.as_deref()
            && path != head.uri.path().trim_end_matches('/')
        {
            return Err(Refusal::new(
                StatusCode::NOT_FOUND,
                format!("The MCP endpoint is at {path:?}."),
            ));
        }
        let running = (head.method == Method::POST).then(|| shared.shutdown.running.token());
        authentication
            .admit(&mut head, shared.server.chat.manager())
            .await?;
        let (chat, body) = (admitted(&head), self.read_body(body).await?);
        #[cfg(feature = "oauth")]
        if let (Some(verifier), Some(chat)) = (&authentication.verifier, &chat) {
            verifier.check_call(chat, &body).await?;
        }
        let body = changed(body, |message| {
            raw_json::seal_request(message, |name| shared.tool_with_headers(name).is_some())
        });
        let ends_session = head.method == Method::DELETE;
        // rmcp takes an id that is not ASCII for none.
        let session = head.headers.get("mcp-session-id");
        let opens_session = session.is_none_or(|id| id.to_str().is_err()) && is_initialize(&body);
        let handle = transport.handle(Request::from_parts(head, Full::new(body)));
        let mut response = if opens_session {
            let caller = chat.as_ref().and_then(Conversation::caller);
            let text = "There are too many sessions. End one, or try later.";
            let opened = sessions.open(caller.unwrap_or_default(), handle).await;
            opened.ok_or_else(|| Refusal::new(StatusCode::SERVICE_UNAVAILABLE, text))?
        } else {
            handle.await
        };
        // The Python SDK takes rmcp's 202 for a failure.
        if ends_session && response.status() == StatusCode::ACCEPTED {
            *response.status_mut() = StatusCode::OK;
        }
        let (head, body) = response.into_parts();
        // rmcp writes a whole message to each frame.
        let unseal = |data| changed(data, raw_json::unseal);
        let inner = if body.size_hint().exact().is_some_and(|bytes| bytes > 0) {
            let Ok(whole) = body.collect().await;
            Full::new(unseal(whole.to_bytes())).boxed()
        } else {
            body.map_frame(move |frame| frame.map_data(unseal)).boxed()
        };
        Ok(Response::from_parts(
            head,
            HttpBody {
                inner,
                _running: running,
            },
        ))
    }
}

impl<B> tower_service::Service<Request<B>> for HttpService
where
    B: Body<Data: Send, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static,
{
    type Response = Response<HttpBody>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let service = self.clone();
        Box::pin(async move { Ok(service.answer(request).await.unwrap_or_else(refuse)) })
    }
}

impl fmt::Debug for HttpService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("HttpService")
            .field(&self.shared().server)
            .finish()
    }
}

/// The body of an [`HttpService`]'s response.
#[derive(Debug)]
pub struct HttpBody {
    inner: BoxBody<Bytes, Infallible>,
    /// Keeps a shutdown waiting until the answer has been sent.
    _running: Option<TaskTrackerToken>,
}

impl Body for HttpBody {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Pin::new(&mut self.inner).poll_frame(cx)
    }

    fn size_hint(&self) -> SizeHint {
        self.inner.size_hint()
    }

    fn is_end_stream(&self) -> bool {
        self.inner.is_end_stream()
    }
}

fn changed(bytes: Bytes, change: impl FnOnce(&str) -> Option<String>) -> Bytes {
    let text = str::from_utf8(&bytes).ok().and_then(change);
    text.map_or(bytes, Bytes::from)
}

fn document(media_type: &'static str, text: String) -> Response<HttpBody> {
    let mut response = Response::new(HttpBody {
        inner: Full::from(text).boxed(),
        _running: None,
    });
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}

fn refuse(refusal: Refusal) -> Response<HttpBody> {
    let mut response = document("text/plain", refusal.text);
    *response.status_mut() = refusal.status;
    response
        .headers_mut()
        .extend(refusal.challenge.map(|value| (WWW_AUTHENTICATE, value)));
    response
}
