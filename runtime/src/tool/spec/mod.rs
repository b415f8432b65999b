// First, so that rustdoc starts with `ToolSpec::new`.
mod setters;

mod appendix;
mod memo;
mod signature;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub(crate) use signature::{Fill, Origin, Signature};

use super::{Label, Rate, RetryPolicy};
use crate::arguments::{Checker, Decode};
use crate::schema::{Schema, SchemaError};
use appendix::Appendix;
use memo::Memo;

/// All that is known of a tool without running it: what the model is told, and how it is to be run.
///
/// `#[tool]` writes one from its keys. Change it with [`configure`](crate::ToolManagerBuilder::configure)
/// or [`AnyTool::map_spec`](crate::AnyTool::map_spec).
#[derive(Clone, Debug)]
#[must_use]
pub struct ToolSpec {
    pub(crate) name: Label,
    pub(crate) title: Option<String>,
    pub(crate) description: String,
    appendix: Option<Appendix>,
    pub(crate) aliases: Vec<String>,
    pub(crate) tags: Vec<String>,
    pub(crate) input_schema: Schema,
    pub(crate) output_schema: OnceLock<Option<Schema>>,
    /// Fills `output_schema` on first use, since most programs never ask for it.
    pub(crate) derive_output_schema: fn() -> Option<Schema>,
    /// JSON text.
    pub(crate) examples: Vec<String>,
    pub(crate) read_only: bool,
    pub(crate) idempotent: bool,
    pub(crate) destructive: bool,
    pub(crate) sequential: bool,
    pub(crate) external: bool,
    pub(crate) remote: bool,
    pub(crate) pinned: bool,
    pub(crate) deferred: bool,
    /// One of the manager's own, such as `search_tools`.
    pub(crate) builtin: bool,
    pub(crate) confirm: bool,
    pub(crate) confirm_message: Option<String>,
    pub(crate) grant: Option<String>,
    /// `None` takes the manager's; `Some(None)` is no timeout.
    pub(crate) timeout: Option<Option<Duration>>,
    pub(crate) attempts: Option<u32>,
    pub(crate) retry: Option<RetryPolicy>,
    pub(crate) concurrency: Option<usize>,
    pub(crate) rate: Option<Rate>,
    /// Present for a `#[tool]`.
    pub(crate) signature: Option<Arc<Signature>>,
    /// Present for a closure that takes a type of its own.
    pub(crate) decode: Option<Decode>,
    pub(crate) origin: Option<Origin>,
    /// Why the tool cannot work, in its own words.
    pub(crate) setup_faults: Vec<String>,
    /// The `_meta` of a remote tool as JSON, which a gateway passes on.
    #[cfg(feature = "mcp")]
    pub(crate) mcp_meta: Option<String>,
    memo: Memo,
}

impl ToolSpec {
    /// The name that the tool is called by.
    #[inline]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A name for people.
    pub fn title(&self) -> Option<&str> {
        self.title.as_deref()
    }

    /// What the model is told that the tool does.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// Other names that reach the tool. They are not advertised.
    pub fn aliases(&self) -> impl ExactSizeIterator<Item = &str> {
        self.aliases.iter().map(String::as_str)
    }

    /// Labels for discovery, views and search.
    pub fn tags(&self) -> impl ExactSizeIterator<Item = &str> {
        self.tags.iter().map(String::as_str)
    }

    /// The schema of the arguments, before it is adapted to a provider.
    pub fn input_schema(&self) -> &Schema {
        &self.input_schema
    }

    /// The schema of the output, if it has one.
    pub fn output_schema(&self) -> Option<&Schema> {
        self.output_schema
            .get_or_init(self.derive_output_schema)
            .as_ref()
    }

    /// Sample arguments, each a JSON object as text.
    pub fn examples(&self) -> impl ExactSizeIterator<Item = &str> {
        self.examples.iter().map(String::as_str)
    }

    /// Whether the tool changes nothing.
    pub fn is_read_only(&self) -> bool {
        self.read_only
    }

    /// Whether running a call twice does no more than running it once. A read-only tool is.
    pub fn is_idempotent(&self) -> bool {
        self.idempotent || self.read_only
    }

    /// Whether the tool may destroy something.
    pub fn is_destructive(&self) -> bool {
        self.destructive
    }

    /// Whether a call runs alone in its batch, after those before it and before those after it.
    pub fn is_sequential(&self) -> bool {
        self.sequential
    }

    /// Whether the tool is run elsewhere, with its result supplied later.
    pub fn is_external(&self) -> bool {
        self.external
    }

    /// Whether calls are passed on to another server, as those of an MCP server's tools are.
    pub fn is_remote(&self) -> bool {
        self.remote
    }

    /// Whether the tool is offered from the first turn even when others are deferred.
    pub fn is_pinned(&self) -> bool {
        self.pinned
    }

    /// Whether the provider is to hold the definition back until the model searches for it.
    pub fn is_deferred(&self) -> bool {
        self.deferred
    }

    /// Whether every call needs a person's approval.
    pub fn needs_confirmation(&self) -> bool {
        self.confirm
    }

    /// The scope that a caller needs a grant for.
    pub fn grant(&self) -> Option<&str> {
        self.grant.as_deref()
    }

    /// Whether the schema was derived from a function, and so refuses unknown keys at every depth.
    pub(crate) fn is_typed(&self) -> bool {
        self.signature.is_some()
    }

    /// The input schema, compiled.
    pub(crate) fn checker(&self) -> Result<Arc<Checker>, SchemaError> {
        let compile = || {
            let checker = match (&self.signature, self.decode) {
                (Some(signature), _) => Checker::typed(&self.input_schema, &signature.parameters)?,
                (None, Some(decode)) => Checker::foreign(&self.input_schema)?.decoded_by(decode),
                (None, None) => Checker::foreign(&self.input_schema)?,
            };
            Ok(Arc::new(checker.named(self.name())))
        };
        self.memo::<OnceLock<Result<Arc<Checker>, SchemaError>>>()
            .get_or_init(compile)
            .clone()
    }

    /// A slot for whatever is worked out from this spec. A changed or cloned spec starts empty.
    pub(crate) fn memo<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.memo.get()
    }
}
