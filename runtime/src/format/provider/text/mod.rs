//! Protocols for models that are told of their tools in the prompt, and call them in text.

mod prompt;

use super::chat::{Chat, ChatCollector, image_parts};
use crate::format::api::collector::Collector;
use crate::format::api::{
    Answer, Api, Family, Features, block, check_response, is_web_image, message, refuse_stream,
};
use crate::format::fields::Fields;
use crate::format::text::reading::{read_marked, read_objects};
use crate::format::text::syntax::{HERMES, MISTRAL, QWEN};
use crate::format::text::{react, thinking};
use crate::format::{Definition, Format, FormatError, FormatErrorKind, Turn};
use crate::json::Json;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Protocol {
    React,
    Hermes,
    Llama,
    Mistral,
    Json,
}

impl Api for Protocol {
    fn features(&self) -> Features {
        let is_react = *self == Self::React;
        Features {
            family: Some(Family::Chat),
            examples: true,
            bare_input: is_react,
            elements: *self == Self::Hermes,
            stop_sequences: if is_react { &["\nObservation:"] } else { &[] },
            ..Features::default()
        }
    }

    fn definitions(
        &self,
        tools: &[Definition<'_>],
        format: &Format,
    ) -> Result<Vec<Json>, FormatError> {
        Chat::OpenAi.definitions(tools, format)
    }

    fn prompt(&self, tools: &[Definition<'_>]) -> Option<String> {
        Some(prompt::write(*self, tools))
    }

    /// JSON is a server's response only if it looks like one, since a model may write JSON too.
    fn parse_text(&self, body: &str, format: &Format) -> Result<Turn, FormatError> {
        let body = body.trim_start_matches('\u{feff}');
        refuse_stream(body)?;
        match Json::parse(body) {
            Ok(json) if is_envelope(&json) => self.parse_checked(json, format),
            _ => Ok(self.read(body, None)),
        }
    }

    fn parse_checked(&self, body: Json, format: &Format) -> Result<Turn, FormatError> {
        if is_envelope(&body) {
            check_response(&body, format)?;
        }
        self.parse(body)
    }

    fn parse(&self, body: Json) -> Result<Turn, FormatError> {
        if !is_envelope(&body) {
            return Ok(self.read(
                &body
                    .as_str()
                    .map_or_else(|| body.to_string(), str::to_owned),
                None,
            ));
        }
        let assistant = body
            .at("choices.0.message")
            .or(body.at("message"))
            .or(body.at("role").map(|_| &body));
        if assistant.is_some_and(|assistant| !assistant.items("tool_calls").is_empty()) {
            let message = "the server has already parsed the calls into `tool_calls`, so use the `openai` format";
            return Err(FormatError::new(FormatErrorKind::WrongFormat, message));
        }
        let completion = body
            .text("choices.0.text")
            .or(body.text("response"))
            .map(str::to_owned);
        let text = assistant
            .map(Chat::text)
            .or(completion)
            .ok_or_else(|| FormatError::malformed("it holds no text"))?;
        let mut turn = self.read(&text, Chat::cut_off(&body));
        Chat::read_envelope(&mut turn, &body);
        Ok(turn)
    }

    fn collector(&self) -> Option<Box<dyn Collector>> {
        Some(Box::<ChatCollector>::default())
    }

    fn results(&self, _: &Turn, answers: &[Answer<'_>]) -> Vec<Json> {
        let text = answers
            .iter()
            .map(|answer| self.observation(answer))
            .collect::<Vec<_>>()
            .join("\n");
        let mut parts = image_parts(answers);
        if parts.is_empty() {
            return vec![message("user", text)];
        }
        parts.insert(0, block("text", "text", text));
        vec![message("user", parts)]
    }
}

impl Protocol {
    fn read(self, text: &str, cut_off: Option<&str>) -> Turn {
        let said = thinking::after(text);
        let reading = match self {
            Self::React => react::read(said),
            Self::Hermes => read_marked(said, &[HERMES, QWEN], "<tool_response>"),
            Self::Mistral if said.contains(MISTRAL.opener) => {
                read_marked(said, &[MISTRAL], "[TOOL_RESULTS]")
            }
            // Servers often strip Mistral's marker, which is a special token.
            Self::Mistral | Self::Llama | Self::Json => read_objects(said),
        };
        let mut turn = Turn::new(reading.calls).with_text(reading.prose.trim());
        if let Some(reason) = cut_off {
            turn.cut(reason, reading.ends_in_call);
        }
        turn.messages
            .push(message("assistant", &text[..text.len() - reading.invented]).into());
        turn
    }

    /// One result, written so that nothing in it can pass for the protocol's own markers.
    fn observation(self, answer: &Answer<'_>) -> String {
        let as_json = || {
            let key = if answer.result.is_error() {
                "error"
            } else {
                "output"
            };
            Json::object([
                ("name", (*answer.name).into()),
                (key, answer.split(is_web_image).0.into()),
            ])
            .to_string()
        };
        match self {
            Self::React => format!(
                "Observation: {}",
                react::defuse(&answer.split_marked(is_web_image).0)
            ),
            Self::Hermes => {
                let text = answer
                    .split_marked(is_web_image)
                    .0
                    .replace("</tool_", "<\\/tool_")
                    .replace("<tool_", "<\\tool_");
                format!("<tool_response>\n{text}\n</tool_response>")
            }
            Self::Mistral => {
                let json = as_json()
                    .replace("[TOOL_", "\\u005bTOOL_")
                    .replace("[/TOOL_", "\\u005b/TOOL_");
                format!("[TOOL_RESULTS]{json}[/TOOL_RESULTS]")
            }
            Self::Llama | Self::Json => as_json(),
        }
    }
}

fn is_envelope(json: &Json) -> bool {
    let has = |path| json.at(path).is_some();
    let is_choice = has("choices.0.message")
        || has("choices.0.finish_reason")
        || has("choices.0.delta")
        || has("choices.0.text") && has("object");
    let is_foreign = has("candidates.0.content")
        || has("output.message.role")
        || json.text("object") == Some("response");
    let is_error = has("error.message")
        || json.text("object") == Some("error")
        || has("error") && json.as_object().is_some_and(|members| members.len() == 1);
    let is_ollama = has("done") && (has("message.role") || has("response"));
    is_choice || is_foreign || is_error || is_ollama || json.text("role") == Some("assistant")
}
