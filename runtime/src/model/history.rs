//! `History`: the messages of a conversation so far.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ModelError, ModelErrorKind};
use crate::format::{Family, Format, Reply};
use crate::json::Json;
use crate::store::Version;

/// The messages of a conversation so far, without its system prompt.
///
/// Plain text suits any model. A model's own turns are kept exactly as it sent them, signatures
/// and reasoning included, so a history that holds one goes on only with the same API.
///
/// It can be serialised, and carries a format version.
///
/// ```
/// use tooldef::Format;
/// use tooldef::model::History;
///
/// let mut history = History::new();
/// history.push_user("Hello.");
/// assert_eq!(history.raw_messages(Format::GEMINI)?, [r#"{"role":"user","parts":[{"text":"Hello."}]}"#]);
/// # Ok::<(), tooldef::model::ModelError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct History {
    version: Version,
    entries: Vec<Entry>,
    /// The deferred tools that the model has found.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) loaded: Vec<String>,
    /// The handles of background jobs whose end the model has not been told.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) jobs: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Entry {
    User(String),
    Assistant(String),
    /// Messages as JSON text, which keeps key order and every digit wherever they are stored.
    Wire {
        api: String,
        #[serde(with = "shared")]
        messages: Arc<[String]>,
    },
}

impl History {
    /// A history with nothing in it.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether nothing has been said.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Adds what the user said.
    pub fn push_user(&mut self, text: impl Into<String>) {
        self.entries.push(Entry::User(text.into()));
    }

    /// Adds what the model said, as plain text: from a chat that you have stored, say.
    pub fn push_assistant(&mut self, text: impl Into<String>) {
        self.entries.push(Entry::Assistant(text.into()));
    }

    /// Adds a model's turn and the results of its calls.
    pub fn push_reply(&mut self, reply: &Reply) {
        self.push_raw(&reply.turn().format(), reply.raw_messages().collect());
    }

    /// Adds a message that is already in a provider's format: one with an image, say.
    pub fn push_message(&mut self, format: Format, message: &Value) {
        self.push_raw(&format, Arc::new([message.to_string()]));
    }

    fn push_raw(&mut self, format: &Format, messages: Arc<[String]>) {
        if !messages.is_empty() {
            self.entries.push(Entry::Wire {
                api: api_name(format).to_owned(),
                messages,
            });
        }
    }

    /// The messages of a request in this format.
    ///
    /// # Errors
    ///
    /// If it holds messages of another API.
    pub fn messages(&self, format: Format) -> Result<Vec<Value>, ModelError> {
        Ok(self.to_json(&format)?.iter().map(Json::to_value).collect())
    }

    /// The same messages as JSON text, with their key order and every digit.
    ///
    /// # Errors
    ///
    /// As for [`messages`](Self::messages).
    pub fn raw_messages(&self, format: Format) -> Result<Vec<String>, ModelError> {
        Ok(self.to_json(&format)?.iter().map(Json::to_string).collect())
    }

    pub(super) fn to_json(&self, format: &Format) -> Result<Vec<Json>, ModelError> {
        let refusal = |message| ModelError::new(ModelErrorKind::Setup, message);
        let mut written = Vec::new();
        for entry in &self.entries {
            match entry {
                Entry::User(text) => add_user_text(&mut written, format, text),
                Entry::Assistant(text) => written.push(format.text_message("assistant", text)),
                Entry::Wire { api, .. } if api != api_name(format) => {
                    return Err(refusal(format!(
                        "the history holds messages in the `{}` format, which a model that takes `{format}` cannot read",
                        api.escape_debug()
                    )));
                }
                Entry::Wire { messages, .. } => {
                    for message in messages.iter() {
                        let damaged = |error| {
                            refusal(format!("a message in the history is not JSON: {error}"))
                        };
                        written.push(Json::parse(message).map_err(damaged)?);
                    }
                }
            }
        }
        Ok(written)
    }
}

/// Formats with the same name here can read one another's messages.
fn api_name(format: &Format) -> &str {
    match format.family().filter(|_| !format.is_text_protocol()) {
        Some(Family::Chat) => "openai",
        Some(Family::Responses) => "openai-responses",
        Some(Family::Anthropic) => "anthropic",
        Some(Family::Gemini) => "gemini",
        Some(Family::Bedrock) => "bedrock",
        None => format.name(),
    }
}

/// A run that was stopped ends in results or in a question, which not every API lets a user follow.
fn add_user_text(messages: &mut Vec<Json>, format: &Format, text: &str) {
    let last_role = messages.last().and_then(|last| last.get("role")?.as_str());
    match (format.family(), last_role) {
        (Some(Family::Chat), Some("tool")) if format.name() == Format::MISTRAL.name() => {
            messages.push(format.text_message("assistant", "OK."));
        }
        (Some(Family::Bedrock), Some("user")) => {
            let content = messages
                .last_mut()
                .and_then(|last| last.as_object_mut()?.get_mut("content"));
            if let Some(Json::Array(blocks)) = content {
                return blocks.push(Json::object([("text", text.into())]));
            }
        }
        _ => {}
    }
    messages.push(format.text_message("user", text));
}

/// Serde has this only behind a feature that would change other crates' builds.
mod shared {
    use std::sync::Arc;

    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(
        messages: &[String],
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(messages)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Arc<[String]>, D::Error> {
        Vec::deserialize(deserializer).map(Arc::from)
    }
}
