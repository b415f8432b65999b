//! A request that is cancelled on the peer when its future is dropped.

use rmcp::service::{PeerRequestOptions, RequestHandle, ServiceRole};
use rmcp::{Peer, ServiceError};

/// Sends a request and waits for its answer. If the future is dropped, the peer is told to stop.
pub(super) async fn send<R: ServiceRole>(
    peer: &Peer<R>,
    request: R::Req,
) -> Result<R::PeerResp, ServiceError> {
    let options = PeerRequestOptions::no_options();
    let mut open = Open(None);
    let handle = open
        .0
        .insert(peer.send_cancellable_request(request, options).await?);
    let answer = (&mut handle.rx).await;
    open.0 = None;
    answer.unwrap_or(Err(ServiceError::TransportClosed))
}

struct Open<R: ServiceRole>(Option<RequestHandle<R>>);

impl<R: ServiceRole> Drop for Open<R> {
    fn drop(&mut self) {
        if let (Some(handle), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(handle.cancel(None));
        }
    }
}
