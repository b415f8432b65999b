//! `ToolSpec`: a tool's description, policy and signature.

mod description;
mod hook;
mod input;
mod memo;
mod plan;
mod policy;
mod signature;

use std::any::{Any, TypeId, type_name};
use std::fmt::Display;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use input::{Form, Input, InputSource, MakePlan};
pub(crate) use plan::plan_json;
pub(crate) use signature::{Fill, Origin, Signature};

use super::{Arguments, Context, Rate, RetryPolicy, ToolError, Values};
use crate::arguments::Checker;
use crate::panics::lock;
use crate::schema::{Schema, SchemaError};
use description::Description;
use hook::Hook;
use memo::Memo;
use policy::Policy;

/// All that is known of a tool without running it: what the model is told, and how it is to be run.
///
/// `#[tool]` writes one from its keys. Change it with [`configure`](crate::ToolManagerBuilder::configure)
/// or [`AnyTool::map_spec`](crate::AnyTool::map_spec).
///
/// ```
/// # use tooldef::{Rate, ToolManager};
/// # /// Tell the state of the tide.
/// # #[tooldef::tool(read_only)]
/// # async fn tide(port: &str) -> String { format!("Low in {port}.") }
/// let tools = ToolManager::builder()
///     .tool(TideTool)
///     .configure("tide", |spec| spec.with_rate(Rate::per_second(5)).with_tag("sea"))
///     .build()?;
/// let spec = tools.get("tide").unwrap();
/// assert!(spec.is_read_only() && spec.tags().eq(["sea"]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ToolSpec {
    pub(crate) description: Description,
    pub(crate) policy: Policy,
    pub(crate) signature: Signature,
    memo: Memo,
}

impl ToolSpec {
    /// A spec with no flags set. `input_schema` describes the arguments, which are an object.
    pub fn new(
        name: impl AsRef<str>,
        description: impl Into<String>,
        input_schema: impl Into<Schema>,
    ) -> Self {
        Self {
            description: Description::new(
                name.as_ref().into(),
                description.into(),
                input_schema.into(),
            ),
            policy: Policy::default(),
            signature: Signature::default(),
            memo: Memo::default(),
        }
    }

    /// Renames the tool.
    pub fn with_name(self, name: impl AsRef<str>) -> Self {
        self.edit(|spec| spec.description.name = name.as_ref().into())
    }

    /// Puts `prefix` and an underscore before the name and each alias.
    ///
    /// When the tool [calls](Context::call) another, one with the same prefix comes first.
    pub fn with_prefix(self, prefix: &str) -> Self {
        self.edit(|spec| {
            spec.description.name = format!("{prefix}_{}", spec.name()).as_str().into();
            let Description {
                aliases, prefixes, ..
            } = &mut spec.description;
            for name in aliases.iter_mut().chain(prefixes.iter_mut()) {
                *name = format!("{prefix}_{name}");
            }
            prefixes.push(prefix.to_owned());
        })
    }

    /// Gives the tool a name for people.
    pub fn with_title(self, title: impl Into<String>) -> Self {
        self.edit(|spec| spec.description.title = Some(title.into()))
    }

    /// Replaces the description.
    pub fn with_description(self, description: impl Into<String>) -> Self {
        self.edit(|spec| spec.description.text = description.into())
    }

    /// Adds another name that reaches the tool.
    pub fn with_alias(self, alias: impl Into<String>) -> Self {
        self.edit(|spec| spec.description.aliases.push(alias.into()))
    }

    /// Adds a tag.
    pub fn with_tag(self, tag: impl Into<String>) -> Self {
        self.edit(|spec| spec.description.tags.push(tag.into()))
    }

    /// Replaces the schema that is offered and enforced. A `#[tool]`'s arguments must still fit its types.
    pub fn with_input_schema(self, schema: impl Into<Schema>) -> Self {
        self.edit(|spec| {
            (spec.description.input_schema, spec.signature.decode) = (schema.into(), None);
            spec.signature.is_primitive = false;
        })
    }

    /// Describes the output.
    pub fn with_output_schema(self, schema: impl Into<Schema>) -> Self {
        self.edit(|spec| spec.description.output_schema = OnceLock::from(Some(schema.into())))
    }

