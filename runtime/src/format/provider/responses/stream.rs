//! The events of OpenAI's Responses API.

use std::collections::HashMap;

use super::{is_commentary, is_message, output_text};
use crate::format::FormatError;
use crate::format::api::collector::{Collector, Deltas, Ending, check_size, extend_text, heading};
use crate::format::api::{STREAM_ENDED, provider_error, wrap};
use crate::format::fields::Fields;
use crate::format::stream::repeats::join_repeats;
use crate::json::Json;

#[derive(Default)]
pub(crate) struct ResponsesCollector {
    items: Vec<Item>,
    by_id: HashMap<String, usize>,
    by_index: HashMap<u64, usize>,
    calls: usize,
    /// The latest message is commentary, which the next must not be glued to.
    after_commentary: bool,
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
        let index = event.count("output_index");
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
                let mut json = event.take("item").unwrap_or_default();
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
                        if let (None, Some(streamed)) =
                            (json.word("arguments"), item.json.word("arguments"))
                        {
                            json.set("arguments", streamed);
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
            "response.function_call_arguments.done" => {
                if let (Some(position), Some(text)) = (open, event.word("arguments")) {
                    let item = &mut self.items[position];
                    if let (Some(call), None) = (item.call, item.json.word("arguments")) {
                        deltas.arguments(call, text);
                    }
                    item.json.set("arguments", text);
                }
            }
            "response.output_text.delta" | "response.refusal.delta" => {
                let text = event.text("delta").unwrap_or_default();
                deltas.text(text);
                if let Some(position) = open {
                    extend_message(&mut self.items[position].json, text);
                }
            }
            "response.reasoning_text.delta" | "response.reasoning_summary_text.delta" => {
                deltas.reasoning(event.text("delta"))
            }
            "response.completed" | "response.incomplete" | "response.failed" => {
                self.ending = event.take("response");
                self.ending.iter().try_for_each(provider_error)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, _: Ending) -> Result<Json, FormatError> {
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
        let listed = match response.take("output") {
            Some(Json::Array(items)) => items,
            _ => Vec::new(),
        };
        // A call that neither ended nor is listed with the other items was given up.
        let status = if is_complete && listed.is_empty() {
            "completed"
        } else {
            "incomplete"
        };
        let streamed = self.items.into_iter().map(|Item { mut json, done, .. }| {
            if !done {
                json.set("status", status);
            }
            json
        });
        response.set("output", merge(streamed.collect(), listed)?);
        Ok(response)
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
        let call = is_call(&json).then_some(self.calls);
        if let Some(call) = call {
            self.calls += 1;
            deltas.call(call, json.word("call_id"), json.text("name"));
            deltas.arguments(call, json.text("arguments").unwrap_or_default());
        }
        if is_message(&json) && std::mem::replace(&mut self.after_commentary, is_commentary(&json))
        {
            deltas.text("\n\n");
        }
        self.items.push(Item { json, call, done });
        Ok(())
    }
}

/// The output, from the items that were streamed and those that the last event lists.
fn merge(mut streamed: Vec<Json>, mut listed: Vec<Json>) -> Result<Vec<Json>, FormatError> {
    for items in [&mut streamed, &mut listed] {
        join_repeats(items, ["call_id", "name", "arguments"])?;
    }
    // Calls are counted and not matched, since some servers give them new ids in the last event.
    let calls = |items: &[Json]| items.iter().filter(|item| is_call(item)).count();
    if listed.is_empty() || calls(&listed) < calls(&streamed) {
        if !streamed.iter().any(is_message) {
            let first_call = streamed.iter().position(is_call).unwrap_or(0);
            listed.retain(is_message);
            streamed.splice(first_call..first_call, listed);
        }
        return Ok(streamed);
    }
    // The last event has reasoning encrypted anew, or not at all. What is known to be accepted is the item's own.
    let encrypted: HashMap<&str, &Json> = (streamed.iter())
        .filter(|item| item.text("status") != Some("incomplete"))
        .filter_map(|item| item.text("id").zip(item.at("encrypted_content")))
        .collect();
    for item in &mut listed {
        if let Some(&content) = item.text("id").and_then(|id| encrypted.get(id)) {
            item.set("encrypted_content", content.clone());
        }
    }
    Ok(listed)
}

fn is_call(item: &Json) -> bool {
    item.text("type") == Some("function_call")
}

/// Keeps the text of a message whose `done` event may never come.
fn extend_message(message: &mut Json, text: &str) {
    match message.items_mut("content").last_mut() {
        Some(part) => extend_text(part, "text", text),
        None => message.set("content", vec![output_text(text)]),
    }
}
