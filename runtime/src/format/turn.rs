//! `Turn`: what a model said in one response.

use serde_json::Value;

use super::api::Fields;
use super::{Format, FormatError, FormatErrorKind, Reply};
use crate::json::Json;
use crate::tool::{Label, ToolCall, ToolResult};

/// What a model said in one response: its text, its calls, and the messages that replay it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Turn {
    format: Format,
    pub(super) calls: Vec<ToolCall>,
    /// For each call, whether the replayed turn carries its id.
    pub(super) ids_sent: Vec<bool>,
    pub(super) text: String,
    pub(super) cut_off: Option<String>,
    pub(super) paused: bool,
    pub(super) usage: Option<Usage>,
    pub(super) messages: Vec<Json>,
}

impl Turn {
    /// A turn with these calls, for a [`CustomFormat`](super::CustomFormat) to return.
    pub fn new(calls: impl IntoIterator<Item = ToolCall>) -> Self {
        let mut turn = Self {
            format: Format::GENERIC,
            calls: Vec::new(),
            ids_sent: Vec::new(),
            text: String::new(),
            cut_off: None,
            paused: false,
            usage: None,
            messages: Vec::new(),
        };
        calls.into_iter().for_each(|call| turn.push(call));
        turn
    }

    /// Sets what the model wrote for its reader.
    pub fn with_text(mut self, text: impl Into<String>) -> Self {
        self.text = text.into();
        self
    }

    /// Adds a message that replays the turn.
    pub fn with_message(mut self, message: &Value) -> Self {
        self.messages.push(message.into());
        self
    }

    /// Says that the model was stopped for `reason`, which refuses its last call.
    pub fn with_cut_off(mut self, reason: impl Into<String>) -> Self {
        self.cut(&reason.into(), true);
        self
    }

    /// Sets the tokens that the request used.
    pub fn with_usage(mut self, usage: Usage) -> Self {
        self.usage = Some(usage);
        self
    }

    /// The format that the turn was read in, and that its reply is written in.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The calls as the model wrote them, each with an id of its own.
    ///
    /// To run them yourself, use [`Conversation::calls`](crate::Conversation::calls), which also
    /// gives renamed parameters their real names.
    pub fn calls(&self) -> &[ToolCall] {
        &self.calls
    }

    /// What the model wrote for its reader, without reasoning or calls.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The provider's stop reason, if the model did not get to finish.
    pub fn cut_off(&self) -> Option<&str> {
        self.cut_off.as_deref()
    }

    /// Whether the provider paused the turn, and goes on when it is sent back.
    pub fn is_paused(&self) -> bool {
        self.paused
    }

    /// The tokens that the request used, if the provider said.
    pub fn usage(&self) -> Option<Usage> {
        self.usage
    }

    /// The messages that replay this turn: one, or for the Responses API one per output item.
    pub fn messages(&self) -> impl ExactSizeIterator<Item = Value> {
        self.messages.iter().map(Json::to_value)
    }

    /// The same messages as JSON text, with their key order and every digit.
    pub fn raw_messages(&self) -> impl ExactSizeIterator<Item = String> {
        self.messages.iter().map(Json::to_string)
    }

    /// Pairs the calls with their results, by position.
    ///
    /// # Errors
    ///
    /// Unless there is exactly one result for each call, as providers demand.
    pub fn reply(
        self,
        results: impl IntoIterator<Item = ToolResult>,
    ) -> Result<Reply, FormatError> {
        let results: Vec<_> = results.into_iter().collect();
        let (wanted, given) = (self.calls.len(), results.len());
        if wanted != given {
            let message =
                format!("each call needs one result, but calls: {wanted}, results: {given}");
            return Err(FormatError::new(FormatErrorKind::ResultCount, message));
        }
        Ok(Reply::new(self, results))
    }

    pub(super) fn push(&mut self, call: ToolCall) {
        self.ids_sent.push(!matches!(call.id, Label::Generated(_)));
        self.calls.push(call);
    }

    /// Records a stop reason that means "cut off". `in_call` says that a call was written last.
    pub(super) fn cut(&mut self, reason: &str, in_call: bool) {
        self.cut_off = Some(reason.to_owned());
        if in_call && let Some(call) = self.calls.last_mut() {
            call.cut_off = Some(reason.to_owned());
        }
    }

    pub(super) fn in_format(mut self, format: &Format) -> Self {
        self.format = *format;
        if format.profile.strict.is_some() {
            self.calls
                .iter_mut()
                .for_each(|call| call.null_is_absent = true);
        }
        self
    }
}

const SAVED_VERSION: usize = 1;

