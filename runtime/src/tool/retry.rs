//! Which failures get another attempt, and after what wait.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::{ErrorKind, ToolError};

type Predicate = dyn Fn(&ToolError) -> bool + Send + Sync;

/// When a failed call gets another attempt, and after what wait.
///
/// By default there are 3 attempts, for errors that the tool marked transient. A timeout is retried
/// only if the tool is read-only or idempotent, and a panic or a denial never.
///
/// ```
/// use std::io;
/// use std::time::Duration;
/// use tooldef::RetryPolicy;
///
/// let policy = RetryPolicy::new()
///     .attempts(5)
///     .backoff(Duration::from_millis(50), Duration::from_secs(2))
///     .retry_if(|error| error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::ConnectionRefused));
/// ```
#[derive(Clone)]
#[must_use]
pub struct RetryPolicy {
    pub(crate) attempts: u32,
    first_wait: Duration,
    longest_wait: Duration,
    jitter: bool,
    max_retry_after: Duration,
    also: Option<Arc<Predicate>>,
}

impl RetryPolicy {
    /// The default policy.
    pub fn new() -> Self {
        Self {
            attempts: 3,
            first_wait: Duration::from_millis(200),
            longest_wait: Duration::from_secs(10),
            jitter: true,
            max_retry_after: Duration::from_secs(60),
            also: None,
        }
    }

    /// How many attempts a call gets in all. 1 turns retries off.
    pub fn attempts(mut self, attempts: u32) -> Self {
        self.attempts = attempts;
        self
    }

    /// The first wait, which doubles up to the longest. 200 ms and 10 s by default.
    pub fn backoff(mut self, first: Duration, longest: Duration) -> Self {
        (self.first_wait, self.longest_wait) = (first, longest);
        self
    }

    /// Whether each wait is shortened at random by up to half, so that callers spread out. On by default.
    pub fn jitter(mut self, jitter: bool) -> Self {
        self.jitter = jitter;
        self
    }

    /// The longest wait that a tool may ask for; past it the call fails at once. 60 s by default.
    pub fn max_retry_after(mut self, longest: Duration) -> Self {
        self.max_retry_after = longest;
        self
    }

    /// Also retries the tool's errors for which `predicate` holds. `|_| true` retries them all.
    pub fn retry_if(
        mut self,
        predicate: impl Fn(&ToolError) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.also = Some(Arc::new(predicate));
        self
    }

    /// The wait after attempt number `attempt` ended in `error`, or `None` if that error is final.
    pub(crate) fn wait_after(
        &self,
        attempt: u32,
        error: &ToolError,
        safe_to_repeat: bool,
    ) -> Option<Duration> {
        let worth_retrying = match error.kind() {
            ErrorKind::TimedOut | ErrorKind::Interrupted => safe_to_repeat,
            ErrorKind::Failed => {
                error.is_transient() || self.also.as_ref().is_some_and(|also| also(error))
            }
            _ => false,
        };
        if !worth_retrying {
            return None;
        }
        if let Some(wait) = error.retry_after() {
            return (wait <= self.max_retry_after).then_some(wait);
        }
        let wait = self
            .first_wait
            .saturating_mul(2_u32.saturating_pow(attempt - 1))
            .min(self.longest_wait);
        Some(if self.jitter {
            wait - (wait / 2).mul_f64(fastrand::f64())
        } else {
            wait
        })
    }
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for RetryPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RetryPolicy")
            .field("attempts", &self.attempts)
            .field("backoff", &(self.first_wait..=self.longest_wait))
            .field("jitter", &self.jitter)
            .finish_non_exhaustive()
    }
}
