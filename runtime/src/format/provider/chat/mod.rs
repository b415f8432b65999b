//! OpenAI's Chat Completions, and the servers that imitate it.

pub(super) mod rules;
mod stream;

use serde_json::{Value, json};

use crate::format::api::calls::{self, Ids, Spelling};
use crate::format::api::results::{data_url, is_web_image};
use crate::format::api::{
    Answer, Api, Family, Features, Fields, STREAM_ENDED, block, message, wrap,
};
use crate::format::stream::collector::Collector;
use crate::format::{Definition, Format, FormatError, ToolChoice, Turn, Usage};
use crate::json::Json;
use crate::tool::ToolCall;
pub(crate) use stream::ChatCollector;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Chat {
    OpenAi,
    Mistral,
    Ollama,
    LlamaCpp,
}

const CUT_OFF: [&str; 8] = [
    "length",
    "content_filter",
    "model_length",
    "max_tokens",
    "error",
    "abort",
    "insufficient_system_resource",
    STREAM_ENDED,
];

impl Api for Chat {
    fn features(&self) -> Features {
        Features {
            family: Some(Family::Chat),
            ..Features::default()
        }
    }

    fn definitions(&self, tools: &[Definition<'_>], _: &Format) -> Result<Vec<Json>, FormatError> {
        let define = |tool: &Definition<'_>| {
            let mut function = tool.entry("parameters");
            if tool.is_strict() {
                function.insert("strict", true);
            }
            block("function", "function", function)
        };
        Ok(tools.iter().map(define).collect())
    }

    fn tool_choice(&self, choice: ToolChoice) -> Option<Value> {
        Some(match (choice, self) {
            (ToolChoice::Auto, _) => json!("auto"),
            (_, Self::Ollama) | (ToolChoice::Tool(_), Self::LlamaCpp) => return None,
            (ToolChoice::None, _) => json!("none"),
            (ToolChoice::Required, _) => json!("required"),
            (ToolChoice::Tool(name), _) => json!({"type": "function", "function": {"name": name}}),
        })
    }

    fn parse(&self, mut body: Json) -> Result<Turn, FormatError> {
        let mut turn = Turn::new([]);
        Self::read_envelope(&mut turn, &body);
        let reason = Self::cut_off(&body).map(str::to_owned);
        let is_native_ollama = *self == Self::Ollama && body.at("choices").is_none();
        let mut assistant = match body
            .take("choices.0.message")
            .or_else(|| body.take("message"))
        {
            Some(assistant @ Json::Object(_)) => assistant,
            _ if body.text("role") == Some("assistant") => body,
            _ if body.at("choices.0.delta").is_some() => {
                return Err(FormatError::malformed(
                    "it is one chunk of a stream, which `Format::assembler` reads",
                ));
            }
            _ => {
                return Err(FormatError::malformed(
                    "it has no `choices[0].message`, and is no assistant message",
                ));
            }
        };
        if assistant.at("function_call").is_some() && assistant.items("tool_calls").is_empty() {
            return Err(FormatError::malformed(
                "it holds a legacy `function_call`; send `tools`, not `functions`",
            ));
        }
        if assistant
            .at("tool_calls")
            .is_some_and(|calls| calls.as_array().is_none())
        {
            return Err(FormatError::malformed("its `tool_calls` is not an array"));
        }
        turn.text = Self::text(&assistant);

        let mut ids = Ids::default();
        for entry in assistant.items_mut("tool_calls") {
            // Calls can be written side by side, so an earlier one may not have got its arguments.
            let is_blank = entry
                .at("function.arguments")
                .is_none_or(|arguments| arguments.as_str() == Some(""));
            let mut call = self.read_call(entry, is_native_ollama)?;
            call.cut_off = reason.clone().filter(|_| is_blank);
            ids.push(&mut turn, call, entry, "id");
        }
        if let Some(reason) = reason {
            turn.cut(&reason, true);
        }
        if turn.calls.is_empty()
            && let Json::Object(members) = &mut assistant
        {
            // An empty list is refused on replay, and so is a message with nothing in it.
            members.remove("tool_calls");
            if assistant
                .at("content")
                .or(assistant.at("refusal"))
                .or(assistant.at("audio"))
                .is_none()
            {
                assistant.set("content", "");
            }
        }
        if assistant.at("role").is_none() {
            assistant.set("role", "assistant");
        }
        turn.messages.push(assistant);
        Ok(turn)
    }

