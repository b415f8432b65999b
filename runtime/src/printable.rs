//! Escapes a model's or a server's text, so that it stays text in a message or on a terminal.

use std::fmt::{self, Write};

/// Shows text with whatever could move the cursor, start a line, reorder the text or hide in it
/// written as an escape.
pub(crate) struct Printable<'a>(pub(crate) &'a str);

/// The alternate form, `{:#}`, writes JSON's escapes, which a model can send back.
impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for c in self.0.chars() {
            if !c.is_control() && !is_invisible(c) {
                f.write_char(c)?;
            } else if f.alternate() && !matches!(c, '\n' | '\r' | '\t') {
                for unit in c.encode_utf16(&mut [0; 2]) {
                    write!(f, "\\u{unit:04x}")?;
                }
            } else {
                write!(f, "{}", c.escape_default())?;
            }
        }
        Ok(())
    }
}

/// [`Printable`], with `…` in place of all but the first so many characters.
pub(crate) struct Clipped<'a>(pub(crate) &'a str, pub(crate) usize);

impl fmt::Display for Clipped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let &Self(text, limit) = self;
        match text.char_indices().nth(limit) {
            Some((end, _)) => Printable(&text[..end]).fmt(f).and(f.write_char('…')),
            None => Printable(text).fmt(f),
        }
    }
}

fn is_invisible(c: char) -> bool {
    matches!(
        c,
        '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}'
    )
}

#[cfg(test)]
mod tests {
    use super::Clipped;

    #[test]
    fn text_is_clipped_before_it_is_escaped() {
        let clipped = Clipped("é\n\u{1b}\u{e0041}rest", 4);
        assert_eq!(format!("{clipped}"), r"é\n\u{1b}\u{e0041}…");
        assert_eq!(format!("{clipped:#}"), r"é\n\u001b\udb40\udc41…");
    }
}
