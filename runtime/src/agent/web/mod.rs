//! An agent behind a web page, in the protocol of the Vercel AI SDK: its UI message stream.
//!
//! [`Chats::respond`] takes what the SDK's `useChat` posts, and gives the response's body. The
//! manual's [page on it](crate::guide::web) has a whole server, and the page's side.

mod chunk;
mod error;
mod message;
mod stream;

mod page;
mod request;
mod saved;

mod exchange;

use std::time::Duration;

use tracing::Instrument;

pub use error::{ChatError, ChatErrorKind};
pub use stream::MessageStream;

use super::Agent;
use crate::Conversation;
use exchange::Exchange;
use request::Request;
use saved::{ChatKeys, LOCK_TIME, Saved};

/// The chats that pages have with an agent, kept in the [store](crate::store) of their conversation's manager. Clones are cheap.
///
/// A chat goes by its caller and the id that the page gave it. Of all that a page posts, only the newest
/// message's text, or its answers to what the run has asked, are believed. Without a caller, whoever knows
/// the id can read the chat and answer in it.
///
/// ```
/// use tooldef::agent::Agent;
/// use tooldef::agent::web::Chats;
/// use tooldef::model::ScriptedModel;
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let agent = Agent::builder(ScriptedModel::new().say("Hello.")).build()?;
/// let (ada, chats) = (agent.conversation().with_caller("ada"), Chats::new(agent));
///
/// let posted = r#"{"id": "c1", "messages": [{"id": "m1", "role": "user", "parts": [{"type": "text", "text": "Hi."}]}]}"#;
/// let mut stream = chats.respond(ada.clone(), posted).await?;
/// while let Some(events) = stream.next().await {
///     print!("{events}");
/// }
/// assert!(chats.messages(&ada, "c1").await?.contains(r#""text":"Hello.""#));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Chats {
    agent: Agent,
    lifetime: Duration,
    lock_time: Duration,
    max_bytes: usize,
}

impl Chats {
    /// The chats with this agent.
    pub fn new(agent: Agent) -> Self {
        Self {
            agent,
            lifetime: Duration::from_secs(30 * 24 * 3600),
            lock_time: LOCK_TIME,
            max_bytes: 8 << 20,
        }
    }

    /// How long a chat is kept after its last run. 30 days by default.
    #[must_use]
    pub fn lifetime(mut self, time: Duration) -> Self {
        self.lifetime = time;
        self
    }

    /// How long a chat stays busy after its process has died or stalled. 15 seconds by default, and at least one.
    #[must_use]
    pub fn lock_time(mut self, time: Duration) -> Self {
        self.lock_time = time.max(Duration::from_secs(1));
        self
    }

    /// The size of a request, and that past which a stored chat takes no new message. 8 MiB by default.
    #[must_use]
    pub fn max_bytes(mut self, bytes: usize) -> Self {
        self.max_bytes = bytes;
        self
    }

    /// The agent, whose [`conversation`](Agent::conversation) is the one to give a caller and values.
    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    /// Runs the agent on a user's message, or resumes it with their answers, and streams what happens.
    ///
    /// `body` is the JSON that the page posted, and `conversation` a new one with the signed-in user as its caller.
    /// It gets the chat's id. The run has its tools, guards and store, so make it with the
    /// [agent](Self::agent)'s `conversation`. Whoever is chatting approves calls, unless it has an approver.
    ///
    /// The run has a task of its own: it goes on, and is saved, when the stream is dropped.
    ///
    /// # Errors
    ///
    /// If the body is no such request or is too large, the chat is busy or has moved on, or the store
    /// fails. Nothing has run then. A run that fails says so in its stream.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub async fn respond(
        &self,
        conversation: Conversation,
        body: &str,
    ) -> Result<MessageStream, ChatError> {
        if body.len() > self.max_bytes {
            return Err(ChatError::too_large("the request", self.max_bytes));
        }
        let Request { id, message } = Request::parse(body)?;
        let keys = ChatKeys::new(&conversation, &id)?;
        let saved = Saved::open(keys, self.lifetime, self.lock_time).await?;
        let exchange = Exchange::new(self.agent.clone(), conversation.with_id(id), saved);
        let (stream, run) = exchange.start(message, self.max_bytes).await?;
        tokio::spawn(run.in_current_span());
        Ok(stream)
    }

    /// A chat as a JSON array of the SDK's `UIMessage`s, for a page that has just loaded. An unknown one is empty.
    ///
    /// # Errors
    ///
    /// If no chat can have this id, or the store fails.
    pub async fn messages(
        &self,
        conversation: &Conversation,
        id: &str,
    ) -> Result<String, ChatError> {
        let mut page = ChatKeys::new(conversation, id)?.look().await?;
        page.update_jobs(&conversation.clone().with_id(id)).await;
        serde_json::to_string(page.messages()).map_err(ChatError::failed)
    }
}
