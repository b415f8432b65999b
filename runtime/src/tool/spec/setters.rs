use std::fmt::Display;
use std::sync::OnceLock;
use std::time::Duration;

use super::{Memo, ToolSpec};
use crate::schema::Schema;
use crate::tool::{Rate, RetryPolicy};

impl ToolSpec {
    /// A spec with no flags set. `input_schema` describes the arguments, which are an object.
    pub fn new(
        name: impl AsRef<str>,
        description: impl Into<String>,
        input_schema: impl Into<Schema>,
    ) -> Self {
        Self {
            name: name.as_ref().into(),
            title: None,
            description: description.into(),
            appendix: None,
            aliases: Vec::new(),
            tags: Vec::new(),
            input_schema: input_schema.into(),
            output_schema: OnceLock::new(),
            derive_output_schema: || None,
            examples: Vec::new(),
            read_only: false,
            idempotent: false,
            destructive: false,
            sequential: false,
            external: false,
            remote: false,
            pinned: false,
            deferred: false,
            builtin: false,
            confirm: false,
            confirm_message: None,
            grant: None,
            timeout: None,
            attempts: None,
            retry: None,
            concurrency: None,
            rate: None,
            signature: None,
            decode: None,
            origin: None,
            setup_faults: Vec::new(),
            #[cfg(feature = "mcp")]
            mcp_meta: None,
            memo: Memo::default(),
        }
    }

    /// Renames the tool.
    pub fn with_name(self, name: impl AsRef<str>) -> Self {
        self.edit(|spec| spec.name = name.as_ref().into())
    }

    /// Puts `prefix` and an underscore before the name and each alias.
    pub fn with_prefix(self, prefix: &str) -> Self {
        self.edit(|spec| {
            spec.name = format!("{prefix}_{}", spec.name()).as_str().into();
            spec.aliases
                .iter_mut()
                .for_each(|alias| *alias = format!("{prefix}_{alias}"));
        })
    }

    /// Gives the tool a name for people.
    pub fn with_title(self, title: impl Into<String>) -> Self {
        self.edit(|spec| spec.title = Some(title.into()))
    }

    /// Replaces the description.
    pub fn with_description(self, description: impl Into<String>) -> Self {
        self.edit(|spec| spec.description = description.into())
    }

    /// Adds another name that reaches the tool.
    pub fn with_alias(self, alias: impl Into<String>) -> Self {
        self.edit(|spec| spec.aliases.push(alias.into()))
    }

    /// Adds a tag.
    pub fn with_tag(self, tag: impl Into<String>) -> Self {
        self.edit(|spec| spec.tags.push(tag.into()))
    }

    /// Replaces the schema that is offered and enforced. A `#[tool]`'s arguments must still fit its types.
    pub fn with_input_schema(self, schema: impl Into<Schema>) -> Self {
        self.edit(|spec| (spec.input_schema, spec.decode) = (schema.into(), None))
    }

    /// Describes the output.
    pub fn with_output_schema(self, schema: impl Into<Schema>) -> Self {
        self.edit(|spec| spec.output_schema = OnceLock::from(Some(schema.into())))
    }

    /// Adds sample arguments, as JSON text or a `Value`. They are checked when the tool is added.
    pub fn with_example(self, arguments: impl Display) -> Self {
        self.edit(|spec| spec.examples.push(arguments.to_string()))
    }

    /// Says that the tool changes nothing, so that a timeout may be retried and a result cached.
    pub fn with_read_only(self, read_only: bool) -> Self {
        self.edit(|spec| spec.read_only = read_only)
    }

    /// Says that repeating a call does no harm, so that a timeout may be retried.
    pub fn with_idempotent(self, idempotent: bool) -> Self {
        self.edit(|spec| spec.idempotent = idempotent)
    }

    /// Says that the tool may destroy something, for confirmation rules and MCP clients.
    pub fn with_destructive(self, destructive: bool) -> Self {
        self.edit(|spec| spec.destructive = destructive)
    }

    /// Makes each call a barrier in its batch.
    pub fn with_sequential(self, sequential: bool) -> Self {
        self.edit(|spec| spec.sequential = sequential)
    }

    /// Says that the tool is run elsewhere: a call pauses its batch until the result is supplied.
    pub fn with_external(self, external: bool) -> Self {
        self.edit(|spec| spec.external = external)
    }

    /// Marks the tool as one that passes its calls on to another server. A created sub-agent gets no such tool.
    pub fn with_remote(self, remote: bool) -> Self {
        self.edit(|spec| spec.remote = remote)
    }

    /// Offers the tool from the first turn even when others are deferred.
    pub fn with_pinned(self, pinned: bool) -> Self {
        self.edit(|spec| spec.pinned = pinned)
    }

    /// Makes every call need a person's approval.
    pub fn with_confirmation(self, confirm: bool) -> Self {
        self.edit(|spec| spec.confirm = confirm)
    }

    /// The same, with the question to ask. `{name}` in it stands for that argument.
    pub fn with_question(self, template: impl Into<String>) -> Self {
        self.with_confirmation(true)
            .edit(|spec| spec.confirm_message = Some(template.into()))
    }

    /// Makes every call need a live grant of `scope` for its caller.
    pub fn with_grant(self, scope: impl Into<String>) -> Self {
        self.edit(|spec| spec.grant = Some(scope.into()))
    }

    /// Sets the time that each attempt may run, in place of the manager's. `None` is no limit.
    pub fn with_timeout(self, timeout: impl Into<Option<Duration>>) -> Self {
        self.edit(|spec| spec.timeout = Some(timeout.into()))
    }

    /// Sets the number of attempts, and leaves the rest of the retry policy as it is.
    pub fn with_attempts(self, attempts: u32) -> Self {
        self.edit(|spec| spec.attempts = Some(attempts))
    }

    /// Sets the whole retry policy, in place of the manager's.
    pub fn with_retry(self, policy: RetryPolicy) -> Self {
        self.edit(|spec| (spec.retry, spec.attempts) = (Some(policy), None))
    }

    /// Limits how many calls of this tool run at once, across all conversations.
    pub fn with_concurrency(self, calls: usize) -> Self {
        self.edit(|spec| spec.concurrency = Some(calls))
    }

    /// Limits how often this tool is started, across all conversations.
    pub fn with_rate(self, rate: Rate) -> Self {
        self.edit(|spec| spec.rate = Some(rate))
    }

    /// Says that the tool cannot work here, and what to do about it. Building a manager with it then
    /// fails, and so does adding it to one.
    ///
    /// ```
    /// # use tooldef::{DynamicTool, SetupErrorKind, Tool, ToolManager};
    /// # let render = DynamicTool::text("render", "Draw a graph.", |text, _| async move { Ok(text) });
    /// let render = render.into_any().map_spec(|spec| spec.with_setup_fault("install Graphviz"));
    /// let error = ToolManager::builder().tool(render).build().unwrap_err();
    /// assert_eq!(error.kind(), SetupErrorKind::Unavailable);
    /// assert_eq!(error.to_string(), "the tool `render` cannot work: install Graphviz");
    /// ```
    pub fn with_setup_fault(self, fault: impl Into<String>) -> Self {
        self.edit(|spec| spec.setup_faults.push(fault.into()))
    }

    pub(crate) fn edit(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self.memo = Memo::default();
        self
    }
}
