//! Calls written as JSON in a model's text: bare, in `<tool_call>` tags, or after `[TOOL_CALLS]`.

use super::Reading;
use super::scan::{Container, unquote};
use crate::format::api::UNNAMED;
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
}

/// Bare objects, anywhere in the text. Other JSON is prose.
pub(super) fn read_objects(mut rest: &str) -> Reading {
    let mut reading = Reading::default();
    while let Some(start) = rest
        .char_indices()
        .map(|(start, _)| start)
        .find(|start| opens_object(&rest[*start..]))
    {
        let (before, container) = (&rest[..start], Container::read(&rest[start..]));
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
pub(super) fn read_tags(mut rest: &str) -> Reading {
    let mut reading = Reading::default();
    while let Some(start) = rest.find('<') {
        reading.add_prose(&rest[..start]);
        rest = &rest[start..];
        if rest.starts_with("<think>") {
            rest = rest.split_once("</think>").map_or("", |(_, after)| after);
        } else if rest.starts_with("<tool_response>") && !reading.calls.is_empty() {
            reading.invented = std::mem::take(&mut rest).len();
        } else if let Some(inside) = rest.strip_prefix("<tool_call>") {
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
        } else {
            reading.add_prose("<");
            rest = &rest[1..];
        }
    }
    reading.add_prose(rest);
    reading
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
    let container = Container::read(inside);
    (marked_calls(&container), container.rest)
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
pub(super) fn read_mistral(mut rest: &str) -> Reading {
    const MARKER: &str = "[TOOL_CALLS]";
    // Servers often strip the marker, which is a special token.
    if !rest.contains(MARKER) {
        return read_objects(rest);
    }
    let mut reading = Reading::default();
    while let Some((before, after)) = rest.split_once(MARKER) {
        reading.add_prose(before);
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
    reading.add_prose(rest.trim_end().trim_end_matches("</s>"));
    reading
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
    let arguments = match arguments.map(|text| (text, Json::parse(text))) {
        Some((_, Ok(Json::String(text)))) => text,
        Some((_, Ok(Json::Null))) | None => "{}".to_owned(),
        Some((text, _)) => text.to_owned(),
    };
    let call = ToolCall::new(name, arguments);
    Some(if object.is_closed {
        call
    } else {
        call.with_cut_off(UNFINISHED)
    })
}