    fn collector(&self) -> Option<Box<dyn Collector>> {
        Some(Box::<ChatCollector>::default())
    }

    fn results(&self, answers: &[Answer<'_>]) -> Vec<Json> {
        let mut messages = Vec::new();
        for answer in answers {
            let (mut text, images) = answer.split_marked(is_web_image);
            if text.is_empty() && !images.is_empty() {
                text.push_str("See the attachment in the next user message.");
            }
            let members = [
                ("role", "tool".into()),
                ("tool_call_id", answer.id.into()),
                ("content", text.into()),
            ];
            messages.push(Json::object(members));
        }
        let images = image_parts(answers);
        if !images.is_empty() {
            if *self == Self::Mistral {
                // It refuses a user message straight after a tool message.
                messages.push(message("assistant", "OK."));
            }
            messages.push(message("user", images));
        }
        messages
    }
}

impl Chat {
    fn read_call(self, entry: &mut Json, is_native_ollama: bool) -> Result<ToolCall, FormatError> {
        let fits_mistral =
            |id: &str| id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
        if self == Self::Mistral && !entry.text("id").is_some_and(fits_mistral) {
            entry.set("id", Json::Null);
        }
        if let Some(name) = entry.text("custom.name") {
            return Ok(ToolCall::new(
                name,
                entry.text("custom.input").unwrap_or_default(),
            ));
        }
        if entry.word("type").is_none() {
            entry.set("type", "function");
        }
        let function = entry
            .at_mut("function")
            .ok_or_else(|| FormatError::malformed("a tool call has no `function`"))?;
        let keeps_object =
            is_native_ollama && matches!(function.at("arguments"), Some(Json::Object(_)));
        let spelling = if keeps_object {
            Spelling::Object
        } else {
            Spelling::Text
        };
        calls::read(function, "arguments", spelling)
    }

    pub(crate) fn cut_off(body: &Json) -> Option<&str> {
        let reason = body
            .text("choices.0.finish_reason")
            .or(body.text("done_reason"));
        reason.filter(|reason| CUT_OFF.contains(reason))
    }

    /// What a response says beside its message.
    pub(crate) fn read_envelope(turn: &mut Turn, body: &Json) {
        turn.usage = Self::usage(body);
        // Ollama's own API has no id, and gives the time in nanoseconds.
        let id = if body.get("done").is_some() {
            "created_at"
        } else {
            "id"
        };
        turn.identify(body, id, "created");
    }

    fn usage(body: &Json) -> Option<Usage> {
        let cached = "prompt_tokens_details.cached_tokens";
        Usage::read(
            body.at("usage"),
            &["prompt_tokens"],
            &["completion_tokens"],
            cached,
        )
        .or_else(|| Usage::read(Some(body), &["prompt_eval_count"], &["eval_count"], cached))
    }

    pub(crate) fn text(message: &Json) -> String {
        let parts = message
            .items("content")
            .iter()
            .filter_map(|part| part.text("text"));
        message
            .text("content")
            .into_iter()
            .chain(parts)
            .chain(message.text("refusal"))
            .collect()
    }
}

/// The images of all the results as parts of a user message, since a tool message takes only text.
pub(crate) fn image_parts(answers: &[Answer<'_>]) -> Vec<Json> {
    let mut parts = Vec::new();
    for answer in answers {
        let mut images = answer
            .result
            .media()
            .iter()
            .filter(|media| is_web_image(media))
            .peekable();
        parts.extend(
            images
                .peek()
                .map(|_| block("text", "text", answer.caption())),
        );
        parts.extend(
            images.map(|image| block("image_url", "image_url", wrap("url", data_url(image)))),
        );
    }
    parts
}
