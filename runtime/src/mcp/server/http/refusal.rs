//! The answer to a request that does not reach MCP.

use http::{HeaderValue, StatusCode};

/// Why a request goes no further.
pub(super) struct Refusal {
    pub(super) status: StatusCode,
    pub(super) text: String,
    /// For `WWW-Authenticate`.
    pub(super) challenge: Option<HeaderValue>,
}

impl Refusal {
    pub(super) fn new(status: StatusCode, text: impl Into<String>) -> Self {
        Self {
            status,
            text: text.into(),
            challenge: None,
        }
    }

    pub(super) fn unauthorized() -> Self {
        Self {
            challenge: Some(HeaderValue::from_static("Bearer")),
            ..Self::new(
                StatusCode::UNAUTHORIZED,
                "The credentials are missing or wrong.",
            )
        }
    }
}
