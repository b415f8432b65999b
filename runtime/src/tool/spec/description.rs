//! What a model is told of a tool, and how the tool is listed.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::ToolSpec;
use super::hook::Hook;
use crate::json::Json;
use crate::schema::Schema;
use crate::tool::Name;

/// Writes a last paragraph from the other tools that are offered.
type Appendix = dyn Fn(&[Arc<ToolSpec>]) -> String + Send + Sync;

#[derive(Clone, Debug)]
pub(crate) struct Description {
    pub(crate) name: Name,
    pub(crate) title: Option<String>,
    pub(crate) text: String,
    pub(crate) appendix: Option<Hook<Appendix>>,
    pub(crate) aliases: Vec<String>,
    /// The whole prefix of each set that the tool was put in, the innermost set first.
    pub(crate) prefixes: Vec<String>,
    pub(crate) tags: Vec<String>,
    pub(crate) input_schema: Schema,
    pub(crate) output_schema: OnceLock<Option<Schema>>,
    /// Fills `output_schema` on first use, since most programs never ask for it.
    pub(crate) derive_output_schema: fn() -> Option<Schema>,
    /// JSON text.
    pub(crate) examples: Vec<String>,
    pub(crate) pinned: bool,
    pub(crate) fallback: bool,
    pub(crate) deferred: bool,
    pub(crate) builtin: bool,
    /// Present for the built-in tool that waits for jobs.
    pub(crate) longest_wait: Option<Duration>,
    /// A format's name, a key and a value.
    pub(crate) provider_fields: Vec<(String, String, Json)>,
}

impl Description {
    pub(super) fn new(name: Name, text: String, input_schema: Schema) -> Self {
        Self {
            name,
            title: None,
            text,
            appendix: None,
            aliases: Vec::new(),
            prefixes: Vec::new(),
            tags: Vec::new(),
            input_schema,
            output_schema: OnceLock::new(),
            derive_output_schema: || None,
            examples: Vec::new(),
            pinned: false,
            fallback: false,
            deferred: false,
            builtin: false,
            longest_wait: None,
            provider_fields: Vec::new(),
        }
    }
}
