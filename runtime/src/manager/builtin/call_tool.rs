//! `call_tool`, through which a model calls a tool that is not in its list.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::common;
use crate::manager::catalog::{self, CALL_TOOL, SEARCH_TOOLS};
use crate::manager::registry::Snapshot;
use crate::manager::state::Conversation;
use crate::manager::view::Deferral;
use crate::tool::{Arguments, Context, Tool, ToolError, ToolOutput, ToolSpec};

/// Only describes and checks the wrapper. A well-formed call never gets here: the path takes it as
/// a call of the tool inside, so that guards, barriers, pauses and events see that tool alone.
pub(in crate::manager) struct CallTool;

impl Tool for CallTool {
    fn spec(&self) -> ToolSpec {
        let name = r#"{"type":"string","description":"The tool's name."}"#;
        // Strict formats have no way to say "any object".
        let arguments =
            r#"{"type":"string","description":"The tool's arguments, as a JSON object."}"#;
        let description = "Call a tool that you found with search_tools.";
        common::spec(
            CALL_TOOL,
            description,
            &[("name", name), ("arguments", arguments)],
        )
        .with_read_only(false)
    }

    async fn call(&self, _: Arguments<'_>, _: &Context) -> Result<ToolOutput, ToolError> {
        Err(ToolError::new(format!(
            "`name` must be that of a tool that `{SEARCH_TOOLS}` found."
        )))
    }
}

/// The call inside a `call_tool`.
pub(in crate::manager) struct Wrapped {
    pub(in crate::manager) name: String,
    pub(in crate::manager) arguments: String,
}

/// The call inside, if this is a well-formed call of `call_tool`.
pub(in crate::manager) fn unwrap_call(
    conversation: &Conversation,
    snapshot: &Snapshot,
    name: &str,
    arguments: &str,
) -> Option<Box<Wrapped>> {
    if conversation.0.manager.deferral != Some(Deferral::Proxy) {
        return None;
    }
    let options = conversation.0.settings().argument_options();
    let entry = catalog::resolve(conversation, snapshot, name)?.entry;
    let is_wrapper = entry.tool.spec.is_builtin() && entry.name() == CALL_TOOL;
    if !is_wrapper || arguments.len() > options.max_bytes {
        return None;
    }
    // Models often write the object itself, which has only one reading.
    Wrapped::parse(arguments)
        .or_else(|| Wrapped::parse(entry.checker.check(arguments, &options).ok()?.text()))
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
