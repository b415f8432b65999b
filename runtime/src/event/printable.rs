use std::fmt::{self, Write};

/// Shows a model's or a server's text on a terminal, with whatever could move the cursor, start a
/// line, reorder the text or hide in it written as an escape.
pub(crate) struct Printable<'a>(pub(crate) &'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| {
            let invisible = matches!(
                c,
                '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}'
            );
            if c.is_control() || invisible { write!(f, "{}", c.escape_default()) } else { f.write_char(c) }
        })
    }
}
