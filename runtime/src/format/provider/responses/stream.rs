//! The events of OpenAI's Responses API.

use std::collections::HashMap;

use crate::format::FormatError;
use crate::format::api::{Fields, STREAM_ENDED, block, provider_error, wrap};
use crate::format::stream::collector::{Collector, Deltas, check_size, extend_text, heading};
use crate::json::Json;

#[derive(Default)]
pub(crate) struct ResponsesCollector {
    items: Vec<Item>,
    by_id: HashMap<String, usize>,
    by_index: HashMap<u64, usize>,
    calls: usize,
    /// The id and creation time, for a stream whose last event lacks them or never comes.
    heading: Vec<(&'static str, Json)>,
    /// The response that the last event carries.
    ending: Option<Json>,
}

struct Item {
    json: Json,
    /// Its place among the calls, if it is one.
    call: Option<usize>,
    done: bool,
}

impl Collector for ResponsesCollector {
    fn take(&mut self, mut event: Json, deltas: &mut Deltas) -> Result<(), FormatError> {
        let index = event.at("output_index").and_then(Json::as_u64);
        let by_id = ["item_id", "item.id", "item.call_id"]
            .iter()
            .find_map(|path| self.by_id.get(event.word(path)?));
        let known = by_id
            .or(index.and_then(|index| self.by_index.get(&index)))
            .copied();
        let open = known
            .or(self.items.len().checked_sub(1))
            .filter(|position| !self.items[*position].done);
        match event.text("type").unwrap_or_default() {
            "response.created" => {
                self.heading = heading(
                    &event.take("response").unwrap_or_default(),
                    ["id", "created_at"],
                )
            }
            "response.output_item.added" => {
                self.open(index, event.take("item").unwrap_or_default(), false, deltas)?
            }
            "response.output_item.done" => {
                let json = event.take("item").unwrap_or_default();
                match open
                    .map(|position| &mut self.items[position])
                    .filter(|item| item.json.at("type") == json.at("type"))
                {
                    Some(item) => {
                        if let Some(call) =
                            item.call.filter(|_| item.json.word("arguments").is_none())
                        {
                            deltas.arguments(call, json.text("arguments").unwrap_or_default());
                        }
                        (item.json, item.done) = (json, true);
                    }
                    None => self.open(index, json, true, deltas)?,
                }
            }
            "response.function_call_arguments.delta" => {
                if let (Some(position), Some(text)) = (open, event.text("delta")) {
                    let item = &mut self.items[position];
                    extend_text(&mut item.json, "arguments", text);
                    item.call.inspect(|call| deltas.arguments(*call, text));
                }
            }
            "response.output_text.delta" | "response.refusal.delta" => {
                let text = event.text("delta").unwrap_or_default();
                deltas.text(text);
                if let Some(position) = open {
                    extend_message(&mut self.items[position].json, text);
                }
            }
            "response.completed" | "response.incomplete" | "response.failed" => {
                self.ending = event.take("response");
                self.ending.iter().try_for_each(provider_error)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, _: bool) -> Json {
        if self.ending.is_none() {
            // Reasoning is refused on replay without the item that it led to.
            let is_reasoning = |last: &mut Item| last.json.text("type") == Some("reasoning");
            while self.items.pop_if(is_reasoning).is_some() {}
        }
        let is_complete = self
            .ending
            .as_ref()
            .is_some_and(|response| response.text("status") == Some("completed"));
        let mut response = self.ending.unwrap_or_else(|| {
            Json::object([
                ("status", "incomplete".into()),
                ("incomplete_details", wrap("reason", STREAM_ENDED)),
            ])
        });
        for (key, value) in self.heading {
            response.set(key, value);
        }
        // Some servers leave the output out of the last event.
        if response.items("output").is_empty() {
            let items = self.items.into_iter().map(|Item { mut json, done, .. }| {
                if !done {
                    json.set(
                        "status",
                        if is_complete {
                            "completed"
                        } else {
                            "incomplete"
                        },
                    );
                }
                json
            });
            response.set("output", Json::Array(items.collect()));
        }
        response
    }
}

impl ResponsesCollector {
    fn open(
        &mut self,
        index: Option<u64>,
        json: Json,
        done: bool,
        deltas: &mut Deltas,
    ) -> Result<(), FormatError> {
        check_size(&json)?;
        let position = self.items.len();
        self.by_index.extend(index.map(|index| (index, position)));
        self.by_id.extend(
            ["id", "call_id"]
                .iter()
                .filter_map(|key| Some((json.word(key)?.to_owned(), position))),
        );
        let call = (json.text("type") == Some("function_call")).then_some(self.calls);
        if let Some(call) = call {
            self.calls += 1;
            deltas.call(call, json.text("name").unwrap_or_default());
            deltas.arguments(call, json.text("arguments").unwrap_or_default());
        }
        self.items.push(Item { json, call, done });
        Ok(())
    }
}

/// Keeps the text of a message whose `done` event may never come.
fn extend_message(message: &mut Json, text: &str) {
    match message.items_mut("content").last_mut() {
        Some(part) => extend_text(part, "text", text),
        None => {
            let mut part = block("output_text", "text", text);
            part.set("annotations", Vec::new());
            message.set("content", vec![part]);
        }
    }
}
