//! Chat Completions chunks, with the faults of compatible servers: an `index` that is missing,
//! always zero or changing, and ids and names that are blank, repeated or late.

use std::collections::HashMap;

use super::arguments::Arguments;
use super::reasoning::Details;
use super::{Chat, call_entry};
use crate::format::FormatError;
use crate::format::api::collector::{
    Collector, Deltas, Ending, arguments_value, check_size, extend_text, first_answer, heading,
    overlay,
};
use crate::format::api::{STREAM_ENDED, block, wrap};
use crate::format::fields::Fields;
use crate::format::stream::repeats::join_repeats;
use crate::json::Json;

#[derive(Default)]
pub(crate) struct ChatCollector {
    heading: Vec<(&'static str, Json)>,
    message: Json,
    calls: Vec<Call>,
    by_id: HashMap<String, usize>,
    by_index: HashMap<u64, usize>,
    reasoning_details: Details,
    finish_reason: Option<Json>,
    native_finish_reason: Option<Json>,
    usage: Json,
    /// The last line of a stream from Ollama's own API, which holds its counts.
    ollama: Option<Json>,
}

#[derive(Default)]
struct Call {
    id: String,
    name: String,
    arguments: Arguments,
    /// Its name came again, with this id, after its arguments were whole. Another call may be starting.
    named_again: Option<String>,
    /// Whatever else it carried, such as a thought signature.
    extra: Json,
}

/// One entry of a chunk's `tool_calls`. Missing text is empty.
struct Piece<'a> {
    index: Option<u64>,
    id: &'a str,
    name: &'a str,
    arguments: &'a str,
}

impl Collector for ChatCollector {
    fn take(&mut self, mut event: Json, deltas: &mut Deltas) -> Result<(), FormatError> {
        if self.heading.is_empty() {
            self.heading = heading(&event, ["id", "created"]);
        }
        if let Some(usage) = event.take("usage").or_else(|| event.take("x_groq.usage")) {
            self.usage = usage;
        }
        if event.at("done").is_some() {
            let delta = event
                .take("message")
                .or_else(|| Some(wrap("content", event.take("response")?)));
            self.ollama = Some(event);
            return self.take_delta(delta.unwrap_or_default(), deltas);
        }
        let Some(choice) = first_answer(&mut event, "choices") else {
            return Ok(());
        };
        // Moonshot's is here.
        if let Some(usage) = choice.take("usage") {
            self.usage = usage;
        }
        if choice.word("native_finish_reason").is_some() {
            self.native_finish_reason = choice.take("native_finish_reason");
        }
        if choice.word("finish_reason").is_some() {
            self.finish_reason = choice.take("finish_reason");
        }
        let delta = choice.take("delta").or_else(|| choice.take("message"));
        let delta = delta.or_else(|| Some(wrap("content", choice.take("text")?)));
        self.take_delta(delta.unwrap_or_default(), deltas)
    }

    fn finish(self: Box<Self>, ending: Ending) -> Result<Json, FormatError> {
        let mut message = Json::object([("role", "assistant".into()), ("content", Json::Null)]);
        _ = overlay(&mut message, self.message);
        if !self.reasoning_details.entries.is_empty() {
            message.set("reasoning_details", self.reasoning_details.entries);
        }
        let is_ollama = self.ollama.is_some();
        let calls = self.calls.into_iter().map(|call| {
            let arguments = if is_ollama {
                arguments_value(call.arguments.finish())
            } else {
                call.arguments.finish().into()
            };
            let mut entry = call_entry(&call.id, &call.name, arguments);
            _ = overlay(&mut entry, call.extra);
            entry
        });
        let mut calls = calls.collect();
        join_repeats(&mut calls, ["id", "function.name", "function.arguments"])?;
        message.set("tool_calls", calls);
        if let Some(mut last) = self.ollama {
            if !last.is_true("done") {
                last.set("done_reason", STREAM_ENDED);
            }
            last.set("message", message);
            return Ok(last);
        }
        let reason = self.finish_reason.unwrap_or_else(|| {
            if ending == Ending::Marked {
                "stop"
            } else {
                STREAM_ENDED
            }
            .into()
        });
        let choice = Json::object([
            ("message", message),
            ("finish_reason", reason),
            (
                "native_finish_reason",
                self.native_finish_reason.unwrap_or_default(),
            ),
        ]);
        let rest = [("choices", vec![choice].into()), ("usage", self.usage)];
        Ok(Json::object(self.heading.into_iter().chain(rest)))
    }
}

