//! JSON Schema's regular expressions, which are ECMAScript's.

use regex_lite::Regex;

use super::delegate::Delegate;
use crate::json::Json;
use crate::schema::SchemaError;

/// What ECMAScript's `\s` matches; `regex-lite` knows only the ASCII part.
const SPACE: &str =
    r"\t-\r \xA0\x{1680}\x{2000}-\x{200A}\x{2028}\x{2029}\x{202F}\x{205F}\x{3000}\x{FEFF}";
const NOT_SPACE: &str = concat!(
    r"\x00-\x08\x0E-\x1F!-\x9F\xA1-\x{167F}\x{1681}-\x{1FFF}\x{200B}-\x{2027}\x{202A}-\x{202E}",
    r"\x{2030}-\x{205E}\x{2060}-\x{2FFF}\x{3001}-\x{FEFE}\x{FF00}-\x{10FFFF}",
);

#[derive(Debug)]
pub(crate) struct Pattern {
    source: String,
    engine: Engine,
}

#[derive(Debug)]
enum Engine {
    /// Runs in linear time.
    Lite(Regex),
    /// For look-around, back-references and Unicode classes.
    Full(Delegate),
}

impl Pattern {
    pub(super) fn new(source: &str, pointer: &str) -> Result<Self, SchemaError> {
        let engine = match Regex::new(&translate(source)) {
            Ok(regex) => Engine::Lite(regex),
            Err(error) => {
                let schema = Json::object([("pattern", source.into())]);
                // The built-in engine also calls some of ECMAScript's rarer syntax malformed.
                let doubt = if error.to_string().contains("not supported") {
                    ""
                } else {
                    " is malformed, or"
                };
                let what = format!("the pattern {} ({error}){doubt}", Json::from(source));
                Engine::Full(Delegate::new(&schema, pointer, &what)?)
            }
        };
        Ok(Self {
            source: source.to_owned(),
            engine,
        })
    }

    pub(crate) fn source(&self) -> &str {
        &self.source
    }

    pub(crate) fn is_match(&self, text: &str) -> bool {
        match &self.engine {
            Engine::Lite(regex) => regex.is_match(text),
            Engine::Full(delegate) => delegate.accepts(&text.into()),
        }
    }
}

/// Respells what means something else, or nothing, to `regex-lite`.
fn translate(source: &str) -> String {
    let mut out = String::new();
    let mut in_class = false;
    let mut chars = source.chars();
    while let Some(c) = chars.next() {
        let rest = chars.as_str();
        match c {
            '\\' => match chars.next() {
                Some(class @ ('s' | 'S')) => {
                    let ranges = if class == 's' { SPACE } else { NOT_SPACE };
                    out.extend(if in_class {
                        ["", ranges, ""]
                    } else {
                        ["[", ranges, "]"]
                    });
                }
                Some('b') if in_class => out.push_str(r"\x08"),
                Some('0') => out.push_str(r"\x00"),
                Some(literal @ ('<' | '>')) => out.push(literal),
                escaped => out.extend(['\\'].into_iter().chain(escaped)),
            },
            '[' if !in_class && rest.starts_with("^]") => {
                chars.nth(1);
                out.push_str("(?s:.)");
            }
            '[' if in_class && rest.starts_with(':') && posix_class(rest).is_some() => {
                out.push('[');
                out.extend(chars.by_ref().take(posix_class(rest).unwrap_or(0)));
            }
            '[' | '&' | '~' if in_class => out.extend(['\\', c]),
            '[' | ']' => {
                in_class = c == '[';
                out.push(c);
            }
            _ => out.push(c),
        }
    }
    out
}

/// The length of a leading `:alpha:]`, which patterns written for Rust or Go may hold.
fn posix_class(rest: &str) -> Option<usize> {
    let letters = rest
        .bytes()
        .skip(1)
        .take_while(u8::is_ascii_lowercase)
        .count();
    (letters > 0 && rest[1 + letters..].starts_with(":]")).then_some(letters + 3)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_mean_what_they_do_in_ecmascript() {
        for (source, text, expected) in [
            (r"^\S+$", "a\u{a0}b", false),
            (r"^[\s\S]+$", "a\u{a0}\n😀", true),
            (r"^\d$", "٣", false),
            (r"^[^]$", "\n", true),
            (r"^[[\]&&]+$", "[&]", true),
            (r"^\<\/\w+\>$", "</b>", true),
            (r"^[[:alpha:]]+$", "abc", true),
            (r"b", "abc", true),
            (r"^a$", "a\n", false),
        ] {
            assert_eq!(
                Pattern::new(source, "").unwrap().is_match(text),
                expected,
                "{source}"
            );
        }
    }
}
