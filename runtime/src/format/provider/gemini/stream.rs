//! Gemini's chunks, in which calls come whole, and Vertex AI's, in which arguments may not.

use std::collections::HashMap;

use crate::format::FormatError;
use crate::format::api::collector::{
    Collector, Deltas, Ending, check_size, extend_text, first_answer, overlay,
};
use crate::format::api::{STREAM_ENDED, wrap};
use crate::format::fields::Fields;
use crate::format::stream::repeats::join_repeats;
use crate::json::{Json, Object};

const MAX_PATH_STEPS: usize = 64;

#[derive(Default)]
pub(crate) struct GeminiCollector {
    parts: Vec<Json>,
    calls: usize,
    open: Option<OpenCall>,
    /// The latest value of each field of the response, and of its candidate.
    response: Json,
    candidate: Json,
}

/// A call whose arguments are still coming, as values at paths.
#[derive(Default)]
struct OpenCall {
    part: Json,
    arguments: Json,
    /// Where each path's last key stands in its object.
    positions: HashMap<String, usize>,
}

impl Collector for GeminiCollector {
    fn take(&mut self, mut event: Json, deltas: &mut Deltas) -> Result<(), FormatError> {
        if let Some(candidate) = first_answer(&mut event, "candidates") {
            // Gemini also says `STOP` in mid-stream, as when it runs code.
            if self.has_stopped() && candidate.items("content.parts").iter().any(has_content) {
                self.candidate.set("finishReason", Json::Null);
            }
            for part in candidate.items_mut("content.parts") {
                self.take_part(std::mem::take(part), deltas)?;
            }
            overlay(&mut self.candidate, std::mem::take(candidate))?;
        }
        overlay(&mut self.response, event)
    }

    fn finish(mut self: Box<Self>, ending: Ending) -> Result<Json, FormatError> {
        let last = self.parts.iter().rfind(|part| has_content(part));
        let awaits_result =
            last.is_some_and(|last| last.at("executableCode").or(last.at("toolCall")).is_some());
        let goes_on = self.open.is_some() || awaits_result || ending == Ending::Broken;
        let is_early_stop = self.has_stopped() && goes_on;
        let mut candidate = wrap("finishReason", STREAM_ENDED);
        if !is_early_stop {
            _ = overlay(&mut candidate, std::mem::take(&mut self.candidate));
        }
        self.close(&mut Deltas::default());
        join_repeats(
            &mut self.parts,
            ["functionCall.id", "functionCall.name", "functionCall.args"],
        )?;
        candidate.set(
            "content",
            Json::object([("role", "model".into()), ("parts", self.parts.into())]),
        );
        self.response.set("candidates", vec![candidate]);
        Ok(self.response)
    }
}

/// Whether a part is more than the empty text, perhaps with a signature, that may end a stream.
fn has_content(part: &Json) -> bool {
    let is_content =
        |(key, value): (&str, &Json)| !key.starts_with("thought") && value.as_str() != Some("");
    part.as_object()
        .is_some_and(|members| members.iter().any(is_content))
}

impl GeminiCollector {
    fn has_stopped(&self) -> bool {
        self.candidate.text("finishReason") == Some("STOP")
    }

    fn take_part(&mut self, mut part: Json, deltas: &mut Deltas) -> Result<(), FormatError> {
        check_size(&part)?;
        let Some(Json::Object(call)) = part.at_mut("functionCall") else {
            self.take_content(part, deltas);
            return Ok(());
        };
        let continues = call.remove("willContinue") == Some(Json::Bool(true));
        let pieces = call.remove("partialArgs");
        if let Some(name) = part.word("functionCall.name") {
            self.close(deltas);
            deltas.call(self.calls, part.word("functionCall.id"), Some(name));
            self.open = Some(OpenCall {
                arguments: part.take("functionCall.args").unwrap_or_default(),
                part,
                ..OpenCall::default()
            });
        } else if let (Some(open), Some(signature)) =
            (&mut self.open, part.take("thoughtSignature"))
        {
            open.part.set("thoughtSignature", signature);
        }
        for piece in pieces.as_ref().and_then(Json::as_array).unwrap_or_default() {
            let written = self.open.as_mut().and_then(|open| open.write(piece));
            written.ok_or_else(|| {
                FormatError::malformed(
                    "a streamed argument has no call, or a `jsonPath` that cannot be followed",
                )
            })?;
        }
        if !continues {
            self.close(deltas);
        }
        Ok(())
    }

