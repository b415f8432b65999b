//! `search_tools`, through which a model finds deferred tools.

use std::sync::Arc;

use super::common::{self, conversation};
use crate::json::Json;
use crate::manager::catalog::{self, CALL_TOOL, SEARCH_TOOLS};
use crate::manager::messages;
use crate::manager::state::Conversation;
use crate::manager::view::Deferral;
use crate::tool::{
    Arguments, Context, ErrorKind, Tool, ToolError, ToolOutput, ToolSpec, portable_name,
};

const DEFAULT_HITS: usize = 5;
const MAX_HITS: usize = 25;
const MAX_LISTED_NAMES: usize = 300;
const SUMMARY_BYTES: usize = 160;

pub(in crate::manager) struct SearchTools;

impl Tool for SearchTools {
    fn spec(&self) -> ToolSpec {
        let description = "Find more tools. Most tools are not listed until you search for them, \
                           so search before you conclude that a task cannot be done.";
        let query = r#"{"type":"string","description":"Keywords for the task, or select:a,b for tools by name. Empty lists the names."}"#;
        let limit = r#"{"type":"integer","minimum":1,"description":"How many tools at most; 5 by default, up to 25."}"#;
        // The first search may have to embed every tool; each of its requests has its own limit.
        common::spec(
            SEARCH_TOOLS,
            description,
            &[("query", query), ("limit", limit)],
        )
        .with_timeout(None)
    }

    async fn call(&self, arguments: Arguments<'_>, ctx: &Context) -> Result<ToolOutput, ToolError> {
        let chat = conversation(ctx)?;
        if chat.0.is_one_off && chat.0.manager.deferral == Some(Deferral::Load) {
            // What it loaded would be gone by the next turn, and the model would search for ever.
            let problem = "No tool can be loaded, since the program keeps no `Conversation`.";
            return Err(ToolError::of_kind(ErrorKind::Unavailable, problem));
        }
        let query: String = arguments.field("query")?;
        let query = query.trim();
        if query.is_empty() {
            return Ok(list_names(chat).await.into());
        }
        let (found, mut lines) = match query.strip_prefix("select:") {
            Some(names) => by_name(chat, names),
            None => {
                let limit = common::count(arguments, "limit")?.unwrap_or(DEFAULT_HITS);
                let hits = catalog::search(chat, query, limit.min(MAX_HITS)).await;
                (hits.into_iter().map(|hit| hit.spec).collect(), Vec::new())
            }
        };
        if found.is_empty() {
            lines
                .push("Found no tool. Try other keywords, or an empty query for the names.".into());
        } else if chat.0.manager.deferral == Some(Deferral::Proxy) {
            lines.push(format!("Call these through `{CALL_TOOL}`:"));
            lines.extend(found.iter().map(|spec| definition(spec)));
        } else {
            catalog::load(&chat.0, &mut found.iter().cloned());
            lines.push("You can now call these:".into());
            lines.extend(found.iter().map(|spec| summary(spec)));
        }
        Ok(lines.join("\n").into())
    }
}

async fn list_names(chat: &Conversation) -> String {
    let hits = catalog::search(chat, "", usize::MAX).await;
    let listed = hits.iter().take(MAX_LISTED_NAMES);
    let names: Vec<_> = listed.map(|hit| portable_name(hit.name())).collect();
    let (all, listed) = (hits.len(), names.len());
    format!(
        "{listed} of {all} tools; get any with select:a,b\n{}",
        names.join(", ")
    )
}

/// The tools of these names, and a line about each name that gave none.
fn by_name(chat: &Conversation, names: &str) -> (Vec<Arc<ToolSpec>>, Vec<String>) {
    let (mut found, mut lines) = (Vec::<Arc<ToolSpec>>::new(), Vec::new());
    let mut names = names
        .split(',')
        .map(str::trim)
        .filter(|name| !name.is_empty());
    for name in names.by_ref().take(MAX_HITS) {
        match catalog::find(chat, name) {
            Some(spec) if found.iter().any(|earlier| earlier.name() == spec.name()) => {}
            Some(spec) => found.push(spec),
            None => lines.push(format!(
                "There is no tool named `{}`.",
                messages::quote(name)
            )),
        }
    }
    if names.next().is_some() {
        lines.push(format!("Only the first {MAX_HITS} names were looked up."));
    }
    (found, lines)
}

/// A name and the start of its description. The next request has the rest.
fn summary(spec: &ToolSpec) -> String {
    let line = spec.description().trim().lines().next().unwrap_or_default();
    let start = &line[..line.floor_char_boundary(SUMMARY_BYTES)];
    let more = if start.len() < line.len() { "…" } else { "" };
    format!("- {}: {start}{more}", portable_name(spec.name()))
}

fn definition(spec: &ToolSpec) -> String {
    let members = [
        ("name", Json::from(&*portable_name(spec.name()))),
        ("description", spec.description().into()),
        ("parameters", spec.input_schema().json().clone()),
    ];
    Json::object(members).to_string()
}
