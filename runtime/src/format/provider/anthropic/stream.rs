//! The events of Anthropic's Messages API.

use std::collections::HashMap;

use crate::format::FormatError;
use crate::format::api::collector::{
    Collector, Deltas, Ending, arguments_value, check_size, extend_text, overlay,
};
use crate::format::api::{STREAM_ENDED, wrap};
use crate::format::fields::Fields;
use crate::format::stream::repeats::join_repeats;
use crate::json::Json;

#[derive(Default)]
pub(crate) struct AnthropicCollector {
    id: Json,
    blocks: Vec<Block>,
    by_index: HashMap<u64, usize>,
    calls: usize,
    stop_reason: Option<Json>,
    stopped: bool,
    usage: Json,
}

struct Block {
    json: Json,
    input: String,
    /// Its place among the calls, if it is one.
    call: Option<usize>,
    done: bool,
    /// The provider gave up on it: the response stopped, or a fallback model took over.
    is_withdrawn: bool,
}

impl Collector for AnthropicCollector {
    fn take(&mut self, mut event: Json, deltas: &mut Deltas) -> Result<(), FormatError> {
        let index = event.count("index").unwrap_or(0);
        match event.text("type").unwrap_or_default() {
            "message_start" => {
                // A call made from the provider's own code execution comes whole, here.
                for (index, block) in (0..).zip(event.items_mut("message.content")) {
                    self.open(index, std::mem::take(block), deltas)?;
                }
                self.id = event.take("message.id").unwrap_or_default();
                self.stop_reason = event.take("message.stop_reason");
                overlay(
                    &mut self.usage,
                    event.take("message.usage").unwrap_or_default(),
                )?;
            }
            "content_block_start" => self.open(
                index,
                event.take("content_block").unwrap_or_default(),
                deltas,
            )?,
            "content_block_delta" => {
                self.extend(index, event.take("delta").unwrap_or_default(), deltas)?
            }
            "content_block_stop" => {
                if let Some(position) = self.by_index.get(&index) {
                    let block = &mut self.blocks[*position];
                    block.done = true;
                    block.is_withdrawn = event.is_true("incomplete");
                }
            }
            "message_delta" => {
                self.stop_reason = event.take("delta.stop_reason").or(self.stop_reason.take());
                overlay(&mut self.usage, event.take("usage").unwrap_or_default())?;
            }
            "message_stop" => self.stopped = true,
            _ => {}
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, _: Ending) -> Result<Json, FormatError> {
        // A proxy may add `message_stop` to a stream that broke off.
        self.stopped &= self
            .blocks
            .last()
            .is_none_or(|last| last.done || last.call.is_none());
        if self.stop_reason.is_none() && !self.stopped {
            // Half of any other block, such as thinking without its signature, is refused on replay.
            self.blocks.pop_if(|last| {
                !last.done && !matches!(last.json.text("type"), Some("text" | "tool_use"))
            });
        }
        let left_out = self
            .blocks
            .iter()
            .rfind(|block| block.is_withdrawn || block.json.text("text") != Some(""))
            .filter(|last| last.is_withdrawn)
            .map(|last| {
                wrap(
                    "type",
                    format!("incomplete_{}", last.json.text("type").unwrap_or_default()),
                )
            });
        self.blocks.retain(|block| !block.is_withdrawn);
        let content = self.blocks.into_iter().map(
            |Block {
                 mut json, input, ..
             }| {
                if !input.trim().is_empty() {
                    json.set("input", arguments_value(input));
                }
                json
            },
        );
        // An empty text block is never in a whole response, and is refused on replay.
        let mut content: Vec<_> = content
            .filter(|block| block.text("type") != Some("text") || block.text("text") != Some(""))
            .collect();
        join_repeats(&mut content, ["id", "name", "input"])?;
        let reason = self.stop_reason.unwrap_or_else(|| {
            if self.stopped {
                "end_turn"
            } else {
                STREAM_ENDED
            }
            .into()
        });
        Ok(Json::object([
            ("id", self.id),
            ("role", "assistant".into()),
            ("content", content.into()),
            ("incomplete_content", Vec::from_iter(left_out).into()),
            ("stop_reason", reason),
            ("usage", self.usage),
        ]))
    }
}

impl AnthropicCollector {
    fn open(&mut self, index: u64, json: Json, deltas: &mut Deltas) -> Result<(), FormatError> {
        check_size(&json)?;
        let call = (json.text("type") == Some("tool_use")).then_some(self.calls);
        if let Some(call) = call {
            self.calls += 1;
            deltas.call(call, json.word("id"), json.text("name"));
        }
        deltas.reasoning(json.text("thinking"));
        deltas.text(json.text("text").unwrap_or_default());
        self.by_index.insert(index, self.blocks.len());
        self.blocks.push(Block {
            json,
            input: String::new(),
            call,
            done: false,
            is_withdrawn: false,
        });
        Ok(())
    }

    fn extend(
        &mut self,
        index: u64,
        mut delta: Json,
        deltas: &mut Deltas,
    ) -> Result<(), FormatError> {
        let position = self
            .by_index
            .get(&index)
            .ok_or_else(|| FormatError::malformed(format!("block {index} was never started")))?;
        let block = &mut self.blocks[*position];
        if let Some(text) = delta.text("partial_json") {
            block.input.push_str(text);
            block.call.inspect(|call| deltas.arguments(*call, text));
        }
        deltas.reasoning(delta.text("thinking"));
        deltas.text(delta.text("text").unwrap_or_default());
        for key in [
            "text",
            "thinking",
            "signature",
            "content",
            "encrypted_content",
        ] {
            delta
                .text(key)
                .inspect(|text| extend_text(&mut block.json, key, text));
        }
        if let Some(citation) = delta.take("citation") {
            match block.json.at_mut("citations") {
                Some(Json::Array(citations)) => citations.push(citation),
                _ => block.json.set("citations", vec![citation]),
            }
        }
        Ok(())
    }
}
