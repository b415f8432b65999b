//! Accepts connections, and closes those that say nothing. `axum::serve` has no timeout for that.

use std::pin::pin;
use std::time::Duration;

use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::task::TaskTracker;

use super::HttpService;

/// hyper adds its timeout to the clock, which must not overflow.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(u32::MAX as u64);

/// Serves until a shutdown begins, then closes the port and waits for the open connections.
pub(super) async fn accept_all(mut listener: TcpListener, service: HttpService) {
    let (closing, connections) = (&service.shared().shutdown.closing, TaskTracker::new());
    while let Some((stream, _)) = closing
        .run_until_cancelled(Listener::accept(&mut listener))
        .await
    {
        connections.spawn(serve(stream, service.clone()));
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

async fn serve(stream: TcpStream, service: HttpService) {
    // Events are small writes, which Nagle's algorithm would hold back.
    _ = stream.set_nodelay(true);
    let closing = service.shared().shutdown.closing.clone();
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(service.read_timeout().min(LONGEST_TIMEOUT))
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(service));
    let mut connection = pin!(connection);
    if closing.run_until_cancelled(&mut connection).await.is_none() {
        connection.as_mut().graceful_shutdown();
        _ = connection.await;
    }
}
