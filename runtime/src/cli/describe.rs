//! The `list`, `schema` and `search` commands, which describe tools.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;

use super::output::{Exit, Failure, Output, note};
use crate::{Conversation, Format, Schema, ToolSpec, View};

const SUMMARY_CHARS: usize = 100;

#[derive(Serialize)]
struct Entry<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<f32>,
    description: &'a str,
    flags: Vec<&'static str>,
    tags: Vec<&'a str>,
    input_schema: &'a Schema,
}

impl<'a> Entry<'a> {
    fn new(spec: &'a ToolSpec, score: Option<f32>) -> Self {
        let flags = [
            ("read-only", spec.is_read_only()),
            ("idempotent", spec.is_idempotent() && !spec.is_read_only()),
            ("destructive", spec.is_destructive()),
            ("confirm", spec.needs_confirmation()),
        ];
        Self {
            name: spec.name(),
            score,
            description: spec.description(),
            flags: flags
                .into_iter()
                .filter_map(|(flag, set)| set.then_some(flag))
                .collect(),
            tags: spec.tags().collect(),
            input_schema: spec.input_schema(),
        }
    }

    fn row(&self) -> Vec<String> {
        let line = self.description.trim().lines().next().unwrap_or_default();
        let mut summary: String = line.chars().take(SUMMARY_CHARS).collect();
        if summary.len() < line.len() {
            summary.push('…');
        }
        if !self.flags.is_empty() {
            summary += &format!(" [{}]", self.flags.join(", "));
        }
        vec![self.name.to_owned(), summary]
    }
}

fn print(entries: &[Entry<'_>], output: Output) -> Result<(), Failure> {
    match output.json {
        true => output.value(&entries),
        false => output.table(
            &entries.iter().map(Entry::row).collect::<Vec<_>>(),
            usize::MAX,
        ),
    }
}

pub(super) fn list(chat: &Conversation, output: Output) -> Result<Exit, Failure> {
    let specs = chat.offered().map_err(Failure::setup)?;
    let entries: Vec<_> = specs.iter().map(|spec| Entry::new(spec, None)).collect();
    print(&entries, output).map(|()| Exit::Success)
}

pub(super) async fn search(
    chat: &Conversation,
    query: &str,
    limit: usize,
    output: Output,
) -> Result<Exit, Failure> {
    let hits = chat.search(query, limit).await;
    let entries: Vec<_> = hits
        .iter()
        .map(|hit| Entry::new(hit.spec(), Some(hit.score())))
        .collect();
    if hits.is_empty() && !output.json {
        note("No tool matches.");
    }
    print(&entries, output).map(|()| Exit::negative_if(hits.is_empty()))
}

pub(super) fn schema(
    chat: &Conversation,
    format: &Format,
    names: &[String],
    output: Output,
) -> Result<Exit, Failure> {
    let definitions = if names.is_empty() {
        chat.definitions(*format)
    } else {
        format.definitions(&named(chat, names)?)
    };
    let definitions = definitions.map_err(|error| Failure(Exit::Negative, error.to_string()))?;
    match definitions.prompt() {
        Some(prompt) if output.json => output.value(&prompt),
        Some(prompt) => output.text(prompt),
        None => output.value(&definitions),
    }
    .map(|()| Exit::Success)
}

/// These tools as a model is sent them or, if they are deferred, finds them.
fn named(chat: &Conversation, names: &[String]) -> Result<Vec<Arc<ToolSpec>>, Failure> {
    // Its error gives the nearest name.
    chat.view(View::new().allow(names))
        .map_err(Failure::usage)?;
    let offered = chat.offered().map_err(Failure::setup)?;
    let spec = |name: &String| {
        let offered = offered.iter().find(|spec| spec.name() == name).cloned();
        (offered.or_else(|| chat.offered_as(name).filter(|spec| spec.name() == name)))
            .ok_or_else(|| Failure::usage(format_args!("no tool is named `{name}`")))
    };
    BTreeSet::from_iter(names).into_iter().map(spec).collect()
}
