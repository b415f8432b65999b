//! Amazon Bedrock's Converse API.

pub(super) mod rules;
mod stream;

use serde_json::{Value, json};

use crate::format::api::calls::{self, Ids, Spelling};
use crate::format::api::collector::Collector;
use crate::format::api::results::{is_pdf, is_web_image};
use crate::format::api::{Answer, Api, Family, Features, STREAM_ENDED, message, wrap};
use crate::format::fields::Fields;
use crate::format::turn::LostCall;
use crate::format::{Definition, Format, FormatError, ToolChoice, Turn, Usage};
use crate::json::Json;
use crate::tool::{CallId, Media, portable_name};
use stream::BedrockCollector;

pub(crate) struct Bedrock;

const CUT_OFF: [&str; 5] = [
    "max_tokens",
    "model_context_window_exceeded",
    "guardrail_intervened",
    "content_filtered",
    STREAM_ENDED,
];
const FAILED: [&str; 2] = ["malformed_tool_use", "malformed_model_output"];

impl Api for Bedrock {
    fn features(&self) -> Features {
        Features {
            family: Some(Family::Bedrock),
            ..Features::default()
        }
    }

    fn definitions(
        &self,
        tools: &[Definition<'_>],
        format: &Format,
    ) -> Result<Vec<Json>, FormatError> {
        let mut entries = Vec::new();
        for tool in tools {
            let mut entry = tool.heading();
            entry.insert(
                "inputSchema",
                wrap("json", tool.parameters().json().clone()),
            );
            if tool.is_strict() {
                entry.insert("strict", true);
            }
            entries.push(wrap("toolSpec", tool.finish(entry)));
        }
        if format.cache_marker && !tools.is_empty() {
            entries.push(wrap("cachePoint", wrap("type", "default")));
        }
        Ok(entries)
    }

    fn tool_choice(&self, choice: ToolChoice) -> Option<Value> {
        match choice {
            ToolChoice::Auto => Some(json!({"auto": {}})),
            ToolChoice::None => None,
            ToolChoice::Required => Some(json!({"any": {}})),
            ToolChoice::Tool(name) => Some(json!({"tool": {"name": name}})),
        }
    }

    fn parse(&self, mut body: Json) -> Result<Turn, FormatError> {
        let mut turn = Turn::new([]);
        let input = [
            "inputTokens",
            "cacheReadInputTokens",
            "cacheWriteInputTokens",
        ];
        turn.usage = Usage::read(body.at("usage"), &input, &["outputTokens"], input[1]);
        let reason = body.text("stopReason").unwrap_or_default().to_owned();
        let mut assistant = body.take("output.message").unwrap_or(body);
        if assistant.text("role") != Some("assistant")
            || assistant.at("content").and_then(Json::as_array).is_none()
        {
            return Err(FormatError::malformed(
                "it has no `output.message`, and is no assistant message",
            ));
        }

        let (mut ids, mut ends_in_call) = (Ids::default(), false);
        for block in assistant.items_mut("content") {
            let cited = block.items("citationsContent.content").iter();
            turn.text
                .extend(cited.chain([&*block]).filter_map(|part| part.text("text")));
            let call = block
                .at_mut("toolUse")
                .filter(|call| call.text("type") != Some("server_tool_use"));
            ends_in_call = call.is_some();
            if let Some(call) = call {
                let read = calls::read(call, "input", Spelling::Object)?;
                // The pattern for names also binds the history, whatever name a model made up.
                call.set("name", &*portable_name(read.name()));
                ids.push(&mut turn, read, call, "toolUseId");
            }
        }
        let failed = FAILED.contains(&reason.as_str());
        if failed && turn.calls.is_empty() {
            return Err(FormatError::coded(
                "the model's output was unusable",
                &reason,
            ));
        }
        if failed || CUT_OFF.contains(&reason.as_str()) {
            turn.cut(&reason, ends_in_call);
        }
        if reason == "tool_use" {
            turn.expect_call(LostCall::Announced);
        }
        if !assistant.items("content").is_empty() {
            turn.messages.push(assistant.into());
        }
        Ok(turn)
    }

    fn collector(&self) -> Option<Box<dyn Collector>> {
        Some(Box::<BedrockCollector>::default())
    }

    fn replay_text_calls(&self, turn: &Turn, messages: &mut Vec<Json>) {
        calls::replay_as_blocks(
            turn,
            messages,
            "content",
            |text| wrap("text", text),
            |call| {
                let members = [
                    ("toolUseId", call.id().into()),
                    ("name", (*portable_name(call.name())).into()),
                    ("input", calls::replayable(call.arguments())),
                ];
                wrap("toolUse", Json::object(members))
            },
        );
    }

    fn text_message(&self, role: &str, text: &str) -> Json {
        message(role, vec![wrap("text", text)])
    }

    fn results(&self, _: &Turn, answers: &[Answer<'_>]) -> Vec<Json> {
        let (mut blocks, mut afterwards) = (Vec::new(), Vec::new());
        for answer in answers {
            let (text, media) = answer.split(|media| is_web_image(media) || is_pdf(media));
            let mut media = media.into_iter().map(media_block).peekable();
            // A blank text block is refused.
            let mut content = match (text.trim(), media.peek()) {
                ("", Some(_)) => Vec::new(),
                ("", None) => vec![wrap("text", "(no output)")],
                _ => vec![wrap("text", text)],
            };
            let mut result = wrap("toolUseId", answer.id);
            if answer.result.is_error() {
                // An error may hold only text. Success goes unsaid, since some models refuse `status`.
                result.set("status", "error");
                afterwards.extend(media.peek().map(|_| wrap("text", answer.caption())));
                afterwards.extend(media);
            } else {
                content.extend(media);
            }
            result.set("content", content);
            blocks.push(wrap("toolResult", result));
        }
        blocks.append(&mut afterwards);
        vec![message("user", blocks)]
    }
}

fn media_block(media: &Media) -> Json {
    let (_, format) = media.media_type().split_once('/').unwrap_or_default();
    let mut block = Json::object([
        ("format", format.into()),
        ("source", wrap("bytes", media.to_base64())),
    ]);
    if media.is_image() {
        return wrap("image", block);
    }
    // Names must differ across the whole history, and take few characters.
    block.set("name", format!("document-{}", &*CallId::fresh()));
    wrap("document", block)
}
