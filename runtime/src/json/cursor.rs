//! Steps through strict JSON whose shape the caller knows, and builds a tree only where asked.

use super::lexer::{skip_space, string_end};
use super::{Json, parser};

/// Each method gives `None` for text of another shape, or that is not JSON.
pub(crate) struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    /// What has not been read, from its first token on.
    pub(crate) fn rest(&mut self) -> &'a str {
        self.at = skip_space(self.text.as_bytes(), self.at);
        &self.text[self.at..]
    }

    /// Reads an object that is not empty. `read` reads each member's value. No key may hold an escape.
    pub(crate) fn members(
        &mut self,
        read: &mut dyn FnMut(&mut Self, &'a str) -> Option<()>,
    ) -> Option<()> {
        self.elements(b'{', b'}', &mut |cursor| {
            let key = cursor.plain_string()?;
            cursor.eat(b':')?;
            read(cursor, key)
        })
    }

    /// Reads an array that is not empty. `read` reads each item.
    pub(crate) fn items(&mut self, read: &mut dyn FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.elements(b'[', b']', read)
    }

    /// Reads a string that holds no escape.
    pub(crate) fn plain_string(&mut self) -> Option<&'a str> {
        self.eat(b'"')?;
        let start = self.at;
        let (end, false) = string_end(self.text.as_bytes(), start - 1)? else {
            return None;
        };
        self.at = end;
        Some(&self.text[start..end - 1])
    }

    pub(crate) fn value(&mut self) -> Option<Json> {
        let value;
        (value, self.at) = parser::value_at(self.text, self.at)?;
        Some(value)
    }

    fn elements(
        &mut self,
        open: u8,
        close: u8,
        read: &mut dyn FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.eat(open)?;
        loop {
            read(self)?;
            if self.eat(b',').is_none() {
                return self.eat(close);
            }
        }
    }

    fn eat(&mut self, byte: u8) -> Option<()> {
        self.at = skip_space(self.text.as_bytes(), self.at);
        (self.text.as_bytes().get(self.at) == Some(&byte)).then(|| self.at += 1)
    }
}

/// Valid JSON without the white space between its tokens.
pub(crate) fn compact(json: &str) -> Option<String> {
    let bytes = json.as_bytes();
    // With no early exit this is vectorised.
    if bytes.iter().fold(true, |none, byte| none & (*byte > b' ')) {
        return Some(json.to_owned());
    }
    let (mut compact, mut start, mut at) = (String::with_capacity(json.len()), 0, 0);
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' => at = string_end(bytes, at)?.0,
            b' ' | b'\t' | b'\n' | b'\r' => {
                compact.push_str(&json[start..at]);
                at = skip_space(bytes, at);
                start = at;
            }
            _ => at += 1,
        }
    }
    compact.push_str(&json[start..]);
    Some(compact)
}