impl Turn {
    /// Everything but the format, of which only the name is kept.
    pub(crate) fn save(&self) -> Json {
        let optional = |text: &Option<String>| text.as_deref().map_or(Json::Null, Json::from);
        let calls = self
            .calls
            .iter()
            .zip(&self.ids_sent)
            .map(|(call, id_sent)| {
                Json::object([
                    ("id", call.id().into()),
                    ("id_sent", (*id_sent).into()),
                    ("name", call.name().into()),
                    ("arguments", call.arguments().into()),
                    ("cut_off", optional(&call.cut_off)),
                    ("null_is_absent", call.null_is_absent.into()),
                ])
            });
        let count = |tokens: u64| Json::Number(tokens.to_string().into());
        let usage = self.usage.map_or(
            Json::Null,
            |Usage {
                 input,
                 output,
                 cached,
             }| {
                Json::object([
                    ("input", count(input)),
                    ("output", count(output)),
                    ("cached", count(cached)),
                ])
            },
        );
        Json::object([
            ("version", SAVED_VERSION.into()),
            ("format", self.format.name().into()),
            ("calls", Json::Array(calls.collect())),
            ("text", self.text().into()),
            ("cut_off", optional(&self.cut_off)),
            ("paused", self.paused.into()),
            ("usage", usage),
            // As text, so that they survive a trip through `Value` and add no depth.
            (
                "messages",
                Json::Array(self.raw_messages().map(Json::from).collect()),
            ),
        ])
    }

    /// Reads what [`save`](Self::save) wrote in the same format.
    pub(crate) fn restore(format: &Format, saved: &Json) -> Result<Self, FormatError> {
        let unreadable = || {
            FormatError::new(
                FormatErrorKind::Malformed,
                "the saved turn is damaged, or of another version",
            )
        };
        if saved.get("version") != Some(&SAVED_VERSION.into()) {
            return Err(unreadable());
        }
        let name = saved.text("format").ok_or_else(unreadable)?;
        if name != format.name() {
            let message = format!(
                "the turn was saved in the `{}` format, not `{format}`",
                super::error::quote(name)
            );
            return Err(FormatError::new(FormatErrorKind::WrongFormat, message));
        }
        Self::read_saved(format, saved).ok_or_else(unreadable)
    }

    fn read_saved(format: &Format, saved: &Json) -> Option<Self> {
        let mut turn = Self {
            format: *format,
            ..Self::new([])
        }
        .with_text(saved.text("text")?);
        for saved in saved.get("calls")?.as_array()? {
            let mut call = ToolCall::new(saved.text("name")?, saved.text("arguments")?)
                .with_id(saved.text("id")?)
                .with_null_as_absent(saved.get("null_is_absent")?.as_bool()?);
            call.cut_off = saved.text("cut_off").map(str::to_owned);
            turn.calls.push(call);
            turn.ids_sent.push(saved.get("id_sent")?.as_bool()?);
        }
        for message in saved.get("messages")?.as_array()? {
            turn.messages.push(Json::parse(message.as_str()?).ok()?);
        }
        turn.cut_off = saved.text("cut_off").map(str::to_owned);
        turn.paused = saved.get("paused")?.as_bool()?;
        turn.usage = Usage::read(saved.get("usage"), &["input"], &["output"], "cached");
        Some(turn)
    }
}

/// The tokens that one request used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    input: u64,
    output: u64,
    cached: u64,
}

impl Usage {
    /// Usage with nothing read from a cache.
    pub fn new(input_tokens: u64, output_tokens: u64) -> Self {
        Self {
            input: input_tokens,
            output: output_tokens,
            cached: 0,
        }
    }

    /// Says how much of the prompt was read from a cache.
    #[must_use]
    pub fn with_cached_tokens(self, cached: u64) -> Self {
        Self { cached, ..self }
    }

    /// The whole prompt, cached or not.
    pub fn input_tokens(&self) -> u64 {
        self.input
    }

    /// What the model wrote, reasoning included.
    pub fn output_tokens(&self) -> u64 {
        self.output
    }

    /// The part of the prompt that was read from a cache.
    pub fn cached_tokens(&self) -> u64 {
        self.cached
    }

    /// Adds up the counts at these dotted paths. `None` if there is no count at all.
    pub(super) fn read(
        usage: Option<&Json>,
        input: &[&str],
        output: &[&str],
        cached: &str,
    ) -> Option<Self> {
        let usage = usage?;
        let sum = |paths: &[&str]| {
            paths
                .iter()
                .filter_map(|path| usage.at(path)?.as_u64())
                .reduce(u64::saturating_add)
        };
        let (input, output) = (sum(input), sum(output));
        input.or(output).map(|_| Self {
            input: input.unwrap_or(0),
            output: output.unwrap_or(0),
            cached: sum(&[cached]).unwrap_or(0),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_saved_turn_gives_the_same_reply() {
        let body = r#"{"candidates":[{"finishReason":"MAX_TOKENS","content":{"role":"model","parts":[
            {"text":"Looking."},{"functionCall":{"name":"a","args":{"z":12345678901234567890123,"b":1}}},
            {"functionCall":{"id":"c2","name":"b"}}]}}],"usageMetadata":{"promptTokenCount":7}}"#;
        let turn = Format::GEMINI.parse(body).unwrap();
        let stored = Json::from(&turn.save().to_value());
        assert_eq!(Turn::restore(&Format::GEMINI, &stored).unwrap(), turn);

        let other = Turn::restore(&Format::OPENAI, &stored).unwrap_err();
        assert_eq!(other.kind(), FormatErrorKind::WrongFormat);
        let damaged = Turn::restore(&Format::GEMINI, &Json::Null).unwrap_err();
        assert_eq!(damaged.kind(), FormatErrorKind::Malformed);
    }
}
