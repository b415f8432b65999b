//! Caps the sessions of clients before revision 2026-07-28, so that no caller can take them all.

use std::collections::HashMap;
use std::sync::Arc;

use http::Response;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::session::{SessionId, SessionManager};
use serde::Deserialize;
use tokio::sync::Mutex;

pub(super) struct Sessions {
    pub(super) manager: Arc<LocalSessionManager>,
    limit: usize,
    /// Each caller's, the oldest first. Locked while one opens, so that the count is exact.
    by_caller: Mutex<HashMap<String, Vec<SessionId>>>,
}

impl Sessions {
    pub(super) fn new(limit: usize) -> Self {
        Self {
            manager: Arc::default(),
            limit,
            by_caller: Mutex::default(),
        }
    }

    /// Runs `initialize`, unless there is no room for the caller's session.
    pub(super) async fn open<B>(
        &self,
        caller: &str,
        initialize: impl Future<Output = Response<B>>,
    ) -> Option<Response<B>> {
        let mut by_caller = self.by_caller.lock().await;
        let live = self.manager.sessions.read().await;
        by_caller.retain(|_, ids| {
            ids.retain(|id| live.contains_key(id));
            !ids.is_empty()
        });
        let is_full = live.len() >= self.limit;
        drop(live);
        if is_full {
            let own = by_caller.get(caller).map_or(0, Vec::len);
            let most = by_caller.values_mut().max_by_key(|ids| ids.len())?;
            if most.len() <= own + 1 {
                return None;
            }
            tracing::warn!("a session was ended to make room for another caller's");
            _ = self.manager.close_session(&most.remove(0)).await;
        }
        let response = initialize.await;
        let id = response.headers().get("mcp-session-id");
        let ids = by_caller.entry(caller.to_owned()).or_default();
        ids.extend(id.and_then(|id| Some(id.to_str().ok()?.into())));
        Some(response)
    }
}

pub(super) fn is_initialize(body: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Request {
        method: String,
    }
    serde_json::from_slice(body).is_ok_and(|Request { method }| method == "initialize")
}
