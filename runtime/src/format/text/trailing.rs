//! Finds the calls that a text ends in, in any syntax: those that a server has failed to parse.

use super::syntax::{ALL, Syntax};
use super::thinking::{self, Tag};
use crate::format::api::UNNAMED;
use crate::tool::ToolCall;

pub(crate) struct Trailing<'a> {
    /// At least one.
    pub(crate) calls: Vec<ToolCall>,
    /// What the model wrote for its reader before them.
    pub(crate) prose: &'a str,
    pub(crate) syntax: &'static Syntax,
}

/// A call that is in code or in reasoning, or that prose follows, is only mentioned.
pub(crate) fn trailing_calls(text: &str) -> Option<Trailing<'_>> {
    let text = thinking::after(text);
    let (mut rest, mut prose_end) = (text, 0);
    let (mut calls, mut syntax) = (Vec::new(), None);
    let mut fence = None;
    while let Some(c) = rest.chars().next() {
        if c.is_whitespace() || (matches!(c, ',' | ';') && !calls.is_empty()) {
            rest = &rest[c.len_utf8()..];
            continue;
        }
        let mut after = &rest[c.len_utf8()..];
        if let Some(mark) = ["```", "~~~"]
            .into_iter()
            .find(|mark| rest.starts_with(mark))
        {
            fence = match fence {
                Some(open) if open == mark => None,
                None => Some(mark),
                same => same,
            };
            after = rest.trim_start_matches(c);
        } else if c == '`' {
            let end = after.find(['`', '\n']).map(|end| &after[end..]);
            after = end.and_then(|end| end.strip_prefix('`')).unwrap_or(after);
        } else if fence.is_some() || !matches!(c, '<' | '[' | '{' | 't') {
            // No tag, token or opener starts here.
        } else if let Some(Tag::Opens { close }) = thinking::tag(rest) {
            after = rest.split_once(close)?.1;
        } else if let Some(after) = skip_token(rest) {
            rest = after;
            continue;
        } else if let Some(opened) = ALL.iter().find(|syntax| rest.starts_with(syntax.opener)) {
            let found;
            (found, after) = (opened.read)(rest);
            if found.iter().any(|call| call.name() != UNNAMED) {
                calls.extend(found);
                (rest, syntax) = (after, Some(opened));
                continue;
            }
        }
        calls.clear();
        (rest, syntax, prose_end) = (after, None, text.len() - after.len());
    }
    // Harmony's reasoning is a channel, which comes before its calls.
    let prose = text[..prose_end].split("<|channel|>").next()?.trim();
    Some(Trailing {
        calls,
        prose,
        syntax: syntax?,
    })
}

fn skip_token(text: &str) -> Option<&str> {
    let mut tokens = ALL.iter().flat_map(|syntax| syntax.tokens);
    tokens.find_map(|token| text.strip_prefix(token))
}
