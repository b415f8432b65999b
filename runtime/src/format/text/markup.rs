//! Calls written as JSON in a model's text: bare, in `<tool_call>` tags, or after `[TOOL_CALLS]`.

use super::Reading;
use super::scan::{Container, unquote};
use super::thinking::{self, Tag};
use crate::format::api::{ARGUMENT_KEYS, UNNAMED};
use crate::json::Json;
use crate::tool::ToolCall;

const UNFINISHED: &str = "unfinished_text";

impl Reading {
    fn add_prose(&mut self, text: &str) {
        self.prose.push_str(text);
        self.ends_in_call &= text.trim().is_empty();
    }

    fn add_calls(&mut self, calls: impl IntoIterator<Item = ToolCall>) {
        self.calls.extend(calls);
        self.ends_in_call = true;
    }

    /// Splits the text at the first `marker` that is not part of the model's reasoning.
    fn seek<'a>(&mut self, mut rest: &'a str, marker: fn(&str) -> bool) -> (&'a str, &'a str) {
        loop {
            let mut places = rest.char_indices().map(|(at, _)| rest.split_at(at));
            let Some((before, from)) =
                places.find(|(_, from)| marker(from) || thinking::tag(from).is_some())
            else {
                return (rest, "");
            };
            rest = match thinking::tag(from) {
                None => return (before, from),
                Some(Tag::Opens { close }) => {
                    let Some((_, after)) = from.split_once(close) else {
                        return (rest, "");
                    };
                    self.add_prose(before);
                    after
                }
                Some(Tag::Closes { length }) => {
                    // The template opened it, so the calls so far were only being considered.
                    if self.calls.is_empty() {
                        self.add_prose(&rest[..before.len() + length]);
                    } else {
                        *self = Self::default();
                    }
                    &from[length..]
                }
            };
        }
    }
}

/// Bare objects, anywhere in the text. Other JSON is prose.
pub(in crate::format) fn read_objects(mut rest: &str) -> Reading {
    let mut reading = Reading::default();
    loop {
        let (before, from) = reading.seek(rest, opens_object);
        if from.is_empty() {
            rest = before;
            break;
        }
        let container = Container::read(from);
        rest = container.rest;
        let Some(calls) = calls_in(&container, true) else {
            reading.add_prose(before);
            reading.add_prose(container.text);
            continue;
        };
        let before = before.trim_end().trim_end_matches("<|python_tag|>");
        match before
            .strip_suffix("```json")
            .or(before.strip_suffix("```"))
        {
            Some(before) => {
                reading.add_prose(before);
                rest = rest.trim_start().strip_prefix("```").unwrap_or(rest);
            }
            None => reading.add_prose(before),
        }
        rest = rest.strip_prefix([';', ',']).unwrap_or(rest);
        reading.add_calls(calls);
    }
    reading.add_prose(
        rest.trim_end()
            .trim_end_matches("<|eom_id|>")
            .trim_end_matches("<|eot_id|>"),
    );
    reading
}

/// Whether the text starts like an object with a quoted key, or like a list of them.
fn opens_object(text: &str) -> bool {
    let text = text.strip_prefix('[').map_or(text, str::trim_start);
    text.strip_prefix('{')
        .is_some_and(|inside| inside.trim_start().starts_with(['"', '\'']))
}

/// Hermes and Qwen. The closing tag may be missing, since it is often a stop token.
pub(in crate::format) fn read_tags(mut rest: &str) -> Reading {
    const RESULT: &str = "<tool_response>";
    let mut reading = Reading::default();
    loop {
        let (before, from) = reading.seek(rest, |text| {
            text.starts_with("<tool_call>") || text.starts_with(RESULT)
        });
        reading.add_prose(before);
        if let Some(inside) = from.strip_prefix("<tool_call>") {
            let (calls, after) = read_tagged(inside.trim_start());
            reading.add_calls(calls);
            rest = after;
            if let Some(after) = after
                .trim_start()
                .trim_start_matches('`')
                .trim_start()
                .strip_prefix("</tool_call>")
            {
                (rest, reading.ends_in_call) = (after, false);
            }
        } else if let Some(after) = from.strip_prefix(RESULT)
            && reading.calls.is_empty()
        {
            reading.add_prose(RESULT);
            rest = after;
        } else {
            reading.invented = from.len();
            return reading;
        }
    }
}

