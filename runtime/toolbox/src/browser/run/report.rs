//! What a call has gathered, masked and within its limit.

use serde::Serialize;
use serde_json::{Map, Value};
use tooldef::{Media, ToolError, ToolOutput};

use crate::browser::credential::Secrets;
use crate::browser::fault::{Fault, Weight};

const MAX_IMAGES: usize = 8;
const MAX_SKIPPED: usize = 10;
const MAX_NOTES: usize = 20;
/// For a URL, a title or the cause of a failure.
const MAX_LINE_BYTES: usize = 1000;
const MAX_NAME_BYTES: usize = 100;
/// For a name, a value or an address in the outline.
const MAX_PART_BYTES: usize = 120;

/// What `outline` in `outline.js` gives: the entries that matter most, first, and how many there are.
/// Each has its position in the page, its reference and role, and its other parts.
pub(super) type Outline = (Vec<(f64, String, Vec<String>)>, usize);

/// What one step adds to the report.
#[derive(Default)]
pub(super) struct Finding {
    pub(super) value: Option<(String, Value)>,
    pub(super) image: Option<Media>,
    /// What a model would not expect of a step that succeeded.
    pub(super) note: Option<String>,
}

#[derive(Default, Serialize)]
pub(super) struct Report {
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    /// Only when it is that of an error.
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<u16>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    data: Map<String, Value>,
    /// Failures that a loop went past.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    skipped: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    truncated: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    outline: Vec<String>,
    #[serde(skip)]
    images: Vec<Media>,
    #[serde(skip)]
    pub(super) secrets: Secrets,
    /// How many more bytes of data fit.
    #[serde(skip)]
    room: usize,
}

impl Report {
    pub(super) fn new(room: usize) -> Self {
        Self {
            room,
            ..Self::default()
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.data.is_empty() && self.images.is_empty() && !self.truncated
    }

    pub(super) fn is_truncated(&self) -> bool {
        self.truncated
    }

    pub(super) fn set_page(&mut self, url: &str, title: &str, status: Option<u16>) {
        (self.url, self.title) = (Some(self.line(url)), Some(self.line(title)));
        self.status = status.filter(|status| *status >= 400);
    }

    /// Values of one name gather in one list, as does any from a loop.
    pub(super) fn add(&mut self, finding: Finding, in_loop: bool) -> Result<(), Fault> {
        if finding.image.is_some() && self.images.len() == MAX_IMAGES {
            let fault = format!("a call returns at most {MAX_IMAGES} screenshots");
            return Err(Fault::of(Weight::Call, fault));
        }
        self.images.extend(finding.image);
        let Some((mut name, value)) = finding.value else {
            return Ok(());
        };
        name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
        if !self.data.contains_key(&name) {
            self.room = self.room.saturating_sub(name.len() + 4);
        }
        let Some(value) = self.admit(value) else {
            return Ok(());
        };
        match self.data.get_mut(&name) {
            Some(earlier) => {
                *earlier = [items(earlier.take()), items(value)]
                    .into_iter()
                    .flatten()
                    .collect()
            }
            None if in_loop => _ = self.data.insert(name, items(value).into()),
            None => _ = self.data.insert(name, value),
        }
        Ok(())
    }

    pub(super) fn skip(&mut self, failure: &str) {
        match self.skipped.len() {
            ..MAX_SKIPPED => self.skipped.push(self.line(failure)),
            MAX_SKIPPED => self.skipped.push("and more".to_owned()),
            _ => {}
        }
    }

    pub(super) fn note(&mut self, note: &str) {
        match self.notes.len() {
            ..MAX_NOTES => self.notes.push(self.line(note)),
            MAX_NOTES => self.notes.push("and more".to_owned()),
            _ => {}
        }
    }

    /// Keeps the entries that fit in `room` bytes, in the page's order.
    pub(super) fn set_outline(&mut self, (entries, count): Outline, mut room: usize) {
        let mut lines = Vec::new();
        for (position, head, parts) in entries {
            let parts = parts.iter().map(|part| self.clip(part, MAX_PART_BYTES));
            let head = self.clip(&head, MAX_PART_BYTES);
            let line = format!("{head}: {}", Vec::from_iter(parts).join(" "));
            let Some(left) = room.checked_sub(line.len() + 3) else {
                break;
            };
            room = left;
            lines.push((position, line));
        }
        lines.sort_by(|a, b| a.0.total_cmp(&b.0));
        let more = count.saturating_sub(lines.len());
        self.outline = lines.into_iter().map(|(_, line)| line).collect();
        if more > 0 {
            self.outline
                .push(format!("and {more} more; scroll to list others"));
        }
    }

    /// As much of `value` as there is room for, masked.
    fn admit(&mut self, value: Value) -> Option<Value> {
        if self.room == 0 {
            self.truncated = true;
            return None;
        }
        // Quotes or brackets, and a comma.
        self.room = self.room.saturating_sub(3);
        Some(match value {
            Value::String(text) => self.admit_text(&text).into(),
            Value::Array(items) => items.into_iter().map_while(|v| self.admit(v)).collect(),
            Value::Object(fields) => (fields.into_iter())
                .map_while(|(key, value)| Some((self.admit_text(&key), self.admit(value)?)))
                .collect(),
            // A password may be all digits.
            scalar => match (scalar.to_string(), self.line(&scalar.to_string())) {
                (plain, masked) if plain != masked => masked.into(),
                (plain, _) => {
                    self.room = self.room.saturating_sub(plain.len());
                    scalar
                }
            },
        })
    }

    fn admit_text(&mut self, text: &str) -> String {
        let mut text = self.secrets.mask(text, self.room);
        let end = text.char_indices().find_map(|(at, character)| {
            let in_json = match character {
                '"' | '\\' | '\n' | '\t' | '\r' => 2,
                ..' ' => 6,
                _ => character.len_utf8(),
            };
            let left = self.room.checked_sub(in_json);
            self.room = left.unwrap_or(0);
            left.is_none().then_some(at)
        });
        if let Some(end) = end {
            text.replace_range(end.., "…");
            self.truncated = true;
        }
        text
    }

    fn line(&self, text: &str) -> String {
        self.clip(text, MAX_LINE_BYTES)
    }

    fn clip(&self, text: &str, bytes: usize) -> String {
        let mut text = self.secrets.mask(text, bytes);
        if text.len() > bytes {
            text.replace_range(text.floor_char_boundary(bytes).., "…");
        }
        text
    }

    pub(super) fn finish(self, failure: Option<String>) -> Result<ToolOutput, ToolError> {
        let output = ToolOutput::json(&self)?;
        match failure.map(|failure| self.line(failure.trim_end_matches('.'))) {
            None => Ok(self.images.into_iter().fold(output, ToolOutput::with_media)),
            Some(failure) if output.as_str() == "{}" => Err(ToolError::new(format!("{failure}."))),
            Some(failure) => {
                let so_far = output.as_str();
                Err(ToolError::new(format!("{failure}.\nSo far: {so_far}")))
            }
        }
    }
}

fn items(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items,
        one => vec![one],
    }
}
