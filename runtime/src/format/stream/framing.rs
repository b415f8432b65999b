//! Splits a response body into events, however it arrives.

use super::event_stream;
use super::frame::{Frame, MAX_EVENT};
use crate::format::FormatError;
use crate::format::api::collector::Ending;
use crate::format::fields::Fields;
use crate::json::Json;

#[derive(Default)]
pub(super) struct Framing {
    /// Decided by the first byte: binary frames start with their length, whose top byte is small.
    is_binary: Option<bool>,
    /// The line or frame so far.
    pending: Vec<u8>,
    after_carriage_return: bool,
    /// The `data:` lines of the event so far.
    data: String,
    data_lines: usize,
    /// Lines that belong to no event.
    unframed: String,
}

impl Framing {
    pub(super) fn push(&mut self, mut bytes: &[u8]) -> Result<Vec<Frame>, FormatError> {
        let Some(first) = bytes.first() else {
            return Ok(Vec::new());
        };
        let mut frames = Vec::new();
        if *self.is_binary.get_or_insert(*first <= 4) {
            self.pending.extend_from_slice(bytes);
            event_stream::drain(&mut self.pending, &mut frames)?;
            return Ok(frames);
        }
        while !bytes.is_empty() {
            if std::mem::take(&mut self.after_carriage_return) && bytes[0] == b'\n' {
                bytes = &bytes[1..];
            }
            let end = bytes.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            self.pending
                .extend_from_slice(&bytes[..end.unwrap_or(bytes.len())]);
            if self.pending.len() + self.data.len() + self.unframed.len() > MAX_EVENT {
                return Err(FormatError::malformed(
                    "one event of the stream is over 64 MiB",
                ));
            }
            let Some(end) = end else { break };
            self.after_carriage_return = bytes[end] == b'\r';
            bytes = &bytes[end + 1..];
            self.end_line(&mut frames)?;
        }
        Ok(frames)
    }

    /// What is left when the body ends. Half an event is dropped: the turn will be cut off.
    pub(super) fn flush(&mut self) -> Result<Vec<Frame>, FormatError> {
        let mut frames = Vec::new();
        if self.is_binary != Some(true) {
            let last = self
                .end_line(&mut frames)
                .and_then(|()| self.end_event(&mut frames));
            frames.extend(last.err().map(|_| Frame::End(Ending::Broken)));
        }
        // Without `alt=sse`, Gemini sends its events as one JSON array.
        if let Ok(Json::Array(events)) = Json::parse(&self.unframed)
            && events.iter().any(|event| event.at("candidates").is_some())
        {
            frames.extend(events.into_iter().map(Frame::Event));
        }
        Ok(frames)
    }

    pub(super) fn into_unframed(self) -> String {
        self.unframed
    }

    fn end_line(&mut self, frames: &mut Vec<Frame>) -> Result<(), FormatError> {
        let line = std::mem::take(&mut self.pending);
        let line =
            str::from_utf8(&line).map_err(|_| FormatError::malformed("the stream is not UTF-8"))?;
        let line = line.trim_start_matches('\u{feff}');
        match line.split_once(':') {
            _ if line.is_empty() => self.end_event(frames)?,
            // llama.cpp has sent errors under a field of their own.
            Some(("error", error)) => return Err(FormatError::provider(error.trim())),
            Some(("data", data)) => {
                // Some servers leave out the blank line between events.
                if self.data_lines == 1 && Json::parse(&self.data).is_ok() {
                    self.end_event(frames)?;
                }
                self.data_lines += 1;
                self.data.push_str(data);
                self.data.push('\n');
            }
            Some(("" | "event" | "id" | "retry", _)) => {}
            _ => match line.starts_with('{').then(|| Json::parse(line)) {
                // JSON lines, as Ollama sends. Other JSON is a whole body.
                Some(Ok(event)) if event.at("done").is_some() => frames.push(Frame::Event(event)),
                Some(Ok(event)) if event.at("error").is_some() && self.unframed.is_empty() => {
                    frames.push(Frame::Event(event))
                }
                _ => {
                    self.unframed.push_str(line);
                    self.unframed.push('\n');
                }
            },
        }
        Ok(())
    }

    fn end_event(&mut self, frames: &mut Vec<Frame>) -> Result<(), FormatError> {
        self.data_lines = 0;
        match std::mem::take(&mut self.data).trim() {
            "" => {}
            "[DONE]" => frames.push(Frame::End(Ending::Marked)),
            data => {
                let event = Json::parse(data).map_err(|error| {
                    FormatError::malformed(format!("an event is not JSON: {error}"))
                })?;
                frames.push(Frame::Event(event));
            }
        }
        Ok(())
    }
}
