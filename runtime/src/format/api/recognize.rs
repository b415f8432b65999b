//! Tells a provider's error, or another provider's response, from a turn without calls.

use crate::format::error::quote;
use crate::format::fields::Fields;
use crate::format::{Format, FormatError, FormatErrorKind};
use crate::json::Json;

pub(crate) fn read_json(body: &str) -> Result<Json, FormatError> {
    let body = body.trim_start_matches('\u{feff}');
    refuse_stream(body)?;
    Json::parse(body).map_err(|error| match body.trim_start() {
        "" => FormatError::malformed("it is empty"),
        start => {
            let start: String = start.chars().take(80).collect();
            FormatError::malformed(format!(
                "it is not JSON ({error}), and starts with `{}`",
                quote(&start)
            ))
        }
    })
}

/// Fails if `body` starts as server-sent events do.
pub(crate) fn refuse_stream(body: &str) -> Result<(), FormatError> {
    let is_preamble =
        |line: &&str| line.is_empty() || line.starts_with(':') || line.starts_with("event:");
    let first = body.lines().find(|line| !is_preamble(line));
    match first.and_then(|line| line.strip_prefix("data:")) {
        Some(data) if data.trim_start().starts_with('{') => Err(FormatError::malformed(
            "it is an event stream, which `Format::assembler` reads",
        )),
        _ => Ok(()),
    }
}

/// Fails if `body` is any provider's error.
pub(crate) fn provider_error(body: &Json) -> Result<(), FormatError> {
    const MESSAGE_KEYS: [&str; 3] = ["message", "Message", "detail"];
    let is_tagged = body.text("type") == Some("error") || body.text("object") == Some("error");
    // Bedrock and several proxies send nothing but a message.
    let is_bare = MESSAGE_KEYS.iter().any(|key| {
        body.at(key)
            .is_some_and(|value| value.as_object().is_none())
    }) && !["role", "type", "choices", "output", "candidates", "name"]
        .iter()
        .any(|key| body.at(key).is_some());
    let nested = ["error", "0.error", "choices.0.error", "x_groq.error"]
        .iter()
        .find_map(|path| body.at(path));
    // Some servers send the field with every response, and leave it empty.
    let is_empty = |error: &Json| match error {
        Json::Object(members) => members.is_empty(),
        _ => error.as_bool() == Some(false) || error.as_str() == Some(""),
    };
    let error = match nested.filter(|error| !is_empty(error)) {
        Some(error) => error,
        None if is_tagged || is_bare => body,
        None => return Ok(()),
    };
    let said = error
        .as_str()
        .or_else(|| MESSAGE_KEYS.iter().find_map(|key| error.text(key)));
    let codes: Vec<&str> = ["code", "status", "type", "__type"]
        .iter()
        .filter_map(|key| error.word(key).filter(|code| *code != "error"))
        .collect();
    let mut message = match (said, codes.first()) {
        (Some(said), Some(code)) => format!("{said} ({code})"),
        (Some(said), None) => said.to_owned(),
        (None, _) => error.to_string(),
    };
    // Groq's answer to a call that it could not parse.
    if let Some(written) = said.and(error.word("failed_generation")) {
        message += &format!("; the model wrote: {written}");
    }
    // OpenRouter's own message says only that the provider behind it failed.
    if let Some(raw) = said.and(error.at("metadata.raw")) {
        message += &format!(
            "; upstream said: {}",
            raw.as_str().map_or_else(|| raw.to_string(), str::to_owned)
        );
    }
    let mut failure = FormatError::provider(&message);
    // An error that is only a string, as Groq's in a stream, may be a code.
    failure.codes = codes
        .into_iter()
        .chain(error.as_str())
        .map(str::to_owned)
        .collect();
    failure.status =
        (error.at("code")).and_then(|code| code.to_string().trim_matches('"').parse().ok());
    Err(failure)
}

/// Fails if `body` is an error, or plainly the response of another API than `format`'s.
pub(crate) fn check_response(body: &Json, format: &Format) -> Result<(), FormatError> {
    provider_error(body)?;
    Family::of_response(body).map_or(Ok(()), |found| found.expect(format))
}

/// APIs whose responses look alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Chat,
    Responses,
    Anthropic,
    Gemini,
    Bedrock,
}

impl Family {
    /// `None` for what several could have sent, such as an assistant message of plain text.
    fn of_response(body: &Json) -> Option<Self> {
        let has = |path| body.at(path).is_some();
        let mut blocks = body.items("content").iter();
        let is_item =
            |item: &Json| matches!(item.text("type"), Some("function_call" | "reasoning"));
        Some(
            if has("choices") || has("tool_calls") || has("message.role") && !has("type") {
                Self::Chat
            } else if has("output.message") {
                Self::Bedrock
            } else if body.text("object") == Some("response") || has("output.0") || is_item(body) {
                Self::Responses
            } else if has("candidates") || has("promptFeedback") || has("parts") {
                Self::Gemini
            } else if has("stop_reason") {
                Self::Anthropic
            } else {
                blocks.find_map(|block| match block.text("type") {
                    Some("tool_use" | "server_tool_use" | "redacted_thinking") => {
                        Some(Self::Anthropic)
                    }
                    Some("output_text") => Some(Self::Responses),
                    None if block.at("toolUse").or(block.at("text")).is_some() => {
                        Some(Self::Bedrock)
                    }
                    _ => None,
                })?
            },
        )
    }

    pub(crate) fn of_event(event: &Json) -> Option<Self> {
        const BEDROCK: [&str; 4] = [
            "messageStart",
            "contentBlockStart",
            "contentBlockDelta",
            "messageStop",
        ];
        match event.text("type") {
            Some(kind) if kind.starts_with("response.") => Some(Self::Responses),
            Some(kind) if kind.starts_with("message_") || kind.starts_with("content_block_") => {
                Some(Self::Anthropic)
            }
            _ if event.at("done").is_some() => Some(Self::Chat),
            _ if BEDROCK.iter().any(|key| event.at(key).is_some()) => Some(Self::Bedrock),
            _ => Self::of_response(event),
        }
    }

    /// Fails unless `format` reads this family.
    pub(crate) fn expect(self, format: &Format) -> Result<(), FormatError> {
        if format.api().features().family == Some(self) {
            return Ok(());
        }
        let name = match self {
            Self::Chat => "openai",
            Self::Responses => "openai-responses",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
            Self::Bedrock => "bedrock",
        };
        let message = format!("the response is in the `{name}` format, not `{format}`");
        Err(FormatError::new(FormatErrorKind::WrongFormat, message))
    }
}
