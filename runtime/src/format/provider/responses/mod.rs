//! OpenAI's Responses API.

mod stream;

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::format::api::calls::{self, Ids, Spelling};
use crate::format::api::collector::Collector;
use crate::format::api::results::{data_url, is_pdf, is_web_image};
use crate::format::api::{Answer, Api, Family, Features, block, is_direct, wrap};
use crate::format::fields::Fields;
use crate::format::message::Message;
use crate::format::{Definition, Format, FormatError, ToolChoice, Turn, Usage};
use crate::json::{Json, Object};
use crate::tool::Media;
use stream::ResponsesCollector;

pub(crate) struct Responses;

impl Api for Responses {
    fn features(&self) -> Features {
        Features {
            family: Some(Family::Responses),
            deferral: true,
            async_tools: true,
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
            entries.push(wrap("type", "tool_search"));
        }
        for tool in tools {
            let mut entry = Object::from_iter([("type", "function".into())]);
            entry.0.extend(tool.entry("parameters").0);
            // Left out, this would mean "strict if possible".
            entry.insert("strict", tool.is_strict());
            if tool.spec().is_deferred() {
                entry.insert("defer_loading", true);
            }
            if format.has_async_tools() && tool.spec().is_background() {
                entry.insert("async", true);
            }
            entries.push(tool.finish(entry));
        }
        Ok(entries)
    }

    fn tool_choice(&self, choice: ToolChoice) -> Option<Value> {
        Some(match choice {
            ToolChoice::Auto => json!("auto"),
            ToolChoice::None => json!("none"),
            ToolChoice::Required => json!("required"),
            ToolChoice::Tool(name) => json!({"type": "function", "name": name}),
        })
    }

    fn parse(&self, mut body: Json) -> Result<Turn, FormatError> {
        let mut turn = Turn::new([]);
        turn.identify(&body, "id", "created_at");
        turn.usage = Usage::read(
            body.at("usage"),
            &["input_tokens"],
            &["output_tokens"],
            "input_tokens_details.cached_tokens",
        );
        let is_item = body.at("type").or(body.at("role")).is_some() && body.at("output").is_none();
        let reason = match body.text("status").filter(|_| !is_item) {
            Some("incomplete") => Some(
                body.text("incomplete_details.reason")
                    .unwrap_or("incomplete")
                    .to_owned(),
            ),
            Some(status @ ("failed" | "cancelled" | "queued" | "in_progress")) => {
                return Err(FormatError::provider(&format!(
                    "the response's status is `{status}`"
                )));
            }
            _ => None,
        };
        let mut items = match (body.take("output"), body) {
            (Some(Json::Array(items)), _) | (None, Json::Array(items)) => items,
            (None, item) if is_item => vec![item],
            _ => {
                return Err(FormatError::malformed(
                    "it has no `output` array, and is no output item",
                ));
            }
        };

        let (mut ids, mut commentary) = (Ids::default(), Vec::new());
        for item in &mut items {
            match item.text("type") {
                Some("function_call") => {
                    let mut call = calls::read(item, "arguments", Spelling::Text)?;
                    if let Some(status @ ("incomplete" | "in_progress")) = item.text("status") {
                        call = call.with_cut_off(reason.as_deref().unwrap_or(status));
                    }
                    ids.push(&mut turn, call, item, "call_id");
                }
                _ if is_message(item) && is_commentary(item) => commentary.push(text(item)),
                _ if is_message(item) => turn.text += &text(item),
                Some(_) => {}
                None => return Err(FormatError::malformed("an output item has no `type`")),
            }
        }
        // What a model says on its way is no part of an answer, but is all there is beside calls.
        if turn.text.is_empty() {
            turn.text = commentary.join("\n\n");
        }
        if let Some(reason) = reason {
            turn.cut(
                &reason,
                items.last().and_then(|item| item.text("type")) == Some("function_call"),
            );
        }
        turn.messages = items.into_iter().map(Message::Tree).collect();
        Ok(turn)
    }

    fn collector(&self) -> Option<Box<dyn Collector>> {
        Some(Box::<ResponsesCollector>::default())
    }

    fn replay_text_calls(&self, turn: &Turn, messages: &mut Vec<Json>) {
        let last = messages
            .iter()
            .rposition(is_message)
            .map(|last| messages.remove(last));
        messages.retain(|item| !is_message(item));
        if let Some(mut message) = last.filter(|_| !turn.text.is_empty()) {
            message.set("content", vec![output_text(&turn.text)]);
            messages.push(message);
        }
        messages.extend(turn.calls.iter().map(|call| {
            Json::object([
                ("type", "function_call".into()),
                ("call_id", call.id().into()),
                ("name", call.name().into()),
                (
                    "arguments",
                    calls::replayable(call.arguments()).to_string().into(),
                ),
            ])
        }));
    }

    fn may_stay_open(&self, item: &Json, id: &str) -> bool {
        item.text("call_id") == Some(id) && item.is_true("async") && is_direct(item)
    }

    fn results(&self, turn: &Turn, answers: &[Answer<'_>]) -> Vec<Json> {
        // A call that a program of the model's made must be answered to that program.
        let caller = |item: &Json| {
            item.at("caller")
                .and_then(|caller| Some((item.text("call_id")?.to_owned(), caller.clone())))
        };
        let callers: HashMap<_, _> = turn
            .messages
            .iter()
            .filter_map(|item| item.with_tree(caller))
            .collect();
        let render = |answer: &Answer<'_>| {
            let (text, media) = answer.split_marked(|media| is_web_image(media) || is_pdf(media));
            let output = if media.is_empty() {
                text.into()
            } else {
                let text = (!text.is_empty()).then(|| block("input_text", "text", text));
                Json::Array(
                    text.into_iter()
                        .chain(media.into_iter().map(media_part))
                        .collect(),
                )
            };
            let mut item = block("function_call_output", "call_id", answer.id);
            item.set("output", output);
            if let Some(caller) = callers.get(answer.id) {
                item.set("caller", caller.clone());
            }
            item
        };
        // An output would close the call.
        let closed = answers.iter().filter(|answer| !answer.stays_open(turn));
        closed.map(render).collect()
    }
}

fn is_message(item: &Json) -> bool {
    item.text("role") == Some("assistant") || item.text("type") == Some("message")
}

fn is_commentary(message: &Json) -> bool {
    message.text("phase") == Some("commentary")
}

fn text(message: &Json) -> String {
    let parts = message
        .items("content")
        .iter()
        .filter_map(|part| part.text("text").or(part.text("refusal")));
    message.text("content").into_iter().chain(parts).collect()
}

fn output_text(text: &str) -> Json {
    let mut part = block("output_text", "text", text);
    part.set("annotations", Vec::new());
    part
}

fn media_part(media: &Media) -> Json {
    if media.is_image() {
        return block("input_image", "image_url", data_url(media));
    }
    let mut part = block(
        "input_file",
        "filename",
        media.name().unwrap_or("document.pdf"),
    );
    part.set("file_data", data_url(media));
    part
}