    /// Adds sample arguments, as JSON text or a `Value`. They are checked when the tool is added.
    pub fn with_example(self, arguments: impl Display) -> Self {
        self.edit(|spec| spec.description.examples.push(arguments.to_string()))
    }

    /// Adds a field beside the tool's name, in one provider's definitions only.
    ///
    /// `format` is a built-in [`Format`](crate::Format) or its name, and stands for its strict variant too, or
    /// for both revisions of MCP. An object joins one that the definition has under `key`. `definitions` fails
    /// if no format has that name, or if `key` is that of the name, type, description, schema or `strict`.
    ///
    /// ```
    /// # use tooldef::{DynamicTool, Format, ToolManager, serde_json::json};
    /// # let write = DynamicTool::text("write", "Write a file.", |text, _| async move { Ok(text) });
    /// let write = write.map_spec(|spec| {
    ///     spec.with_provider_field(Format::ANTHROPIC, "eager_input_streaming", true)
    ///         .with_provider_field(Format::MCP, "annotations", json!({"openWorldHint": false}))
    /// });
    /// let tools = ToolManager::builder().tool(write).build()?;
    /// assert_eq!(tools.definitions(Format::ANTHROPIC)?.to_value()[0]["eager_input_streaming"], true);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn with_provider_field(
        self,
        format: impl Display,
        key: impl Into<String>,
        value: impl Into<serde_json::Value>,
    ) -> Self {
        let field = (format.to_string(), key.into(), (&value.into()).into());
        self.edit(|spec| spec.description.provider_fields.push(field))
    }

    /// Says that the tool changes nothing, so that a timeout may be retried and a result cached.
    pub fn with_read_only(self, read_only: bool) -> Self {
        self.edit(|spec| spec.policy.read_only = read_only)
    }

    /// Says that repeating a call does no harm, so that a timeout may be retried.
    pub fn with_idempotent(self, idempotent: bool) -> Self {
        self.edit(|spec| spec.policy.idempotent = idempotent)
    }

    /// Says that the tool may destroy something, for confirmation rules and MCP clients.
    pub fn with_destructive(self, destructive: bool) -> Self {
        self.edit(|spec| spec.policy.destructive = destructive)
    }

    /// Makes each call a barrier in its batch.
    pub fn with_sequential(self, sequential: bool) -> Self {
        self.edit(|spec| spec.policy.sequential = sequential)
    }

    /// Makes each call a [job](crate::job), which gives the model a handle if it has not ended after a short wait.
    pub fn with_background(self, background: bool) -> Self {
        self.edit(|spec| spec.policy.background = background)
    }

    /// Says that the tool is run elsewhere: a call pauses its batch until the result is supplied.
    pub fn with_external(self, external: bool) -> Self {
        self.edit(|spec| spec.policy.external = external)
    }

    /// Marks the tool as one that passes its calls on to another server. A created sub-agent gets no such tool.
    pub fn with_remote(self, remote: bool) -> Self {
        self.edit(|spec| spec.policy.remote = remote)
    }

    /// Offers the tool from the first turn even when others are deferred.
    pub fn with_pinned(self, pinned: bool) -> Self {
        self.edit(|spec| spec.description.pinned = pinned)
    }

    /// Has the tool give way to another of the same name, where two would be an error. With this a
    /// library can add a tool to a set without breaking the programs that have their own.
    pub fn with_fallback(self, fallback: bool) -> Self {
        self.edit(|spec| spec.description.fallback = fallback)
    }

    /// Makes every call need a person's approval.
    pub fn with_confirmation(self, confirm: bool) -> Self {
        self.edit(|spec| (spec.policy.confirm, spec.policy.confirm_if) = (confirm, None))
    }

    /// Makes calls need approval, with the question to ask. `{name}` in it stands for that argument, plan or answer,
    /// and `{name.field}` for a part of it.
    pub fn with_question(self, template: impl Into<String>) -> Self {
        self.edit(|spec| {
            (spec.policy.confirm, spec.policy.question) = (true, Some(template.into()))
        })
    }

    /// Makes every call need a live grant of `scope` for its caller.
    pub fn with_grant(self, scope: impl Into<String>) -> Self {
        self.edit(|spec| spec.policy.grant = Some(scope.into()))
    }

    /// Sets the time that each attempt may run, in place of the manager's. `None` is no limit.
    pub fn with_timeout(self, timeout: impl Into<Option<Duration>>) -> Self {
        self.edit(|spec| spec.policy.timeout = Some(timeout.into()))
    }

    /// Sets the number of attempts, and leaves the rest of the retry policy as it is.
    pub fn with_attempts(self, attempts: u32) -> Self {
        self.edit(|spec| spec.policy.attempts = Some(attempts))
    }

    /// Sets the whole retry policy, in place of the manager's.
    pub fn with_retry(self, policy: RetryPolicy) -> Self {
        self.edit(|spec| (spec.policy.retry, spec.policy.attempts) = (Some(policy), None))
    }

    /// Limits how many calls of this tool run at once, across all conversations.
    pub fn with_concurrency(self, calls: usize) -> Self {
        self.edit(|spec| spec.policy.concurrency = Some(calls))
    }

    /// Limits how often this tool is started, across all conversations.
    pub fn with_rate(self, rate: Rate) -> Self {
        self.edit(|spec| spec.policy.rate = Some(rate))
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
        self.edit(|spec| spec.signature.setup_faults.push(fault.into()))
    }

    /// Ends the description with a paragraph written from the other tools that a conversation is
    /// offered. It is for a tool that calls them, and follows views, hidden tools and additions.
    ///
    /// `write` runs whenever the tools are listed for a model. Empty text adds nothing.
    ///
    /// ```
    /// # use tooldef::{DynamicTool, ToolManager};
    /// # let tool = |name| DynamicTool::text(name, "A tool.", |text, _| async move { Ok(text) });
    /// let tools = ToolManager::builder()
    ///     .tool(tool("plan"))
    ///     .tool(tool("search"))
    ///     .configure("plan", |spec| spec.with_appendix(|others| format!("Steps may use {} more.", others.len())))
    ///     .build()?;
    /// assert_eq!(tools.conversation().offered()?[0].description(), "A tool.\n\nSteps may use 1 more.");
    /// # Ok::<(), tooldef::SetupError>(())
    /// ```
    pub fn with_appendix(
        self,
        write: impl Fn(&[Arc<ToolSpec>]) -> String + Send + Sync + 'static,
    ) -> Self {
        self.edit(|spec| spec.description.appendix = Some(Hook(Arc::new(write))))
    }
}