    /// Joins pieces of text, except that a part with a signature stays as it came.
    fn take_content(&mut self, part: Json, deltas: &mut Deltas) {
        let is_plain = |part: &Json| {
            part.text("text").is_some()
                && part.as_object().is_some_and(|members| {
                    members
                        .iter()
                        .all(|(key, _)| matches!(key, "text" | "thought"))
                })
        };
        let text = part.text("text").unwrap_or_default();
        if part.is_true("thought") {
            deltas.reasoning(Some(text));
        } else {
            deltas.text(text);
        }
        match self.parts.last_mut() {
            _ if is_plain(&part) && text.is_empty() => {}
            Some(last)
                if is_plain(&part)
                    && is_plain(last)
                    && last.at("thought") == part.at("thought") =>
            {
                extend_text(last, "text", text)
            }
            _ => self.parts.push(part),
        }
    }

    fn close(&mut self, deltas: &mut Deltas) {
        let Some(OpenCall {
            mut part,
            arguments,
            ..
        }) = self.open.take()
        else {
            return;
        };
        if let Some(call) = part
            .at_mut("functionCall")
            .filter(|_| arguments != Json::Null)
        {
            deltas.arguments(self.calls, &arguments.to_string());
            call.set("args", arguments);
        }
        self.parts.push(part);
        self.calls += 1;
    }
}

impl OpenCall {
    /// Writes one of `partialArgs` at its path, such as `$.stops[0].city`. Strings add up.
    fn write(&mut self, piece: &Json) -> Option<()> {
        let path = piece.text("jsonPath")?;
        let (mut rest, mut slot) = (path.strip_prefix('$')?, &mut self.arguments);
        for _ in 0..MAX_PATH_STEPS {
            if rest.is_empty() {
                break;
            }
            let step;
            (step, rest) = next_step(rest)?;
            if *slot == Json::Null {
                *slot = if let Step::Key(_) = step {
                    Object::default().into()
                } else {
                    Vec::new().into()
                };
            }
            slot = match (step, slot) {
                (Step::Key(key), Json::Object(members)) => {
                    let so_far = &path[..path.len() - rest.len()];
                    let position = *self.positions.entry(so_far.to_owned()).or_insert_with(|| {
                        members.0.push((key.to_owned(), Json::Null));
                        members.len() - 1
                    });
                    &mut members.0.get_mut(position)?.1
                }
                (Step::Index(index), Json::Array(items)) => {
                    items.extend((index == items.len()).then_some(Json::Null));
                    items.get_mut(index)?
                }
                _ => return None,
            };
        }
        match (
            slot,
            ["stringValue", "numberValue", "boolValue"]
                .iter()
                .find_map(|key| piece.at(key)),
        ) {
            (Json::String(text), Some(Json::String(more))) => text.push_str(more),
            (slot, Some(value)) => *slot = value.clone(),
            (_, None) => {}
        }
        rest.is_empty().then_some(())
    }
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

fn next_step(path: &str) -> Option<(Step<'_>, &str)> {
    if let Some(rest) = path.strip_prefix('.') {
        let (key, rest) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
        return Some((Step::Key(key), rest));
    }
    for (open, close) in [("['", "']"), ("[\"", "\"]")] {
        if let Some(rest) = path.strip_prefix(open) {
            return rest
                .split_once(close)
                .map(|(key, rest)| (Step::Key(key), rest));
        }
    }
    let (index, rest) = path.strip_prefix('[')?.split_once(']')?;
    Some((Step::Index(index.parse().ok()?), rest))
}
