//! Matches a server's progress and questions to their calls, and notes changes of the tool list.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use rmcp::RoleClient;
use rmcp::model::{
    ClientCapabilities, ClientJsonRpcMessage, GetExtensions, GetMeta, JsonRpcMessage,
    ProgressNotificationParam, ProgressToken, ServerJsonRpcMessage, ServerNotification,
    ServerRequest, TASKS_EXTENSION_ID,
};
use rmcp::transport::Transport;
use tokio::sync::Notify;

use super::elicitation::can_ask;
use crate::{Context, Conversation, Progress};

/// Among a request's extensions, has it say that the client can follow a task.
#[derive(Clone)]
pub(super) struct TakesTask;

/// Reads notifications off a transport in the order that they came. rmcp gives each a task of its
/// own, so that progress could arrive shuffled, or after the result.
pub(super) struct Notifications<T> {
    inner: T,
    list_changed: Arc<Notify>,
    /// The requests that carry a [`Context`] among their extensions. A call that is over has dropped its own.
    calls: HashMap<ProgressToken, Weak<Context>>,
}

impl<T> Notifications<T> {
    pub(super) fn new(inner: T, list_changed: Arc<Notify>) -> Self {
        let calls = HashMap::new();
        Self {
            inner,
            list_changed,
            calls,
        }
    }

    fn remember(&mut self, token: ProgressToken, ctx: Weak<Context>) {
        // Sweeping only a full map, and leaving it half empty, costs each call a constant time.
        if self.calls.len() == self.calls.capacity() {
            self.calls.retain(|_, ctx| ctx.strong_count() > 0);
            self.calls.reserve(self.calls.len());
        }
        self.calls.insert(token, ctx);
    }

    /// A question does not say which call it is about, so it is put only if all are one person's.
    fn asking_call(&self) -> Option<Context> {
        let owner = |ctx: &Context| {
            let chat = Conversation::of(ctx)?;
            Some(
                chat.caller()
                    .map(str::to_owned)
                    .ok_or_else(|| chat.id().to_owned()),
            )
        };
        let mut open = self.calls.values().filter_map(Weak::upgrade);
        let first = open.next()?;
        open.all(|other| owner(&other) == owner(&first))
            .then(|| Context::clone(&first))
    }

    fn report(&self, notice: &ProgressNotificationParam) {
        let Some(ctx) = self
            .calls
            .get(&notice.progress_token)
            .and_then(Weak::upgrade)
        else {
            return;
        };
        let mut progress = Progress::new(notice.progress);
        if let Some(total) = notice.total {
            progress = progress.with_total(total);
        }
        if let Some(message) = &notice.message {
            progress = progress.with_message(message);
        }
        ctx.progress(progress);
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Notifications<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        mut message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        if let JsonRpcMessage::Request(sent) = &mut message
            && let Some(token) = sent.request.get_meta().get_progress_token()
            && let Some(ctx) = sent.request.extensions_mut().remove::<Weak<Context>>()
        {
            // Since 2026-07-28 each request says whether its answer may be a question.
            let meta = sent.request.get_meta_mut();
            if meta.client_capabilities().is_some()
                && !Weak::upgrade(&ctx).is_some_and(|ctx| can_ask(&ctx))
            {
                meta.set_client_capabilities(ClientCapabilities::default());
            }
            self.remember(token, ctx);
        }
        if let JsonRpcMessage::Request(sent) = &mut message
            && sent.request.extensions().get::<TakesTask>().is_some()
            && let Some(mut capabilities) = sent.request.get_meta().client_capabilities()
        {
            let extensions = capabilities.extensions.get_or_insert_default();
            extensions.entry(TASKS_EXTENSION_ID.into()).or_default();
            sent.request
                .get_meta_mut()
                .set_client_capabilities(capabilities);
        }
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let mut message = self.inner.receive().await?;
        if let JsonRpcMessage::Request(received) = &mut message
            && matches!(received.request, ServerRequest::ElicitRequest(_))
            && let Some(ctx) = self.asking_call()
        {
            received.request.extensions_mut().insert(ctx);
        }
        if let JsonRpcMessage::Notification(received) = &message {
            match &received.notification {
                ServerNotification::ToolListChangedNotification(_) => {
                    self.list_changed.notify_one()
                }
                ServerNotification::ProgressNotification(notice) => self.report(&notice.params),
                _ => {}
            }
        }
        Some(message)
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.inner.close()
    }
}
