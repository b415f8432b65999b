use std::collections::HashMap;
use std::sync::Arc;

use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, GetExtensions, GetMeta, JsonRpcMessage,
    ProgressToken, RequestId, ServerJsonRpcMessage, ServerNotification,
};
use rmcp::transport::Transport;
use tokio::sync::Notify;

use crate::{Context, Progress};

/// Reads notifications off a transport in the order that they came. rmcp gives each a task of its
/// own, so that progress could arrive shuffled, or after the result.
pub(super) struct Notifications<T> {
    inner: T,
    list_changed: Arc<Notify>,
    /// The open requests that carry a [`Context`] among their extensions.
    calls: HashMap<ProgressToken, (RequestId, Context)>,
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

    fn forget(&mut self, request: Option<&RequestId>) {
        self.calls
            .retain(|_, (id, ctx)| Some(&*id) != request && !ctx.is_cancelled());
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Notifications<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        mut message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        match &mut message {
            JsonRpcMessage::Request(sent) => {
                let token = sent.request.get_meta().get_progress_token();
                if let (Some(token), Some(ctx)) = (token, sent.request.extensions_mut().remove()) {
                    self.calls.insert(token, (sent.id.clone(), ctx));
                }
            }
            JsonRpcMessage::Notification(sent) => {
                if let ClientNotification::CancelledNotification(cancelled) = &sent.notification {
                    self.forget(cancelled.params.request_id.as_ref());
                }
            }
            _ => {}
        }
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let message = self.inner.receive().await?;
        match &message {
            JsonRpcMessage::Response(response) => self.forget(Some(&response.id)),
            JsonRpcMessage::Error(error) => self.forget(error.id.as_ref()),
            JsonRpcMessage::Notification(received) => match &received.notification {
                ServerNotification::ToolListChangedNotification(_) => {
                    self.list_changed.notify_one()
                }
                ServerNotification::ProgressNotification(notice) => {
                    if let Some((_, ctx)) = self.calls.get(&notice.params.progress_token) {
                        let mut progress = Progress::new(notice.params.progress);
                        if let Some(total) = notice.params.total {
                            progress = progress.with_total(total);
                        }
                        if let Some(message) = &notice.params.message {
                            progress = progress.with_message(message);
                        }
                        ctx.progress(progress);
                    }
                }
                _ => {}
            },
            JsonRpcMessage::Request(_) => {}
        }
        Some(message)
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.inner.close()
    }
}
