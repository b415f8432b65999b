//! Calls written as XML-like elements, one for each parameter, in which nothing is escaped.
//!
//! A value is text unless it says otherwise, and repair then reads it by the schema.

use super::UNFINISHED;
use super::opener::{self, Found};
use super::scan::{Container, unquote};
use crate::json::Json;
use crate::tool::ToolCall;

pub(super) const QWEN_OPENER: &str = "<function=";

/// The model reads this in the refusal, where a stop reason would stand.
const UNCLOSED: &str = "at a parameter without its closing tag; nothing after it was read";
const MIXED: &str = "at a parameter that is written in another form than its call";

/// One dialect's tags.
struct Tags {
    parameter: &'static str,
    key_end: &'static str,
    value_start: &'static str,
    value_end: &'static str,
    call_end: &'static str,
}

const QWEN: Tags = Tags {
    parameter: "<parameter=",
    key_end: ">",
    value_start: "",
    value_end: "</parameter>",
    call_end: "</function>",
};

const MINIMAX: Tags = Tags {
    parameter: "<parameter name=",
    call_end: "</invoke>",
    ..QWEN
};

const DSML: Tags = Tags {
    parameter: "<｜DSML｜parameter name=",
    value_end: "</｜DSML｜parameter>",
    call_end: "</｜DSML｜invoke>",
    ..QWEN
};

const GLM: Tags = Tags {
    parameter: "<arg_key>",
    key_end: "</arg_key>",
    value_start: "<arg_value>",
    value_end: "</arg_value>",
    call_end: "</tool_call>",
};

const DIALECTS: [Tags; 4] = [QWEN, MINIMAX, DSML, GLM];

/// `<function=name><parameter=key>value</parameter></function>`, or Llama's `<function=name>{…}</function>`.
pub(super) fn qwen(text: &str) -> Found<'_> {
    let (name, body) = named(text);
    if !body.trim_start().starts_with('{') {
        return QWEN.read(name, body);
    }
    let object = Container::read(body.trim_start());
    let rest = object.rest.trim_start().strip_prefix(QWEN.call_end);
    (
        vec![ToolCall::new(name, object.text)],
        rest.unwrap_or(object.rest),
    )
}

/// `<invoke name="name"><parameter name="key">value</parameter></invoke>`
pub(super) fn minimax(text: &str) -> Found<'_> {
    let (name, body) = named(text);
    MINIMAX.read(name, body)
}

/// Like MiniMax's, with `string="false"` on a value that is JSON.
pub(super) fn dsml(text: &str) -> Found<'_> {
    let (name, body) = named(text);
    DSML.read(name, body)
}

/// `name<arg_key>key</arg_key><arg_value>value</arg_value></tool_call>`
pub(super) fn glm(text: &str) -> Found<'_> {
    match opener::name(text) {
        (name, body) if !name.is_empty() => GLM.read(name, body),
        _ => (Vec::new(), text),
    }
}

/// The name in an opening tag, and the text after the tag.
fn named(text: &str) -> (&str, &str) {
    const QUOTES: [char; 3] = ['"', '\'', ' '];
    let (name, rest) = opener::name(opener::after(text, '=').trim_start_matches(QUOTES));
    (
        name,
        rest.trim_start_matches(QUOTES).trim_start_matches('>'),
    )
}

impl Tags {
    fn read<'a>(&self, name: &str, mut rest: &'a str) -> Found<'a> {
        let mut arguments = Vec::new();
        let cut_off = loop {
            let next = rest.trim_start();
            if let Some(after) = next.strip_prefix(self.call_end) {
                rest = after;
                break None;
            }
            let Some(parameter) = next.strip_prefix(self.parameter) else {
                if DIALECTS
                    .iter()
                    .any(|other| next.starts_with(other.parameter))
                {
                    rest = "";
                    break Some(MIXED);
                }
                if arguments.is_empty() && !next.is_empty() {
                    // The tag was only mentioned.
                    return (Vec::new(), rest);
                }
                break Some(UNFINISHED);
            };
            let (head, mut value) = parameter
                .split_once(self.key_end)
                .unwrap_or((parameter, ""));
            if !self.value_start.is_empty() {
                value = value.trim_start().trim_start_matches(self.value_start);
            }
            rest = "";
            match value.split_once(self.value_end) {
                None => break Some(UNFINISHED),
                // Either a closing tag is missing, or the value quotes a call, which must not run.
                Some((value, _))
                    if head.contains('<')
                        || DIALECTS.iter().any(|any| value.contains(any.parameter)) =>
                {
                    break Some(UNCLOSED);
                }
                Some((value, after)) => {
                    arguments.push(member(head, value));
                    rest = after;
                }
            }
        };
        let mut call = ToolCall::new(name, Json::object(arguments).to_string());
        call.cut_off = cut_off.map(str::to_owned);
        (vec![call], rest)
    }
}

fn member<'a>(head: &'a str, value: &str) -> (&'a str, Json) {
    let (key, value) = match head.split_once(" string=") {
        Some((key, flag)) if unquote(flag) == "true" => (key, value.into()),
        Some((key, _)) => (key, Json::parse(value).unwrap_or_else(|_| value.into())),
        None => {
            // The tags may have lines of their own.
            let newline = if value.starts_with("\r\n") {
                "\r\n"
            } else {
                "\n"
            };
            let value = value.strip_prefix(newline).unwrap_or(value);
            (head, value.strip_suffix(newline).unwrap_or(value).into())
        }
    };
    (unquote(key), value)
}
