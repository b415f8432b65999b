//! The error of setting up a server or a client.

use std::error::Error;
use std::fmt;

/// A server could not be started, or a remote one could not be used.
///
/// ```
/// use tooldef::mcp::{McpErrorKind, Remote};
///
/// let error = Remote::from_json(r#"{"mcpServers": {"git": {}}}"#).unwrap_err();
/// assert_eq!(error.kind(), McpErrorKind::Config);
/// assert_eq!(error.to_string(), r#"the server "git": it needs either a `command` or a `url`"#);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct McpError {
    kind: McpErrorKind,
    message: String,
}

/// What sort of fault an [`McpError`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum McpErrorKind {
    /// A setting or a configuration file is unusable.
    Config,
    /// A port, a stream, a process or a remote server could not be had, or went away.
    Unreachable,
    /// The remote server refused the credentials, or the token hook failed.
    Unauthorized,
    /// The other side sent something that the protocol does not allow.
    Protocol,
}

impl McpError {
    pub(super) fn new(kind: McpErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
        }
    }

    pub(super) fn config(message: impl Into<String>) -> Self {
        Self::new(McpErrorKind::Config, message)
    }

    pub(super) fn unreachable(message: impl Into<String>) -> Self {
        Self::new(McpErrorKind::Unreachable, message)
    }

    pub(super) fn protocol(message: impl Into<String>) -> Self {
        Self::new(McpErrorKind::Protocol, message)
    }

    /// Says what the fault is about.
    pub(super) fn about(self, subject: impl fmt::Display) -> Self {
        Self::new(self.kind, format!("{subject}: {}", self.message))
    }

    /// The sort of fault.
    pub fn kind(&self) -> McpErrorKind {
        self.kind
    }
}

impl fmt::Display for McpError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for McpError {}