/// # Where values come from
///
/// These give a [`DynamicTool`](crate::DynamicTool) or a hand-written [`Tool`](crate::Tool) what
/// `#[value]`, `#[plan(..)]`, `#[ask(..)]`, `confirm_if` and `visible_if` give a `#[tool]`.
///
/// ```
/// use tooldef::{Context, DynamicTool, serde_json::Value};
///
/// struct User { is_staff: bool }
///
/// let purge = DynamicTool::text("purge", "Delete a folder's files.", |_folder, ctx| async move {
///     let files: Vec<String> = ctx.input("files")?; // the very list that was approved
///     Ok(format!("Deleted {} files.", files.len()))
/// })
/// .map_spec(|spec| {
///     spec.with_visible_if(|ctx| ctx.value::<User>().is_some_and(|user| user.is_staff))
///         .with_plan("files", |arguments: Value, _: Context| async move { Ok(vec![format!("{}/a.txt", arguments["input"])]) })
///         .with_question("Delete {files}?")
///         .with_confirm_if(|_, ctx| Ok(!ctx.input::<Vec<String>>("files")?.is_empty()))
/// });
/// ```
impl ToolSpec {
    /// Refuses a call unless its conversation has a value of this type.
    pub fn with_required_value<T: Any>(self) -> Self {
        self.edit(|spec| {
            spec.signature
                .values
                .push((TypeId::of::<T>(), type_name::<T>()))
        })
    }

    /// Hides the tool from a conversation for which `visible` is false, or panics.
    ///
    /// It is asked for each list and each call. Its context is a [detached](Context::detached) one
    /// with the caller, the values and the state. A tool with several conditions needs all of them.
    /// [`with_plan`](Self::with_plan) has an example.
    pub fn with_visible_if(
        self,
        visible: impl Fn(&Context) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.edit(|spec| spec.policy.visible_if.push(Hook(Arc::new(visible))))
    }

