//! Passes progress to the calls that it is about, and notes changes of the tool list.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, GetExtensions, GetMeta, JsonRpcMessage, ProgressNotificationParam,
    ProgressToken, ServerJsonRpcMessage, ServerNotification,
};
use rmcp::transport::Transport;
use tokio::sync::Notify;

use crate::{Context, Progress};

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
            && let Some(ctx) = sent.request.extensions_mut().remove()
        {
            self.remember(token, ctx);
        }
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let message = self.inner.receive().await?;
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
