//! Reads a call out of an assistant turn, and repairs in place what a provider would refuse to replay.

use std::collections::HashSet;

use super::{Fields, wrap};
use crate::arguments::with_syntax_repaired;
use crate::format::turn::IdOrigin;
use crate::format::{FormatError, Turn};
use crate::json::Json;
use crate::tool::{Label, ToolCall};

/// Stands in for a missing name, so that the call can be replayed and answered as unknown.
pub(crate) const UNNAMED: &str = "_unnamed_";

/// What the APIs call a call's arguments. Models and translating servers mix them up.
pub(crate) const ARGUMENT_KEYS: [&str; 4] = ["arguments", "parameters", "input", "args"];

/// The ids of one turn's calls.
#[derive(Default)]
pub(crate) struct Ids(HashSet<String>);

impl Ids {
    /// Adds `call` to the turn with the id under `key` of `entry`, where one that is missing or repeated is replaced.
    pub(crate) fn push(&mut self, turn: &mut Turn, call: ToolCall, entry: &mut Json, key: &str) {
        if let Some(id) = entry.word(key)
            && self.0.insert(id.to_owned())
        {
            return turn.push_with(call.with_id(id), IdOrigin::Provider);
        }
        let mut id = Label::fresh_id();
        while !self.0.insert(id.to_string()) {
            id = Label::fresh_id();
        }
        entry.set(key, &*id);
        turn.push_with(call.with_id(&*id), IdOrigin::Echoed);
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
    holder.set("name", name.as_str());

    let elsewhere = || ARGUMENT_KEYS.iter().find_map(|other| holder.at(other));
    let arguments = match holder.at(key).or_else(elsewhere) {
        Some(Json::String(text)) if !matches!(text.trim(), "" | "null") => text.clone(),
        Some(Json::String(_)) | None => "{}".to_owned(),
        Some(other) => other.to_string(),
    };
    match (holder.at(key), spelling) {
        (Some(Json::Object(_)), Spelling::Object) => {}
        (_, Spelling::Object) => holder.set(
            key,
            as_object(&arguments).unwrap_or_else(|| replayable(&arguments)),
        ),
        (_, Spelling::Text) => match as_object(&arguments) {
            Some(_) => holder.set(key, arguments.as_str()),
            None => holder.set(key, replayable(&arguments).to_string()),
        },
    }
    Ok(ToolCall::new(name, arguments))
}

fn as_object(text: &str) -> Option<Json> {
    Json::parse(text)
        .ok()
        .filter(|json| json.as_object().is_some())
}

/// Servers parse the history's arguments, so broken ones would fail every later request.
fn replayable(broken: &str) -> Json {
    let repaired = with_syntax_repaired(broken).and_then(|text| as_object(&text));
    repaired.unwrap_or_else(|| wrap("unparsed_arguments", broken))
}
