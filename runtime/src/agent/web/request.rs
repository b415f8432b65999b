//! What a page posts, of which only the last message is read.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::error::ChatError;
use super::message::{Part, Role, text_of};

pub(super) struct Request {
    pub(super) id: String,
    pub(super) message: Posted,
}

pub(super) enum Posted {
    Prompt {
        id: String,
        text: String,
    },
    /// The agent's last message, with the user's answers in it.
    Answers(Vec<Part>),
}

#[derive(Deserialize)]
struct Body<'a> {
    id: String,
    #[serde(borrow)]
    messages: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
struct Last {
    id: String,
    role: Role,
    parts: Vec<Part>,
}

impl Request {
    pub(super) fn parse(body: &str) -> Result<Self, ChatError> {
        let invalid = |what, error| ChatError::invalid(format!("{what} cannot be read: {error}"));
        let Body { id, messages } =
            serde_json::from_str(body).map_err(|error| invalid("the request", error))?;
        let last = (messages.last()).ok_or_else(|| ChatError::invalid("there is no message"))?;
        let last: Last =
            serde_json::from_str(last.get()).map_err(|error| invalid("the last message", error))?;
        let message = match last.role {
            Role::Assistant => Posted::Answers(last.parts),
            Role::User => Posted::Prompt {
                text: prompt(&last.parts)?,
                id: last.id,
            },
        };
        Ok(Self { id, message })
    }
}

/// A file that was left out without a word would get an answer about a file that the model never saw.
fn prompt(parts: &[Part]) -> Result<String, ChatError> {
    if parts.iter().any(|part| part.kind != "text") {
        return Err(ChatError::invalid("a message can hold only text"));
    }
    let text = text_of(parts, "text").join("\n\n");
    if text.trim().is_empty() {
        return Err(ChatError::invalid("the message is empty"));
    }
    Ok(text)
}
