//! `Turn`: what a model said in one response.

use std::sync::Arc;

use serde_json::Value;

use super::fields::Fields;
use super::message::Message;
use super::restore::restorer;
use super::{Format, FormatError, FormatErrorKind, Reply, Usage};
use crate::json::Json;
use crate::tool::{CallId, Source, ToolCall, ToolResult};

/// What a model said in one response: its text, its calls, and the messages that replay it.
///
/// Reading one runs nothing. [`Conversation::answer`](crate::Conversation::answer) runs its calls.
///
/// ```
/// let turn = tooldef::Format::ANTHROPIC.parse(r#"{"role": "assistant", "content": [
///     {"type": "text", "text": "Let me look."},
///     {"type": "tool_use", "id": "t1", "name": "tide", "input": {"port": "Oslo"}}
/// ], "usage": {"input_tokens": 90, "output_tokens": 20}}"#)?;
/// assert_eq!((turn.text(), turn.calls()[0].name()), ("Let me look.", "tide"));
/// assert_eq!(turn.usage().unwrap().output_tokens(), 20);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Turn {
    format: Format,
    pub(super) calls: Vec<ToolCall>,
    /// One for each call.
    pub(super) id_origins: Vec<IdOrigin>,
    identity: Option<String>,
    pub(super) text: String,
    pub(super) cut_off: Option<String>,
    pub(super) paused: bool,
    pub(super) usage: Option<Usage>,
    pub(super) messages: Vec<Message>,
    /// Only ever in a turn without calls.
    pub(super) lost: Option<LostCall>,
    /// The turn as it came, if calls were found in its text before the tools were known.
    pub(super) as_sent: Option<Box<Turn>>,
}

/// How a call that the model meant came to be missing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum LostCall {
    /// The stop reason says that there is a call.
    Announced,
    /// The provider left out a call that the model did not get to finish.
    Unfinished,
    /// The text ends in a call.
    InText { syntax: &'static str },
    /// Calls in text would run, but prose stands between them.
    AmongProse,
}

/// Where a call's id came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum IdOrigin {
    Provider,
    /// Made up here, and written into the replayed turn.
    Echoed,
    /// Made up here, and never shown to the provider.
    Local,
}

