//! Splits a function's doc comment into the tool's description and its parameters'.
//!
//! The macro crate finds the same list of parameters, to report a name that does not exist.

use crate::schema::for_model;

pub(super) struct Docs {
    pub(super) description: String,
    parameters: Vec<(String, String)>,
}

impl Docs {
    pub(super) fn read(attributes: &[&str]) -> Self {
        let mut description = Vec::new();
        let mut parameters: Vec<(String, Vec<&str>)> = Vec::new();
        let mut fenced = false;
        // Inside a list of parameters: the indent of its entries, once one has been seen.
        let mut list: Option<Option<usize>> = None;
        let mut after_gap = false;
        let lines = lines(attributes);
        for (index, &line) in lines.iter().enumerate() {
            let content = line.trim();
            let indent = indent(line);
            // Markdown lets an entry run on without an indent, but then "Returns: .." is no part of it.
            let runs_on =
                !after_gap && indent >= list.flatten().unwrap_or(0) && !opens_section(content);
            after_gap = content.is_empty();
            if content.starts_with("```") || content.starts_with("~~~") {
                fenced = !fenced;
                description.push(line);
            } else if fenced || content.is_empty() {
                description.push(line);
            } else if opens_list(content) && has_entries(&lines[index + 1..]) {
                list = Some(None);
            } else if let (Some(entries), Some((name, text))) = (list, entry(content))
                && entries.is_none_or(|entries| indent == entries)
            {
                list = Some(Some(indent));
                parameters.push((name.to_owned(), vec![text]));
            } else if let (Some(Some(entries)), Some((_, text))) = (list, parameters.last_mut())
                && (indent > entries || runs_on)
            {
                text.push(content);
            } else {
                list = list.filter(|entries| entries.is_none() && !content.starts_with('#'));
                description.push(line);
            }
        }
        let parameters = parameters
            .into_iter()
            .map(|(name, lines)| (name, for_model(&lines.join("\n"))));
        Self {
            description: for_model(&description.join("\n")),
            parameters: parameters.collect(),
        }
    }

    /// What the list says of the parameter.
    pub(super) fn parameter(&self, name: &str) -> Option<&str> {
        let entry = self.parameters.iter().find(|(listed, _)| listed == name);
        entry
            .map(|(_, text)| text.as_str())
            .filter(|text| !text.is_empty())
    }
}

/// A parameter's own doc comment.
pub(super) fn plain(attributes: &[&str]) -> String {
    for_model(&lines(attributes).join("\n"))
}

/// The lines as rustdoc sees them: without their common indent, or a block comment's stars.
fn lines<'a>(attributes: &[&'a str]) -> Vec<&'a str> {
    let single = attributes
        .iter()
        .copied()
        .filter(|text| !text.contains('\n'));
    let margin = common_indent(single);
    let mut lines = Vec::new();
    for text in attributes {
        let Some((first, rest)) = text.split_once('\n') else {
            lines.push(text.get(margin..).unwrap_or_default());
            continue;
        };
        let mut rest: Vec<&str> = rest.lines().collect();
        if rest.iter().all(|line| {
            line.trim().is_empty() || line.starts_with(' ') && line.trim_start().starts_with('*')
        }) {
            rest.iter_mut()
                .for_each(|line| *line = line.trim_start().get(1..).unwrap_or_default());
        }
        let margin = common_indent(rest.iter().copied());
        lines.push(first.trim_start());
        lines.extend(
            rest.iter()
                .map(|line| line.get(margin..).unwrap_or_default()),
        );
    }
    lines
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

fn common_indent<'a>(lines: impl Iterator<Item = &'a str>) -> usize {
    lines
        .filter(|line| !line.trim().is_empty())
        .map(indent)
        .min()
        .unwrap_or(0)
}

fn opens_list(line: &str) -> bool {
    let title = match line.strip_prefix('#') {
        Some(heading) => heading.trim_start_matches('#').trim().trim_end_matches(':'),
        None => line.strip_suffix(':').unwrap_or_default(),
    };
    ["arguments", "args", "parameters", "params"].contains(&&*title.to_lowercase())
}

fn has_entries(below: &[&str]) -> bool {
    let mut section = below
        .iter()
        .map(|line| line.trim())
        .take_while(|line| !line.starts_with('#'));
    section.any(|line| entry(line).is_some())
}

fn opens_section(line: &str) -> bool {
    let first_word = line.split(' ').next().unwrap_or_default();
    line.starts_with('#') || first_word.starts_with(char::is_uppercase) && first_word.ends_with(':')
}

/// The name and text of ``* `name` - text``, `- name: text` or `name (type): text`.
// Keep in step with `entry_name` in the macros' `model/docs.rs`.
fn entry(line: &str) -> Option<(&str, &str)> {
    let bulleted = ["* ", "- ", "+ "]
        .iter()
        .find_map(|bullet| line.strip_prefix(bullet));
    let item = bulleted.unwrap_or(line).trim_start();
    let start = item.trim_start_matches(['`', '*']);
    let marked = start.len() < item.len();
    let start = start.strip_prefix("r#").unwrap_or(start);
    let end = start.find(|c: char| !c.is_alphanumeric() && c != '_');
    let (name, rest) = start.split_at(end.unwrap_or(start.len()));
    let rest = rest.trim_start_matches(['`', '*']);
    let separated = [":", " -", " –", " —", " (", " :"]
        .iter()
        .any(|mark| rest.starts_with(mark));
    // A bare capitalised word is prose, such as "Returns:" or "Note:".
    let named = marked || name.starts_with(|c: char| c.is_lowercase() || c == '_');
    let spaced = marked && bulleted.is_some() && rest.starts_with(' ');
    if name.is_empty() || !named || !(separated || spaced) {
        return None;
    }
    let typed = rest
        .strip_prefix(" (")
        .and_then(|rest| rest.split_once("):"));
    let text = typed.map_or(rest, |(_, text)| text).trim_start();
    let text = [":", "- ", "– ", "— "]
        .iter()
        .find_map(|mark| text.strip_prefix(mark))
        .unwrap_or(text);
    Some((name, text.trim_start()))
}
