//! The text that monty runs, and where in the script each piece of it came from.

use std::ops::Range;

use monty_types::{CodeLoc, StackFrame};

pub(in crate::python) struct Program<'a> {
    script: &'a str,
    text: String,
    pieces: Vec<Piece>,
}

struct Piece {
    /// Where it is in the text.
    at: Range<usize>,
    /// The part of the script that it is a copy of, or stands for.
    origin: Range<usize>,
    is_copy: bool,
}

impl<'a> Program<'a> {
    pub(super) fn new(script: &'a str) -> Self {
        Self {
            script,
            text: String::new(),
            pieces: Vec::new(),
        }
    }

    pub(in crate::python) fn unchanged(script: &'a str) -> Self {
        let mut program = Self::new(script);
        program.copy(0..script.len());
        program
    }

    pub(in crate::python) fn text(&self) -> &str {
        &self.text
    }

    /// Adds text that no traceback shows.
    pub(super) fn hide(&mut self, text: &str) {
        self.text.push_str(text);
    }

    pub(super) fn copy(&mut self, origin: Range<usize>) {
        self.push(&self.script[origin.clone()], origin, true);
    }

    pub(super) fn substitute(&mut self, text: &str, origin: Range<usize>) {
        self.push(text, origin, false);
    }

    fn push(&mut self, text: &str, origin: Range<usize>, is_copy: bool) {
        let start = self.text.len();
        self.text.push_str(text);
        self.pieces.push(Piece {
            at: start..self.text.len(),
            origin,
            is_copy,
        });
    }

    /// The frame as it is in the script, since a model would take what we added for its own mistake.
    pub(in crate::python) fn as_written(&self, frame: &StackFrame) -> Option<StackFrame> {
        let start = offset(&self.text, frame.start);
        let end = offset(&self.text, frame.end).max(start);
        let first = self
            .pieces
            .iter()
            .rfind(|it| it.at.start <= start && start <= it.at.end)?;
        let last = self
            .pieces
            .iter()
            .find(|it| end <= it.at.end)
            .unwrap_or(first);
        let inside = |piece: &Piece, at: usize| {
            (piece.origin.start + at.saturating_sub(piece.at.start)).min(piece.origin.end)
        };
        let start = if first.is_copy {
            inside(first, start)
        } else {
            first.origin.start
        };
        let end = if last.is_copy {
            inside(last, end)
        } else {
            last.origin.end
        }
        .max(start);

        let mut frame = frame.clone();
        (frame.start, frame.end) = (location(self.script, start), location(self.script, end));
        let lines = self.script.split('\n').take(frame.end.line as usize);
        let lines: Vec<_> = lines.skip(frame.start.line as usize - 1).collect();
        frame.preview_line = Some(lines.join("\n").trim_start_matches('\n').into());
        Some(frame)
    }
}

fn offset(text: &str, location: CodeLoc) -> usize {
    let lines = text
        .split_inclusive('\n')
        .take(location.line.saturating_sub(1) as usize);
    let line = lines.map(str::len).sum();
    let columns = text[line..]
        .chars()
        .take(location.column.saturating_sub(1) as usize);
    line + columns.map(char::len_utf8).sum::<usize>()
}

fn location(text: &str, offset: usize) -> CodeLoc {
    let before = &text[..text.floor_char_boundary(offset)];
    let line = before.rsplit('\n').next().unwrap_or_default();
    CodeLoc {
        line: before.matches('\n').count() as u32 + 1,
        column: line.chars().count() as u32 + 1,
    }
}
