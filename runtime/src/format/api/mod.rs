//! What a provider implements, and the code that providers share.

pub(super) mod calls;
pub(super) mod collector;
mod recognize;
pub(super) mod results;

pub(super) use calls::ARGUMENT_KEYS;
pub(crate) use calls::UNNAMED;
pub(crate) use recognize::{Family, refuse_stream};
pub(super) use recognize::{check_response, provider_error, read_json};
pub(super) use results::{Answer, is_web_image};

use serde_json::Value;

use super::fields::Fields;
use super::{Definition, Format, FormatError, ToolChoice, Turn};
use crate::json::Json;
use collector::Collector;

/// The stop reason that stands in for the one which a broken stream never sent.
pub(crate) const STREAM_ENDED: &str = "incomplete_stream";

/// What sets an API apart, for the code that all of them share.
#[derive(Clone, Copy, Default)]
pub(super) struct Features {
    /// Whose responses it reads, if those can be told from others'.
    pub(super) family: Option<Family>,
    pub(super) deferral: bool,
    pub(super) examples: bool,
    /// A call can stay open, and get its result in a later request.
    pub(super) async_tools: bool,
    /// The name of its own tool for waiting for such a result.
    pub(super) wait_tool: Option<&'static str>,
    /// Takes any tool name.
    pub(super) real_names: bool,
    pub(super) foreign_schemas_as_written: bool,
    /// Arguments may be bare text.
    pub(super) bare_input: bool,
    /// Arguments may be XML-like elements.
    pub(super) elements: bool,
    pub(super) stop_sequences: &'static [&'static str],
}

pub(super) trait Api: Send + Sync {
    fn features(&self) -> Features {
        Features::default()
    }

    fn definitions(
        &self,
        tools: &[Definition<'_>],
        format: &Format,
    ) -> Result<Vec<Json>, FormatError>;

    fn prompt(&self, _tools: &[Definition<'_>]) -> Option<String> {
        None
    }

    /// The tool in `choice` already has its wire name.
    fn tool_choice(&self, _choice: ToolChoice) -> Option<Value> {
        None
    }

    fn parse_text(&self, body: &str, format: &Format) -> Result<Turn, FormatError> {
        self.parse_checked(read_json(body)?, format)
    }

    fn parse_checked(&self, body: Json, format: &Format) -> Result<Turn, FormatError> {
        check_response(&body, format)?;
        self.parse(body)
    }

    /// Reads a body that is neither an error nor plainly another API's.
    fn parse(&self, body: Json) -> Result<Turn, FormatError>;

    fn collector(&self) -> Option<Box<dyn Collector>> {
        None
    }

    /// Rewrites the messages of a turn whose calls were read from its text, as if the API had sent
    /// its `text` and `calls` apart.
    fn replay_text_calls(&self, _turn: &Turn, _messages: &mut Vec<Json>) {}

    /// Whether this message of a turn has the call `id`, as one that may be answered later.
    fn may_stay_open(&self, _message: &Json, _id: &str) -> bool {
        false
    }

    /// A message of plain text, from the `user` or the `assistant`.
    fn text_message(&self, role: &str, text: &str) -> Json {
        message(role, text)
    }

    /// What [`results`](Self::results) would write for this answer, if that is a message of its own and
    /// simple enough to write with no tree.
    fn plain_result(&self, _answer: &Answer<'_>) -> Option<String> {
        None
    }

    /// There is at least one answer.
    fn results(&self, turn: &Turn, answers: &[Answer<'_>]) -> Vec<Json>;
}

/// Whether the model made this call itself, and not through a program of its own.
pub(super) fn is_direct(call: &Json) -> bool {
    call.text("caller.type").is_none_or(|kind| kind == "direct")
}

pub(super) fn message(role: &str, content: impl Into<Json>) -> Json {
    Json::object([("role", role.into()), ("content", content.into())])
}

/// `{"type": kind, key: value}`, the shape of most content blocks.
pub(super) fn block(kind: &str, key: &str, value: impl Into<Json>) -> Json {
    Json::object([("type", kind.into()), (key, value.into())])
}

/// `{key: value}`
pub(super) fn wrap(key: &str, value: impl Into<Json>) -> Json {
    Json::object([(key, value.into())])
}
