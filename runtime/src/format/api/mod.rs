//! The providers' APIs, a file each, and what they share.

mod answer;
mod anthropic;
mod bedrock;
mod calls;
mod chat;
mod fields;
mod gemini;
mod generic;
mod mcp;
mod recognize;
mod responses;

pub(super) use answer::{Answer, is_web_image};
pub(super) use anthropic::Anthropic;
pub(super) use bedrock::Bedrock;
pub(super) use calls::ARGUMENT_KEYS;
pub(crate) use calls::UNNAMED;
pub(super) use chat::{Chat, image_parts};
pub(super) use fields::Fields;
pub(super) use gemini::Gemini;
pub(super) use generic::Generic;
pub(super) use mcp::Mcp;
pub(crate) use recognize::Family;
pub(crate) use recognize::refuse_stream;
pub(super) use recognize::{provider_error, read_json};
pub(super) use responses::Responses;

use serde_json::Value;

use super::stream::Collector;
use super::{Definition, Format, FormatError, ToolChoice, Turn};
use crate::json::Json;

/// The stop reason that stands in for the one which a broken stream never sent.
pub(crate) const STREAM_ENDED: &str = "incomplete_stream";

/// What sets an API apart, for the code that all of them share.
#[derive(Clone, Copy, Default)]
pub(super) struct Features {
    /// Whose responses it reads, if those can be told from others'.
    pub(super) family: Option<Family>,
    pub(super) deferral: bool,
    pub(super) examples: bool,
    /// Takes any tool name.
    pub(super) real_names: bool,
    pub(super) foreign_schemas_as_written: bool,
    /// Arguments may be bare text.
    pub(super) bare_input: bool,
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
        provider_error(&body)?;
        Family::of_response(&body).map_or(Ok(()), |found| found.expect(format))?;
        self.parse(body)
    }

    /// Reads a body that is neither an error nor plainly another API's.
    fn parse(&self, body: Json) -> Result<Turn, FormatError>;

    fn collector(&self) -> Option<Box<dyn Collector>> {
        None
    }

    /// There is at least one answer.
    fn results(&self, answers: &[Answer<'_>]) -> Vec<Json>;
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
