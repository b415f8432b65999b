//! A subscriber that prints events.

use std::fmt;
use std::io::{self, Write};

use super::{Event, EventKind, Subscriber};
use crate::printable::Printable;
use crate::tool::Status;

const BRIEF_CHARS: usize = 100;

/// Prints tool activity on standard error, with control characters escaped.
///
/// ```
/// use tooldef::event::Console;
///
/// let builder = tooldef::ToolManager::builder().subscriber(Console::brief());
/// ```
#[must_use]
pub struct Console {
    full: bool,
    out: Box<dyn Write + Send + Sync>,
}

impl Console {
    /// One line for each finished call, with its arguments and result clipped.
    pub fn brief() -> Self {
        Self {
            full: false,
            out: Box::new(io::stderr()),
        }
    }

    /// One line for each event, with the call's id and nothing clipped.
    pub fn full() -> Self {
        Self {
            full: true,
            ..Self::brief()
        }
    }

    /// Prints somewhere else.
    pub fn to(self, out: impl Write + Send + Sync + 'static) -> Self {
        Self {
            out: Box::new(out),
            ..self
        }
    }
}

impl Subscriber for Console {
    fn on_event(&mut self, event: &Event) {
        let line = if self.full {
            Some(full_line(event))
        } else {
            brief_line(event)
        };
        if let Some(line) = line {
            // One write, so that lines stay whole. A closed pipe is no reason to disturb anything.
            _ = self
                .out
                .write_all(format!("{}\n", Printable(&line)).as_bytes());
        }
    }
}

impl fmt::Debug for Console {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Console")
            .field("full", &self.full)
            .finish_non_exhaustive()
    }
}

fn brief_line(event: &Event) -> Option<String> {
    let clip = |text: &str| match text.char_indices().nth(BRIEF_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    };
    let result = event.result()?;
    let sign = if result.is_error() { '✗' } else { '✓' };
    Some(format!(
        "{sign} {} {} → {}",
        event.tool(),
        clip(event.arguments()),
        clip(result.text())
    ))
}

fn full_line(event: &Event) -> String {
    let signed = |what: &str, by: &Option<String>| match by {
        Some(who) => format!("{what} by {who}"),
        None => what.to_owned(),
    };
    let what = match event.kind() {
        EventKind::Start => format!("called with {}", event.arguments()),
        EventKind::ApprovalAsked { question, .. } => format!("needs approval: {question}"),
        EventKind::ApprovalAnswered { approved, by, .. } => {
            signed(if *approved { "approved" } else { "denied" }, by)
        }
        EventKind::QuestionAsked { question } => format!("asks: {question}"),
        EventKind::QuestionAnswered { answer, by, .. } => match answer {
            Some(answer) => format!("{}: {answer}", signed("answered", by)),
            None => signed("declined", by),
        },
        EventKind::Background { handle } => format!("goes on as the job {handle}"),
        EventKind::Progress(progress) => format!("at {progress}"),
        EventKind::Partial { json, .. } => format!("so far: {json}"),
        EventKind::Retry {
            attempt,
            error,
            wait,
        } => format!("attempt {attempt} failed, next in {wait:.1?}: {error}"),
        EventKind::End(result) if result.status() == Status::NotRun => {
            format!("not run: {}", result.text())
        }
        EventKind::End(result) => format!(
            "{} in {:.1?}: {}",
            result.status().as_str(),
            result.duration(),
            result.text()
        ),
    };
    format!("[{}] {} {what}", event.call_id(), event.tool())
}
