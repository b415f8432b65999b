//! Implements rmcp's `ServerHandler` over a manager.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CancelTaskParams, GetTaskParams, GetTaskResult,
    Implementation, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
    SubscriptionFilter, Tool, UpdateTaskParams,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::shared::{Shared, format};
use super::{call, list, task};
use crate::Cancellation;

/// Serves one connection, session or stateless request.
pub(super) struct Handler {
    shared: Arc<Shared>,
    first_revision: u64,
    watching: AtomicBool,
    dropped: Cancellation,
}

impl Handler {
    pub(super) fn new(shared: Arc<Shared>) -> Self {
        Self {
            first_revision: shared.server.chat.manager().revision(),
            shared,
            watching: AtomicBool::new(false),
            dropped: Cancellation::new(),
        }
    }
}

impl Drop for Handler {
    fn drop(&mut self) {
        self.dropped.cancel();
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let server = &self.shared.server;
        let capabilities = ServerCapabilities::builder()
            .enable_tools()
            .enable_tool_list_changed()
            .enable_tasks();
        let mut info = ServerConfig::new(capabilities.build());
        info.server_info = Implementation::new(
            server.name.as_deref().unwrap_or(env!("CARGO_PKG_NAME")),
            server
                .version
                .as_deref()
                .unwrap_or(env!("CARGO_PKG_VERSION")),
        );
        info.instructions = server.instructions.clone();
        info
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let cursor = request.and_then(|request| request.cursor);
        let chat = self.shared.conversation(&context);
        list::page(&self.shared.server, &chat, format(&context), cursor)
    }

    /// rmcp checks `Mcp-Param-…` headers against this schema.
    fn get_tool(&self, name: &str) -> Option<Tool> {
        let spec = self.shared.tool_with_headers(name)?;
        let schema: rmcp::model::JsonObject =
            serde_json::from_value(spec.input_schema().to_value()).ok()?;
        Some(Tool::new_with_raw(name.to_owned(), None, schema))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let _running = self.shared.shutdown.running.token();
        // Boxed, since rmcp moves this future several times.
        Box::pin(call::answer(
            &self.shared,
            self.shared.conversation(&context),
            request,
            &context,
        ))
        .await
    }

    async fn get_task(
        &self,
        request: GetTaskParams,
        context: RequestContext<RoleServer>,
    ) -> Result<GetTaskResult, ErrorData> {
        let chat = self.shared.conversation(&context);
        Box::pin(task::get(&self.shared.server, &chat, &request.task_id)).await
    }

    async fn update_task(
        &self,
        request: UpdateTaskParams,
        context: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        let chat = self.shared.conversation(&context);
        Box::pin(task::update(&self.shared.server, &chat, request)).await
    }

    async fn cancel_task(
        &self,
        request: CancelTaskParams,
        context: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        Box::pin(task::cancel(
            &self.shared.conversation(&context),
            &request.task_id,
        ))
        .await
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let tools = self.shared.server.chat.manager();
        // The subscription has been acknowledged already, so a later revision could miss a change.
        let mut seen = self.first_revision;
        loop {
            tokio::select! {
                revision = tools.changed(seen) => seen = revision,
                () = subscription.cancelled() => return Ok(()),
                () = self.shared.shutdown.closing.cancelled() => return Ok(()),
            }
            _ = subscription.sink().notify_tool_list_changed().await;
        }
    }

    /// Before 2026-07-28, a client hears of changes without asking.
    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        if self.watching.swap(true, Ordering::Relaxed) {
            return;
        }
        let tools = self.shared.server.chat.manager().clone();
        let (dropped, mut seen) = (self.dropped.clone(), self.first_revision);
        tokio::spawn(async move {
            while let Some(revision) = dropped.run_until_cancelled(tools.changed(seen)).await {
                seen = revision;
                _ = context.peer.notify_tool_list_changed().await;
            }
        });
    }
}
