//! Calls written as JSON objects that hold the tool's name: bare, or in `<tool_call>` tags.

use super::opener::{self, Found};
use super::scan::{Container, unquote};
use super::{UNFINISHED, elements};
use crate::format::api::{ARGUMENT_KEYS, UNNAMED};
use crate::json::Json;
use crate::tool::ToolCall;

/// Whether the text starts like an object with a quoted key, or like a list of them.
pub(super) fn opens_object(text: &str) -> bool {
    let text = text.strip_prefix('[').map_or(text, str::trim_start);
    text.strip_prefix('{')
        .is_some_and(|inside| inside.trim_start().starts_with(['"', '\'']))
}

/// `<tool_call>` and what it holds. The closing tag may be missing, since it is often a stop token.
pub(super) fn hermes(text: &str) -> Found<'_> {
    let inside = opener::after(text, '>').trim_start();
    let (calls, rest) = if inside.starts_with(elements::QWEN_OPENER) {
        elements::qwen(inside)
    } else {
        elements::glm(inside)
    };
    if !calls.is_empty() {
        return (calls, rest);
    }
    let inside = inside
        .trim_start_matches("```json")
        .trim_start_matches('`')
        .trim_start();
    if !inside.starts_with(['{', '[']) {
        let is_tag = |at: &usize| {
            ["<tool_call>", "</tool_call>"]
                .iter()
                .any(|tag| inside[*at..].starts_with(tag))
        };
        let end = inside.match_indices('<').map(|(at, _)| at).find(is_tag);
        let (text, rest) = inside.split_at(end.unwrap_or(inside.len()));
        return (vec![ToolCall::new(UNNAMED, text)], rest);
    }
    let (mut calls, mut next) = (Vec::new(), inside);
    loop {
        let container = Container::read(next);
        calls.extend(marked_calls(&container));
        next = container.rest.trim_start_matches([',', ';']).trim_start();
        if !opens_object(next) {
            let unfenced = next.trim_start_matches('`').trim_start();
            let is_closed = unfenced.starts_with("</tool_call>");
            return (calls, if is_closed { unfenced } else { container.rest });
        }
    }
}

/// An object with a name and arguments, or a list of them, with no marker. Other JSON is prose.
pub(super) fn bare(text: &str) -> Found<'_> {
    if !opens_object(text) {
        return (Vec::new(), &text[1..]);
    }
    let container = Container::read(text);
    (
        calls_in(&container, true).unwrap_or_default(),
        container.rest,
    )
}

/// The model has said that this is a call, so it gets an answer even if it cannot be read.
pub(super) fn marked_calls(container: &Container<'_>) -> Vec<ToolCall> {
    calls_in(container, false).unwrap_or_else(|| vec![ToolCall::new(UNNAMED, container.text)])
}

/// The call that an object is, or the calls of a list that holds nothing else.
fn calls_in(container: &Container<'_>, is_bare: bool) -> Option<Vec<ToolCall>> {
    if container.text.starts_with('{') {
        return Some(vec![call_in(container, is_bare)?]);
    }
    let elements = container
        .elements
        .iter()
        .filter(|element| !element.is_empty());
    elements
        .map(|element| {
            element
                .starts_with('{')
                .then(|| call_in(&Container::read(element), is_bare))?
        })
        .collect()
}

fn call_in(object: &Container<'_>, is_bare: bool) -> Option<ToolCall> {
    let function = object
        .member("function")
        .filter(|function| function.starts_with('{'))
        .map(Container::read);
    let fields = function.as_ref().unwrap_or(object);
    let name = unquote(fields.member("name")?);
    let arguments = fields.member("arguments").or(fields.member("parameters"));
    // With no marker, a name alone is any JSON, and with a description it is a definition.
    if is_bare && (arguments.is_none() || fields.member("description").is_some()) {
        return None;
    }
    let arguments = arguments.or_else(|| {
        let mut values = ARGUMENT_KEYS.iter().filter_map(|key| fields.member(key));
        values.find(|value| value.starts_with('{'))
    });
    let arguments = match arguments.map(|text| (text, Json::parse(text))) {
        Some((_, Ok(Json::String(text)))) => text,
        Some((_, Ok(Json::Null))) => "{}".to_owned(),
        None => beside_name(fields),
        Some((text, _)) => text.to_owned(),
    };
    let call = ToolCall::new(name, arguments);
    Some(if object.is_closed {
        call
    } else {
        call.with_cut_off(UNFINISHED)
    })
}

/// Arguments written next to the name. To drop them would run the tool with its defaults.
fn beside_name(call: &Container<'_>) -> String {
    let is_argument = |member: &&str| match member.split_once(':') {
        Some((key, value)) => !matches!(
            (unquote(key), unquote(value)),
            ("name", _) | ("type", "function")
        ),
        None => !member.is_empty(),
    };
    let members: Vec<&str> = call.elements.iter().copied().filter(is_argument).collect();
    format!("{{{}}}", members.join(", "))
}
