//! `ModelError` and its kinds.

use std::fmt;
use std::time::Duration;

use crate::format::{FormatError, FormatErrorKind};

/// A model gave no turn.
///
/// ```
/// use tooldef::model::{ModelError, ModelErrorKind};
///
/// fn for_the_user(error: &ModelError) -> &'static str {
///     match error.kind() {
///         ModelErrorKind::RateLimited | ModelErrorKind::Unavailable => "Try again in a minute.",
///         _ => "The assistant is out of order.",
///     }
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelError {
    kind: ModelErrorKind,
    pub(super) message: String,
    status: Option<u16>,
    retry_after: Option<Duration>,
    /// What the server said in `x-should-retry`, which outranks the kind.
    pub(super) should_retry: Option<bool>,
}

/// Why a model gave no turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ModelErrorKind {
    /// Nothing was sent: the client's settings or the request cannot work.
    Setup,
    /// The server could not be reached, or the connection broke before the response was whole.
    Connection,
    /// The server was silent for too long.
    TimedOut,
    /// The key is missing, wrong or not allowed to do this.
    Unauthorized,
    /// The provider asks for fewer requests.
    RateLimited,
    /// The provider has failed or is overloaded.
    Unavailable,
    /// The provider refused this request, and would again.
    Rejected,
    /// What came back is not a response in the model's format.
    Malformed,
}

impl ModelError {
    /// An error, for a [`Model`](super::Model) of your own to return.
    pub fn new(kind: ModelErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            status: None,
            retry_after: None,
            should_retry: None,
        }
    }

    /// Records the HTTP status.
    #[must_use]
    pub fn with_status(mut self, status: u16) -> Self {
        self.status = Some(status);
        self
    }

    /// Records how long the provider asked to be left alone.
    #[must_use]
    pub fn with_retry_after(mut self, wait: Duration) -> Self {
        self.retry_after = Some(wait);
        self
    }

    /// Why there was no turn.
    pub fn kind(&self) -> ModelErrorKind {
        self.kind
    }

    /// The HTTP status, if the server answered with one that is not a success.
    pub fn status(&self) -> Option<u16> {
        self.status
    }

    /// How long the provider asked to be left alone.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }

    /// Whether the same request may succeed later: as the server said, or else by the kind.
    pub fn is_transient(&self) -> bool {
        use ModelErrorKind::{Connection, RateLimited, TimedOut, Unavailable};
        self.should_retry.unwrap_or(matches!(
            self.kind,
            Connection | TimedOut | RateLimited | Unavailable
        ))
    }
}

impl From<FormatError> for ModelError {
    fn from(error: FormatError) -> Self {
        let kind = match error.kind() {
            FormatErrorKind::Provider => ModelErrorKind::Rejected,
            FormatErrorKind::Malformed | FormatErrorKind::WrongFormat => ModelErrorKind::Malformed,
            _ => ModelErrorKind::Setup,
        };
        Self::new(kind, error.to_string())
    }
}

impl fmt::Display for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ModelError {}
