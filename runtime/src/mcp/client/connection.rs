//! Keeps a server's tools in a manager, and reconnects when a session ends.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rmcp::ServiceError;
use rmcp::model::{ErrorCode, ServerPeerInfo, SubscriptionFilter};
use tokio::time::{Instant, sleep};
use tokio_util::task::TaskTracker;

use super::catalog::Catalog;
use super::session::Session;
use super::{Remote, Skipped};
use crate::mcp::McpError;
use crate::{Cancellation, ToolManager};

const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// The least time between two listings, however often a server says that its tools have changed.
const LISTING_GAP: Duration = Duration::from_millis(50);

impl Remote {
    /// Starts or reaches the server, and adds its tools to `tools` for as long as the connection is kept.
    ///
    /// The tools follow the server's list as it changes. One that is unusable, or whose name is
    /// taken, is [skipped](Connection::skipped). If the server dies, the next call starts or reaches it again.
    ///
    /// # Errors
    ///
    /// If a setting is unusable, or the server cannot be reached or does not list its tools.
    pub async fn connect(self, tools: &ToolManager) -> Result<Connection, McpError> {
        let subject = self.subject();
        if let Some(setting) = self.fault {
            let fault = format!("`{setting}` is a setting for the other transport");
            return Err(McpError::config(fault).about(subject));
        }
        let connection = Connection(Arc::new(Client {
            remote: self,
            tools: tools.clone(),
            session: tokio::sync::Mutex::default(),
            catalog: Mutex::default(),
            info: Mutex::default(),
            closed: Cancellation::new(),
            tasks: TaskTracker::new(),
        }));
        match connection.0.session().await {
            Ok(_) => Ok(connection),
            Err(error) => {
                connection.close().await;
                Err(error.about(subject))
            }
        }
    }
}

/// A server whose tools are in a manager.
///
/// Dropping it removes the tools and stops the server's process. [`close`](Self::close) also waits for that.
#[must_use = "the server's tools are removed when the connection is dropped"]
pub struct Connection(Arc<Client>);

impl Connection {
    /// The [name](Remote::name) of the server.
    pub fn name(&self) -> &str {
        &self.0.remote.name
    }

    /// The names that the server's tools have in the manager.
    pub fn tools(&self) -> Vec<String> {
        lock(&self.0.catalog).names()
    }

    /// The server's tools that could not be added, and why.
    pub fn skipped(&self) -> Vec<Skipped> {
        lock(&self.0.catalog).skipped.clone()
    }

    /// The server's advice on using its tools. Like their descriptions, it is the server's own text.
    pub fn instructions(&self) -> Option<String> {
        lock(&self.0.info).as_ref()?.instructions.clone()
    }

    /// The revision of MCP that was agreed on, such as `2026-07-28`.
    pub fn protocol_version(&self) -> String {
        let info = lock(&self.0.info);
        info.as_ref()
            .map(|info| info.protocol_version.to_string())
            .unwrap_or_default()
    }

    /// Removes the tools, and waits until the session is over and the server's process has ended.
    pub async fn close(self) {
        let tasks = self.0.tasks.clone();
        drop(self);
        tasks.close();
        tasks.wait().await;
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.0.closed.cancel();
        lock(&self.0.catalog).clear(&self.0.tools);
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection")
            .field("name", &self.name())
            .field("tools", &self.tools())
            .finish_non_exhaustive()
    }
}

pub(super) struct Client {
    pub(super) remote: Remote,
    pub(super) tools: ToolManager,
    session: tokio::sync::Mutex<Option<Session>>,
    catalog: Mutex<Catalog>,
    info: Mutex<Option<Arc<ServerPeerInfo>>>,
    pub(super) closed: Cancellation,
    tasks: TaskTracker,
}

impl Client {
    /// The open session, or a new one.
    pub(super) async fn session(self: &Arc<Self>) -> Result<Session, McpError> {
        let _busy = self.tasks.token();
        let open = async {
            let mut current = self.session.lock().await;
            if let Some(session) = current.as_ref().filter(|session| session.is_open()) {
                return Ok(session.clone());
            }
            let (session, resources) = Session::open(&self.remote, self.closed.child()).await?;
            self.refresh(&session).await?;
            *lock(&self.info) = session.peer.peer_info();
            self.tasks.spawn(resources.hold(session.ended.clone()));
            self.tasks.spawn(self.clone().follow(session.clone()));
            Ok(current.insert(session).clone())
        };
        let outcome = self.closed.run_until_cancelled(open).await;
        outcome.unwrap_or_else(|| Err(McpError::unreachable("the connection has been closed")))
    }

    async fn refresh(self: &Arc<Self>, session: &Session) -> Result<(), McpError> {
        let entries = session.list(&self.remote).await?;
        let mut catalog = lock(&self.catalog);
        if !session.ended.is_cancelled() {
            catalog.update(self, entries);
        }
        Ok(())
    }

    /// Lists the tools again whenever they may have changed, until the session ends.
    async fn follow(self: Arc<Self>, session: Session) {
        let relist = async {
            let mut wait = FIRST_WAIT;
            loop {
                session.list_changed.notified().await;
                match self.refresh(&session).await {
                    Ok(()) => wait = LISTING_GAP,
                    Err(error) => {
                        tracing::warn!(server = self.remote.name, %error, "the tools could not be listed again");
                        session.list_changed.notify_one();
                        wait = (wait * 2).clamp(FIRST_WAIT, LONGEST_WAIT);
                    }
                }
                sleep(wait).await;
            }
        };
        let both = async { tokio::join!(relist, subscribe(&session)) };
        session.ended.run_until_cancelled(both).await;
    }
}

/// Since 2026-07-28, changes are told only to a client that keeps a subscription open.
async fn subscribe(session: &Session) {
    let offered = session.peer.peer_info().is_some_and(|info| {
        let tools = info.capabilities.tools.as_ref();
        !info.protocol_version.has_initialize()
            && tools.is_some_and(|tools| tools.list_changed == Some(true))
    });
    if !offered {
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

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
