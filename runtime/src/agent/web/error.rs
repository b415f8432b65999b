//! `ChatError`: why a page's request was refused.

use std::error::Error;
use std::fmt;

/// A page's request was refused, and nothing has run because of it. Its text may be shown to the user.
///
/// ```
/// use tooldef::agent::{Agent, web::Chats};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let chats = Chats::new(Agent::builder(tooldef::model::ScriptedModel::new()).build()?);
/// let error = chats.respond(chats.agent().conversation(), "{}").await.unwrap_err();
/// assert_eq!(error.status(), 400);
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct ChatError {
    kind: ChatErrorKind,
    message: String,
    source: Option<Box<dyn Error + Send + Sync>>,
}

/// Why a page's request was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ChatErrorKind {
    /// It is not a request of the protocol, or holds what an agent cannot take.
    InvalidRequest,
    /// The request or the chat is over [`max_bytes`](super::Chats::max_bytes).
    TooLarge,
    /// A run is under way in this chat.
    Busy,
    /// The page is behind the chat: it repeats a message, or answers what is no longer asked.
    Stale,
    /// The store failed, or what it holds cannot be used. The error's source says more.
    Store,
}

impl ChatError {
    pub(super) fn new(kind: ChatErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            source: None,
        }
    }

    pub(super) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ChatErrorKind::InvalidRequest, message)
    }

    pub(super) fn too_large(what: &str, limit: usize) -> Self {
        let message = format!("{what} is over the limit of {limit} bytes");
        Self::new(ChatErrorKind::TooLarge, message)
    }

    /// The cause may name a server or a file, so it is logged and stays out of the text.
    pub(super) fn failed(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        let cause = cause.into();
        tracing::error!(%cause, "a chat could not be read or saved");
        Self {
            source: Some(cause),
            ..Self::new(ChatErrorKind::Store, "the chat could not be read or saved")
        }
    }

    /// Why the request was refused.
    pub fn kind(&self) -> ChatErrorKind {
        self.kind
    }

    /// The HTTP status to answer with.
    pub fn status(&self) -> u16 {
        match self.kind {
            ChatErrorKind::InvalidRequest => 400,
            ChatErrorKind::Busy | ChatErrorKind::Stale => 409,
            ChatErrorKind::TooLarge => 413,
            ChatErrorKind::Store => 500,
        }
    }
}

impl fmt::Display for ChatError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for ChatError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&**self.source.as_ref()?)
    }
}
