//! `search_tools` and `call_tool`, through which a model reaches deferred tools.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::builtin::{self, conversation};
use super::{Conversation, Deferral, ToolManager, wording};
use crate::arguments::Options;
use crate::json::Json;
use crate::tool::{
    Arguments, Context, ErrorKind, Tool, ToolError, ToolOutput, ToolSpec, portable_name,
};

pub(super) const SEARCH: &str = "search_tools";
pub(super) const CALL: &str = "call_tool";

const DEFAULT_HITS: usize = 5;
const MAX_HITS: usize = 25;
const MAX_LISTED_NAMES: usize = 300;
const SUMMARY_BYTES: usize = 160;

pub(super) struct SearchTools;

impl Tool for SearchTools {
    fn spec(&self) -> ToolSpec {
        let description = "Find more tools. Most tools are not listed until you search for them, \
                           so search before you conclude that a task cannot be done.";
        let query = r#"{"type":"string","description":"Keywords for the task, or select:a,b for tools by name. Empty lists the names."}"#;
        let limit = r#"{"type":"integer","minimum":1,"description":"How many tools at most; 5 by default, up to 25."}"#;
        // The first search may have to embed every tool; each of its requests has its own limit.
        builtin::spec(SEARCH, description, &[("query", query), ("limit", limit)]).with_timeout(None)
    }

    async fn call(&self, arguments: Arguments<'_>, ctx: &Context) -> Result<ToolOutput, ToolError> {
        let chat = conversation(ctx)?;
        if chat.0.one_off && chat.manager().deferral == Some(Deferral::Load) {
            // What it loaded would be gone by the next turn, and the model would search for ever.
            let problem = "No tool can be loaded, since the program keeps no `Conversation`.";
            return Err(ToolError::of_kind(ErrorKind::Unavailable, problem));
        }
        let query: String = arguments.field("query")?;
        let query = query.trim();
        if query.is_empty() {
            return Ok(list_names(&chat).await.into());
        }
        let (found, mut lines) = match query.strip_prefix("select:") {
            Some(names) => by_name(&chat, names),
            None => {
                let limit = builtin::count(arguments, "limit")?.unwrap_or(DEFAULT_HITS);
                let hits = chat.search(query, limit.min(MAX_HITS)).await;
                (hits.into_iter().map(|hit| hit.spec).collect(), Vec::new())
            }
        };
        if found.is_empty() {
            lines
                .push("Found no tool. Try other keywords, or an empty query for the names.".into());
        } else if chat.manager().deferral == Some(Deferral::Proxy) {
            lines.push(format!("Call these through `{CALL}`:"));
            lines.extend(found.iter().map(|spec| definition(spec)));
        } else {
            chat.load(found.iter().map(|spec| spec.name()));
            lines.push("You can now call these:".into());
            lines.extend(found.iter().map(|spec| summary(spec)));
        }
        Ok(lines.join("\n").into())
    }
}

async fn list_names(chat: &Conversation) -> String {
    let hits = chat.search("", usize::MAX).await;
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
        match chat.find(name) {
            Some(spec) if found.iter().any(|earlier| earlier.name() == spec.name()) => {}
            Some(spec) => found.push(spec),
            None => lines.push(format!(
                "There is no tool named `{}`.",
                wording::clip(name).escape_debug()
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

/// Only describes and checks the wrapper. A well-formed call never gets here: the path takes it as
/// a call of the tool inside, so that guards, barriers, pauses and events see that tool alone.
pub(super) struct CallTool;

impl Tool for CallTool {
    fn spec(&self) -> ToolSpec {
        let name = r#"{"type":"string","description":"The tool's name."}"#;
        // Strict formats have no way to say "any object".
        let arguments =
            r#"{"type":"string","description":"The tool's arguments, as a JSON object."}"#;
        let description = "Call a tool that you found with search_tools.";
        builtin::spec(
            CALL,
            description,
            &[("name", name), ("arguments", arguments)],
        )
        .with_read_only(false)
    }

    async fn call(&self, _: Arguments<'_>, _: &Context) -> Result<ToolOutput, ToolError> {
        Err(ToolError::new(format!(
            "`name` must be that of a tool that `{SEARCH}` found."
        )))
    }
}

/// The call inside a `call_tool`.
pub(super) struct Wrapped {
    pub(super) name: String,
    pub(super) arguments: String,
}

impl ToolManager {
    /// The call inside, if this is a well-formed call of `call_tool`.
    #[inline]
    pub(super) fn wrapped(&self, name: &str, arguments: &str) -> Option<Box<Wrapped>> {
        self.unwraps_calls()
            .then(|| self.unwrap_call(name, arguments))?
    }

    #[inline]
    pub(super) fn unwraps_calls(&self) -> bool {
        self.deferral == Some(Deferral::Proxy)
    }

    fn unwrap_call(&self, name: &str, arguments: &str) -> Option<Box<Wrapped>> {
        let settings = &self.core.settings;
        let snapshot = self.core.registry.snapshot();
        let entry = snapshot.resolve(name, settings.repair, |entry| self.shows(entry))?;
        let is_wrapper = entry.tool.spec.builtin && entry.name() == CALL;
        if !is_wrapper || arguments.len() > settings.limits.arguments.max_bytes {
            return None;
        }
        // Models often write the object itself, which has only one reading.
        Wrapped::parse(arguments).or_else(|| {
            let options = Options {
                repair: settings.repair,
                ..settings.limits.arguments
            };
            Wrapped::parse(entry.checker.check(arguments, &options).ok()?.text())
        })
    }
}

impl Wrapped {
    fn parse(text: &str) -> Option<Box<Self>> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Wrapper<'a> {
            name: String,
            #[serde(borrow)]
            arguments: Option<&'a RawValue>,
        }

        // serde would also take an array for a struct.
        let object = Some(text).filter(|text| text.trim_start().starts_with('{'))?;
        let Wrapper { name, arguments } = serde_json::from_str(object).ok()?;
        let arguments = arguments.map_or("{}", RawValue::get);
        let arguments = serde_json::from_str(arguments).unwrap_or_else(|_| arguments.to_owned());
        Some(Box::new(Self { name, arguments }))
    }
}
