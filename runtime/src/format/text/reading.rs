//! Reads the whole text of a protocol's turn into its calls and its prose.

use super::objects;
use super::syntax::Syntax;
use super::thinking::{self, Tag};
use crate::tool::ToolCall;

/// What was found in a model's text.
#[derive(Default)]
pub(crate) struct Reading {
    pub(crate) calls: Vec<ToolCall>,
    pub(crate) prose: String,
    /// Nothing shows that the model had finished its last call.
    pub(crate) ends_in_call: bool,
    /// How many bytes at the end are a result that the model made up, and what followed from it.
    pub(crate) invented: usize,
    /// The prose so far has left a code fence open.
    in_fence: bool,
}

/// Calls in these syntaxes, anywhere in the text. A `result` marker after one starts what the model made up.
pub(crate) fn read_marked(mut rest: &str, syntaxes: &[Syntax], result: &str) -> Reading {
    let opened = |text: &str| {
        syntaxes
            .iter()
            .find(|syntax| text.starts_with(syntax.opener))
    };
    let mut reading = Reading::default();
    loop {
        let (before, from) = reading.seek(rest, &|text| {
            text.starts_with(result) || opened(text).is_some()
        });
        reading.add_prose(match from {
            "" => before.trim_end().trim_end_matches("</s>"),
            _ => before,
        });
        let (calls, after) = match opened(from) {
            Some(syntax) if syntax.needs_own_line && !reading.is_at_clear_line() => {
                (Vec::new(), &from[syntax.opener.len()..])
            }
            Some(syntax) => (syntax.read)(from),
            None if reading.calls.is_empty() && !from.is_empty() => {
                (Vec::new(), &from[result.len()..])
            }
            None => {
                reading.invented = from.len();
                return reading;
            }
        };
        rest = after;
        if calls.is_empty() {
            reading.add_prose(&from[..from.len() - after.len()]);
            continue;
        }
        reading.add_calls(calls);
        if let Some(after) = after.trim_start().strip_prefix("</tool_call>") {
            (rest, reading.ends_in_call) = (after, false);
        }
    }
}

/// Bare objects, anywhere in the text. Other JSON is prose.
pub(crate) fn read_objects(mut rest: &str) -> Reading {
    let mut reading = Reading::default();
    loop {
        let (before, from) = reading.seek(rest, &objects::opens_object);
        if from.is_empty() {
            rest = before;
            break;
        }
        let calls;
        (calls, rest) = objects::bare(from);
        if calls.is_empty() {
            reading.add_prose(before);
            reading.add_prose(&from[..from.len() - rest.len()]);
            continue;
        }
        let before = before.trim_end().trim_end_matches("<|python_tag|>");
        match before
            .strip_suffix("```json")
            .or(before.strip_suffix("```"))
        {
            Some(before) => {
                reading.add_prose(before);
                rest = rest.trim_start().strip_prefix("```").unwrap_or(rest);
            }
            None => reading.add_prose(before),
        }
        rest = rest.strip_prefix([';', ',']).unwrap_or(rest);
        reading.add_calls(calls);
    }
    reading.add_prose(
        rest.trim_end()
            .trim_end_matches("<|eom_id|>")
            .trim_end_matches("<|eot_id|>"),
    );
    reading
}

impl Reading {
    fn add_prose(&mut self, text: &str) {
        self.prose.push_str(text);
        self.in_fence ^= text.matches("```").count() % 2 == 1;
        self.ends_in_call &= text.trim().is_empty();
    }

    fn add_calls(&mut self, calls: impl IntoIterator<Item = ToolCall>) {
        self.calls.extend(calls);
        self.ends_in_call = true;
    }

    /// Whether the prose so far ends at the start of a line, outside a fence.
    fn is_at_clear_line(&self) -> bool {
        let line = self.prose.trim_end_matches([' ', '\t']);
        !self.in_fence && (line.is_empty() || line.ends_with('\n'))
    }

    /// Splits the text at the first `marker` that is not part of the model's reasoning.
    fn seek<'a>(&mut self, mut rest: &'a str, marker: &dyn Fn(&str) -> bool) -> (&'a str, &'a str) {
        loop {
            let mut places = rest.char_indices().map(|(at, _)| rest.split_at(at));
            let Some((before, from)) =
                places.find(|(_, from)| marker(from) || thinking::tag(from).is_some())
            else {
                return (rest, "");
            };
            rest = match thinking::tag(from) {
                None => return (before, from),
                Some(Tag::Opens { close }) => {
                    let Some((_, after)) = from.split_once(close) else {
                        return (rest, "");
                    };
                    self.add_prose(before);
                    after
                }
                Some(Tag::Closes { length }) => {
                    // The template opened it, so the calls so far were only being considered.
                    if self.calls.is_empty() {
                        self.add_prose(&rest[..before.len() + length]);
                    } else {
                        *self = Self::default();
                    }
                    &from[length..]
                }
            };
        }
    }
}
