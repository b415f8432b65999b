//! The JSON body of a request, for each API.

use serde_json::Value;

use super::setup;
use crate::format::{Definitions, Family, Format, ToolChoice};
use crate::json::{Json, Object};
use crate::model::{ModelError, Request};
use crate::tool::portable_name;

/// Anthropic has no default of its own.
const ANTHROPIC_MAX_TOKENS: u32 = 8192;

/// What every request of one client has in common.
#[derive(Clone)]
pub(super) struct Options {
    pub(super) format: Format,
    pub(super) model: String,
    pub(super) max_tokens: Option<u32>,
    pub(super) temperature: Option<f64>,
    pub(super) extra: Vec<(String, Json)>,
}

/// A request's parts, in the format but not yet under an API's keys. Null is absent.
#[derive(Default)]
struct Parts {
    system: Option<String>,
    messages: Vec<Json>,
    tools: Json,
    choice: Json,
    stop: Json,
}

impl Options {
    pub(super) fn body(&self, request: &Request, stream: bool) -> Result<String, ModelError> {
        let parts = self.parts(request)?;
        let members = match self.format.family() {
            Some(Family::Responses) => self.responses(parts, stream),
            Some(Family::Anthropic) => self.anthropic(parts, stream),
            Some(Family::Gemini) => self.gemini(parts),
            _ => self.chat(parts, stream),
        };
        let mut body = present(members);
        for (key, value) in &self.extra {
            merge(&mut body, key, value);
        }
        Ok(Json::from(body).to_string())
    }

    fn parts(&self, request: &Request) -> Result<Parts, ModelError> {
        let mut parts = Parts {
            system: request.system().map(str::to_owned),
            messages: request.history().to_json(&self.format)?,
            ..Parts::default()
        };
        if parts.messages.is_empty() {
            return Err(setup("the request has no messages"));
        }
        let choice = request.tool_choice();
        match (request.tools(), choice) {
            (None, ToolChoice::Auto | ToolChoice::None) => {}
            (None, _) => return Err(setup("the model must call a tool, but is offered none")),
            (Some(tools), _) if self.format.is_text_protocol() => {
                describe(tools, choice, &mut parts)
            }
            (Some(tools), ToolChoice::Auto) => parts.tools = tools.json().clone(),
            (Some(tools), _) => match self.format.tool_choice(choice.clone()) {
                Ok(rendered) => {
                    (parts.tools, parts.choice) = (tools.json().clone(), (&rendered).into())
                }
                // A server that cannot forbid calls is not told of the tools.
                Err(_) if *choice == ToolChoice::None => {}
                Err(error) => return Err(error.into()),
            },
        }
        Ok(parts)
    }

    fn chat(&self, mut parts: Parts, stream: bool) -> Vec<(&'static str, Json)> {
        if let Some(system) = &parts.system {
            parts
                .messages
                .insert(0, self.format.text_message("system", system));
        }
        let is = |format: Format| format.name() == self.format.name();
        // OpenAI's reasoning models refuse the older key, which is all that some imitators know.
        let max_tokens = if is(Format::OPENAI) || is(Format::OPENAI_STRICT) {
            "max_completion_tokens"
        } else {
            "max_tokens"
        };
        // Mistral counts tokens unasked, and refuses unknown keys.
        let usage = (stream && !is(Format::MISTRAL))
            .then(|| Json::object([("include_usage", true.into())]));
        vec![
            ("model", self.model.as_str().into()),
            ("messages", parts.messages.into()),
            ("tools", parts.tools),
            ("tool_choice", parts.choice),
            ("stop", parts.stop),
            (max_tokens, json(self.max_tokens)),
            ("temperature", json(self.temperature)),
            ("stream", json(stream.then_some(true))),
            ("stream_options", usage.unwrap_or_default()),
        ]
    }

    fn responses(&self, parts: Parts, stream: bool) -> Vec<(&'static str, Json)> {
        vec![
            ("model", self.model.as_str().into()),
            ("instructions", json(parts.system)),
            ("input", parts.messages.into()),
            ("tools", parts.tools),
            ("tool_choice", parts.choice),
            ("max_output_tokens", json(self.max_tokens)),
            ("temperature", json(self.temperature)),
            ("stream", json(stream.then_some(true))),
        ]
    }

    fn anthropic(&self, parts: Parts, stream: bool) -> Vec<(&'static str, Json)> {
        vec![
            ("model", self.model.as_str().into()),
            (
                "max_tokens",
                json(self.max_tokens.unwrap_or(ANTHROPIC_MAX_TOKENS)),
            ),
            ("system", json(parts.system)),
            ("messages", parts.messages.into()),
            ("tools", parts.tools),
            ("tool_choice", parts.choice),
            ("temperature", json(self.temperature)),
            ("stream", json(stream.then_some(true))),
        ]
    }

    fn gemini(&self, parts: Parts) -> Vec<(&'static str, Json)> {
        let system = parts
            .system
            .map(|text| serde_json::json!({"parts": [{"text": text}]}));
        let config = present(vec![
            ("maxOutputTokens", json(self.max_tokens)),
            ("temperature", json(self.temperature)),
        ]);
        vec![
            ("systemInstruction", json(system)),
            ("contents", parts.messages.into()),
            ("tools", parts.tools),
            ("toolConfig", parts.choice),
            (
                "generationConfig",
                if config.is_empty() {
                    Json::Null
                } else {
                    config.into()
                },
            ),
        ]
    }
}

/// A text protocol has only the system prompt to offer tools in, and to ask for a call.
fn describe(tools: &Definitions, choice: &ToolChoice, parts: &mut Parts) {
    let demand = match choice {
        ToolChoice::None => return,
        ToolChoice::Auto => None,
        ToolChoice::Required => Some("Use a tool now, before you answer.".to_owned()),
        ToolChoice::Tool(name) => Some(format!(
            "Use the tool {} now, before you answer.",
            portable_name(name)
        )),
    };
    let sections = [parts.system.as_deref(), tools.prompt(), demand.as_deref()];
    parts.system = Some(
        sections
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("\n\n"),
    );
    if !tools.stop_sequences().is_empty() {
        parts.stop = json(tools.stop_sequences());
    }
}

fn json(value: impl Into<Value>) -> Json {
    Json::from(&value.into())
}

fn present(members: Vec<(&str, Json)>) -> Object {
    members
        .into_iter()
        .filter(|(_, value)| *value != Json::Null)
        .collect()
}

fn merge(target: &mut Object, key: &str, value: &Json) {
    match (target.get_mut(key), value) {
        (_, Json::Null) => _ = target.remove(key),
        (Some(Json::Object(inner)), Json::Object(members)) => members
            .iter()
            .for_each(|(key, value)| merge(inner, key, value)),
        _ => target.insert(key, value.clone()),
    }
}
