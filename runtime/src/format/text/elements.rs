//! Calls written as XML-like elements, one for each parameter, in which nothing is escaped.
//!
//! A value is text unless it says otherwise, and repair then reads it by the schema. In any
//! dialect, one JSON object may stand for all the elements.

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
    QWEN.read(name, body)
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

/// Whether `text` starts with the name of a GLM call that has lost its `<tool_call>`.
pub(super) fn opens_bare_glm(before: &str, text: &str) -> bool {
    // Only what a name on the wire can hold, since prose may run straight into it.
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    if !text.starts_with(is_in_name) || before.ends_with(is_in_name) {
        return false;
    }
    let body = text
        .trim_start_matches(is_in_name)
        .trim_start_matches(['\r', '\n']);
    let stands_alone =
        || before.is_empty() || before.ends_with('\n') || before.ends_with(GLM.call_end);
    body.starts_with(GLM.parameter) || body.starts_with(GLM.call_end) && stands_alone()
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
        if rest.trim_start().starts_with('{') {
            return self.read_object(name, rest.trim_start());
        }
        let mut arguments = Vec::new();
        let cut_off = loop {
            let next = rest.trim_start();
            if let Some(after) = next.strip_prefix(self.call_end) {
                rest = after;
                break None;
            }
            let Some(parameter) = next.strip_prefix(self.parameter) else {
                if opens_parameter(next) {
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

    fn read_object<'a>(&self, name: &str, text: &'a str) -> Found<'a> {
        let object = Container::read(text);
        let (call, next) = (ToolCall::new(name, object.text), object.rest.trim_start());
        if opens_parameter(next) {
            return (vec![call.with_cut_off(MIXED)], "");
        }
        (
            vec![call],
            next.strip_prefix(self.call_end).unwrap_or(object.rest),
        )
    }
}

fn opens_parameter(text: &str) -> bool {
    DIALECTS.iter().any(|any| text.starts_with(any.parameter))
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
