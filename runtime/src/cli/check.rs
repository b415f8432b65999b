//! The `check` command: what each provider's format changes or refuses.

use std::sync::Arc;

use serde::Serialize;

use super::output::{Exit, Failure, Output};
use crate::format::{Change, ChangeKind};
use crate::{Conversation, Format, ToolSpec};

#[derive(Serialize)]
struct Checked<'a> {
    format: String,
    /// Of all the definitions together; `None` if the format refuses any.
    bytes: Option<usize>,
    tools: Vec<Size<'a>>,
    changes: Vec<Noted>,
}

#[derive(Serialize)]
struct Size<'a> {
    name: &'a str,
    bytes: Option<usize>,
}

#[derive(Serialize)]
struct Noted {
    tool: String,
    path: String,
    refused: bool,
    message: String,
}

impl From<&Change> for Noted {
    fn from(change: &Change) -> Self {
        Self {
            tool: change.tool().to_owned(),
            path: change.path().to_owned(),
            refused: change.kind() == ChangeKind::Refused,
            message: change.to_string(),
        }
    }
}

pub(super) fn check(
    chat: &Conversation,
    mut formats: Vec<Format>,
    output: Output,
) -> Result<Exit, Failure> {
    if formats.is_empty() {
        formats.extend(Format::all());
    }
    let specs = chat.offered().map_err(Failure::setup)?;
    let checked: Vec<_> = formats
        .iter()
        .map(|format| Checked::new(format, &specs))
        .collect();
    match output.json {
        true => output.value(&checked)?,
        false => print(&checked, output)?,
    }
    Ok(Exit::negative_if(
        checked.iter().any(|format| format.bytes.is_none()),
    ))
}

impl<'a> Checked<'a> {
    fn new(format: &Format, specs: &'a [Arc<ToolSpec>]) -> Self {
        let bytes = |specs: &[Arc<ToolSpec>]| {
            let definitions = format.definitions(specs).ok()?;
            Some(
                definitions
                    .prompt()
                    .map_or_else(|| definitions.to_string().len(), str::len),
            )
        };
        // What surrounds the definitions, such as a text protocol's instructions, is no one tool's.
        let frame = bytes(&[]).unwrap_or(0);
        let size = |spec: &'a Arc<ToolSpec>| Size {
            name: spec.name(),
            bytes: bytes(std::slice::from_ref(spec)).map(|bytes| bytes.saturating_sub(frame)),
        };
        Self {
            format: format.to_string(),
            bytes: bytes(specs),
            tools: specs.iter().map(size).collect(),
            changes: format
                .report(specs)
                .changes()
                .iter()
                .map(Noted::from)
                .collect(),
        }
    }
}

fn print(checked: &[Checked<'_>], output: Output) -> Result<(), Failure> {
    let shown = |bytes: Option<usize>| {
        bytes.map_or_else(|| "refused".to_owned(), |bytes| bytes.to_string())
    };
    let mut rows = vec![["format", "bytes", "changes"].map(String::from).to_vec()];
    rows.extend(checked.iter().map(|it| {
        vec![
            it.format.clone(),
            shown(it.bytes),
            it.changes.len().to_string(),
        ]
    }));
    output.table(&rows, 1)?;

    let tools = checked.first().map_or(&[][..], |first| &first.tools);
    let mut rows = vec![
        ["tool", "least bytes", "most bytes"]
            .map(String::from)
            .to_vec(),
    ];
    for (index, tool) in tools.iter().enumerate() {
        let sizes = || {
            checked
                .iter()
                .filter_map(|format| format.tools[index].bytes)
        };
        rows.push(vec![
            tool.name.to_owned(),
            shown(sizes().min()),
            shown(sizes().max()),
        ]);
    }
    output.text("\n")?;
    output.table(&rows, 1)?;

    for format in checked.iter().filter(|format| !format.changes.is_empty()) {
        let lines: Vec<_> = format
            .changes
            .iter()
            .map(|change| &*change.message)
            .collect();
        output.text(&format!("\n{}:\n  {}", format.format, lines.join("\n  ")))?;
    }
    Ok(())
}
