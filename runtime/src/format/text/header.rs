//! Calls written as a header with the tool's name, and then its arguments in JSON.

use super::opener::{self, Found};
use super::scan::Container;
use super::{UNFINISHED, objects};
use crate::format::api::UNNAMED;
use crate::tool::ToolCall;

pub(super) const MISTRAL_OPENER: &str = "[TOOL_CALLS]";

/// `[TOOL_CALLS]name[ARGS]{…}`, or `[TOOL_CALLS]` and a list of calls.
pub(super) fn mistral(text: &str) -> Found<'_> {
    let text = opener::after(text, ']').trim_start();
    let (name, rest) = text.split_at(text.find(['[', '{']).unwrap_or(text.len()));
    let rest = match rest.strip_prefix("[CALL_ID]") {
        Some(id) => id.trim_start_matches(char::is_alphanumeric),
        None => rest,
    };
    let rest = rest.trim_start_matches("[ARGS]").trim_start();
    let name = if name.is_empty() {
        UNNAMED
    } else {
        name.trim()
    };
    if rest.starts_with(MISTRAL_OPENER) || !rest.starts_with(['{', '[']) {
        return (vec![ToolCall::new(name, "").with_cut_off(UNFINISHED)], rest);
    }
    let container = Container::read(rest);
    let calls = match name {
        UNNAMED => objects::marked_calls(&container),
        name => vec![ToolCall::new(name, container.text)],
    };
    (calls, container.rest)
}

/// `<|tool_call_begin|>functions.name:0<|tool_call_argument_begin|>{…}`
pub(super) fn kimi(text: &str) -> Found<'_> {
    let header = opener::after(text, '>').trim_start();
    let (name, rest) = opener::name(header.strip_prefix("functions.").unwrap_or(header));
    let rest = rest.trim_start_matches(|c: char| c == ':' || c.is_ascii_digit());
    with_arguments(name, rest, &["<|tool_call_argument_begin|>"])
}

/// `<｜tool▁call▁begin｜>name<｜tool▁sep｜>{…}`. Older models write `function<｜tool▁sep｜>name`, and a fence.
pub(super) fn deepseek(text: &str) -> Found<'_> {
    let header = opener::after(text, '>');
    let (name, rest) = opener::name(header.trim_start_matches("function<｜tool▁sep｜>"));
    let (calls, rest) = with_arguments(name, rest, &["<｜tool▁sep｜>", "```json"]);
    (calls, rest.strip_prefix("\n```").unwrap_or(rest))
}

/// `to=functions.name <|constrain|>json<|message|>{…}`. Servers may have stripped the special tokens.
pub(super) fn harmony(text: &str) -> Found<'_> {
    let (name, rest) = opener::name(opener::after(text, '.'));
    let fillers = [
        "<|channel|>",
        "commentary",
        "analysis",
        "<|constrain|>",
        "json",
        "code",
        "<|message|>",
    ];
    with_arguments(name, rest, &fillers)
}

/// The call whose arguments follow the `fillers` that end its header.
fn with_arguments<'a>(name: &str, mut rest: &'a str, fillers: &[&str]) -> Found<'a> {
    let skip = |rest: &'a str| {
        fillers
            .iter()
            .find_map(|filler| rest.trim_start().strip_prefix(filler))
    };
    while let Some(after) = skip(rest) {
        rest = after;
    }
    if !rest.trim_start().starts_with('{') {
        return (Vec::new(), rest);
    }
    let arguments = Container::read(rest.trim_start());
    (vec![ToolCall::new(name, arguments.text)], arguments.rest)
}
