//! `Denied`: a person said no, or could not be asked.

use std::fmt;

/// A confirmation or an answer was not given.
///
/// It comes from [`Context::confirm`](crate::Context::confirm) and [`Context::ask`](crate::Context::ask). Pass it on with `?`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denied {
    reason: String,
    /// For the host alone.
    cause: Option<String>,
}

impl Denied {
    pub(crate) fn new(reason: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            cause: None,
        }
    }

    pub(crate) fn unanswered(cause: String) -> Self {
        Self {
            reason: "the request for approval could not be answered.".to_owned(),
            cause: Some(cause),
        }
    }

    /// What to log.
    pub(crate) fn cause(&self) -> &str {
        self.cause.as_deref().unwrap_or(&self.reason)
    }

    /// The approver's message, or why there was no answer.
    pub fn reason(&self) -> &str {
        &self.reason
    }
}

impl fmt::Display for Denied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "denied: {}", self.reason)
    }
}

impl std::error::Error for Denied {}
