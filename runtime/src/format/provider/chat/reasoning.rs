//! Joins the fragments of OpenRouter's `reasoning_details`, which are refused on replay as they came.

use std::collections::HashMap;

use crate::format::FormatError;
use crate::format::api::collector::{extend_text, overlay};
use crate::format::fields::Fields;
use crate::json::Json;

#[derive(Default)]
pub(super) struct Details {
    pub(super) entries: Vec<Json>,
    /// The latest entry of each `type` and `index`.
    latest: HashMap<String, usize>,
}

impl Details {
    pub(super) fn add(&mut self, mut fragment: Json) -> Result<(), FormatError> {
        let key = format!("{:?} {:?}", fragment.text("type"), fragment.at("index"));
        let known = self
            .latest
            .get(&key)
            .map(|position| &mut self.entries[*position]);
        let Some(entry) = known.filter(|entry| continues(entry, &fragment)) else {
            self.latest.insert(key, self.entries.len());
            self.entries.push(Json::Null);
            return self
                .entries
                .last_mut()
                .map_or(Ok(()), |entry| overlay(entry, fragment));
        };
        for key in ["text", "summary", "signature"] {
            if let Some(Json::String(more)) = fragment.take(key) {
                extend_text(entry, key, &more);
            }
        }
        overlay(entry, fragment)
    }
}

/// Servers give several blocks one index. Encrypted ones come whole, and a signature ends the others.
fn continues(entry: &Json, fragment: &Json) -> bool {
    let differs = |key| {
        entry
            .word(key)
            .zip(fragment.word(key))
            .is_some_and(|(own, new)| own != new)
    };
    let is_past_signature = entry.word("signature").is_some()
        && fragment
            .word("text")
            .or(fragment.word("signature"))
            .is_some();
    !differs("id") && !differs("data") && !is_past_signature
}
