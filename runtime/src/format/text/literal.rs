//! Calls whose arguments are literals of another language, which are respelt as JSON.

use super::opener::{self, Found};
use super::{UNFINISHED, objects};
use crate::arguments::with_syntax_repaired;
use crate::json::write_string;
use crate::tool::ToolCall;

/// `<|tool_call>call:name{key:<|"|>text<|"|>}`
pub(super) fn gemma(text: &str) -> Found<'_> {
    delimited(text, "<|\"|>")
}

/// `<start_function_call>call:name{key:<escape>text<escape>}`
pub(super) fn function_gemma(text: &str) -> Found<'_> {
    delimited(text, "<escape>")
}

/// Nothing is escaped in a string, which stands between two of `quote`.
fn delimited<'a>(text: &'a str, quote: &str) -> Found<'a> {
    let header = opener::after(text, '>').trim_start();
    let (name, mut rest) = opener::name(header.trim_start_matches("call:"));
    if !rest.starts_with('{') {
        return (Vec::new(), rest);
    }
    let (mut object, mut depth) = (String::new(), 0_usize);
    while let Some(c) = rest.chars().next() {
        if let Some(inside) = rest.strip_prefix(quote) {
            let string;
            (string, rest) = inside.split_once(quote).unwrap_or((inside, ""));
            write_string(string, &mut object);
            continue;
        }
        object.push(c);
        rest = &rest[c.len_utf8()..];
        depth = depth + usize::from(c == '{') - usize::from(c == '}');
        if depth == 0 {
            return (vec![call(name, object)], rest);
        }
    }
    (
        vec![ToolCall::new(name, object).with_cut_off(UNFINISHED)],
        rest,
    )
}

/// Python's `[name(key="text"), name()]`, or a list of JSON calls.
pub(super) fn list(text: &str) -> Found<'_> {
    let mut rest = text[1..].trim_start();
    if rest.starts_with('{') {
        return objects::bare(text);
    }
    let mut calls = Vec::new();
    loop {
        let (name, after) = opener::name(rest);
        let Some(arguments) = after.strip_prefix('(').filter(|_| !name.is_empty()) else {
            return (Vec::new(), after);
        };
        let Some((object, after)) = keywords(arguments) else {
            calls.push(ToolCall::new(name, "").with_cut_off(UNFINISHED));
            return (calls, "");
        };
        calls.push(call(name, object));
        rest = after.trim_start().trim_start_matches(',').trim_start();
        if let Some(after) = rest.strip_prefix(']') {
            return (calls, after);
        }
    }
}

/// Keyword arguments as an object with bare keys, and the text after their closing parenthesis.
fn keywords(text: &str) -> Option<(String, &str)> {
    let (mut object, mut depth, mut quote) = (String::from("{"), 0_usize, None);
    let mut chars = text.chars();
    loop {
        let mut c = chars.next()?;
        match (quote, c) {
            (Some(_), '\\') => {
                object.push(c);
                c = chars.next()?;
            }
            (Some(open), _) if c == open => quote = None,
            (None, '"' | '\'') => quote = Some(c),
            (None, '=') if depth == 0 => c = ':',
            (None, ')') if depth == 0 => return Some((object + "}", chars.as_str())),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth = depth.saturating_sub(1),
            _ => {}
        }
        object.push(c);
    }
}

/// Bare keys and Python's words are this syntax's own, and so need no repair later.
fn call(name: &str, object: String) -> ToolCall {
    ToolCall::new(name, with_syntax_repaired(&object).unwrap_or(object))
}
