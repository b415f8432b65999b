//! Streams. Each API's collector rebuilds the whole response, which is then parsed like any other.

mod event_stream;
mod frame;
mod framing;
pub(super) mod repeats;

use std::fmt;

use serde_json::Value;

use super::api::collector::{Collector, Deltas, Ending};
use super::api::{Family, provider_error, read_json};
use super::{Delta, Format, FormatError, Turn};
use frame::Frame;
use framing::Framing;

/// Puts a streamed response together. [`Format::assembler`] makes one.
///
/// ```
/// use tooldef::Format;
/// use tooldef::format::Delta;
///
/// let mut assembler = Format::OPENAI.assembler()?;
/// assert!(assembler.push(r#"data: {"choices":[{"delta":{"cont"#)?.is_empty());
/// let deltas = assembler.push("ent\":\"Hi\"},\"finish_reason\":\"stop\"}]}\n\n")?;
/// assert_eq!(deltas, [Delta::Text("Hi".into())]);
/// assert_eq!(assembler.finish()?.text(), "Hi");
/// # Ok::<(), tooldef::FormatError>(())
/// ```
#[must_use]
pub struct Assembler {
    format: Format,
    framing: Framing,
    collector: Box<dyn Collector>,
    /// Some event was this format's.
    started: bool,
    ending: Ending,
    received: usize,
    max_bytes: usize,
    gives_reasoning: bool,
    failure: Option<FormatError>,
}

impl Assembler {
    pub(super) fn new(format: Format, collector: Box<dyn Collector>) -> Self {
        Self {
            format,
            framing: Framing::default(),
            collector,
            started: false,
            ending: Ending::Unmarked,
            received: 0,
            max_bytes: 256 << 20,
            gives_reasoning: false,
            failure: None,
        }
    }

    /// Sets the size of the whole stream, past which it fails. The default is 256 MiB.
    pub fn max_bytes(mut self, bytes: usize) -> Self {
        self.max_bytes = bytes;
        self
    }

    /// Sets whether [`Delta::Reasoning`] is among the deltas. By default it is not.
    pub fn reasoning(mut self, reasoning: bool) -> Self {
        self.gives_reasoning = reasoning;
        self
    }

    /// Takes the next bytes of the response body, split anywhere: server-sent events, JSON lines,
    /// or Bedrock's binary frames.
    ///
    /// # Errors
    ///
    /// If the stream reports an error, is in another format, is malformed or is too large. Every
    /// later call then gives the same error.
    pub fn push(&mut self, bytes: impl AsRef<[u8]>) -> Result<Vec<Delta>, FormatError> {
        self.received = self.received.saturating_add(bytes.as_ref().len());
        self.advance(|framing| framing.push(bytes.as_ref()))
    }

    /// Takes one event that another client has already parsed. For Bedrock, wrap it in its
    /// type, as the SDKs do: `{"contentBlockDelta": {…}}`.
    ///
    /// # Errors
    ///
    /// As for [`push`](Self::push).
    pub fn push_event(&mut self, event: &Value) -> Result<Vec<Delta>, FormatError> {
        self.received = self.received.saturating_add(event.to_string().len());
        self.advance(|_| Ok(vec![Frame::Event(event.into())]))
    }

    /// Ends the stream. One that broke off gives a turn that is [cut off](Turn::cut_off), whose
    /// unfinished call will be refused.
    ///
    /// # Errors
    ///
    /// As for [`push`](Self::push), if the stream held no events, and if what came under one id may
    /// be one call or two.
    pub fn finish(mut self) -> Result<Turn, FormatError> {
        self.advance(Framing::flush)?;
        match self.framing.into_unframed() {
            // An error, or a server that did not stream after all.
            body if !self.started && !body.trim().is_empty() => {
                self.format.parse_json(read_json(&body)?)
            }
            _ if !self.started => Err(FormatError::malformed(
                "the stream ended before its first event",
            )),
            _ => self.format.parse_json(self.collector.finish(self.ending)?),
        }
    }

    fn advance(
        &mut self,
        read: impl FnOnce(&mut Framing) -> Result<Vec<Frame>, FormatError>,
    ) -> Result<Vec<Delta>, FormatError> {
        if self.received > self.max_bytes {
            let problem = format!("the stream is over the limit of {} bytes", self.max_bytes);
            self.failure.get_or_insert(FormatError::malformed(problem));
        }
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        let mut deltas = Deltas::default();
        read(&mut self.framing)
            .and_then(|frames| {
                frames
                    .into_iter()
                    .try_for_each(|frame| self.take(frame, &mut deltas))
            })
            .inspect_err(|error| self.failure = Some(error.clone()))?;
        let is_wanted =
            |delta: &Delta| self.gives_reasoning || !matches!(delta, Delta::Reasoning(_));
        deltas.0.retain(is_wanted);
        Ok(deltas.0)
    }

    fn take(&mut self, frame: Frame, deltas: &mut Deltas) -> Result<(), FormatError> {
        let event = match frame {
            Frame::Event(event) => event,
            Frame::End(ending) => {
                if self.ending != Ending::Marked {
                    self.ending = ending;
                }
                return Ok(());
            }
        };
        provider_error(&event)?;
        if let Some(family) = Family::of_event(&event) {
            family.expect(&self.format)?;
            self.started = true;
        }
        self.collector.take(event, deltas)
    }
}

impl fmt::Debug for Assembler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Assembler")
            .field("format", &self.format)
            .finish_non_exhaustive()
    }
}
