//! What a provider implements to read its stream, and the code that those share.

use crate::format::fields::Fields;
use crate::format::{Delta, FormatError};
use crate::json::Json;

pub(crate) trait Collector: Send + Sync {
    fn take(&mut self, event: Json, deltas: &mut Deltas) -> Result<(), FormatError>;

    /// The response as it would have been without streaming.
    fn finish(self: Box<Self>, ending: Ending) -> Result<Json, FormatError>;
}

/// How a stream's body ended, whatever its events said.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    /// With `data: [DONE]`.
    Marked,
    Unmarked,
    /// In the middle of an event.
    Broken,
}

#[derive(Default)]
pub(crate) struct Deltas(pub(crate) Vec<Delta>);

impl Deltas {
    pub(crate) fn text(&mut self, text: &str) {
        self.0
            .extend((!text.is_empty()).then(|| Delta::Text(text.to_owned())));
    }

    pub(crate) fn reasoning(&mut self, text: Option<&str>) {
        let text = text.filter(|text| !text.is_empty());
        self.0
            .extend(text.map(|text| Delta::Reasoning(text.to_owned())));
    }

    pub(crate) fn call(&mut self, index: usize, id: Option<&str>, name: Option<&str>) {
        self.0
            .push(Delta::call(index, id, name.unwrap_or_default()));
    }

    pub(crate) fn arguments(&mut self, index: usize, text: &str) {
        self.0
            .extend((!text.is_empty()).then(|| Delta::arguments(index, text)));
    }
}

/// More members than any message or block has. The limit keeps look-ups by key cheap.
const MAX_FIELDS: usize = 256;

/// Sets each member of `source` that is not null.
pub(crate) fn overlay(target: &mut Json, source: Json) -> Result<(), FormatError> {
    let Json::Object(source) = source else {
        return Ok(());
    };
    if target.as_object().is_none() {
        *target = Json::Object(Default::default());
    }
    for (key, value) in source.0 {
        if value != Json::Null || target.get(&key).is_none() {
            target.set(&key, value);
            check_size(target)?;
        }
    }
    Ok(())
}

pub(crate) fn check_size(object: &Json) -> Result<(), FormatError> {
    match object.as_object() {
        Some(members) if members.len() > MAX_FIELDS => Err(FormatError::malformed(format!(
            "a streamed object has over {MAX_FIELDS} fields"
        ))),
        _ => Ok(()),
    }
}

/// Appends to the string under `key`.
pub(crate) fn extend_text(target: &mut Json, key: &str, more: &str) {
    match target
        .as_object_mut()
        .and_then(|members| members.get_mut(key))
    {
        Some(Json::String(text)) => text.push_str(more),
        _ => target.set(key, more),
    }
}

/// Streamed argument text as the object that a whole response holds. Other text stays text.
pub(crate) fn arguments_value(text: String) -> Json {
    match Json::parse(&text) {
        Ok(object @ Json::Object(_)) => object,
        _ => text.into(),
    }
}

/// The members of an event that say which response it is a part of. None if the first, its id, is blank.
pub(crate) fn heading(event: &Json, keys: [&'static str; 2]) -> Vec<(&'static str, Json)> {
    if event.word(keys[0]).is_none() {
        return Vec::new();
    }
    let member = |key| Some((key, event.at(key)?.clone()));
    keys.into_iter().filter_map(member).collect()
}

/// The piece of the first answer, in an event that may list several under `key`.
pub(crate) fn first_answer<'a>(event: &'a mut Json, key: &str) -> Option<&'a mut Json> {
    (event.items_mut(key).iter_mut()).find(|answer| answer.count("index").unwrap_or(0) == 0)
}
