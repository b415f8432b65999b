//! One connection to a server, from the handshake to its end.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::model::{
    ClientRequest, ListToolsRequest, PaginatedRequestParams, ProtocolVersion, ServerResult,
};
use rmcp::service::{ClientInitializeError, RunningService};
use rmcp::transport::{DynamicTransportError, Transport};
use rmcp::{ClientLifecycleMode, Peer, RoleClient, ServiceError, serve_client_with_lifecycle};
use serde_json::Value;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::elicitation::Handler;
use super::notifications::Notifications;
use super::process::{Process, STOP_TIMEOUT};
use super::{Address, Remote, incoming};
use crate::Cancellation;
use crate::mcp::stdio::{self, Relays};
use crate::mcp::{McpError, McpErrorKind, raw_json, request};
use crate::panics::lock;
use crate::printable::Printable;

const MAX_TOOLS: usize = 100_000;

type Service = RunningService<RoleClient, Handler>;

/// What calls need of a session. Clones share it.
#[derive(Clone)]
pub(super) struct Session {
    pub(super) peer: Peer<RoleClient>,
    pub(super) list_changed: Arc<Notify>,
    /// Given when the session is over, or to end it.
    pub(super) ended: Cancellation,
    /// The calls that were sent since the server was last probed.
    calls: Arc<Mutex<TaskTracker>>,
    abandoned: Arc<Notify>,
}

/// The pages of a tool list. The entries are left as JSON, so that a bad one spoils no other.
#[derive(Default)]
pub(super) struct Listing {
    pub(super) tools: Vec<Value>,
    /// How long it stays fresh, if the server says.
    pub(super) lifetime: Option<Duration>,
}

/// A request that waits for its answer. Dropping it unanswered has the server probed.
struct OpenCall<'a> {
    abandoned: Option<&'a Notify>,
    _counted: TaskTrackerToken,
}

impl Drop for OpenCall<'_> {
    fn drop(&mut self) {
        self.abandoned.inspect(|signal| signal.notify_one());
    }
}

/// What a session runs on. Dropping it ends the session at once.
pub(super) struct Resources {
    service: Service,
    child: Option<(Process, Relays)>,
}

impl Session {
    pub(super) async fn open(
        remote: &Remote,
        ended: Cancellation,
    ) -> Result<(Self, Resources), McpError> {
        let list_changed = Arc::<Notify>::default();
        let probe = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: None,
        };
        let resources = in_time(remote, async {
            match start(remote, probe, &list_changed).await {
                // Some older servers crash, or answer nonsense, when they are asked for their revisions.
                Err(error) if error.kind() == McpErrorKind::Protocol => {
                    start(remote, ClientLifecycleMode::Initialize, &list_changed).await
                }
                outcome => outcome,
            }
        })
        .await?;
        let peer = resources.service.peer().clone();
        Ok((
            Self {
                peer,
                list_changed,
                ended,
                calls: Arc::default(),
                abandoned: Arc::default(),
            },
            resources,
        ))
    }

    pub(super) fn is_open(&self) -> bool {
        !self.ended.is_cancelled() && !self.peer.is_transport_closed()
    }

    /// Whether its revision is before 2026-07-28.
    pub(super) fn is_earlier(&self) -> bool {
        let info = self.peer.peer_info();
        info.is_none_or(|info| info.protocol_version.has_initialize())
    }

    pub(super) async fn call(&self, request: ClientRequest) -> Result<ServerResult, ServiceError> {
        let mut open = OpenCall {
            abandoned: Some(&self.abandoned),
            _counted: lock(&self.calls).token(),
        };
        let answer = request::send(&self.peer, request).await;
        open.abandoned = None;
        answer
    }

    /// Returns once the server is known to have stopped reading: a call was given up, and a request
    /// after it got no answer within `limit`.
    pub(super) async fn unresponsive(&self, limit: Duration) {
        loop {
            self.abandoned.notified().await;
            // A server that does one thing at a time may be busy with one of these.
            let earlier = std::mem::take(&mut *lock(&self.calls));
            earlier.close();
            // Not every revision has `ping`.
            let probe = ClientRequest::ListToolsRequest(ListToolsRequest::default());
            tokio::select! {
                biased;
                _ = request::send(&self.peer, probe) => {}
                () = async { earlier.wait().await; sleep(limit).await } => return,
            }
            // Those that are still open count at the next probe too.
            let counted = lock(&self.calls).token();
            tokio::spawn(async move {
                earlier.wait().await;
                drop(counted);
            });
        }
    }

    pub(super) async fn list(&self, remote: &Remote) -> Result<Listing, McpError> {
        let (mut listing, mut cursors, mut cursor) = (Listing::default(), HashSet::new(), None);
        if self
            .peer
            .peer_info()
            .is_some_and(|info| info.capabilities.tools.is_none())
        {
            return Ok(listing);
        }
        in_time(remote, async {
            loop {
                let params = PaginatedRequestParams::default().with_cursor(cursor);
                let ask = ClientRequest::ListToolsRequest(ListToolsRequest::with_param(params));
                let page = request::send(&self.peer, ask)
                    .await
                    .map_err(|error| match error {
                        ServiceError::TransportSend(error) => transport_error(&error),
                        error => McpError::protocol(format!(
                            "it did not list its tools: {}",
                            Printable(&error.to_string())
                        )),
                    })?;
                let mut page = serde_json::to_value(page).unwrap_or_default();
                let Some(entries) = page.get_mut("tools").and_then(Value::as_array_mut) else {
                    return Err(McpError::protocol("its tool list has no `tools` array"));
                };
                entries.iter_mut().for_each(raw_json::restore_execution);
                listing.tools.append(entries);
                let lifetime = page["ttlMs"].as_u64().map(Duration::from_millis);
                listing.lifetime = listing.lifetime.into_iter().chain(lifetime).min();
                cursor = match page["nextCursor"].as_str() {
                    None => return Ok(listing),
                    Some(next)
                        if cursors.insert(next.to_owned()) && listing.tools.len() < MAX_TOOLS =>
                    {
                        Some(next.to_owned())
                    }
                    Some(_) => return Err(McpError::protocol("its tool list does not end")),
                };
            }
        })
        .await
    }
}

