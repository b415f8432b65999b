//! JSON Schema's regular expressions, which are ECMAScript's.

use regex_lite::{Regex, RegexBuilder};

use super::delegate::Delegate;
use crate::json::Json;

/// What ECMAScript's `\s` matches; `regex-lite` knows only the ASCII part.
const SPACE: &str =
    r"\t-\r \xA0\x{1680}\x{2000}-\x{200A}\x{2028}\x{2029}\x{202F}\x{205F}\x{3000}\x{FEFF}";
const NOT_SPACE: &str = concat!(
    r"\x00-\x08\x0E-\x1F!-\x9F\xA1-\x{167F}\x{1681}-\x{1FFF}\x{200B}-\x{2027}\x{202A}-\x{202E}",
    r"\x{2030}-\x{205E}\x{2060}-\x{2FFF}\x{3001}-\x{FEFE}\x{FF00}-\x{10FFFF}",
);

/// What all the patterns of one schema may take once compiled. `(a{500}){500}` takes 8 MB.
pub(crate) const PATTERN_BYTES: usize = 64 << 20;

/// The sizes tried for one pattern in turn, since `regex-lite` does not say what it took.
const SIZES: [usize; 5] = [4 << 10, 32 << 10, 256 << 10, 2 << 20, 10 << 20];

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
    /// Compiles `source`, and takes its size from the bytes in `budget`.
    pub(crate) fn new(source: &str, budget: &mut usize) -> Result<Self, String> {
        let mut builder = RegexBuilder::new(&translate(source));
        let mut size = SIZES[0];
        let mut built = builder.size_limit(size).build();
        for larger in &SIZES[1..] {
            if built.is_err()
                && let regex @ Ok(_) = builder.size_limit(*larger).build()
            {
                (built, size) = (regex, *larger);
            }
        }
        *budget = budget.checked_sub(size).ok_or_else(|| {
            format!(
                "the schema's patterns take more than {} MiB once compiled",
                PATTERN_BYTES >> 20
            )
        })?;
        let engine = match built {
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
                Engine::Full(Delegate::new(&schema, &what)?)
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

/// The same pattern, with a backslash before each `[`, `-` and `{` that JavaScript takes literally
/// where Rust, Go or Python would not.
pub(super) fn escape_literals(source: &str) -> String {
    let starts_with_class = |text: &str| {
        matches!(
            text.as_bytes(),
            [b'\\', b'd' | b'D' | b's' | b'S' | b'w' | b'W', ..]
        )
    };
    let mut out = String::new();
    let (mut in_class, mut previous, mut rest) = (false, "", source);
    while let Some(c) = rest.chars().next() {
        let after = &rest[c.len_utf8()..];
        let length = match c {
            '\\' => 1 + escape_length(after),
            '[' if !in_class && after.starts_with('^') => 2,
            '[' if in_class => 1 + posix_class(after).unwrap_or(0),
            _ => c.len_utf8(),
        };
        let (token, after) = rest.split_at(length);
        let is_literal = match token {
            "[" => in_class,
            "-" => {
                let is_inside = !matches!(previous, "[" | "[^") && !after.starts_with(']');
                in_class && is_inside && (starts_with_class(previous) || starts_with_class(after))
            }
            "{" => !in_class && !is_repetition(after),
            _ => false,
        };
        if is_literal {
            out.push('\\');
        }
        out.push_str(token);
        in_class = c == '[' || in_class && c != ']';
        (previous, rest) = (if is_literal { "" } else { token }, after);
    }
    out
}

/// The length of what follows a backslash, as in `d` or `p{L}`.
fn escape_length(rest: &str) -> usize {
    let name = rest
        .bytes()
        .skip(2)
        .take_while(|it| it.is_ascii_alphanumeric() || b"_=-".contains(it))
        .count();
    match rest.as_bytes() {
        [b'p' | b'P' | b'u' | b'x' | b'b', b'{', ..] if rest[2 + name..].starts_with('}') => {
            name + 3
        }
        _ => rest.chars().next().map_or(0, char::len_utf8),
    }
}

/// Whether what follows a `{` is a count. `{,3}` is one to some engines, so it is left to fail.
fn is_repetition(rest: &str) -> bool {
    let after = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',' || c == ' ');
    after.starts_with('}')
        && rest[..rest.len() - after.len()].contains(|c: char| c.is_ascii_digit())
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
            '[' if in_class && posix_class(rest).is_some() => {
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
        .strip_prefix(':')?
        .bytes()
        .take_while(u8::is_ascii_lowercase)
        .count();
    (letters > 0 && rest[1 + letters..].starts_with(":]")).then_some(letters + 3)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_ambiguous_literals_are_escaped() {
        for (source, escaped) in [
            (r"^[0-9[\]:]+$", r"^[0-9\[\]:]+$"),
            (r"[\w-.][.-\d][^\s-x]", r"[\w\-.][.\-\d][^\s\-x]"),
            (r"^{{\w+}}a{}$", r"^\{\{\w+}}a\{}$"),
        ] {
            assert_eq!(escape_literals(source), escaped);
            assert_eq!(escape_literals(escaped), escaped);
        }
        for same in [
            r"[\w-][-\w][^-\d]\d-\d",
            r"[{a-z]{1,3}é\p{L}\u{e9}",
            "[[:alpha:]]",
            r"\\d-\",
        ] {
            assert_eq!(escape_literals(same), same);
        }
    }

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
                Pattern::new(source, &mut { PATTERN_BYTES })
                    .unwrap()
                    .is_match(text),
                expected,
                "{source}"
            );
        }
    }
}
