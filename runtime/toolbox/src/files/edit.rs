//! Replacing one piece of a file's text.

use std::io;
use std::ops::Range;
use std::time::Duration;

use similar::TextDiff;

use super::document::{Document, with_line_feeds};
use super::page::PAGE_BYTES;

/// A change that has been worked out, and not yet made.
pub(super) struct Edit {
    pub(super) before: Vec<u8>,
    pub(super) after: Vec<u8>,
    /// All of the new text.
    pub(super) text: String,
    pub(super) diff: String,
}

impl Edit {
    pub(super) fn new(document: Document, old: &str, new: &str) -> io::Result<Self> {
        let (raw, shown) = (document.raw(), document.text());
        let found = only_match(&shown, &with_line_feeds(old))?;
        let (start, end) = (raw_offset(raw, found.start), raw_offset(raw, found.end));
        let new = document.with_line_ends(&with_line_feeds(new), start);
        let text = [&raw[..start], &new, &raw[end..]].concat();
        if text == raw {
            return Err(io::Error::other("`old` and `new` are the same"));
        }
        Ok(Self {
            diff: diff(&shown, &with_line_feeds(&text)),
            after: document.saved_with(&text)?,
            before: document.bytes,
            text,
        })
    }

    /// Whether `diff` shows this change among the same lines, wherever those now are.
    pub(super) fn is_shown_by(&self, diff: &str) -> bool {
        let is_text = |line: &&str| !line.starts_with("@@");
        (self.diff.lines().filter(is_text)).eq(diff.lines().filter(is_text))
    }
}

fn only_match(text: &str, old: &str) -> io::Result<Range<usize>> {
    let Some(first) = text.find(old) else {
        return Err(io::Error::other(
            "`old` is not in it. Read the file, and copy the text exactly, with its indentation",
        ));
    };
    // A second match may overlap the first.
    let next = text.ceil_char_boundary(first + 1);
    match text[next..].find(old) {
        None => Ok(first..first + old.len()),
        Some(second) => {
            let [first, second] =
                [first, next + second].map(|at| text[..at].matches('\n').count() + 1);
            Err(io::Error::other(format!(
                "`old` is in it more than once, as on lines {first} and {second}. Add the text around it until only one place matches"
            )))
        }
    }
}

/// Where an offset into the text with line feeds is in the text as saved.
fn raw_offset(raw: &str, shown: usize) -> usize {
    let mut offset = shown;
    for (at, _) in raw.match_indices("\r\n") {
        if at >= offset {
            break;
        }
        offset += 1;
    }
    offset
}

fn diff(before: &str, after: &str) -> String {
    // Past the deadline the diff is still right, though longer than it need be.
    let mut config = TextDiff::configure();
    let lines = config
        .timeout(Duration::from_secs(2))
        .diff_lines(before, after);
    let mut diff = lines.unified_diff().context_radius(2).to_string();
    if diff.len() > PAGE_BYTES {
        let rest = diff.split_off(diff.floor_char_boundary(PAGE_BYTES)).len();
        diff += &format!("\n(The diff has {rest} more bytes.)");
    }
    diff.trim_end_matches('\n').to_owned()
}
