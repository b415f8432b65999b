//! Graceful shutdown: its signal and its stages.

use std::time::Duration;

use tokio::time::timeout;
use tokio_util::task::TaskTracker;

use crate::Cancellation;

/// How long cancelled calls get to send their results.
pub(super) const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

/// The stages of a shutdown, in order.
#[derive(Debug, Default)]
pub(super) struct Shutdown {
    pub(super) running: TaskTracker,
    /// Subscriptions and open questions end.
    pub(super) closing: Cancellation,
    /// Calls that are still running are cancelled.
    pub(super) out_of_time: Cancellation,
    /// Nothing is left to answer.
    pub(super) drained: Cancellation,
}

impl Shutdown {
    pub(super) async fn drain(&self, grace: Duration) {
        self.closing.cancel();
        self.running.close();
        if timeout(grace, self.running.wait()).await.is_err() {
            self.out_of_time.cancel();
            _ = timeout(FLUSH_TIMEOUT, self.running.wait()).await;
        }
        self.drained.cancel();
    }
}

/// Waits for `own`, or without it for Ctrl-C or `SIGTERM`.
pub(crate) async fn stop_signal(own: Option<&Cancellation>) {
    if let Some(own) = own {
        return own.cancelled().await;
    }
    #[cfg(unix)]
    let terminated = async {
        use tokio::signal::unix::{SignalKind, signal};
        signal(SignalKind::terminate()).ok()?.recv().await
    };
    #[cfg(not(unix))]
    let terminated = async { None::<()> };
    tokio::select! {
        Ok(()) = tokio::signal::ctrl_c() => {}
        Some(()) = terminated => {}
        else => std::future::pending().await,
    }
}
