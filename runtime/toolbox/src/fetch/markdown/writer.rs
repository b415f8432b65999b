//! Lays words out in lines.
//!
//! Gaps, indents and marks wait until a word needs them, so that empty elements leave no trace and
//! white space never lands inside a mark.

use std::mem;

/// The one mark that plain text keeps, since a price that is struck out is no price.
pub(super) const STRUCK: &str = "~~";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gap {
    None,
    Space,
    Line,
    Paragraph,
}

pub(super) struct Writer {
    text: String,
    markdown: bool,
    limit: usize,
    gap: Gap,
    one_line: bool,
    indents: Vec<Indent>,
    marks: Vec<Mark>,
}

struct Indent {
    /// What its first line begins with, until that is written.
    first: Option<String>,
    rest: String,
}

struct Mark {
    open: &'static str,
    close: String,
    state: State,
}

#[derive(PartialEq)]
enum State {
    Waiting,
    Open,
    /// Not to be written, or not again.
    Spent,
}

impl Writer {
    pub(super) fn new(markdown: bool, limit: usize) -> Self {
        Self {
            text: String::new(),
            markdown,
            limit,
            gap: Gap::None,
            one_line: false,
            indents: Vec::new(),
            marks: Vec::new(),
        }
    }

    pub(super) fn finish(self) -> String {
        self.text
    }

    pub(super) fn is_markdown(&self) -> bool {
        self.markdown
    }

    pub(super) fn room(&self) -> usize {
        self.limit.saturating_sub(self.text.len())
    }

    pub(super) fn is_full(&self) -> bool {
        self.room() == 0
    }

    /// Counts text that is held elsewhere against the limit.
    pub(super) fn spend(&mut self, bytes: usize) {
        self.limit = self.limit.saturating_sub(bytes);
    }

    /// Turns line ends into spaces, as headings and cells need. Returns the setting before.
    pub(super) fn keep_to_one_line(&mut self, one_line: bool) -> bool {
        mem::replace(&mut self.one_line, one_line)
    }

    pub(super) fn gap(&mut self, gap: Gap) {
        // A block at the start of an item does not part it from the item before.
        let at_marker = self.indents.last().is_some_and(|last| last.first.is_some());
        let most = if self.one_line || (at_marker && self.gap >= Gap::Line) {
            Gap::Space
        } else {
            Gap::Paragraph
        };
        self.gap = self.gap.max(gap.min(most));
    }

    pub(super) fn line_break(&mut self) {
        self.gap(match self.gap {
            Gap::Line => Gap::Paragraph,
            _ => Gap::Line,
        });
    }

    pub(super) fn ends_in_digit(&self) -> bool {
        self.gap == Gap::None && self.text.ends_with(|c: char| c.is_ascii_digit())
    }

    pub(super) fn is_struck(&self) -> bool {
        self.marks.iter().any(|mark| mark.open == STRUCK)
    }

    pub(super) fn is_indented(&self) -> bool {
        !self.indents.is_empty()
    }

    pub(super) fn indent(&mut self, first: &str, rest: &str) {
        let kept = |text: &str| if self.one_line { "" } else { text }.to_owned();
        let (first, rest) = (Some(kept(first)), kept(rest));
        self.indents.push(Indent { first, rest });
    }

    pub(super) fn outdent(&mut self) {
        self.indents.pop();
    }

    pub(super) fn is_in_link(&self) -> bool {
        self.marks.iter().any(Mark::is_live_link)
    }

    pub(super) fn mark(&mut self, open: &'static str, close: String) {
        let same = |mark: &Mark| mark.open == open && mark.state != State::Spent;
        let state = if (!self.markdown && open != STRUCK) || self.marks.iter().any(same) {
            State::Spent
        } else {
            State::Waiting
        };
        self.marks.push(Mark { open, close, state });
    }

    pub(super) fn unmark(&mut self) {
        if let Some(mark) = self.marks.pop().filter(|mark| mark.state == State::Open) {
            self.text += &mark.close;
        }
    }

    pub(super) fn text(&mut self, text: &str) {
        for (index, word) in text.split(char::is_whitespace).enumerate() {
            if index > 0 {
                self.gap(Gap::Space);
            }
            if !word.is_empty() && !self.is_full() {
                let begins_line = self.begin();
                self.word(word, begins_line);
            }
        }
    }