impl ChatCollector {
    fn take_delta(&mut self, delta: Json, deltas: &mut Deltas) -> Result<(), FormatError> {
        // Some servers send the same words under two of these.
        let mut reasoning = ["reasoning_content", "reasoning", "thinking"]
            .into_iter()
            .filter_map(|key| delta.text(key));
        deltas.reasoning(reasoning.find(|text| !text.is_empty()));
        deltas.text(&Chat::text(&delta));
        let Json::Object(members) = delta else {
            return Ok(());
        };
        if self.message == Json::Null {
            self.message = wrap("role", "assistant");
        }
        for (key, value) in members.0 {
            let so_far = self
                .message
                .as_object_mut()
                .and_then(|message| message.get_mut(&key));
            match (key.as_str(), so_far, value) {
                ("tool_calls", _, Json::Array(entries)) => {
                    entries
                        .into_iter()
                        .try_for_each(|entry| self.take_call(entry, deltas))?;
                }
                ("reasoning_details", _, Json::Array(fragments)) => {
                    for fragment in fragments {
                        self.reasoning_details.add(fragment)?;
                    }
                }
                // Groq labels every piece with its channel, which is no part of the message.
                ("role" | "channel", ..) | (_, Some(_), Json::Null) => {}
                (_, Some(Json::Array(parts)), Json::Array(more)) => parts.extend(more),
                // Mistral's content turns from a string into parts, and back.
                ("content", Some(Json::Array(parts)), Json::String(text)) => match parts.last_mut()
                {
                    Some(last) if last.text("type") == Some("text") => {
                        extend_text(last, "text", &text)
                    }
                    _ => parts.extend((!text.is_empty()).then(|| block("text", "text", text))),
                },
                ("content", Some(Json::String(text)), Json::Array(mut parts))
                    if !text.is_empty() =>
                {
                    parts.insert(0, block("text", "text", std::mem::take(text)));
                    self.message.set("content", parts);
                }
                (_, _, Json::String(text)) => extend_text(&mut self.message, &key, &text),
                (_, _, value) => self.message.set(&key, value),
            }
            check_size(&self.message)?;
        }
        Ok(())
    }

