//! Reads a configuration file or standard input as text.

use std::io::{self, Read};

/// UTF-8, or the encoding that a byte order mark names.
pub(crate) fn read(mut source: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    source.read_to_end(&mut bytes)?;
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(&bytes);
    let cause = if text.contains('\0') {
        "it has a NUL, so it is binary, UTF-32, or UTF-16 with no byte order mark".to_owned()
    } else if malformed {
        format!("it is not valid {}", encoding.name())
    } else {
        return Ok(text.into_owned());
    };
    Err(io::Error::other(cause + "; save it as UTF-8"))
}
