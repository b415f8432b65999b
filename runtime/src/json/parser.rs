//! Reads strict JSON into the tree.

use std::fmt;

use super::lexer::{number_end, plain_end, skip_space};
use super::{Json, Object};

/// Deep enough for any real document, and shallow enough that recursing over the tree is safe.
const MAX_DEPTH: usize = 256;

/// Why text is not JSON.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ParseError {
    pub(crate) problem: &'static str,
    pub(crate) offset: usize,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at byte {}", self.problem, self.offset)
    }
}

impl std::error::Error for ParseError {}

impl Json {
    /// Parses strict JSON. Repeated keys are all kept.
    pub(crate) fn parse(text: &str) -> Result<Self, ParseError> {
        let mut parser = Parser { text, offset: 0 };
        let value = parser.value(0)?;
        match parser.peek() {
            None => Ok(value),
            Some(_) => Err(parser.error("text after the value")),
        }
    }
}

/// The value that starts at `offset`, and its end. Room is left for the levels that a cursor has entered.
pub(super) fn value_at(text: &str, offset: usize) -> Option<(Json, usize)> {
    let mut parser = Parser { text, offset };
    Some((parser.value(MAX_DEPTH / 2).ok()?, parser.offset))
}

struct Parser<'a> {
    text: &'a str,
    offset: usize,
}

impl Parser<'_> {
    fn value(&mut self, depth: usize) -> Result<Json, ParseError> {
        match self.peek() {
            Some(b'[' | b'{') if depth == MAX_DEPTH => {
                Err(self.error("more than 256 levels of nesting"))
            }
            Some(b'[') => {
                let mut items = Vec::new();
                while self.next_element(b']', items.is_empty())? {
                    items.push(self.value(depth + 1)?);
                }
                Ok(Json::Array(items))
            }
            Some(b'{') => {
                let mut members = Vec::new();
                while self.next_element(b'}', members.is_empty())? {
                    members.push((self.key()?, self.value(depth + 1)?));
                }
                Ok(Json::Object(Object(members)))
            }
            Some(b'"') => self.string().map(Json::String),
            Some(b'-' | b'0'..=b'9') => self.number(),
            _ if self.eat("null") => Ok(Json::Null),
            _ if self.eat("true") => Ok(Json::Bool(true)),
            _ if self.eat("false") => Ok(Json::Bool(false)),
            _ => Err(self.error("expected a value")),
        }
    }

    /// Steps over the opening bracket or a comma, and says whether an element follows.
    fn next_element(&mut self, close: u8, first: bool) -> Result<bool, ParseError> {
        self.offset += usize::from(first);
        match self.peek() {
            Some(byte) if byte == close => {
                self.offset += 1;
                Ok(false)
            }
            _ if first || self.eat(",") => Ok(true),
            _ => Err(self.error("expected a comma or a closing bracket")),
        }
    }

    fn key(&mut self) -> Result<String, ParseError> {
        if self.peek() != Some(b'"') {
            return Err(self.error("expected a key in double quotes"));
        }
        let key = self.string()?;
        self.peek();
        if self.eat(":") {
            Ok(key)
        } else {
            Err(self.error("expected a colon"))
        }
    }

    fn string(&mut self) -> Result<String, ParseError> {
        let bytes = self.text.as_bytes();
        let mut end = plain_end(bytes, self.offset + 1);
        let mut plain = true;
        loop {
            match bytes.get(end) {
                None => return Err(self.error("a string is not closed")),
                Some(b'"') => break,
                Some(b'\\') => (plain, end) = (false, end + 2),
                Some(..0x20) => (plain, end) = (false, end + 1),
                Some(_) => end += 1,
            }
        }
        let string = if plain {
            self.text[self.offset + 1..end].to_owned()
        } else {
            serde_json::from_str(&self.text[self.offset..=end])
                .map_err(|_| self.error("a bad escape or a control character in the string"))?
        };
        self.offset = end + 1;
        Ok(string)
    }

    fn number(&mut self) -> Result<Json, ParseError> {
        let start = self.offset;
        let Some(end) = number_end(self.text.as_bytes(), start) else {
            let is_part = |byte: &&u8| byte.is_ascii_digit() || b"+-.eE".contains(byte);
            self.offset += self.rest().iter().take_while(is_part).count();
            return Err(self.error("expected a digit"));
        };
        self.offset = end;
        Ok(Json::Number(self.text[start..end].into()))
    }

    /// Skips white space and returns the next byte.
    fn peek(&mut self) -> Option<u8> {
        self.offset = skip_space(self.text.as_bytes(), self.offset);
        self.rest().first().copied()
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token.as_bytes());
        if found {
            self.offset += token.len();
        }
        found
    }

    fn rest(&self) -> &[u8] {
        &self.text.as_bytes()[self.offset..]
    }

    fn error(&self, problem: &'static str) -> ParseError {
        let problem = if self.rest().is_empty() {
            "the text ends too early"
        } else {
            problem
        };
        ParseError {
            problem,
            offset: self.offset,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_and_digits_survive() {
        let text = r#"{"z":18446744073709551616,"a":[1.10,-0,1E400,0.5,-7],"s":"é\n\u0001\"","e":{},"n":null}"#;
        let json = Json::parse(text).unwrap();
        assert_eq!(json.to_string(), text);
        assert_eq!(serde_json::to_string(&json).unwrap(), text);
    }

    #[test]
    fn only_strict_json_parses() {
        for text in [
            "",
            "[1,]",
            "[,1]",
            "{\"a\":1,}",
            "01",
            "1.",
            "-",
            "1e",
            "\"\\x\"",
            "\"\n\"",
            "\"\\é",
            "[1 2]",
            "{a:1}",
            "nul",
        ] {
            assert!(Json::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn nesting_is_bounded() {
        let error = Json::parse(&"[".repeat(100_000)).unwrap_err();
        assert_eq!(
            error.to_string(),
            "more than 256 levels of nesting at byte 256"
        );
    }
}