    /// Works a value out from the arguments before anybody is asked. Approvers see it, and the tool
    /// reads it with [`Context::input`].
    ///
    /// `plan` must have no effects. It runs once, under the tool's timeout, and its value is stored
    /// with a pause. If it fails, the call is not run. Plans and questions are settled in the order
    /// added, and each plan can read those before it.
    ///
    /// ```
    /// use tooldef::{Context, ToolSpec};
    ///
    /// struct Staff;
    ///
    /// #[derive(serde::Deserialize)]
    /// struct Refund { order: u32 }
    ///
    /// /// What `#[plan]`, `#[ask]`, `confirm_if` and `visible_if` do, for a tool that is not a `#[tool]`.
    /// fn with_care(spec: ToolSpec) -> ToolSpec {
    ///     spec.with_visible_if(|ctx| ctx.value::<Staff>().is_some())
    ///         .with_plan("cents", |refund: Refund, _: Context| async move { Ok(refund.order * 100) })
    ///         .with_ask::<String>("reason", "Why is order {order} coming back?")
    ///         .with_confirm_if(|_, ctx| Ok(ctx.input::<u32>("cents")? > 5000))
    /// }
    /// ```
    pub fn with_plan<A, T, Fut>(
        self,
        name: impl AsRef<str>,
        plan: impl Fn(A, Context) -> Fut + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned,
        T: Serialize + DeserializeOwned,
        Fut: Future<Output = Result<T, ToolError>> + Send + 'static,
    {
        self.with_input(Input::plan(name.as_ref().into(), move |arguments, ctx| {
            let started = arguments
                .parse()
                .map(|arguments| plan(arguments, ctx.clone()));
            Box::pin(async move { plan_json(&started?.await?) })
        }))
    }

    /// Asks the person for a `T` before the tool starts. The tool reads it with [`Context::input`].
    ///
    /// The question is a template, as for [`with_question`](Self::with_question).
    /// [`with_plan`](Self::with_plan) has an example.
    pub fn with_ask<T: DeserializeOwned + JsonSchema>(
        self,
        name: impl AsRef<str>,
        question: impl Into<String>,
    ) -> Self {
        self.with_input(Input::ask(
            name.as_ref().into(),
            question.into(),
            Form::of::<T>(),
        ))
    }

    /// Makes a call need approval only if `needed` is true, fails or panics.
    ///
    /// Its context is a [detached](Context::detached) one with the caller, the values, the state,
    /// the plans and the answers. [`with_plan`](Self::with_plan) has an example.
    pub fn with_confirm_if(
        self,
        needed: impl Fn(Arguments<'_>, &Context) -> Result<bool, ToolError> + Send + Sync + 'static,
    ) -> Self {
        self.with_confirmation(true)
            .edit(|spec| spec.policy.confirm_if = Some(Hook(Arc::new(needed))))
    }

    pub(crate) fn with_input(self, input: Input) -> Self {
        self.edit(|spec| spec.signature.inputs.push(input))
    }
}

/// # Reading
impl ToolSpec {
    /// The name that the tool is called by.
    #[inline]
    pub fn name(&self) -> &str {
        &self.description.name
    }

    /// A name for people.
    pub fn title(&self) -> Option<&str> {
        self.description.title.as_deref()
    }

    /// What the model is told that the tool does.
    pub fn description(&self) -> &str {
        &self.description.text
    }

    /// Other names that reach the tool. They are not advertised.
    pub fn aliases(&self) -> impl ExactSizeIterator<Item = &str> {
        self.description.aliases.iter().map(String::as_str)
    }

    /// Labels for discovery, views and search.
    pub fn tags(&self) -> impl ExactSizeIterator<Item = &str> {
        self.description.tags.iter().map(String::as_str)
    }

    /// The schema of the arguments, before it is adapted to a provider.
    pub fn input_schema(&self) -> &Schema {
        &self.description.input_schema
    }

    /// The schema of the output, if it has one.
    pub fn output_schema(&self) -> Option<&Schema> {
        self.description
            .output_schema
            .get_or_init(self.description.derive_output_schema)
            .as_ref()
    }

    /// Sample arguments, each a JSON object as text.
    pub fn examples(&self) -> impl ExactSizeIterator<Item = &str> {
        self.description.examples.iter().map(String::as_str)
    }

    /// Whether the tool changes nothing.
    pub fn is_read_only(&self) -> bool {
        self.policy.read_only
    }

    /// Whether running a call twice does no more than running it once. A read-only tool is.
    pub fn is_idempotent(&self) -> bool {
        self.policy.idempotent || self.policy.read_only
    }

    /// Whether the tool may destroy something.
    pub fn is_destructive(&self) -> bool {
        self.policy.destructive
    }

    /// Whether a call runs alone in its batch, after those before it and before those after it.
    pub fn is_sequential(&self) -> bool {
        self.policy.sequential
    }

    /// Whether a slow call goes on as a job.
    pub fn is_background(&self) -> bool {
        self.policy.background
    }

    /// Whether the tool is run elsewhere, with its result supplied later.
    pub fn is_external(&self) -> bool {
        self.policy.external
    }

    /// Whether calls are passed on to another server, as those of an MCP server's tools are.
    pub fn is_remote(&self) -> bool {
        self.policy.remote
    }

    /// Whether the tool is offered from the first turn even when others are deferred.
    pub fn is_pinned(&self) -> bool {
        self.description.pinned
    }

    /// Whether the tool gives way to another of the same name.
    pub fn is_fallback(&self) -> bool {
        self.description.fallback
    }

    /// Whether the provider is to hold the definition back until the model searches for it.
    pub fn is_deferred(&self) -> bool {
        self.description.deferred
    }

    /// Whether calls need a person's approval: all of them, or those that its `confirm_if` picks.
    pub fn needs_confirmation(&self) -> bool {
        self.policy.confirm
    }

    /// The scope that a caller needs a grant for.
    pub fn grant(&self) -> Option<&str> {
        self.policy.grant.as_deref()
    }
}

impl ToolSpec {
    /// Whether the schema was derived from a function, and so refuses unknown keys at every depth.
    pub(crate) fn is_typed(&self) -> bool {
        self.signature.is_typed
    }

    /// Whether this is one of the manager's own tools, such as `search_tools`.
    #[inline]
    pub(crate) fn is_builtin(&self) -> bool {
        self.description.builtin
    }

    /// Whether this is the manager's own `wait_for_job`.
    #[inline]
    pub(crate) fn is_wait_tool(&self) -> bool {
        self.description.longest_wait.is_some()
    }

    /// What to tell the developer, if the tool needs a value that is not among these.
    #[inline]
    pub(crate) fn missing_value(&self, values: &Values) -> Option<String> {
        let (_, name) = self
            .signature
            .values
            .iter()
            .find(|(id, _)| values.by_id(*id).is_none())?;
        let tool = self.name();
        Some(format!(
            "the tool `{tool}` needs a value of type `{name}`; give the conversation one with `.with_value(..)`"
        ))
    }

    /// The input schema, compiled.
    pub(crate) fn checker(&self) -> Result<Arc<Checker>, SchemaError> {
        let compile = || {
            let checker = self.signature.checker(self.input_schema())?;
            Ok(Arc::new(checker.named(self.name())))
        };
        self.memo::<OnceLock<Result<Arc<Checker>, SchemaError>>>()
            .get_or_init(compile)
            .clone()
    }

    pub(crate) fn has_appendix(&self) -> bool {
        self.description.appendix.is_some()
    }

    /// This spec as it is offered beside `others`.
    pub(crate) fn appended(self: &Arc<Self>, others: &[Arc<Self>]) -> Arc<Self> {
        /// The spec that was last offered. While the text stays the same, so do its rendered definitions.
        #[derive(Default)]
        struct Latest(Mutex<Option<Arc<ToolSpec>>>);

        let text = self
            .description
            .appendix
            .as_ref()
            .map(|write| write.0(others));
        let Some(text) = text.filter(|text| !text.is_empty()) else {
            return self.clone();
        };
        let text = format!("{}\n\n{text}", self.description());
        let latest = self.memo::<Latest>();
        let mut latest = lock(&latest.0);
        latest.take_if(|spec| spec.description() != text);
        let whole =
            |spec: &mut Self| (spec.description.text, spec.description.appendix) = (text, None);
        latest
            .get_or_insert_with(|| Arc::new(Self::clone(self).edit(whole)))
            .clone()
    }

    /// A slot for whatever is worked out from this spec. A changed or cloned spec starts empty.
    pub(crate) fn memo<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.memo.get()
    }

    pub(crate) fn edit(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self.memo = Memo::default();
        self
    }
}
