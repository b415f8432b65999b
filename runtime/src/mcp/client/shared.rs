//! What a connection and its tools share: it reopens the session, and follows the server's list.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::ServiceError;
use rmcp::model::{ClientRequest, ErrorCode, ServerPeerInfo, SubscriptionFilter};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::TaskTracker;

use super::catalog::Catalog;
use super::session::Session;
use super::{Address, Remote};
use crate::mcp::McpError;
use crate::panics::lock;
use crate::{AnyTool, Cancellation, ToolManager};

const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// The least time between two listings, however often a server says that its tools have changed.
const LISTING_GAP: Duration = Duration::from_millis(50);
/// The least time for which a list counts as fresh.
const LEAST_LIFETIME: Duration = Duration::from_secs(1);

/// A session, or the failure to open one. `None` while it is being opened.
type Opening = watch::Receiver<Option<Result<Session, McpError>>>;

/// Makes a tool of a name and its entry in the list. It is passed in, since the tool calls the client.
type MakeTool = fn(&Arc<Client>, &str, &Value) -> Result<AnyTool, String>;

pub(super) struct Client {
    pub(super) remote: Remote,
    pub(super) tools: ToolManager,
    make_tool: MakeTool,
    session: Mutex<Option<Opening>>,
    pub(super) catalog: Mutex<Catalog>,
    pub(super) info: Mutex<Option<Arc<ServerPeerInfo>>>,
    /// The tools that have refused to run without a task. Since 2026-07-28 no list says so.
    pub(super) needs_task: Mutex<BTreeSet<String>>,
    pub(super) closed: Cancellation,
    pub(super) tasks: TaskTracker,
}

impl Client {
    pub(super) fn new(remote: Remote, tools: ToolManager, make_tool: MakeTool) -> Arc<Self> {
        Arc::new(Self {
            remote,
            tools,
            make_tool,
            session: Mutex::default(),
            catalog: Mutex::default(),
            info: Mutex::default(),
            needs_task: Mutex::default(),
            closed: Cancellation::new(),
            tasks: TaskTracker::new(),
        })
    }

    /// The open session, or a new one.
    pub(super) async fn session(self: &Arc<Self>) -> Result<Session, McpError> {
        let mut opening = self.opening();
        let outcome = opening.wait_for(Option::is_some).await.ok();
        let outcome = outcome.and_then(|outcome| outcome.clone());
        outcome.unwrap_or_else(|| Err(McpError::unreachable("the connection has been closed")))
    }

    /// A session opens in a task of its own, since that may take longer than any one call waits.
    fn opening(self: &Arc<Self>) -> Opening {
        let mut current = lock(&self.session);
        let is_usable = |opening: &&Opening| match &*opening.borrow() {
            None => true,
            Some(outcome) => outcome.as_ref().is_ok_and(Session::is_open),
        };
        if let Some(opening) = current.as_ref().filter(is_usable) {
            return opening.clone();
        }
        let ((sender, opening), client) = (watch::channel(None), self.clone());
        self.tasks.spawn(async move {
            _ = sender.send(client.closed.run_until_cancelled(client.open()).await);
        });
        current.insert(opening).clone()
    }

    async fn open(self: &Arc<Self>) -> Result<Session, McpError> {
        let (session, resources) = Session::open(&self.remote, self.closed.child()).await?;
        let lifetime = self.refresh(&session).await?;
        *lock(&self.info) = session.peer.peer_info();
        self.tasks.spawn(resources.hold(session.ended.clone()));
        self.tasks
            .spawn(self.clone().follow(session.clone(), lifetime));
        Ok(session)
    }

    /// Lists the tools, and says how long the list stays fresh.
    pub(super) async fn refresh(self: &Arc<Self>, session: &Session) -> Result<Duration, McpError> {
        let mut listing = session.list(&self.remote).await?;
        for entry in &mut listing.tools {
            if (entry["name"].as_str()).is_some_and(|name| lock(&self.needs_task).contains(name)) {
                entry["execution"] = json!({"taskSupport": "required"});
            }
        }
        let mut catalog = lock(&self.catalog);
        if !session.ended.is_cancelled() {
            let make = |name: &str, entry: &Value| (self.make_tool)(self, name, entry);
            catalog.update(&self.remote, &self.tools, listing.tools, make);
        }
        Ok(match listing.lifetime {
            None => Duration::MAX,
            // Zero is what a server says that does not want its list cached.
            Some(Duration::ZERO) if announces_changes(session) => Duration::MAX,
            Some(Duration::ZERO) => LONGEST_WAIT,
            Some(lifetime) => lifetime.max(LEAST_LIFETIME),
        })
    }

    /// Lists the tools again whenever they may have changed, and ends the session if its process hangs.
    async fn follow(self: Arc<Self>, session: Session, mut lifetime: Duration) {
        let relist = async {
            let mut wait = FIRST_WAIT;
            loop {
                _ = timeout(lifetime, session.list_changed.notified()).await;
                match self.refresh(&session).await {
                    Ok(fresh_for) => (wait, lifetime) = (LISTING_GAP, fresh_for),
                    Err(error) => {
                        tracing::warn!(server = self.remote.name, %error, "the tools could not be listed again");
                        session.list_changed.notify_one();
                        wait = (wait * 2).clamp(FIRST_WAIT, LONGEST_WAIT);
                    }
                }
                sleep(wait).await;
            }
        };
        let watchdog = async {
            if self.is_process() {
                session.unresponsive(self.remote.connect_timeout).await;
                tracing::warn!(
                    server = self.remote.name,
                    "it has stopped answering, and is stopped"
                );
                session.ended.cancel();
            }
        };
        let all = async { tokio::join!(relist, subscribe(&session), watchdog) };
        session.ended.run_until_cancelled(all).await;
    }

    /// Sends a request that nobody waits for, from a call that is being dropped.
    pub(super) fn send_last(&self, session: &Session, request: ClientRequest) {
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let (session, limit) = (session.clone(), self.remote.connect_timeout);
            runtime.spawn(async move { _ = timeout(limit, session.call(request)).await });
        }
    }

    pub(super) fn is_process(&self) -> bool {
        matches!(self.remote.address, Address::Program(_))
    }
}

fn announces_changes(session: &Session) -> bool {
    let info = session.peer.peer_info();
    info.and_then(|info| info.capabilities.tools.as_ref()?.list_changed) == Some(true)
}

/// Since 2026-07-28, changes are told only to a client that keeps a subscription open.
async fn subscribe(session: &Session) {
    if !announces_changes(session) || session.is_earlier() {
        return;
    }
    let mut wait = FIRST_WAIT;
    loop {
        let started = Instant::now();
        match session
            .peer
            .listen(SubscriptionFilter::builder().tools_list_changed().build())
            .await
        {
            Ok(mut subscription) => {
                // A change may have come while there was no subscription.
                session.list_changed.notify_one();
                while let Ok(Some(_)) = subscription.next().await {}
            }
            Err(ServiceError::McpError(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => {
                return;
            }
            Err(_) => {}
        }
        if started.elapsed() > LONGEST_WAIT {
            wait = FIRST_WAIT;
        }
        sleep(wait).await;
        wait = LONGEST_WAIT.min(wait * 2);
    }
}
