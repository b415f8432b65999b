//! How long a search waits for a stage that it can do without.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, timeout};

use super::RetrieveError;

/// The first wait, and those after one and after more timeouts in a row.
const WAITS: [Duration; 3] = [
    Duration::from_secs(20),
    Duration::from_secs(15),
    Duration::from_millis(500),
];
/// After this a stage that is merely slow gets its full time again.
const MEMORY: Duration = Duration::from_secs(600);

/// The timeouts in a row, and when the first was.
#[derive(Default)]
pub(super) struct Patience(Mutex<Option<(usize, Instant)>>);

impl Patience {
    pub(super) async fn wait_for<T>(
        &self,
        stage: &str,
        work: impl Future<Output = Result<T, RetrieveError>>,
    ) -> Option<T> {
        let state = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = state().filter(|(_, first)| first.elapsed() < MEMORY);
        let (timeouts, first) = earlier.unwrap_or((0, Instant::now()));
        let outcome = timeout(WAITS[timeouts.min(WAITS.len() - 1)], work).await;
        *state() = outcome.is_err().then_some((timeouts + 1, first));
        let warn = |error: &_| tracing::warn!(%error, "searching without the {stage}");
        outcome
            .unwrap_or_else(|late| Err(late.into()))
            .inspect_err(warn)
            .ok()
    }
}
