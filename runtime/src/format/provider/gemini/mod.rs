//! `generateContent` of the Gemini API and of Vertex AI.

pub(super) mod rules;
mod stream;

use serde_json::{Value, json};

use crate::format::api::calls::{self, Ids, Spelling};
use crate::format::api::collector::Collector;
use crate::format::api::results::is_pdf;
use crate::format::api::{Answer, Api, Family, Features, wrap};
use crate::format::fields::Fields;
use crate::format::{Definition, Format, FormatError, ToolChoice, Turn, Usage};
use crate::json::{Json, Object};
use crate::tool::{Media, ToolCall};
use stream::GeminiCollector;

pub(crate) struct Gemini;

/// Finish reasons for a generation that went wrong, and was not merely stopped.
const FAILED: [&str; 5] = [
    "MALFORMED_FUNCTION_CALL",
    "UNEXPECTED_TOOL_CALL",
    "TOO_MANY_TOOL_CALLS",
    "MISSING_THOUGHT_SIGNATURE",
    "MALFORMED_RESPONSE",
];

impl Api for Gemini {
    fn features(&self) -> Features {
        Features {
            family: Some(Family::Gemini),
            ..Features::default()
        }
    }

    fn definitions(&self, tools: &[Definition<'_>], _: &Format) -> Result<Vec<Json>, FormatError> {
        let declarations: Vec<Json> = tools
            .iter()
            .map(|tool| tool.finish(tool.entry("parametersJsonSchema")))
            .collect();
        Ok(Vec::from_iter(
            (!tools.is_empty()).then(|| wrap("functionDeclarations", declarations)),
        ))
    }

    fn tool_choice(&self, choice: ToolChoice) -> Option<Value> {
        let config = match choice {
            ToolChoice::Auto => json!({"mode": "AUTO"}),
            ToolChoice::None => json!({"mode": "NONE"}),
            ToolChoice::Required => json!({"mode": "ANY"}),
            ToolChoice::Tool(name) => json!({"mode": "ANY", "allowedFunctionNames": [name]}),
        };
        Some(json!({"functionCallingConfig": config}))
    }

    fn parse(&self, mut body: Json) -> Result<Turn, FormatError> {
        if let Some(reason) = body.text("promptFeedback.blockReason") {
            return Err(FormatError::coded("the prompt was blocked", reason));
        }
        let mut turn = Turn::new([]);
        turn.identify(&body, "responseId", "createTime");
        let input = ["promptTokenCount", "toolUsePromptTokenCount"];
        let output = ["candidatesTokenCount", "thoughtsTokenCount"];
        turn.usage = Usage::read(
            body.at("usageMetadata"),
            &input,
            &output,
            "cachedContentTokenCount",
        );
        let reason = body
            .word("candidates.0.finishReason")
            .filter(|reason| !matches!(*reason, "STOP" | "FINISH_REASON_UNSPECIFIED"));
        let reason = reason.map(str::to_owned);
        let explanation = body
            .text("candidates.0.finishMessage")
            .unwrap_or("the model's output was unusable")
            .to_owned();
        let mut content = match body.take("candidates.0.content") {
            Some(content) => content,
            None if body.at("candidates.0.finishReason").is_some() => Json::Null,
            None if body.at("parts").is_some()
                && body.text("role").is_none_or(|role| role == "model") =>
            {
                body
            }
            None => {
                return Err(FormatError::malformed(
                    "it has no `candidates[0].content`, and is no model turn",
                ));
            }
        };

        let (mut ids, mut ends_in_call) = (Ids::default(), false);
        for part in content.items_mut("parts") {
            if let Some(call) = part.at_mut("functionCall") {
                read_call(&mut turn, call, &mut ids)?;
                ends_in_call = true;
            } else if part.at("function_call").is_some() {
                return Err(FormatError::malformed(
                    "its keys are in snake_case, and the API's are in camelCase",
                ));
            } else if let Some(text) = part.text("text").filter(|text| !text.is_empty()) {
                ends_in_call = false;
                if !part.is_true("thought") {
                    turn.text.push_str(text);
                }
            }
        }
        match reason {
            Some(reason) if turn.calls.is_empty() && FAILED.contains(&reason.as_str()) => {
                return Err(FormatError::coded(&explanation, &reason));
            }
            // The call is whole, and to a tool that was not declared: the model is told that.
            Some(reason) if reason == "UNEXPECTED_TOOL_CALL" => {}
            Some(reason) => turn.cut(&reason, ends_in_call),
            None => {}
        }
        if !content.items("parts").is_empty() {
            if content.at("role").is_none() {
                content.set("role", "model");
            }
            turn.messages.push(content.into());
        }
        Ok(turn)
    }

    fn collector(&self) -> Option<Box<dyn Collector>> {
        Some(Box::<GeminiCollector>::default())
    }

    fn replay_text_calls(&self, turn: &Turn, messages: &mut Vec<Json>) {
        calls::replay_as_blocks(
            turn,
            messages,
            "parts",
            |text| wrap("text", text),
            |call| {
                let members = [
                    ("id", call.id().into()),
                    ("name", call.name().into()),
                    ("args", calls::replayable(call.arguments())),
                ];
                wrap("functionCall", Json::object(members))
            },
        );
    }

    fn text_message(&self, role: &str, text: &str) -> Json {
        let role = if role == "assistant" { "model" } else { role };
        Json::object([
            ("role", role.into()),
            ("parts", vec![wrap("text", text)].into()),
        ])
    }

    fn results(&self, _: &Turn, answers: &[Answer<'_>]) -> Vec<Json> {
        let parts = answers.iter().map(|answer| {
            let (text, media) = answer.split(fits);
            let mut response = Object::default();
            if answer.id_sent {
                response.insert("id", answer.id);
            }
            response.insert("name", &*answer.name);
            // Always a string: in an object, a `$ref` key would be read as a pointer to media.
            response.insert(
                "response",
                wrap(
                    if answer.result.is_error() {
                        "error"
                    } else {
                        "output"
                    },
                    text,
                ),
            );
            if !media.is_empty() {
                response.insert(
                    "parts",
                    Json::Array(media.into_iter().map(media_part).collect()),
                );
            }
            wrap("functionResponse", response)
        });
        vec![Json::object([
            ("role", "user".into()),
            ("parts", Json::Array(parts.collect())),
        ])]
    }
}

/// Ids and arguments are both optional here, so missing ones stay missing.
fn read_call(turn: &mut Turn, call: &mut Json, ids: &mut Ids) -> Result<(), FormatError> {
    let arguments = calls::ARGUMENT_KEYS.iter().find_map(|key| call.at(key));
    let read = match (call.word("name"), arguments) {
        (Some(name), None) => ToolCall::new(name, "{}"),
        _ => calls::read(call, "args", Spelling::Object)?,
    };
    match call.word("id") {
        Some(_) => ids.push(turn, read, call, "id"),
        None => turn.push(read),
    }
    Ok(())
}

fn fits(media: &Media) -> bool {
    is_pdf(media)
        || matches!(
            media.media_type(),
            "image/png" | "image/jpeg" | "image/webp" | "text/plain"
        )
}

fn media_part(media: &Media) -> Json {
    wrap(
        "inlineData",
        Json::object([
            ("mimeType", media.media_type().into()),
            ("data", media.to_base64().into()),
        ]),
    )
}