impl Turn {
    /// A turn with these calls, for a [`CustomFormat`](super::CustomFormat) to return.
    pub fn new(calls: impl IntoIterator<Item = ToolCall>) -> Self {
        let mut turn = Self {
            format: Format::GENERIC,
            calls: Vec::new(),
            id_origins: Vec::new(),
            identity: None,
            text: String::new(),
            cut_off: None,
            paused: false,
            usage: None,
            messages: Vec::new(),
            lost: None,
            as_sent: None,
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
        self.messages.push(Json::from(message).into());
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
    /// A turn knows no tools, so here a renamed parameter has its wire name, and ReAct's bare text is not yet
    /// arguments. A batch puts that right as it runs them, and [`Conversation::calls`](crate::Conversation::calls) beforehand.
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
        self.messages.iter().map(Message::to_value)
    }

    /// The same messages as JSON text, with their key order and every digit.
    pub fn raw_messages(&self) -> impl ExactSizeIterator<Item = String> {
        self.messages.iter().map(Message::to_text)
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

    /// A turn with just this call, as it would be read in `format`.
    pub(crate) fn of_call(format: &Format, call: ToolCall) -> Self {
        Self::new([call]).in_format(format)
    }

    /// Text that is the same for each delivery of this response, and differs from other responses
    /// as far as the server's ids do: its id, and its creation time if it has one.
    fn identity(&self) -> Option<&str> {
        self.identity.as_deref()
    }

    /// Reads the [identity](Self::identity) from these members of a response.
    pub(super) fn identify(&mut self, response: &Json, id: &str, created: &str) {
        self.identity = response.word(id).map(|id| match response.get(created) {
            Some(Json::Number(time)) => [id, "@", time].concat(),
            Some(Json::String(time)) => [id, "@", time].concat(),
            _ => id.to_owned(),
        });
    }

    pub(super) fn push(&mut self, call: ToolCall) {
        let origin = match call.id {
            CallId::Generated(_) => IdOrigin::Local,
            _ => IdOrigin::Provider,
        };
        self.push_with(call, origin);
    }

    pub(super) fn push_with(&mut self, call: ToolCall, origin: IdOrigin) {
        self.id_origins.push(origin);
        self.calls.push(call);
    }

    /// Records a stop reason that means "cut off". `in_call` says that a call was written last.
    pub(super) fn cut(&mut self, reason: &str, in_call: bool) {
        self.cut_off = Some(reason.to_owned());
        if in_call && let Some(call) = self.calls.last_mut() {
            call.cut_off = Some(reason.to_owned());
        }
    }

    /// Records that the response points to a call, in case it holds none.
    pub(super) fn expect_call(&mut self, otherwise: LostCall) {
        if self.calls.is_empty() {
            self.lost = Some(otherwise);
        }
    }

    pub(super) fn in_format(mut self, format: &Format) -> Self {
        self.format = *format;
        if format.text_calls {
            self = self.with_calls_in_text(&|_| true);
        }
        self.mark_calls();
        self
    }

    /// Gives each call what the turn knows of it.
    pub(super) fn mark_calls(&mut self) {
        let response = self.identity().map(Arc::<str>::from);
        let restorer = restorer(&self.format);
        for (position, call) in self.calls.iter_mut().enumerate() {
            call.adapted_by.clone_from(&restorer);
            call.null_is_absent |= self.format.profile.strict.is_some();
            if let Some(response) = &response {
                call.source = Some(Source {
                    response: response.clone(),
                    position,
                    has_id: self.id_origins[position] == IdOrigin::Provider,
                });
            }
        }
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
            .zip(&self.id_origins)
            .map(|(call, origin)| {
                let mut saved = Json::object([
                    ("id", call.id().into()),
                    ("id_sent", (*origin != IdOrigin::Local).into()),
                    ("name", call.name().into()),
                    ("arguments", call.arguments().into()),
                    ("cut_off", optional(&call.cut_off)),
                    ("null_is_absent", call.null_is_absent.into()),
                ]);
                if *origin == IdOrigin::Echoed {
                    saved.set("id_made_up", true);
                }
                saved
            });
        let count = |tokens: u64| Json::Number(tokens.to_string().into());
        let usage = self.usage.map_or(Json::Null, |usage| {
            Json::object([
                ("input", count(usage.input_tokens())),
                ("output", count(usage.output_tokens())),
                ("cached", count(usage.cached_tokens())),
            ])
        });
        let mut saved = Json::object([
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
        ]);
        if let Some(identity) = &self.identity {
            saved.set("identity", identity.as_str());
        }
        saved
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
            let origin = match (saved.get("id_sent")?.as_bool()?, saved.get("id_made_up")) {
                (false, _) => IdOrigin::Local,
                (true, Some(_)) => IdOrigin::Echoed,
                (true, None) => IdOrigin::Provider,
            };
            turn.push_with(call, origin);
        }
        for message in saved.get("messages")?.as_array()? {
            turn.messages
                .push(Json::parse(message.as_str()?).ok()?.into());
        }
        turn.cut_off = saved.text("cut_off").map(str::to_owned);
        turn.identity = saved.text("identity").map(str::to_owned);
        turn.paused = saved.get("paused")?.as_bool()?;
        turn.usage = Usage::read(saved.get("usage"), &["input"], &["output"], "cached");
        turn.mark_calls();
        Some(turn)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_response_is_identified_whole_and_streamed() {
        let chat = r#"{"id":"r","created":7,"choices":[{"message":{"content":"Hi"},"finish_reason":"stop"}]}"#;
        let responses = r#"{"id":"r","created_at":7,"object":"response","output":[]}"#;
        let anthropic = r#"{"id":"r","role":"assistant","content":[]}"#;
        let gemini =
            r#"{"responseId":"r","createTime":"7","candidates":[{"finishReason":"STOP"}]}"#;
        let ollama = r#"{"created_at":"7","done":true,"message":{"role":"assistant"}}"#;
        let (created, started) = (
            r#"{"type":"response.created","response":@}"#,
            r#"{"type":"message_start","message":@}"#,
        );
        for (format, body, event, identity) in [
            (Format::OPENAI, chat, "@", "r@7"),
            (Format::HERMES, chat, "@", "r@7"),
            (Format::OLLAMA, ollama, "@", "7"),
            (Format::OPENAI_RESPONSES, responses, created, "r@7"),
            (Format::ANTHROPIC, anthropic, started, "r"),
            (Format::VERTEX, gemini, "@", "r@7"),
        ] {
            assert_eq!(format.parse(body).unwrap().identity(), Some(identity));
            let mut assembler = format.assembler().unwrap();
            assembler
                .push(format!("data: {}", event.replace('@', body)))
                .unwrap();
            assert_eq!(
                assembler.finish().unwrap().identity(),
                Some(identity),
                "{format}"
            );
        }
    }

    #[test]
    fn ids_that_were_made_up_are_not_the_providers() {
        let body = r#"{"id":"","choices":[{"message":{"tool_calls":[
            {"id":"a","function":{"name":"t"}},{"id":"a","function":{"name":"t"}},{"function":{"name":"t"}}]}}]}"#;
        let turn = Format::OPENAI.parse(body).unwrap();
        assert_eq!(turn.identity(), None);
        assert_eq!(
            [0, 1, 2].map(|index| turn.id_origins[index] == super::IdOrigin::Provider),
            [true, false, false]
        );
    }

    #[test]
    fn a_saved_turn_gives_the_same_reply() {
        let body = r#"{"candidates":[{"finishReason":"MAX_TOKENS","content":{"role":"model","parts":[
            {"text":"Looking."},{"functionCall":{"name":"a","args":{"z":12345678901234567890123,"b":1}}},
            {"functionCall":{"id":"c2","name":"b"}},{"functionCall":{"id":"c2","name":"c"}}]}}],
            "responseId":"r","usageMetadata":{"promptTokenCount":7}}"#;
        let turn = Format::GEMINI.parse(body).unwrap();
        let stored = Json::from(&turn.save().to_value());
        assert_eq!(Turn::restore(&Format::GEMINI, &stored).unwrap(), turn);

        let other = Turn::restore(&Format::OPENAI, &stored).unwrap_err();
        assert_eq!(other.kind(), FormatErrorKind::WrongFormat);
        let damaged = Turn::restore(&Format::GEMINI, &Json::Null).unwrap_err();
        assert_eq!(damaged.kind(), FormatErrorKind::Malformed);
    }
}
