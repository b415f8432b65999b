//! Anthropic's Messages API.

pub(super) mod rules;
mod stream;

use serde_json::{Value, json};

use crate::format::api::calls::{self, Ids, Spelling};
use crate::format::api::collector::Collector;
use crate::format::api::results::{is_pdf, is_web_image};
use crate::format::api::{
    Answer, Api, Family, Features, STREAM_ENDED, block, is_direct, message, wrap,
};
use crate::format::fields::Fields;
use crate::format::turn::LostCall;
use crate::format::{Definition, Format, FormatError, FormatErrorKind, ToolChoice, Turn, Usage};
use crate::json::Json;
use crate::tool::Media;
use stream::AnthropicCollector;

pub(crate) struct Anthropic;

const WAIT: &str = "wait";
const LEFT_OUT_CALL: &str = "incomplete_tool_use";
const CUT_OFF: [&str; 5] = [
    "max_tokens",
    "model_context_window_exceeded",
    "refusal",
    "server_timeout",
    STREAM_ENDED,
];

impl Api for Anthropic {
    fn features(&self) -> Features {
        Features {
            family: Some(Family::Anthropic),
            deferral: true,
            examples: true,
            async_tools: true,
            wait_tool: Some(WAIT),
            ..Features::default()
        }
    }

    fn definitions(
        &self,
        tools: &[Definition<'_>],
        format: &Format,
    ) -> Result<Vec<Json>, FormatError> {
        let mut entries = Vec::new();
        if tools.iter().any(|tool| tool.spec().is_deferred()) {
            entries.push(block(
                "tool_search_tool_bm25_20251119",
                "name",
                "tool_search_tool_bm25",
            ));
        }
        entries.extend(tools.iter().map(define));
        if format.has_async_tools() {
            entries.extend(define_wait(tools)?);
        }
        // A deferred tool cannot carry the marker.
        if format.cache_marker
            && let Some(last) = entries
                .iter_mut()
                .rfind(|entry| entry.at("defer_loading").is_none())
        {
            last.set("cache_control", wrap("type", "ephemeral"));
        }
        Ok(entries)
    }

    fn tool_choice(&self, choice: ToolChoice) -> Option<Value> {
        Some(match choice {
            ToolChoice::Auto => json!({"type": "auto"}),
            ToolChoice::None => json!({"type": "none"}),
            ToolChoice::Required => json!({"type": "any"}),
            ToolChoice::Tool(name) => json!({"type": "tool", "name": name}),
        })
    }

    fn parse(&self, mut body: Json) -> Result<Turn, FormatError> {
        let is_message = body
            .text("role")
            .map_or(body.text("type") == Some("message"), |role| {
                role == "assistant"
            });
        let mut content = match body.take("content") {
            Some(content @ (Json::Array(_) | Json::String(_)))
                if is_message || body.at("stop_reason").is_some() =>
            {
                content
            }
            _ => {
                return Err(FormatError::malformed(
                    "it is no assistant message with `content`",
                ));
            }
        };
        let reason = body.text("stop_reason").unwrap_or_default();
        if reason == "schema_enforcement_failed" {
            return Err(FormatError::coded(
                "the output did not follow a strict schema, so none of it may be used",
                reason,
            ));
        }

        let mut turn = Turn::new([]).with_text(content.as_str().unwrap_or_default());
        let (mut ids, mut ends_in_call) = (Ids::default(), false);
        if let Json::Array(blocks) = &mut content {
            for block in blocks {
                ends_in_call = block.text("type") == Some("tool_use");
                match block.text("type") {
                    Some("tool_use") => {
                        let call = calls::read(block, "input", Spelling::Object)?;
                        ids.push(&mut turn, call, block, "id");
                    }
                    Some("text") => turn.text.extend(block.text("text")),
                    Some(_) => {}
                    None => return Err(FormatError::malformed("a content block has no `type`")),
                }
            }
        }
        // A block that was left out came after all the others.
        let left_out = body.items("incomplete_content");
        if CUT_OFF.contains(&reason) {
            turn.cut(reason, ends_in_call && left_out.is_empty());
        }
        turn.identify(&body, "id", "created_at");
        turn.paused = matches!(reason, "pause_turn" | "compaction");
        if !turn.paused
            && left_out
                .iter()
                .any(|block| block.text("type") == Some(LEFT_OUT_CALL))
        {
            turn.expect_call(LostCall::Unfinished);
        } else if reason == "tool_use" {
            turn.expect_call(LostCall::Announced);
        }
        let input = [
            "input_tokens",
            "cache_read_input_tokens",
            "cache_creation_input_tokens",
        ];
        turn.usage = Usage::read(body.at("usage"), &input, &["output_tokens"], input[1]);
        // An empty message would be refused on replay.
        if content
            .as_array()
            .map_or(!turn.text.is_empty(), |blocks| !blocks.is_empty())
        {
            turn.messages.push(message("assistant", content).into());
        }
        Ok(turn)
    }

    fn collector(&self) -> Option<Box<dyn Collector>> {
        Some(Box::<AnthropicCollector>::default())
    }

    fn replay_text_calls(&self, turn: &Turn, messages: &mut Vec<Json>) {
        calls::replay_as_blocks(
            turn,
            messages,
            "content",
            |text| block("text", "text", text),
            |call| {
                Json::object([
                    ("type", "tool_use".into()),
                    ("id", call.id().into()),
                    ("name", call.name().into()),
                    ("input", calls::replayable(call.arguments())),
                ])
            },
        );
    }

    fn may_stay_open(&self, message: &Json, id: &str) -> bool {
        let mut blocks = message.items("content").iter();
        blocks.any(|block| block.text("id") == Some(id) && is_direct(block))
    }

    fn results(&self, turn: &Turn, answers: &[Answer<'_>]) -> Vec<Json> {
        let (mut blocks, mut afterwards) = (Vec::new(), Vec::new());
        for answer in answers {
            let (text, media) = answer.split(|media| is_web_image(media) || is_pdf(media));
            let mut media = media.into_iter().map(media_block).peekable();
            let mut result = block("tool_result", "tool_use_id", answer.id);
            if answer.result.is_error() {
                // An error may hold only text.
                result.set("content", text);
                result.set("is_error", true);
                afterwards.extend(
                    media
                        .peek()
                        .map(|_| block("text", "text", answer.caption())),
                );
                afterwards.extend(media);
            } else if media.peek().is_none() {
                result.set("content", text);
            } else {
                let text = (!text.trim().is_empty()).then(|| block("text", "text", text));
                result.set(
                    "content",
                    Json::Array(text.into_iter().chain(media).collect()),
                );
            }
            if answer.stays_open(turn) {
                result.set("status", "running");
            }
            blocks.push(result);
        }
        blocks.append(&mut afterwards);
        vec![message("user", blocks)]
    }
}

fn define(tool: &Definition<'_>) -> Json {
    let mut entry = tool.entry("input_schema");
    if !tool.examples().is_empty() {
        entry.insert("input_examples", tool.examples().to_vec());
    }
    if tool.is_strict() {
        entry.insert("strict", true);
    }
    if tool.spec().is_deferred() {
        entry.insert("defer_loading", true);
    }
    tool.finish(entry)
}

/// The provider's tool for waiting, whose calls the manager's own answers. That stays too, for cancelling.
fn define_wait(tools: &[Definition<'_>]) -> Result<Option<Json>, FormatError> {
    let longest = |tool: &Definition<'_>| tool.spec().description.longest_wait;
    let Some(longest) = tools.iter().find_map(longest) else {
        return Ok(None);
    };
    if tools.iter().any(|tool| tool.name() == WAIT) {
        let fault = "with async tools, `wait` is the name of Anthropic's own tool; rename yours";
        return Err(FormatError::new(FormatErrorKind::Definitions, fault));
    }
    let mut entry = block("wait_20261101", "name", WAIT);
    let seconds = longest.as_secs().max(1).to_string();
    entry.set("max_wait_seconds", Json::Number(seconds.into()));
    Ok(Some(entry))
}

fn media_block(media: &Media) -> Json {
    let mut source = block("base64", "media_type", media.media_type());
    source.set("data", media.to_base64());
    block(
        if media.is_image() {
            "image"
        } else {
            "document"
        },
        "source",
        source,
    )
}
