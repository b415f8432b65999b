//! Finds the bounds of JSON in other text. It need not be valid: repair comes later.

/// Follows brackets and strings through text that arrives in pieces.
#[derive(Default)]
pub(crate) struct Balance {
    depth: usize,
    closed: bool,
    /// The quote that opened the current string.
    quote: Option<u8>,
    escaped: bool,
    /// The last byte outside a string that is not white space.
    previous: u8,
}

impl Balance {
    /// Whether the first bracket has been matched.
    pub(crate) fn is_closed(&self) -> bool {
        self.closed
    }

    pub(crate) fn feed(&mut self, text: &str) {
        text.bytes().for_each(|byte| self.step(byte));
    }

    fn step(&mut self, byte: u8) {
        if let Some(quote) = self.quote {
            if !self.escaped && byte == quote {
                self.quote = None;
            }
            self.escaped = !self.escaped && byte == b'\\';
            return;
        }
        match byte {
            b'"' => self.quote = Some(byte),
            // Anywhere else it is an apostrophe.
            b'\'' if matches!(self.previous, b'{' | b'[' | b',' | b':') => self.quote = Some(byte),
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' if self.depth > 0 => {
                self.depth -= 1;
                self.closed |= self.depth == 0;
            }
            _ => {}
        }
        if !byte.is_ascii_whitespace() {
            self.previous = byte;
        }
    }
}

/// An object or array at the start of some text.
pub(crate) struct Container<'a> {
    /// Its text, which is all that there was if it never closes.
    pub(super) text: &'a str,
    pub(super) rest: &'a str,
    pub(super) is_closed: bool,
    /// What stands between its commas.
    pub(crate) elements: Vec<&'a str>,
}

impl<'a> Container<'a> {
    /// `text` starts with a bracket.
    pub(crate) fn read(text: &'a str) -> Self {
        let (mut balance, mut elements, mut start) = (Balance::default(), Vec::new(), 1);
        for (index, byte) in text.bytes().enumerate() {
            balance.step(byte);
            if balance.closed || (byte == b',' && balance.depth == 1 && balance.quote.is_none()) {
                elements.push(text[start..index].trim());
                start = index + 1;
            }
            if balance.closed {
                return Self {
                    text: &text[..start],
                    rest: &text[start..],
                    is_closed: true,
                    elements,
                };
            }
        }
        elements.extend(text.get(start..).map(str::trim));
        Self {
            text,
            rest: "",
            is_closed: false,
            elements,
        }
    }

    /// The text of the member `key`.
    pub(super) fn member(&self, key: &str) -> Option<&'a str> {
        let mut members = self
            .elements
            .iter()
            .filter_map(|element| element.split_once(':'));
        members
            .find(|(name, _)| unquote(name) == key)
            .map(|(_, value)| value.trim())
    }
}

pub(crate) fn unquote(text: &str) -> &str {
    text.trim().trim_matches(['"', '\'', '`'])
}