    fn word(&mut self, word: &str, begins_line: bool) {
        if !self.markdown {
            return self.text.push_str(word);
        }
        let in_link = word.contains(['[', ']']) && self.is_in_link();
        let opens_block = begins_line && !self.one_line && is_block_marker(word);
        let mut characters = word.char_indices().peekable();
        while let Some((index, c)) = characters.next() {
            let next = characters.peek().map(|&(_, next)| next);
            // Only what would be read as markup, since each backslash costs a token.
            let is_markup = match c {
                _ if opens_block && !c.is_ascii_digit() => true,
                '`' => true,
                '*' => word.len() > 1,
                '_' => index == 0 && next.is_some(),
                '[' => in_link,
                ']' => in_link || next == Some('('),
                '<' => next.is_some_and(|c| c.is_ascii_alphabetic() || matches!(c, '/' | '!')),
                '\\' => next.is_none_or(|c| c.is_ascii_punctuation()),
                _ => false,
            };
            if is_markup {
                self.text.push('\\');
            }
            self.text.push(c);
        }
    }

    pub(super) fn code(&mut self, text: &str) {
        let code = text.split_whitespace().collect::<Vec<_>>().join(" ");
        if !self.markdown || code.is_empty() {
            return self.text(text);
        }
        if text.starts_with(char::is_whitespace) {
            self.gap(Gap::Space);
        }
        self.begin();
        let fence = fence(&code, 1);
        let padding = if fence.len() > 1 { " " } else { "" };
        self.text += &[&*fence, padding, &code, padding, &fence].concat();
        if text.ends_with(char::is_whitespace) {
            self.gap(Gap::Space);
        }
    }

    pub(super) fn code_block(&mut self, text: &str, language: &str) {
        let text = text.trim_start_matches('\n').trim_end();
        if self.one_line || text.is_empty() {
            return self.code(text);
        }
        let fence = self.markdown.then(|| fence(text, 3));
        self.gap(Gap::Paragraph);
        if let Some(fence) = &fence {
            self.line(&format!("{fence}{language}"));
        }
        for line in text.lines() {
            if !self.is_full() {
                self.line(line);
            }
        }
        if let Some(fence) = &fence {
            self.line(fence);
        }
        self.gap(Gap::Paragraph);
    }

    pub(super) fn rule(&mut self) {
        self.gap(Gap::Paragraph);
        if self.markdown && !self.one_line {
            self.line("---");
        }
        self.gap(Gap::Paragraph);
    }

    /// A whole line, as it is.
    pub(super) fn line(&mut self, line: &str) {
        self.gap(Gap::Line);
        self.write_gap();
        self.text += line;
        self.gap(Gap::Line);
    }

    /// Writes all that waits for a word. Returns whether that word is the first thing on its line.
    fn begin(&mut self) -> bool {
        let mut begins_line = self.write_gap();
        for mark in &mut self.marks {
            if mark.state == State::Waiting {
                self.text += mark.open;
                mark.state = State::Open;
                begins_line = false;
            }
        }
        begins_line
    }

    fn write_gap(&mut self) -> bool {
        let gap = mem::replace(&mut self.gap, Gap::None);
        if !self.text.is_empty() {
            if gap < Gap::Line {
                self.text += if gap == Gap::Space { " " } else { "" };
                return false;
            }
            self.end_line(gap == Gap::Paragraph);
        }
        for indent in &mut self.indents {
            self.text += indent.first.take().as_ref().unwrap_or(&indent.rest);
        }
        true
    }

    fn end_line(&mut self, and_skip_one: bool) {
        // No mark outlasts its line. Emphasis begins again; a link is not worth repeating.
        for mark in self.marks.iter_mut().rev() {
            if mark.state == State::Open {
                self.text += &mark.close;
                mark.state = if mark.is_live_link() {
                    State::Spent
                } else {
                    State::Waiting
                };
            }
        }
        self.text.push('\n');
        if and_skip_one {
            let begun = self.indents.iter().filter(|indent| indent.first.is_none());
            let margin: String = begun.map(|indent| &*indent.rest).collect();
            self.text += margin.trim_end();
            self.text.push('\n');
        }
    }
}

impl Mark {
    fn is_live_link(&self) -> bool {
        self.open.ends_with('[') && self.state != State::Spent
    }
}

/// Whether the word would make its line a heading, an item, a quotation, a rule or a fence.
fn is_block_marker(word: &str) -> bool {
    let after_number = word.trim_start_matches(|c: char| c.is_ascii_digit());
    let all = |mark: u8| word.bytes().all(|byte| byte == mark);
    (after_number.len() < word.len() && matches!(after_number, "." | ")"))
        || b"#-+*=~>".iter().copied().any(all)
}

/// More backticks than `code` has in a row.
fn fence(code: &str, least: usize) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max();
    "`".repeat(least.max(longest.unwrap_or_default() + 1))
}
