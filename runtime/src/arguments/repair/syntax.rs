//! Reads JSON, and those departures from it that have only one reading, into a tree.

use std::collections::HashMap;
use std::rc::Rc;

use super::template::after_tags;
use crate::arguments::options::Options;
use crate::arguments::path::{Step, render};
use crate::arguments::quote::clip;
use crate::arguments::refusal::{Faults, Refusal};
use crate::arguments::repair_kind::RepairKind;
use crate::arguments::value::{Data, Member, Note, Value, quote};
use crate::json::lexer::{RESERVED_PREFIX, escape, number_end, skip_space};

pub(in crate::arguments) struct Parsed {
    pub(in crate::arguments) value: Value,
    /// Each kind of syntax repair that was made, once.
    pub(in crate::arguments) repairs: Vec<RepairKind>,
}

#[derive(Debug)]
pub(in crate::arguments) enum SyntaxError {
    CutOff,
    TooDeep,
    /// A byte's offset, what is wrong there, and the path of the value that it is in.
    At(usize, &'static str, Vec<Step>),
}

impl SyntaxError {
    /// The error in words for the model that sent `text`.
    pub(in crate::arguments) fn refusal(&self, text: &str, options: &Options) -> Refusal {
        match *self {
            Self::TooDeep => Refusal::too_deep(options),
            Self::CutOff if text.trim().is_empty() => Refusal::malformed(
                "expected a JSON object with the arguments, got no text".to_owned(),
            ),
            Self::CutOff => {
                let start = text
                    .char_indices()
                    .rev()
                    .take(options.max_quoted / 2)
                    .last()
                    .map_or(text.len(), |(at, _)| at);
                let tail = clip(&text[start..], options.max_quoted);
                Refusal::malformed(format!(
                    "the JSON is cut off after `{tail}`; send the whole call again"
                ))
            }
            Self::At(at, problem, ref path) => {
                let rest = clip(&text[at..], options.max_quoted / 2);
                let problem = format!("not valid JSON at byte {at}, `{rest}`: {problem}");
                Refusal::malformed_at(render(path, options.max_quoted), problem)
            }
        }
    }
}

type Result<T> = std::result::Result<T, SyntaxError>;

/// Parses `text`. A key that is repeated with another value goes to `faults`, and its first value is kept.
pub(in crate::arguments) fn parse(
    text: &str,
    repair: bool,
    max_depth: usize,
    faults: &mut Faults,
) -> Result<Parsed> {
    let mut parser = Parser {
        text,
        at: 0,
        repair,
        max_depth,
        path: Vec::new(),
        repairs: Vec::new(),
        faults,
    };
    let value = parser.document()?;
    Ok(Parsed {
        value,
        repairs: parser.repairs,
    })
}

/// Sloppy JSON as valid JSON, if it has one reading.
pub(crate) fn with_syntax_repaired(text: &str) -> Option<String> {
    let options = Options::default();
    let mut faults = Faults::new(&options);
    if text.len() > options.size_limit() {
        return None;
    }
    let parsed = parse(text, true, options.depth_limit(), &mut faults).ok()?;
    faults.finish().ok().map(|()| parsed.value.text())
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    repair: bool,
    max_depth: usize,
    path: Vec<Step>,
    repairs: Vec<RepairKind>,
    faults: &'a mut Faults,
}

impl<'a> Parser<'a> {
    fn document(&mut self) -> Result<Value> {
        if self.rest().starts_with('\u{feff}') {
            self.allow(
                RepairKind::ByteOrderMark,
                "expected JSON, without a byte order mark",
            )?;
            self.eat("\u{feff}");
        }
        if self.peek().is_none() && self.repair {
            self.repairs.push(RepairKind::NoArguments);
            return Ok(Data::Object([].into()).into());
        }
        let mark = if self.rest().starts_with("~~~") {
            '~'
        } else {
            '`'
        };
        let fence = self.take_while(|c| c == mark);
        if !fence.is_empty() {
            self.allow(RepairKind::CodeFence, "expected JSON, without a code fence")?;
            self.take_while(|c| c == ' ');
            self.take_while(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
        }
        let value = self.value()?;
        self.repetitions(&value)?;
        while matches!(self.peek(), Some(b'}' | b']')) && matches!(value.data, Data::Object(_)) {
            self.allow(RepairKind::ExtraBracket, TRAILING_TEXT)?;
            self.at += 1;
        }
        self.peek();
        if !self.eat(fence) {
            return Err(if fence.starts_with(self.rest()) {
                SyntaxError::CutOff
            } else {
                self.error("expected the closing fence")
            });
        }
        if self.peek().is_some() {
            if !self.rest().starts_with('<') || !after_tags(self.rest()).is_empty() {
                return Err(self.error(TRAILING_TEXT));
            }
            self.allow(RepairKind::TemplateTag, TRAILING_TEXT)?;
        }
        Ok(value)
    }

    /// Steps over exact copies of the object `first`.
    fn repetitions(&mut self, first: &Value) -> Result<()> {
        const ANOTHER: &str = "expected one object, but another follows; make one call for each";
        if !matches!(first.data, Data::Object(_)) {
            return Ok(());
        }
        loop {
            self.peek();
            let start = self.at;
            self.eat(",");
            if self.peek() != Some(b'{') {
                self.at = start;
                return Ok(());
            }
            self.allow(RepairKind::Duplicate, ANOTHER)?;
            if !self.value()?.equals(first) {
                return Err(self.error_at(start, ANOTHER));
            }
        }
    }

    fn value(&mut self) -> Result<Value> {
        let data = match self.peek() {
            Some(b'[' | b'{') if self.path.len() >= self.max_depth => {
                return Err(SyntaxError::TooDeep);
            }
            Some(b'{') => return self.object(),
            Some(b'[') => self.array()?,
            Some(b'"' | b'\'') => Data::String(self.string()?),
            Some(b'-' | b'0'..=b'9') => self.number()?,
            _ => self.literal()?,
        };
        Ok(data.into())
    }

    fn array(&mut self) -> Result<Data> {
        let mut items = Vec::new();
        while self.next_element(b']', items.is_empty())? {
            self.path.push(Step::Index(items.len()));
            items.push(self.value()?);
            self.path.pop();
        }
        Ok(Data::Array(items.into()))
    }

    fn object(&mut self) -> Result<Value> {
        let mut members = Members::default();
        let mut notes = Vec::new();
        while self.next_element(b'}', members.list.is_empty())? {
            let key = self.key()?;
            self.path.push(Step::Key(key.clone()));
            if key.starts_with(RESERVED_PREFIX) {
                self.faults
                    .add(&self.path, || "this key is reserved".to_owned());
            }
            let value = self.value()?;
            match members.get(&key) {
                None => members.push(key, value),
                Some(first) => notes.extend(self.repeated_key(key, first, value)),
            }
            self.path.pop();
        }
        Ok(Value::from(Data::Object(members.list.into())).noted(notes))
    }

    fn repeated_key(&mut self, key: Rc<str>, first: &Value, again: Value) -> Option<Note> {
        if self.repair && first.equals(&again) {
            return Some(Note::Member(RepairKind::Duplicate, key, again.data));
        }
        let limit = self.faults.max_quoted / 2;
        self.faults.add(&self.path, || {
            format!(
                "given twice, as {} and as {}; give it once",
                quote(first, limit),
                quote(&again, limit)
            )
        });
        None
    }

    /// Steps over the opening bracket or a comma, and says whether an element follows.
    fn next_element(&mut self, close: u8, first: bool) -> Result<bool> {
        self.at += usize::from(first);
        if !first && self.peek() != Some(close) {
            if !self.eat(",") {
                let after_string = self.text[..self.at].trim_end().ends_with(['"', '\'']);
                return Err(self.error(match (close, after_string) {
                    (b']', false) => "expected `,` or `]`",
                    (b']', true) => {
                        "expected `,` or `]`; a quote inside a string needs a backslash"
                    }
                    (_, false) => "expected `,` or `}`",
                    (_, true) => "expected `,` or `}`; a quote inside a string needs a backslash",
                }));
            }
            if self.peek() == Some(close) {
                self.allow(
                    RepairKind::TrailingComma,
                    "expected no comma before the closing bracket",
                )?;
            }
        }
        let closed = self.peek() == Some(close);
        self.at += usize::from(closed);
        Ok(!closed)
    }

    fn key(&mut self) -> Result<Rc<str>> {
        const UNQUOTED: &str = "expected a key in double quotes";
        let key = match self.peek() {
            Some(b'"' | b'\'') => self.string()?,
            _ if self
                .rest()
                .starts_with(|c: char| c.is_alphanumeric() || "_$".contains(c)) =>
            {
                self.allow(RepairKind::UnquotedKey, UNQUOTED)?;
                self.take_while(|c| c.is_alphanumeric() || "_$-".contains(c))
                    .into()
            }
            _ => return Err(self.error(UNQUOTED)),
        };
        self.peek();
        if self.eat(":") {
            Ok(key)
        } else {
            Err(self.error("expected `:` after the key"))
        }
    }

    fn number(&mut self) -> Result<Data> {
        let start = self.at;
        let token = self.take_while(|c| c.is_ascii_digit() || "+-.eE".contains(c));
        match number_end(self.text.as_bytes(), start) {
            Some(end) if end == self.at => Ok(Data::Number(token.into())),
            _ if self.rest().is_empty() => Err(SyntaxError::CutOff),
            _ => Err(self.error_at(
                start,
                "expected a JSON number, or a string in double quotes",
            )),
        }
    }

    fn literal(&mut self) -> Result<Data> {
        let start = self.at;
        let word = self.take_while(char::is_alphanumeric);
        let data = match word {
            "null" | "None" => Data::Null,
            "true" | "True" => Data::Bool(true),
            "false" | "False" => Data::Bool(false),
            _ if self.rest().is_empty() && (word.is_empty() || !self.path.is_empty()) => {
                return Err(SyntaxError::CutOff);
            }
            _ if self.path.is_empty() => {
                return Err(self.error_at(start, "expected a JSON object with the arguments"));
            }
            _ => {
                return Err(
                    self.error_at(start, "expected a JSON value; text goes in double quotes")
                );
            }
        };
        if word.starts_with(char::is_uppercase) {
            self.at = start;
            self.allow(
                RepairKind::PythonLiteral,
                "expected `true`, `false` or `null`",
            )?;
            self.at += word.len();
        }
        Ok(data)
    }

    fn string(&mut self) -> Result<Rc<str>> {
        let bytes = self.text.as_bytes();
        let quote = bytes[self.at];
        if quote == b'\'' {
            self.allow(
                RepairKind::SingleQuotes,
                "expected a string in double quotes",
            )?;
        }
        self.at += 1;
        let mut decoded = String::new();
        let mut backslashes = Backslashes::default();
        loop {
            let length = bytes[self.at..]
                .iter()
                .position(|&byte| byte == quote || byte == b'\\' || byte < 0x20);
            let run = &self.rest()[..length.ok_or(SyntaxError::CutOff)?];
            self.at += run.len();
            if bytes[self.at] == quote {
                self.at += 1;
                return match backslashes {
                    Backslashes {
                        lone: Some(at),
                        escapes: true,
                    } => Err(self.error_at(at, AMBIGUOUS_BACKSLASH)),
                    _ if decoded.is_empty() => Ok(run.into()),
                    _ => Ok((decoded + run).into()),
                };
            }
            decoded.push_str(run);
            if bytes[self.at] == b'\\' {
                decoded.push(self.backslash(quote, &mut backslashes)?);
            } else {
                self.allow(
                    RepairKind::ControlCharacter,
                    "expected an escape such as `\\n` for the control character",
                )?;
                decoded.push(bytes[self.at].into());
                self.at += 1;
            }
        }
    }

    fn backslash(&mut self, quote: u8, seen: &mut Backslashes) -> Result<char> {
        if let Some((c, end)) = escape(self.text.as_bytes(), self.at) {
            // Whoever forgets to escape backslashes must still escape the closing quote.
            seen.escapes |= self.rest().as_bytes()[1] != quote;
            self.at = end;
            return Ok(c);
        }
        let after = &self.rest().as_bytes()[1..];
        let hex_digits = after
            .iter()
            .skip(1)
            .take(8)
            .take_while(|byte| byte.is_ascii_hexdigit())
            .count();
        let is_other_escape = match after {
            _ if after.len() < 12 && !after.contains(&quote) => return Err(SyntaxError::CutOff),
            [b'\'', ..] => {
                if quote == b'"' {
                    self.allow(
                        RepairKind::InvalidEscape,
                        "expected no backslash before `'`",
                    )?;
                    seen.escapes = true;
                }
                self.at += 2;
                return Ok('\'');
            }
            [b'u', ..] if hex_digits >= 4 => {
                return Err(self.error("expected both halves of the surrogate pair"));
            }
            [b'u', b'{', ..] | [b'\n' | b'\r', ..] => true,
            [b'u' | b'x', ..] => hex_digits >= 2,
            [b'U', ..] => hex_digits == 8,
            [b'a' | b'v' | b'0'..=b'7', ..] => quote == b'\'',
            _ => false,
        };
        if is_other_escape {
            return Err(self.error(AMBIGUOUS_BACKSLASH));
        }
        self.allow(RepairKind::InvalidEscape, AMBIGUOUS_BACKSLASH)?;
        seen.lone.get_or_insert(self.at);
        self.at += 1;
        Ok('\\')
    }

    /// Notes a repair, or fails with `problem` if there are to be none.
    fn allow(&mut self, kind: RepairKind, problem: &'static str) -> Result<()> {
        if !self.repair {
            return Err(self.error(problem));
        }
        if !self.repairs.contains(&kind) {
            self.repairs.push(kind);
        }
        Ok(())
    }

    /// Skips white space and returns the next byte.
    fn peek(&mut self) -> Option<u8> {
        self.at = skip_space(self.text.as_bytes(), self.at);
        self.text.as_bytes().get(self.at).copied()
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|c| !wanted(c)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn error(&self, problem: &'static str) -> SyntaxError {
        if self.rest().is_empty() {
            SyntaxError::CutOff
        } else {
            self.error_at(self.at, problem)
        }
    }

    fn error_at(&self, at: usize, problem: &'static str) -> SyntaxError {
        SyntaxError::At(at, problem, self.path.clone())
    }
}

const TRAILING_TEXT: &str = "expected nothing after the arguments";
const AMBIGUOUS_BACKSLASH: &str = "expected a JSON escape; write every literal backslash as `\\\\`";

/// A string with both kinds has two readings: is `\n` in `D:\new\docs` a line break?
#[derive(Default)]
struct Backslashes {
    lone: Option<usize>,
    escapes: bool,
}

/// An object's members, indexed once there are too many to search.
#[derive(Default)]
struct Members {
    list: Vec<Member>,
    index: HashMap<Rc<str>, usize>,
}

impl Members {
    const SEARCHED: usize = 16;

    fn get(&self, key: &str) -> Option<&Value> {
        let early = self
            .list
            .iter()
            .take(Self::SEARCHED)
            .position(|(name, _)| **name == *key);
        early
            .or_else(|| self.index.get(key).copied())
            .map(|position| &self.list[position].1)
    }

    fn push(&mut self, key: Rc<str>, value: Value) {
        if self.list.len() >= Self::SEARCHED {
            self.index.insert(key.clone(), self.list.len());
        }
        self.list.push((key, value));
    }
}