impl Resources {
    /// Holds the session until either side ends it, and then cleans up.
    pub(super) async fn hold(self, ended: Cancellation) {
        let Self { service, mut child } = self;
        let stop = service.cancellation_token();
        let mut over = std::pin::pin!(service.waiting());
        let exited = async {
            match &mut child {
                Some((process, _)) => process.exited().await,
                None => std::future::pending().await,
            }
        };
        let died = tokio::select! {
            _ = &mut over => None,
            () = exited => Some(true),
            () = ended.cancelled() => Some(false),
        };
        ended.cancel();
        // A process may have written its last answers just before it ended.
        if let Some(died) = died
            && !(died && timeout(STOP_TIMEOUT, &mut over).await.is_ok())
        {
            stop.cancel();
            // It would wait for a write that the server never reads.
            _ = timeout(STOP_TIMEOUT, over).await;
        }
        if let Some((process, _)) = &mut child {
            process.stop().await;
        }
    }
}

async fn start(
    remote: &Remote,
    mode: ClientLifecycleMode,
    list_changed: &Arc<Notify>,
) -> Result<Resources, McpError> {
    match &remote.address {
        Address::Program(program) => {
            let (process, stdout, stdin) = program.start(&remote.name)?;
            let (transport, relays) =
                stdio::open(stdout, stdin, |line| Some(incoming::prepare(line)));
            match handshake(remote, transport, mode, list_changed).await {
                Ok(service) => Ok(Resources {
                    service,
                    child: Some((process, relays)),
                }),
                Err(error) => Err(McpError::protocol(format!(
                    "{error} ({})",
                    process.exit_report().await
                ))),
            }
        }
        #[cfg(feature = "mcp-http")]
        Address::Url(endpoint) => {
            let service = handshake(
                remote,
                endpoint.transport(list_changed.clone())?,
                mode,
                list_changed,
            )
            .await?;
            Ok(Resources {
                service,
                child: None,
            })
        }
    }
}

async fn handshake(
    remote: &Remote,
    transport: impl Transport<RoleClient> + 'static,
    mode: ClientLifecycleMode,
    list_changed: &Arc<Notify>,
) -> Result<Service, McpError> {
    let handler = Handler {
        elicits: remote.elicitation,
    };
    let transport = Notifications::new(transport, list_changed.clone());
    serve_client_with_lifecycle(handler, transport, mode)
        .await
        .map_err(handshake_error)
}

fn handshake_error(error: ClientInitializeError) -> McpError {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => handshake_error(*fallback),
        ClientInitializeError::TransportError { error, .. } => transport_error(&error),
        ClientInitializeError::ConnectionClosed(_) => {
            McpError::protocol("it ended without an answer")
        }
        error => McpError::protocol(format!(
            "the handshake failed: {}",
            Printable(&error.to_string())
        )),
    }
}

fn transport_error(error: &DynamicTransportError) -> McpError {
    #[cfg(feature = "mcp-http")]
    if let Some(failure) = super::http::Failure::inside(error) {
        return failure.to_mcp_error();
    }
    McpError::protocol(format!("the connection failed: {}", error.error))
}

async fn in_time<T>(
    remote: &Remote,
    work: impl Future<Output = Result<T, McpError>>,
) -> Result<T, McpError> {
    let limit = remote.connect_timeout;
    let late = |_| {
        Err(McpError::unreachable(format!(
            "it did not answer within {limit:?}"
        )))
    };
    timeout(limit, work).await.unwrap_or_else(late)
}
