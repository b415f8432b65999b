//! A text file's content, and the way back to the bytes that it was saved as.

use std::borrow::Cow;
use std::io;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::charset::{self, Decoded};

pub(super) struct Document {
    pub(super) bytes: Vec<u8>,
    decoded: Decoded,
}

impl Document {
    pub(super) fn decode(bytes: Vec<u8>, declared: Option<&'static Encoding>) -> io::Result<Self> {
        let decoded = charset::decode(&bytes, declared)?;
        Ok(Self { bytes, decoded })
    }

    /// With the line ends as they are.
    pub(super) fn raw(&self) -> &str {
        &self.decoded.text
    }

    /// With `\n` for each `\r\n`.
    pub(super) fn text(&self) -> Cow<'_, str> {
        with_line_feeds(self.raw())
    }

    /// Why the text may not be what was written, if there is a reason.
    pub(super) fn doubt(&self) -> Option<String> {
        let encoding = self.decoded.encoding;
        if self.decoded.is_damaged {
            let name = encoding.name();
            return Some(format!(
                "it has bytes that are not valid {name}, which read as \u{FFFD}"
            ));
        }
        // One stray byte is enough for the detector to rule out UTF-8.
        let (mut sound, mut stray) = (0, 0);
        if encoding != UTF_8 && encoding.is_ascii_compatible() {
            for chunk in self.bytes.utf8_chunks() {
                sound += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
                stray += usize::from(!chunk.invalid().is_empty());
            }
        }
        (sound > stray).then(|| {
            let name = encoding.name();
            format!("it reads as {name}, but may be UTF-8 with stray bytes, which read_file reads with encoding=\"utf-8\"")
        })
    }

    /// `text` with the line ends that the file has at the offset `near`.
    pub(super) fn with_line_ends(&self, text: &str, near: usize) -> String {
        let (before, after) = self.raw().split_at(near);
        let end = after.find('\n').map(|at| near + at).or(before.rfind('\n'));
        if end.is_some_and(|end| self.raw()[..end].ends_with('\r')) {
            with_line_feeds(text).replace('\n', "\r\n")
        } else {
            text.to_owned()
        }
    }

    /// The file's bytes if it held `text`, with the same encoding and byte order mark.
    pub(super) fn saved_with(&self, text: &str) -> io::Result<Vec<u8>> {
        if let Some(doubt) = self.doubt() {
            return Err(io::Error::other(doubt));
        }
        let mark = Encoding::for_bom(&self.bytes).map_or(0, |(_, length)| length);
        let (mark, body) = self.bytes.split_at(mark);
        if self.encode(self.raw())? != body {
            let name = self.decoded.encoding.name();
            return Err(io::Error::other(format!(
                "saving it as {name} would change other bytes"
            )));
        }
        Ok([mark, &self.encode(text)?].concat())
    }

    /// The same for a whole new text, which gets the file's line ends too.
    pub(super) fn saved_like(&self, text: &str) -> io::Result<Vec<u8>> {
        if self.text() == text {
            return self.saved_with(self.raw());
        }
        self.saved_with(&self.with_line_ends(text, 0))
    }

    pub(super) fn encode(&self, text: &str) -> io::Result<Vec<u8>> {
        encode(text, self.decoded.encoding)
    }
}

pub(super) fn encode(text: &str, encoding: &'static Encoding) -> io::Result<Vec<u8>> {
    // encoding_rs reads UTF-16, but does not write it.
    if encoding == UTF_16LE {
        return Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
    }
    if encoding == UTF_16BE {
        return Ok(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
    }
    match encoding.encode(text) {
        (bytes, _, false) => Ok(bytes.into_owned()),
        _ => {
            let foreign = text
                .matches(|c: char| encoding.encode(c.encode_utf8(&mut [0; 4])).2)
                .next();
            let (name, foreign) = (encoding.name(), foreign.unwrap_or_default());
            Err(io::Error::other(format!(
                "it is in {name}, which has no {foreign:?}"
            )))
        }
    }
}

pub(super) fn with_line_feeds(text: &str) -> Cow<'_, str> {
    if text.contains('\r') {
        text.replace("\r\n", "\n").into()
    } else {
        text.into()
    }
}
