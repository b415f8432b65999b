//! Finds the calls that a text ends in, in any syntax: those that a server has failed to parse.

use super::elements::opens_bare_glm;
use super::syntax::{ALL, BARE_GLM, Syntax};
use super::thinking::{self, Tag};
use crate::format::api::UNNAMED;
use crate::tool::ToolCall;

pub(crate) struct Trailing<'a> {
    /// At least one.
    pub(crate) calls: Vec<ToolCall>,
    /// Those that prose parts from them, which may be meant as well or only mentioned.
    pub(crate) earlier: Vec<ToolCall>,
    /// What the model wrote for its reader before them.
    pub(crate) prose: &'a str,
    pub(crate) syntax: &'static Syntax,
}

/// A call that is in code, a quotation or reasoning, or that prose follows, is only mentioned.
pub(crate) fn trailing_calls(text: &str) -> Option<Trailing<'_>> {
    let text = thinking::after(text);
    let (mut rest, mut prose_end) = (text, 0);
    let (mut calls, mut earlier, mut syntax) = (Vec::new(), Vec::new(), None);
    let mut fence: Option<&str> = None;
    while let Some(c) = rest.chars().next() {
        if c.is_whitespace() || (matches!(c, ',' | ';') && !calls.is_empty()) {
            rest = &rest[c.len_utf8()..];
            continue;
        }
        let mut after = &rest[c.len_utf8()..];
        let before = &text[..text.len() - rest.len()];
        let bare = opens_bare_glm(before, rest).then_some(&BARE_GLM);
        if rest.starts_with("```") || rest.starts_with("~~~") {
            after = rest.trim_start_matches(c);
            let mark = &rest[..rest.len() - after.len()];
            // Within a line of prose, the mark is only being talked about.
            let is_last_word = || after.chars().take(32).find(|c| c.is_whitespace()) != Some(' ');
            fence = match fence {
                Some(open) if mark.starts_with(open) => None,
                None if starts_line(before) || is_last_word() => Some(mark),
                same => same,
            };
        } else if fence.is_none()
            && calls.is_empty()
            && let Some(end) = after_quotation(before, rest)
        {
            after = end;
        } else if c == '`' {
            let end = after.find(['`', '\n']).map(|end| &after[end..]);
            after = end.and_then(|end| end.strip_prefix('`')).unwrap_or(after);
        } else if fence.is_some() || bare.is_none() && !matches!(c, '<' | '[' | '{' | 't') {
            // No tag, token or opener starts here.
        } else if let Some(tag) = thinking::tag(rest) {
            match tag {
                Tag::Opens { close } => after = rest.split_once(close)?.1,
                // The template opened it, so the calls so far were only being considered.
                Tag::Closes { .. } => (calls, earlier) = (Vec::new(), Vec::new()),
            }
        } else if let Some(after) = skip_token(rest) {
            rest = after;
            continue;
        } else if let Some(opened) =
            bare.or_else(|| ALL.iter().find(|syntax| rest.starts_with(syntax.opener)))
        {
            let found;
            (found, after) = (opened.read)(rest);
            if found.iter().any(|call| call.name() != UNNAMED) {
                calls.extend(found);
                (rest, syntax) = (after, Some(opened));
                continue;
            }
            // With an object after it, the marker was more than talked about.
            earlier.extend(
                found
                    .into_iter()
                    .filter(|call| call.arguments().starts_with('{')),
            );
        }
        earlier.append(&mut calls);
        (rest, syntax, prose_end) = (after, None, text.len() - after.len());
    }
    // Harmony's reasoning is a channel, which comes before its calls.
    let prose = text[..prose_end].split("<|channel|>").next()?.trim();
    Some(Trailing {
        calls,
        earlier,
        prose,
        syntax: syntax?,
    })
}

fn starts_line(before: &str) -> bool {
    let last = before.trim_end_matches([' ', '\t']).chars().next_back();
    last.is_none_or(|c| c == '\n')
}

/// The text after the quoted line, or the indented block of code, that `rest` starts with.
fn after_quotation<'a>(before: &str, rest: &'a str) -> Option<&'a str> {
    let is_code = ["\n\n    ", "\n\r\n    "]
        .iter()
        .any(|mark| before.ends_with(mark));
    if !(is_code || rest.starts_with('>') && starts_line(before)) {
        return None;
    }
    let mut lines = rest.match_indices('\n').map(|(at, _)| &rest[at + 1..]);
    let end = lines.find(|line| !is_code || !line.starts_with([' ', '\r', '\n']));
    Some(end.unwrap_or_default())
}

fn skip_token(text: &str) -> Option<&str> {
    let mut tokens = ALL.iter().flat_map(|syntax| syntax.tokens);
    tokens.find_map(|token| text.strip_prefix(token))
}
