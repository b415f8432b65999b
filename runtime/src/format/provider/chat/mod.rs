//! OpenAI's Chat Completions, and the servers that imitate it.

mod arguments;
mod fast;
mod reasoning;
pub(super) mod rules;
mod stream;

use serde_json::{Value, json};

use crate::format::api::calls::{self, Ids, Spelling};
use crate::format::api::collector::Collector;
use crate::format::api::results::{data_url, is_web_image};
use crate::format::api::{
    Answer, Api, Family, Features, STREAM_ENDED, block, message, read_json, wrap,
};
use crate::format::fields::Fields;
use crate::format::turn::LostCall;
use crate::format::{Definition, Format, FormatError, ToolChoice, Turn, Usage};
use crate::json::{Json, write_string};
use crate::tool::ToolCall;
pub(crate) use stream::ChatCollector;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Chat {
    OpenAi,
    Mistral,
    Ollama,
    LlamaCpp,
}

/// The stop reasons of an unfinished answer, with those of other APIs that a router passes on.
const CUT_OFF: &[&str] = &[
    "length",
    "content_filter",
    "model_length",
    "max_tokens",
    "max_output_tokens",
    "error",
    "abort",
    "insufficient_system_resource",
    "model_context_window_exceeded",
    "server_timeout",
    "network_error",
    "incomplete",
    "refusal",
    "sensitive",
    "safety",
    "recitation",
    "blocklist",
    "spii",
    "prohibited_content",
    "malformed_function_call",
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
            block("function", "function", tool.finish(function))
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

    fn parse_text(&self, body: &str, format: &Format) -> Result<Turn, FormatError> {
        // Mistral's ids need a check of their own.
        if *self != Self::Mistral
            && body.contains(r#""arguments""#)
            && let Some(turn) = fast::read(body)
        {
            return Ok(turn);
        }
        self.parse_checked(read_json(body)?, format)
    }

    fn parse(&self, mut body: Json) -> Result<Turn, FormatError> {
        let mut turn = Turn::new([]);
        Self::read_envelope(&mut turn, &body);
        let reason = Self::cut_off(&body).map(str::to_owned);
        let announces_call = matches!(
            body.text("choices.0.finish_reason"),
            Some("tool_calls" | "function_call")
        ) || reason.as_deref() == Some("MALFORMED_FUNCTION_CALL");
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
        tidy(
            &mut assistant,
            &["executed_tools"],
            &["function_call", "audio"],
        );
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
            tidy(entry, &["index"], &["custom"]);
            // Calls can be written side by side, so an earlier one may not have got its arguments.
            let is_blank = entry
                .at("function.arguments")
                .is_none_or(|arguments| arguments.as_str() == Some(""));
            let mut call = self.read_call(entry, is_native_ollama)?;
            if is_blank {
                call.cut_off.clone_from(&reason);
            }
            ids.push(&mut turn, call, entry, "id");
        }
        if let Some(reason) = reason {
            turn.cut(&reason, true);
        }
        if announces_call {
            turn.expect_call(LostCall::Announced);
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
        turn.messages.push(assistant.into());
        Ok(turn)
    }

    fn collector(&self) -> Option<Box<dyn Collector>> {
        Some(Box::<ChatCollector>::default())
    }

    fn replay_text_calls(&self, turn: &Turn, messages: &mut Vec<Json>) {
        let entries = turn.calls.iter().map(|call| {
            let arguments = calls::replayable(call.arguments()).to_string();
            call_entry(call.id(), call.name(), arguments.into())
        });
        if let Some(assistant) = messages.last_mut() {
            assistant.set("content", turn.text.as_str());
            assistant.set("tool_calls", Json::Array(entries.collect()));
        }
    }

    fn plain_result(&self, answer: &Answer<'_>) -> Option<String> {
        let result = answer.result;
        if result.is_error() || !result.media().is_empty() {
            return None;
        }
        let mut message = String::with_capacity(64 + answer.id.len() + result.text().len());
        message.push_str(r#"{"role":"tool","tool_call_id":"#);
        write_string(answer.id, &mut message);
        message.push_str(r#","content":"#);
        write_string(result.text(), &mut message);
        message.push('}');
        Some(message)
    }

    fn results(&self, _: &Turn, answers: &[Answer<'_>]) -> Vec<Json> {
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
        let choice = body.at("choices.0").unwrap_or(body);
        // OpenRouter says `tool_calls` of a call that was cut off, and keeps the model's own reason beside that.
        let keys = ["finish_reason", "native_finish_reason", "done_reason"];
        let mut reasons = keys.iter().filter_map(|key| choice.get(key)?.as_str());
        reasons.find(|reason| {
            CUT_OFF
                .iter()
                .any(|known| known.eq_ignore_ascii_case(reason))
        })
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
        let usage = body.at("usage").unwrap_or(body);
        let count = |path| usage.count(path);
        let input = count("prompt_tokens").or_else(|| count("prompt_eval_count"));
        let output = count("completion_tokens").or_else(|| count("eval_count"));
        input.or(output)?;
        // xAI and Google count reasoning in the total, and not in the completion.
        let unprompted = count("total_tokens")
            .zip(input)
            .map(|(total, input)| total.saturating_sub(input));
        let cached = [
            "prompt_tokens_details.cached_tokens",
            "num_cached_tokens",
            "cached_tokens",
            "prompt_cache_hit_tokens",
        ];
        let cached = cached.into_iter().filter_map(count).max();
        Some(
            Usage::new(input.unwrap_or(0), output.max(unprompted).unwrap_or(0))
                .with_cached_tokens(cached.unwrap_or(0)),
        )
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

fn call_entry(id: &str, name: &str, arguments: Json) -> Json {
    let function = Json::object([("name", name.into()), ("arguments", arguments)]);
    Json::object([
        ("id", id.into()),
        ("type", "function".into()),
        ("function", function),
    ])
}

/// Removes the members that servers send and then refuse, and the objects that Snowflake fills with blanks.
fn tidy(object: &mut Json, refused: &[&str], if_blank: &[&str]) {
    let is_blank = |value: &Json| {
        let has_text =
            |(_, value): (&str, &Json)| value.as_str().is_some_and(|text| !text.is_empty());
        value
            .as_object()
            .is_some_and(|members| !members.iter().any(has_text))
    };
    if let Json::Object(members) = object {
        members.0.retain(|(key, value)| {
            !(refused.contains(&key.as_str())
                || (if_blank.contains(&key.as_str()) && is_blank(value)))
        });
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