fn read_tagged(inside: &str) -> (Vec<ToolCall>, &str) {
    if let Some(function) = inside.strip_prefix("<function=") {
        let (call, rest) = read_xml(function);
        return (vec![call], rest);
    }
    let inside = inside
        .trim_start_matches("```json")
        .trim_start_matches('`')
        .trim_start();
    if !inside.starts_with(['{', '[']) {
        let (text, rest) = inside.split_at(inside.find("</tool_call>").unwrap_or(inside.len()));
        return (vec![ToolCall::new(UNNAMED, text)], rest);
    }
    let (mut calls, mut next) = (Vec::new(), inside);
    loop {
        let container = Container::read(next);
        calls.extend(marked_calls(&container));
        next = container.rest.trim_start_matches([',', ';']).trim_start();
        if !opens_object(next) {
            return (calls, container.rest);
        }
    }
}

/// Qwen3-Coder's `<function=name><parameter=key>value</parameter></function>`, after the `=`.
/// Every value is text, which repair then reads by the schema.
fn read_xml(function: &str) -> (ToolCall, &str) {
    let (name, mut rest) = function.split_once('>').unwrap_or((function, ""));
    let mut arguments = Vec::new();
    while let Some(parameter) = rest.trim_start().strip_prefix("<parameter=") {
        let (key, value) = parameter.split_once('>').unwrap_or((parameter, ""));
        let (value, after) = value.split_once("</parameter>").unwrap_or((value, ""));
        let value = value.strip_prefix('\n').unwrap_or(value);
        arguments.push((
            unquote(key),
            Json::from(value.strip_suffix('\n').unwrap_or(value)),
        ));
        rest = after;
    }
    let call = ToolCall::new(unquote(name), Json::object(arguments).to_string());
    match rest.trim_start().strip_prefix("</function>") {
        Some(rest) => (call, rest),
        None => (call.with_cut_off(UNFINISHED), rest),
    }
}

/// `[TOOL_CALLS]` and a list of calls, or `[TOOL_CALLS]name[ARGS]{…}` for each.
pub(in crate::format) fn read_mistral(mut rest: &str) -> Reading {
    const MARKER: &str = "[TOOL_CALLS]";
    const RESULT: &str = "[TOOL_RESULTS]";
    // Servers often strip the marker, which is a special token.
    if !rest.contains(MARKER) {
        return read_objects(rest);
    }
    let mut reading = Reading::default();
    loop {
        let (before, from) = reading.seek(rest, |text| {
            text.starts_with(MARKER) || text.starts_with(RESULT)
        });
        reading.add_prose(match from {
            "" => before.trim_end().trim_end_matches("</s>"),
            _ => before,
        });
        if let Some(after) = from.strip_prefix(RESULT)
            && reading.calls.is_empty()
        {
            reading.add_prose(RESULT);
            rest = after;
            continue;
        }
        let Some(after) = from.strip_prefix(MARKER) else {
            reading.invented = from.len();
            return reading;
        };
        let after = after.trim_start();
        let (name, after) = after.split_at(after.find(['[', '{']).unwrap_or(after.len()));
        let after = match after.strip_prefix("[CALL_ID]") {
            Some(id) => id.trim_start_matches(char::is_alphanumeric),
            None => after,
        };
        rest = after.trim_start_matches("[ARGS]").trim_start();
        let name = if name.is_empty() {
            UNNAMED
        } else {
            name.trim()
        };
        if rest.starts_with(MARKER) || !rest.starts_with(['{', '[']) {
            reading.add_calls([ToolCall::new(name, "").with_cut_off(UNFINISHED)]);
            continue;
        }
        let container = Container::read(rest);
        match name {
            UNNAMED => reading.add_calls(marked_calls(&container)),
            name => reading.add_calls([ToolCall::new(name, container.text)]),
        }
        rest = container.rest;
    }
}

/// The model has said that this is a call, so it gets an answer even if it cannot be read.
fn marked_calls(container: &Container<'_>) -> Vec<ToolCall> {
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
