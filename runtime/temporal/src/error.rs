//! The error of reaching Temporal, or of running a worker.

use std::error::Error;
use std::fmt;

/// Temporal could not be reached, or a worker could not go on.
///
/// ```
/// use tooldef_temporal::{TaskQueue, TemporalErrorKind};
///
/// # #[tokio::main]
/// # async fn main() {
/// let error = TaskQueue::connect("localhost:7233", "default", "exports").await.unwrap_err();
/// assert_eq!(error.kind(), TemporalErrorKind::Config);
/// assert!(error.to_string().contains("http://"));
/// # }
/// ```
#[derive(Debug)]
pub struct TemporalError {
    kind: TemporalErrorKind,
    message: String,
}

/// What sort of fault a [`TemporalError`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TemporalErrorKind {
    /// A setting is unusable.
    Config,
    /// The server cannot be reached.
    Unreachable,
    /// The server has refused the worker, or the worker has failed.
    Worker,
}

impl TemporalError {
    pub(crate) fn config(message: &str) -> Self {
        Self {
            kind: TemporalErrorKind::Config,
            message: message.to_owned(),
        }
    }

    /// The SDK's own words are often just "transport error", so the message has the whole chain.
    pub(crate) fn new(kind: TemporalErrorKind, what: &str, cause: &dyn Error) -> Self {
        let mut message = what.to_owned();
        for cause in std::iter::successors(Some(cause), |&cause| cause.source()) {
            let cause = cause.to_string();
            if !message.contains(&cause) {
                message += &format!(": {cause}");
            }
        }
        Self { kind, message }
    }

    /// The sort of fault.
    pub fn kind(&self) -> TemporalErrorKind {
        self.kind
    }
}

impl fmt::Display for TemporalError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for TemporalError {}
