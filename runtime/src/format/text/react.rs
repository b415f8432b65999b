//! ReAct: lines that start with `Thought:`, `Action:`, `Action Input:`, `Observation:` or `Final Answer:`.

use super::reading::Reading;
use super::scan::{Container, unquote};
use super::thinking::{self, Tag};
use crate::format::api::{ARGUMENT_KEYS, UNNAMED};
use crate::tool::ToolCall;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Label {
    Thought,
    Action,
    Input,
    Observation,
    Answer,
}

/// A label's line, and those after it that have none.
struct Section<'a> {
    label: Label,
    start: usize,
    body: &'a str,
}

/// The label that a line starts with, in any case, bold or numbered; and the rest of the line.
fn label(line: &str) -> Option<(Label, &str)> {
    let (head, rest) = line.split_once(':')?;
    let words = head
        .trim_matches(|c: char| c.is_whitespace() || c.is_ascii_digit() || matches!(c, '*' | '#'));
    let labels = [
        ("thought", Label::Thought),
        ("action", Label::Action),
        ("action input", Label::Input),
        ("action_input", Label::Input),
        ("observation", Label::Observation),
        ("final answer", Label::Answer),
    ];
    let (_, label) = labels
        .into_iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(words))?;
    let opened_bold = head.trim_start().starts_with("**") && !head.ends_with("**");
    Some((
        label,
        rest.strip_prefix("**")
            .filter(|_| opened_bold)
            .unwrap_or(rest),
    ))
}

fn sections(text: &str) -> Vec<Section<'_>> {
    let mut starts = Vec::new();
    let mut start = 0;
    while start < text.len() {
        // Before the end of the line is looked for, since one line may hold any number of these.
        let unindented = text[start..].trim_start_matches(|c: char| c.is_whitespace() && c != '\n');
        if let Some(Tag::Opens { close }) = thinking::tag(unindented) {
            start = text.len() - unindented.split_once(close).unwrap_or_default().1.len();
            continue;
        }
        let line = text[start..]
            .split_inclusive('\n')
            .next()
            .unwrap_or_default();
        let mut after = &text[start + line.len()..];
        if let Some((label, rest)) = label(line) {
            let body = start + line.len() - rest.len();
            starts.push((label, start, body));
            // A fenced input may have lines such as `action: deploy`.
            if label == Label::Input
                && let Some(fenced) = text[body..].trim_start().strip_prefix("```")
                && let Some((_, outside)) = fenced.split_once("```")
                && outside.len() < after.len()
            {
                after = outside;
            }
        }
        start = text.len() - after.len();
    }
    let ends = starts
        .iter()
        .skip(1)
        .map(|(_, start, _)| *start)
        .chain([text.len()]);
    starts
        .iter()
        .zip(ends)
        .map(|(&(label, start, body), end)| Section {
            label,
            start,
            body: &text[body..end],
        })
        .collect()
}

/// Whichever comes first counts: an answer after an action rests on a result that was made up.
pub(crate) fn read(text: &str) -> Reading {
    let mut reading = Reading::default();
    let sections = sections(text);
    let mut sections = sections.iter().peekable();
    while let Some(section) = sections.next() {
        match section.label {
            Label::Observation | Label::Answer if !reading.calls.is_empty() => {
                reading.invented = text.len() - text[..section.start].trim_end().len();
                reading.ends_in_call = false;
                return reading;
            }
            Label::Answer => {
                let from_label = &text[section.start..];
                reading.prose = label(from_label)
                    .map_or(section.body, |(_, answer)| answer)
                    .to_owned();
                return reading;
            }
            Label::Action => {
                while sections
                    .next_if(|next| next.label == Label::Thought)
                    .is_some()
                {}
                let input = sections.next_if(|next| next.label == Label::Input);
                reading
                    .calls
                    .extend(call(section.body, input.map(|input| input.body)));
                reading.ends_in_call = sections.peek().is_none();
            }
            _ => {}
        }
    }
    if reading.calls.is_empty() {
        text.clone_into(&mut reading.prose);
    }
    reading
}

fn call(action: &str, input: Option<&str>) -> Option<ToolCall> {
    let action = action.trim();
    let (line, below) = action.split_once('\n').unwrap_or((action, ""));
    // `search[Oslo]` and `search({"query": "Oslo"})` carry their own input.
    let inline = line
        .trim_end()
        .strip_suffix([']', ')'])
        .and_then(|line| line.split_once(['[', '(']));
    let (name, inline) = match inline {
        Some((name, inline)) if !name.is_empty() => (name, inline),
        _ => (line, ""),
    };
    let name = unquote(
        name.trim()
            .trim_matches(['*', '[', ']'])
            .trim_end_matches('.'),
    );
    if ["none", "n/a"]
        .iter()
        .any(|nothing| name.eq_ignore_ascii_case(nothing))
    {
        return None;
    }
    let mut input = input
        .or_else(|| stray_input(below))
        .unwrap_or(inline)
        .trim();
    if let Some(fenced) = input.strip_prefix("```") {
        let fenced = fenced
            .rsplit_once("```")
            .map_or(fenced, |(inside, _)| inside);
        let is_language = |line: &str| {
            line.trim_end()
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric())
        };
        input = fenced
            .split_once('\n')
            .filter(|(first, _)| is_language(first))
            .map_or(fenced, |(_, code)| code)
            .trim();
    }
    if input.starts_with('{') {
        input = Container::read(input).text;
    }
    Some(ToolCall::new(
        if name.is_empty() { UNNAMED } else { name },
        input,
    ))
}

/// An input under another label, or none. To drop it would run the tool with its defaults.
fn stray_input(text: &str) -> Option<&str> {
    let text = text.trim_start();
    if text.starts_with('{') || text.starts_with("```") && text.contains('{') {
        return Some(text);
    }
    let (head, rest) = text.split_once(':')?;
    let head = head.trim_end_matches('*').to_ascii_lowercase();
    let is_label = !head.contains('\n') && ARGUMENT_KEYS.iter().any(|key| head.ends_with(key));
    is_label.then(|| rest.trim_start_matches('*'))
}

/// Quotes the lines of a result that would read as the model's own.
pub(crate) fn defuse(text: &str) -> String {
    let quoted = |line| [if label(line).is_some() { "> " } else { "" }, line];
    text.split_inclusive('\n').flat_map(quoted).collect()
}