    fn take_call(&mut self, mut entry: Json, deltas: &mut Deltas) -> Result<(), FormatError> {
        let arguments = match entry.take("function.arguments") {
            Some(Json::String(text)) => text,
            other => other.map(|object| object.to_string()).unwrap_or_default(),
        };
        // Some servers spell a missing id or name as a word. Only a new call can be to a tool of that name.
        let is_missing = |word: &str| matches!(word, "null" | "None" | "undefined");
        let id = entry
            .word("id")
            .filter(|id| !is_missing(id))
            .unwrap_or_default();
        let index = entry
            .at("index")
            .or(entry.at("function.index"))
            .and_then(Json::as_u64);
        let at_index = index.and_then(|index| self.by_index.get(&index));
        let is_new = !id.is_empty()
            && !self.by_id.contains_key(id)
            && at_index.is_none_or(|known| self.calls[*known].arguments.is_closed());
        let name = entry
            .word("function.name")
            .filter(|name| is_new || !is_missing(name));
        let piece = Piece {
            index,
            id,
            name: name.unwrap_or_default(),
            arguments: &arguments,
        };
        let known = self.candidate(&piece);
        if let Some(known) = known.filter(|known| self.is_same_call(*known, &piece)) {
            let so_far = &mut self.calls[known].arguments;
            // With a name it may be another call, and in fragments it is not known yet. The end decides those.
            if so_far.are_repeated_by(piece.arguments)
                || piece.name.is_empty() && so_far.grow_to(piece.arguments)
            {
                return Ok(());
            }
        }
        let position = known
            .filter(|known| self.continues(*known, &piece))
            .unwrap_or(self.calls.len());
        let (mut id, mut name) = (piece.id.to_owned(), piece.name.to_owned());
        if position == self.calls.len() {
            if let Some(earlier) = known.map(|known| &self.calls[known])
                && let Some(id_again) = &earlier.named_again
                && name.is_empty()
            {
                name.clone_from(&earlier.name);
                if id.is_empty() {
                    id.clone_from(id_again);
                }
            }
            self.calls.push(Call::default());
        }
        self.by_index
            .extend(piece.index.map(|index| (index, position)));

        let call = &mut self.calls[position];
        if !id.is_empty() {
            if call.id.is_empty() {
                call.id.clone_from(&id);
            }
            self.by_id.insert(id, position);
        }
        if call.name.is_empty() && !name.is_empty() {
            let id = Some(call.id.as_str()).filter(|id| !id.is_empty());
            deltas.call(position, id, Some(&name));
        }
        if name != call.name {
            call.name.push_str(&name);
        }
        if call.arguments.is_closed() && !name.is_empty() {
            call.named_again = Some(piece.id.to_owned());
        }
        deltas.arguments(position, call.arguments.add(piece.arguments));

        if let Json::Object(members) = &mut entry {
            members
                .0
                .retain(|(key, _)| !matches!(key.as_str(), "index" | "id" | "type" | "function"));
        }
        overlay(&mut call.extra, entry)
    }

    /// The call that the piece's index stands for so far; without an index, the latest.
    fn index_of(&self, piece: &Piece<'_>) -> Option<usize> {
        match piece.index {
            Some(index) => self.by_index.get(&index).copied(),
            None => self.calls.len().checked_sub(1),
        }
    }

    /// The call that a piece would belong to, unless it starts a new one.
    fn candidate(&self, piece: &Piece<'_>) -> Option<usize> {
        let by_index = self.index_of(piece);
        let by_both = by_index.filter(|known| self.calls[*known].id == piece.id);
        by_both
            .or(self.by_id.get(piece.id).copied())
            .or(by_index)
            .or(self.calls.len().checked_sub(1))
    }

    /// Whether the piece says that it is the call at `position`.
    fn is_same_call(&self, position: usize, piece: &Piece<'_>) -> bool {
        let call = &self.calls[position];
        match (piece.id, piece.name) {
            ("", "") => call.named_again.is_none() && self.index_of(piece) == Some(position),
            ("", _) => false,
            (id, name) => id == call.id && (name.is_empty() || name == call.name),
        }
    }

    fn continues(&self, position: usize, piece: &Piece<'_>) -> bool {
        let call = &self.calls[position];
        let same_index = self.index_of(piece) == Some(position);
        let new_index = piece.index.is_some() && self.index_of(piece).is_none();
        let is_midway = !call.arguments.is_empty() && !call.arguments.is_closed();
        let opens = piece.arguments.trim_start().starts_with('{');
        if !piece.id.is_empty() && !call.id.is_empty() && piece.id != call.id {
            // A new id starts a call, except on servers that make one up for every chunk.
            return piece.name.is_empty()
                && same_index
                && !call.arguments.is_closed()
                && !call.name.is_empty();
        }
        match (piece.name, call.name.as_str()) {
            ("", _) => {
                !(call.arguments.is_closed() && opens && (call.named_again.is_some() || new_index))
            }
            (_, "") => same_index || !piece.id.is_empty(),
            (name, known) if name == known && new_index => is_midway && !opens,
            (name, known) if name == known => !(call.arguments.is_closed() && opens),
            // The rest of a name that was sent in pieces.
            _ => {
                same_index
                    && piece.id.is_empty()
                    && !call.id.is_empty()
                    && call.arguments.is_empty()
            }
        }
    }
}
