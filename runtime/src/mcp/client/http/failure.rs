//! Why an HTTP request failed, and what that means for a call.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use http::StatusCode;
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;

use crate::ToolError;
use crate::http_client::causes;
use crate::mcp::{McpError, McpErrorKind};
use crate::printable::Printable;

/// Why a request has no answer, told apart by whether the server may have acted on it.
#[derive(Clone, Debug)]
pub(in crate::mcp::client) enum Failure {
    NoToken(String),
    /// It takes a person, and there is no hook to reach one.
    #[cfg(feature = "oauth")]
    LoginNeeded,
    #[cfg(feature = "oauth")]
    Login(String),
    NotSent(String),
    Status {
        status: StatusCode,
        retry_after: Option<Duration>,
        body: String,
    },
    Lost(String),
}

impl Failure {
    pub(in crate::mcp::client) fn inside(error: &DynamicTransportError) -> Option<Self> {
        match error.error.downcast_ref::<StreamableHttpError<Self>>()? {
            StreamableHttpError::Client(failure) => Some(failure.clone()),
            StreamableHttpError::SessionExpired => {
                Some(Self::NotSent("the session has expired".into()))
            }
            _ => None,
        }
    }

    pub(in crate::mcp::client) fn to_mcp_error(&self) -> McpError {
        let kind = match self {
            Self::NoToken(_)
            | Self::Status {
                status: StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN,
                ..
            } => McpErrorKind::Unauthorized,
            #[cfg(feature = "oauth")]
            Self::LoginNeeded | Self::Login(_) => McpErrorKind::Unauthorized,
            Self::NotSent(_) => McpErrorKind::Unreachable,
            Self::Status { .. } | Self::Lost(_) => McpErrorKind::Protocol,
        };
        McpError::new(kind, self.to_string())
    }

    pub(in crate::mcp::client) fn to_tool_error(&self, server: &str) -> ToolError {
        let error = match self {
            Self::NoToken(_) => ToolError::new(format!(
                "The call was not sent, since there is no token for {server}."
            )),
            #[cfg(feature = "oauth")]
            Self::LoginNeeded | Self::Login(_) => ToolError::new(format!(
                "The call was not run, since the user has to log in to {server}."
            )),
            Self::NotSent(_) => ToolError::transient(format!(
                "The call was not sent, since {server} cannot be reached."
            )),
            // A proxy answers 502, 503 and 504 also for a server that died or hung in mid-call.
            Self::Status { status, .. } if status.is_server_error() => {
                ToolError::interrupted(format!("The answer from {server} was HTTP {status}."))
            }
            Self::Status {
                status,
                retry_after,
                ..
            } => {
                let error = ToolError::new(format!(
                    "The call was refused by {server} with HTTP {status}."
                ));
                match (*status, retry_after) {
                    (StatusCode::TOO_MANY_REQUESTS, Some(wait)) => error.with_retry_after(*wait),
                    (status, _) => error.with_transient(status == StatusCode::TOO_MANY_REQUESTS),
                }
            }
            Self::Lost(_) => ToolError::interrupted(format!("The answer from {server} was lost.")),
        };
        error.with_source(self.clone())
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        if error.is_connect() || error.is_builder() {
            Self::NotSent(causes(error))
        } else {
            Self::Lost(causes(error))
        }
    }
}

impl From<Failure> for StreamableHttpError<Failure> {
    fn from(failure: Failure) -> Self {
        Self::Client(failure)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoToken(cause) => write!(f, "the token hook failed: {cause}"),
            #[cfg(feature = "oauth")]
            Self::LoginNeeded => f.write_str("it needs a login, or more scopes (HTTP 401 or 403)"),
            #[cfg(feature = "oauth")]
            Self::Login(cause) => write!(f, "the login failed: {}", Printable(cause)),
            Self::NotSent(cause) => write!(f, "it cannot be reached: {cause}"),
            Self::Status { status, body, .. } if body.is_empty() => {
                write!(f, "it answered HTTP {status}")
            }
            Self::Status { status, body, .. } => {
                write!(f, "it answered HTTP {status}: {}", Printable(body))
            }
            Self::Lost(cause) => write!(f, "its answer cannot be read: {}", Printable(cause)),
        }
    }
}

impl Error for Failure {}
