//! The events of Bedrock's ConverseStream.

use std::collections::HashMap;

use crate::format::FormatError;
use crate::format::api::collector::{
    Collector, Deltas, Ending, arguments_value, check_size, extend_text,
};
use crate::format::api::{STREAM_ENDED, message, wrap};
use crate::format::fields::Fields;
use crate::format::stream::repeats::join_repeats;
use crate::json::Json;

#[derive(Default)]
pub(crate) struct BedrockCollector {
    blocks: Vec<Block>,
    by_index: HashMap<u64, usize>,
    calls: usize,
    stop_reason: Option<Json>,
    usage: Json,
}

#[derive(Default)]
struct Block {
    /// What its start event held. Text and reasoning have none.
    start: Option<Json>,
    /// Its place among the calls, if it is one.
    call: Option<usize>,
    /// Its text, or a call's input.
    text: String,
    reasoning: Option<Json>,
    redacted: Option<Json>,
    /// The content of the result of a tool that the provider ran.
    result: Vec<Json>,
}

impl Collector for BedrockCollector {
    fn take(&mut self, event: Json, deltas: &mut Deltas) -> Result<(), FormatError> {
        let Json::Object(members) = event else {
            return Ok(());
        };
        for (kind, mut event) in members.0 {
            let index = event.count("contentBlockIndex").unwrap_or(0);
            match kind.as_str() {
                "contentBlockStart" => self.open(index, event.take("start"), deltas)?,
                "contentBlockDelta" => {
                    self.extend(index, event.take("delta").unwrap_or_default(), deltas)?
                }
                "messageStop" => self.stop_reason = event.take("stopReason"),
                "metadata" => self.usage = event.take("usage").unwrap_or_default(),
                _ if kind.ends_with("Exception") => {
                    let said = event.text("message").unwrap_or("the stream failed");
                    return Err(FormatError::coded(said, &kind));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, _: Ending) -> Result<Json, FormatError> {
        if self.stop_reason.is_none() {
            // Reasoning that broke off before its signature is refused on replay.
            let is_unsigned = |reasoning: &Json| reasoning.at("signature").is_none();
            self.blocks
                .pop_if(|last| last.reasoning.as_ref().is_some_and(is_unsigned));
        }
        let mut content: Vec<_> = self.blocks.into_iter().filter_map(Block::finish).collect();
        join_repeats(
            &mut content,
            ["toolUse.toolUseId", "toolUse.name", "toolUse.input"],
        )?;
        Ok(Json::object([
            ("output", wrap("message", message("assistant", content))),
            (
                "stopReason",
                self.stop_reason.unwrap_or_else(|| STREAM_ENDED.into()),
            ),
            ("usage", self.usage),
        ]))
    }
}

impl BedrockCollector {
    fn open(
        &mut self,
        index: u64,
        start: Option<Json>,
        deltas: &mut Deltas,
    ) -> Result<(), FormatError> {
        let start =
            start.filter(|start| start.as_object().is_some_and(|members| !members.is_empty()));
        start.iter().try_for_each(check_size)?;
        let call = start.as_ref().and_then(|start| start.at("toolUse"));
        let call = call
            .filter(|call| call.text("type") != Some("server_tool_use"))
            .map(|call| {
                deltas.call(self.calls, call.word("toolUseId"), call.text("name"));
                self.calls += 1;
                self.calls - 1
            });
        self.by_index.insert(index, self.blocks.len());
        self.blocks.push(Block {
            start,
            call,
            ..Block::default()
        });
        Ok(())
    }

    fn extend(
        &mut self,
        index: u64,
        mut delta: Json,
        deltas: &mut Deltas,
    ) -> Result<(), FormatError> {
        if !self.by_index.contains_key(&index) {
            self.open(index, None, deltas)?;
        }
        let block = &mut self.blocks[self.by_index[&index]];
        if let Some(text) = delta.text("toolUse.input") {
            if block.start.is_none() {
                return Err(FormatError::malformed(format!(
                    "the call in block {index} was never started"
                )));
            }
            block.text.push_str(text);
            block.call.inspect(|call| deltas.arguments(*call, text));
        } else if let Some(text) = delta.text("text") {
            block.text.push_str(text);
            deltas.text(text);
        } else if let Some(Json::Array(content)) = delta.take("toolResult") {
            block.result.extend(content);
        } else if let Some(mut more) = delta.take("reasoningContent") {
            deltas.reasoning(more.text("text"));
            let reasoning = block.reasoning.get_or_insert_with(|| wrap("text", ""));
            for key in ["text", "signature"] {
                more.text(key)
                    .inspect(|text| extend_text(reasoning, key, text));
            }
            block.redacted = more.take("redactedContent").or(block.redacted.take());
        }
        Ok(())
    }
}

impl Block {
    fn finish(self) -> Option<Json> {
        if let Some(mut start) = self.start {
            if let Some(call) = start.at_mut("toolUse") {
                call.set(
                    "input",
                    arguments_value(if self.text.trim().is_empty() {
                        "{}".into()
                    } else {
                        self.text
                    }),
                );
            } else if let Some(result) = start.at_mut("toolResult") {
                result.set("content", self.result);
            }
            return Some(start);
        }
        if let Some(redacted) = self.redacted {
            return Some(wrap("reasoningContent", wrap("redactedContent", redacted)));
        }
        if let Some(reasoning) = self.reasoning {
            return Some(wrap("reasoningContent", wrap("reasoningText", reasoning)));
        }
        (!self.text.is_empty()).then(|| wrap("text", self.text))
    }
}
