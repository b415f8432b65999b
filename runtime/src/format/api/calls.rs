//! Reads a call out of an assistant turn, and repairs in place what a provider would refuse to replay.

use std::collections::HashSet;

use serde::de::IgnoredAny;

use super::wrap;
use crate::arguments::with_syntax_repaired;
use crate::format::fields::Fields;
use crate::format::turn::IdOrigin;
use crate::format::{FormatError, Turn};
use crate::json::Json;
use crate::tool::{CallId, ToolCall};

/// Stands in for a missing name, so that the call can be replayed and answered as unknown.
pub(crate) const UNNAMED: &str = "_unnamed_";

/// What the APIs call a call's arguments. Models and translating servers mix them up.
pub(crate) const ARGUMENT_KEYS: [&str; 4] = ["arguments", "parameters", "input", "args"];

/// The ids of one turn's calls, once there are too many to compare one by one.
#[derive(Default)]
pub(crate) struct Ids(HashSet<String>);

impl Ids {
    /// Adds `call` to the turn with the id under `key` of `entry`, where one that is missing or repeated is replaced.
    pub(crate) fn push(&mut self, turn: &mut Turn, call: ToolCall, entry: &mut Json, key: &str) {
        if let Some(id) = entry.word(key)
            && self.is_new(turn, id)
        {
            return turn.push_with(call.with_id(id), IdOrigin::Provider);
        }
        let mut id = CallId::fresh();
        while !self.is_new(turn, &id) {
            id = CallId::fresh();
        }
        entry.set(key, &*id);
        turn.push_with(call.with_id(&*id), IdOrigin::Echoed);
    }

    pub(crate) fn is_new(&mut self, turn: &Turn, id: &str) -> bool {
        const COMPARED: usize = 16;
        let is_among_first = turn.calls.iter().take(COMPARED).any(|call| call.id() == id);
        !is_among_first && (turn.calls.len() < COMPARED || self.0.insert(id.to_owned()))
    }
}

/// How an API spells arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Spelling {
    /// JSON in a string.
    Text,
    Object,
}

/// The call whose `name`, and whose arguments under `key`, are members of `holder`.
pub(crate) fn read(
    holder: &mut Json,
    key: &str,
    spelling: Spelling,
) -> Result<ToolCall, FormatError> {
    if holder.as_object().is_none() {
        return Err(FormatError::malformed("a tool call is not an object"));
    }
    let name = holder.word("name").unwrap_or(UNNAMED).to_owned();
    if name == UNNAMED {
        holder.set("name", UNNAMED);
    }
    if spelling == Spelling::Text
        && let Some(arguments) = holder.text(key)
        && is_plainly_object(arguments)
    {
        return Ok(ToolCall::new(name, arguments));
    }

    let elsewhere = || ARGUMENT_KEYS.iter().find_map(|other| holder.at(other));
    let arguments = match holder.at(key).or_else(elsewhere) {
        Some(Json::String(text)) if !matches!(text.trim(), "" | "null") => text.clone(),
        Some(Json::String(_)) | None => "{}".to_owned(),
        Some(other) => other.to_string(),
    };
    match (holder.at(key), spelling) {
        (Some(Json::Object(_)), Spelling::Object) => {}
        (_, Spelling::Object) => holder.set(key, replayable(&arguments)),
        (_, Spelling::Text) => match as_object(&arguments) {
            Some(_) => holder.set(key, arguments.as_str()),
            None => holder.set(key, replayable(&arguments).to_string()),
        },
    }
    Ok(ToolCall::new(name, arguments))
}

/// A quick test that builds no tree. It would pass half a surrogate pair, and so leaves escapes alone.
pub(crate) fn is_plainly_object(text: &str) -> bool {
    text.starts_with('{')
        && !text.as_bytes().windows(2).any(|pair| pair == b"\\u")
        && serde_json::from_str::<IgnoredAny>(text).is_ok()
}

fn as_object(text: &str) -> Option<Json> {
    Json::parse(text)
        .ok()
        .filter(|json| json.as_object().is_some())
}

/// Servers parse the history's arguments, so broken ones would fail every later request.
pub(crate) fn replayable(arguments: &str) -> Json {
    as_object(arguments)
        .or_else(|| as_object(&with_syntax_repaired(arguments)?))
        .unwrap_or_else(|| wrap("unparsed_arguments", arguments))
}

/// For [`Api::replay_text_calls`](super::Api::replay_text_calls), where a message is a list under
/// `key` of `text` blocks, reasoning and calls.
pub(crate) fn replay_as_blocks(
    turn: &Turn,
    messages: &mut [Json],
    key: &str,
    text_block: fn(&str) -> Json,
    call_block: fn(&ToolCall) -> Json,
) {
    let Some(message) = messages.last_mut() else {
        return;
    };
    let mut blocks = message.items(key).to_vec();
    blocks.retain(|block| block.at("text").is_none() || block.at("thought").is_some());
    if !turn.text.is_empty() {
        blocks.push(text_block(&turn.text));
    }
    blocks.extend(turn.calls.iter().map(call_block));
    message.set(key, blocks);
}
