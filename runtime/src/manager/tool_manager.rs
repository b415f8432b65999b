//! The methods of `ToolManager`. Its data is in `state.rs`.

use std::fmt;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::builder::ToolManagerBuilder;
use super::builtin::{CallTool, SearchTools};
use super::call::{self, Request};
use super::catalog::{self, CALL_TOOL, SEARCH_TOOLS, Selection, in_view};
use super::conversation::definitions_error;
use super::error::SetupError;
use super::journal::{self, UnfinishedCall};
use super::registry::Entry;
use super::state::{Conversation, Session, ToolManager};
use super::view::{Deferral, View};
use super::wait_tool;
use crate::event::{Capacity, Events};
use crate::format::{Definitions, Format, FormatError, Reply, Report, Turn};
use crate::search::SearchHit;
use crate::store::{Store, StoreError};
use crate::tool::{AnyTool, CallError, Tool, ToolCall, ToolResult, ToolSpec, Toolset, TypedCall};

impl ToolManager {
    /// A manager with default settings and every `#[tool]` linked into the program, those of
    /// dependencies included. [`ToolManagerBuilder::discover_in`] is narrower.
    ///
    /// It suits tools that need no `#[state]`. For anything more, use the [`builder`](Self::builder), which has
    /// a [`discover`](ToolManagerBuilder::discover) of its own. The [front page](crate) has an example.
    ///
    /// # Errors
    ///
    /// As for [`ToolManagerBuilder::build`]; finding no tool is one.
    pub fn discover() -> Result<Self, SetupError> {
        Self::builder().discover().build()
    }

    /// Starts a manager with no tools and default settings.
    ///
    /// [`ToolManagerBuilder`] has an example.
    pub fn builder() -> ToolManagerBuilder {
        ToolManagerBuilder::default()
    }

    /// Starts one caller's exchange with a model.
    ///
    /// It is cheap, so make one for each request.
    ///
    /// ```
    /// # struct User { is_staff: bool }
    /// # let tools = tooldef::ToolManager::builder().build()?;
    /// let chat = tools.conversation()
    ///     .with_caller("acme/ada") // whose approvals, cached results and limits
    ///     .with_id("ticket-81") // your own name for the chat
    ///     .with_value(User { is_staff: true }); // for `#[value]` parameters
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn conversation(&self) -> Conversation {
        Session::new(self).into_conversation()
    }

    /// Runs one call, with its arguments as JSON text. Whatever goes wrong is in the result.
    ///
    /// Dropping the future stops the tool, unless it is blocking a thread.
    ///
    /// ```
    /// # use tooldef::{Status, ToolManager};
    /// # /// Tell the state of the tide.
    /// # #[tooldef::tool(read_only)]
    /// # async fn tide(port: &str) -> String { format!("Low in {port}.") }
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let tools = ToolManager::builder().tool(TideTool).build()?;
    /// assert_eq!(tools.call("tide", r#"{"port": "Oslo"}"#).await.text(), "Low in Oslo.");
    /// assert_eq!(tools.call("tide", "{}").await.status(), Status::NotRun);
    /// # Ok(()) }
    /// ```
    #[inline]
    pub fn call<'a>(
        &'a self,
        name: &'a str,
        arguments: &'a str,
    ) -> impl Future<Output = ToolResult> + Send + 'a {
        call::run(self, None, Request::new(name, arguments))
    }

    /// Runs calls side by side; see [`Conversation::call_batch`].
    ///
    /// ```
    /// # use tooldef::{ToolCall, ToolManager};
    /// # /// Tell the state of the tide.
    /// # #[tooldef::tool(read_only)]
    /// # async fn tide(port: &str) -> String { format!("Low in {port}.") }
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let tools = ToolManager::builder().tool(TideTool).build()?;
    /// let results = tools.call_batch([
    ///     ToolCall::new("tide", r#"{"port": "Oslo"}"#),
    ///     ToolCall::new("tide", r#"{"port": "Bergen"}"#),
    /// ]).await;
    /// assert_eq!(results[1].text(), "Low in Bergen.");
    /// # Ok(()) }
    /// ```
    pub async fn call_batch(&self, calls: impl IntoIterator<Item = ToolCall>) -> Vec<ToolResult> {
        Session::one_off(self).call_batch(calls).await
    }

    /// Calls a `#[tool]` with its generated `…Args`; see [`Conversation::call_typed`].
    ///
    /// [`TypedCall`] has an example.
    ///
    /// # Errors
    ///
    /// If the call does not succeed.
    pub async fn call_typed<O: DeserializeOwned>(
        &self,
        arguments: impl TypedCall<O>,
    ) -> Result<O, CallError> {
        Session::one_off(self).call_typed(arguments).await
    }
}

/// # Talking to a provider
impl ToolManager {
    /// The tool array for a request, to serialise as its `tools`; see [`Conversation::definitions`].
    ///
    /// [`Definitions`] has an example.
    ///
    /// # Errors
    ///
    /// If the provider cannot take one of the tools, or this many.
    pub fn definitions(&self, format: Format) -> Result<Definitions, FormatError> {
        self.conversation().definitions(format)
    }

    /// What a format changes in each tool, or cannot express; see [`Conversation::report`].
    ///
    /// It also covers the tools that a hook or `visible_if` hides from an anonymous conversation.
    ///
    /// # Errors
    ///
    /// If a [`customize`](ToolManagerBuilder::customize) hook fails.
    pub fn report(&self, format: Format) -> Result<Report, FormatError> {
        let specs = catalog::offered_to_anybody(&self.conversation());
        Ok(format.report(&specs.map_err(definitions_error)?))
    }

    /// Reads a response, runs its calls, and gives the messages to add to the history; see
    /// [`Conversation::respond`].
    ///
    /// [`Reply`] has an example, and [Providers](crate::guide::providers) the whole loop.
    ///
    /// # Errors
    ///
    /// If the body is a provider's error, is in another format, or is malformed.
    pub async fn respond(&self, format: Format, body: &str) -> Result<Reply, FormatError> {
        Session::one_off(self).respond(format, body).await
    }

    /// Runs a turn's calls and renders their results; see [`Conversation::answer`].
    pub async fn answer(&self, turn: Turn) -> Reply {
        Session::one_off(self).answer(turn).await
    }
}

/// # Offering fewer tools
impl ToolManager {
    /// The same manager, narrowed. It shares the tools, guards and limits, and follows additions and
    /// removals. A tool outside the view cannot be called through it, not even by another tool.
    ///
    /// ```
    /// # use tooldef::{DynamicTool, ToolManager, View};
    /// # let tool = |name| DynamicTool::text(name, "A tool.", |text, _| async move { Ok(text) });
    /// # let tools = ToolManager::builder().tool(tool("read_file")).tool(tool("delete_file")).build()?;
    /// let careful = tools.view(View::new().deny(["delete_file"]))?;
    /// assert!(careful.get("delete_file").is_none());
    /// # Ok::<(), tooldef::SetupError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a name, tag or prefix fits no tool, since a misspelt denial would expose one.
    pub fn view(&self, view: View) -> Result<Self, SetupError> {
        let snapshot = self.core.registry.snapshot();
        let specs: Vec<_> = snapshot
            .tools
            .entries
            .iter()
            .map(|entry| &*entry.tool.spec)
            .collect();
        view.check(&specs)?;
        // A conversation may be narrowed in the same way at every turn.
        let view = Some(view).filter(|view| !self.views.contains(view));
        Ok(Self {
            views: self.views.iter().cloned().chain(view).collect(),
            ..self.clone()
        })
    }

    /// The tools that best match `query`, best first. A blank query lists them by name.
    ///
    /// It looks at names, descriptions, tags and parameters. The first search, and the first after
    /// a change to the tools, builds the index.
    ///
    /// ```
    /// # use tooldef::{DynamicTool, ToolManager};
    /// # let tool = |name, about| DynamicTool::text(name, about, |text, _| async move { Ok(text) });
    /// # tokio::runtime::Builder::new_current_thread().build()?.block_on(async {
    /// let tools = ToolManager::builder()
    ///     .tool(tool("bookFlight", "Reserve a seat."))
    ///     .tool(tool("getWeather", "Forecast for a city."))
    ///     .build()?;
    /// assert_eq!(tools.search("booking flights to Oslo", 5).await[0].name(), "bookFlight");
    /// # Ok::<(), Box<dyn std::error::Error>>(()) })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub async fn search(&self, query: &str, limit: usize) -> Vec<SearchHit> {
        self.conversation().search(query, limit).await
    }

    /// Narrows the tools to the `limit` that suit `prompt` best; `None` is 15.
    ///
    /// Pinned tools come first and are always kept. Room that matches leave is filled by name.
    pub async fn select(&self, prompt: &str, limit: impl Into<Option<usize>>) -> Selection {
        self.conversation().select(prompt, limit).await.of_manager()
    }

    /// The same manager, with all but its pinned tools held back until the model looks for them.
    ///
    /// Like a [`view`](Self::view) it shares the tools, guards and limits, and `self` is unchanged.
    ///
    /// ```
    /// # use tooldef::{Deferral, DynamicTool, ToolManager};
    /// # let weather = DynamicTool::text("get_weather", "Forecast for a city.", |text, _| async move { Ok(text) });
    /// # tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(async {
    /// let tools = ToolManager::builder().tool(weather).build()?;
    /// let chat = tools.deferred(Deferral::Load)?.conversation();
    /// assert_eq!(chat.offered()?.len(), 1);
    /// chat.call("search_tools", r#"{"query": "forecast"}"#).await.into_result()?;
    /// assert_eq!(chat.offered()?[1].name(), "get_weather");
    /// # Ok::<(), Box<dyn std::error::Error>>(()) })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If another tool has the name `search_tools` or `call_tool`, and this deferral needs it.
    pub fn deferred(&self, deferral: Deferral) -> Result<Self, SetupError> {
        if deferral != Deferral::Native {
            self.provide(SEARCH_TOOLS, || SearchTools.into_any())?;
        }
        if deferral == Deferral::Proxy {
            self.provide(CALL_TOOL, || CallTool.into_any())?;
        }
        Ok(Self {
            deferral: Some(deferral),
            ..self.clone()
        })
    }

    /// How this handle holds tools back, if it does.
    pub fn deferral(&self) -> Option<Deferral> {
        self.deferral
    }

    /// Registers a built-in tool, unless this or a racing call has done so.
    fn provide(&self, name: &str, tool: fn() -> AnyTool) -> Result<(), SetupError> {
        let provided = || {
            let snapshot = self.core.registry.snapshot();
            snapshot
                .tools
                .exact(name)
                .is_some_and(|entry| entry.tool.spec.is_builtin())
        };
        if provided() {
            return Ok(());
        }
        self.add(tool())
            .or_else(|error| if provided() { Ok(()) } else { Err(error) })
    }
}

/// # Changing and watching
impl ToolManager {
    /// Adds a tool. It shows in the next definitions, of every clone and every view that lets it through.
    ///
    /// ```
    /// # use tooldef::{SetupErrorKind, ToolManager};
    /// # /// Tell the state of the tide.
    /// # #[tooldef::tool(read_only)]
    /// # async fn tide(port: &str) -> String { format!("Low in {port}.") }
    /// let tools = ToolManager::builder().build()?;
    /// tools.add(TideTool)?;
    /// assert_eq!(tools.add(TideTool).unwrap_err().kind(), SetupErrorKind::DuplicateName);
    /// assert!(tools.remove("tide"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If its name is taken, or for any fault that [`ToolManagerBuilder::build`] would report.
    pub fn add(&self, tool: impl Tool) -> Result<(), SetupError> {
        self.apply(&[], vec![tool.into_any()])
    }

    /// Removes the tool of exactly this name, and says whether there was one. Its running calls go on.
    pub fn remove(&self, name: &str) -> bool {
        self.core
            .registry
            .update(&[name], Vec::new(), |entry| in_view(self, entry))
            .is_ok_and(|removed| removed > 0)
    }

    /// Removes and adds tools in one step, so that no call sees a state in between.
    ///
    /// # Errors
    ///
    /// As for [`add`](Self::add). Nothing has changed then.
    pub fn update(
        &self,
        remove: impl IntoIterator<Item = impl AsRef<str>>,
        add: impl Toolset,
    ) -> Result<(), SetupError> {
        let remove: Vec<_> = remove.into_iter().collect();
        self.apply(
            &remove.iter().map(AsRef::as_ref).collect::<Vec<_>>(),
            add.into_tools(),
        )
    }

    fn apply(&self, remove: &[&str], mut add: Vec<AnyTool>) -> Result<(), SetupError> {
        add.extend(wait_tool::needed_by(&add, &self.core.settings.limits));
        let entries = SetupError::gather(
            add.into_iter()
                .map(|tool| Entry::new(tool, &self.core.settings)),
        )?;
        self.core
            .registry
            .update(remove, entries, |entry| in_view(self, entry))
            .map(drop)
    }

    /// The tools, by name, those that some conversations cannot see included.
    pub fn list(&self) -> Vec<Arc<ToolSpec>> {
        let snapshot = self.core.registry.snapshot();
        snapshot
            .tools
            .entries
            .iter()
            .filter(|entry| in_view(self, entry))
            .map(|entry| entry.tool.spec.clone())
            .collect()
    }

    /// The tool that a call to `name` would reach: by its exact name, else by an alias or another
    /// spelling if only one tool fits.
    pub fn get(&self, name: &str) -> Option<Arc<ToolSpec>> {
        let snapshot = self.core.registry.snapshot();
        let found = snapshot
            .tools
            .find(name, self.core.settings.repair, |entry| {
                in_view(self, entry)
            })?;
        Some(found.entry.tool.spec.clone())
    }

    /// A number that grows whenever tools are added or removed.
    pub fn revision(&self) -> u64 {
        self.core.registry.revision()
    }

    /// Waits until the [`revision`](Self::revision) is past `seen`, and returns it.
    pub async fn changed(&self, seen: u64) -> u64 {
        self.core.registry.changed(seen).await
    }

    /// Starts listening to the events of every call, from every clone, view and conversation.
    pub fn events(&self) -> Events {
        self.core
            .listeners
            .listen(self.core.settings.limits.event_queue)
    }

    pub(crate) fn unbounded_events(&self) -> Events {
        self.core.listeners.listen(Capacity::UNBOUNDED)
    }

    /// Waits until the builder's subscribers have handled every event so far.
    pub async fn flush_events(&self) {
        self.core.listeners.flush().await;
    }

    /// The store that holds grants, approvals, paused batches and the journal. Its operations fail
    /// after [`Limits::guard_timeout`](crate::Limits::guard_timeout).
    pub fn store(&self) -> &Arc<dyn Store> {
        &self.core.settings.store
    }

    /// Every caller's calls that the [journal](ToolManagerBuilder::journal) has as started and not
    /// finished, oldest first. It reads each entry, so it suits a start-up or a nightly check.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn unfinished_calls(&self) -> Result<Vec<UnfinishedCall>, StoreError> {
        journal::unfinished(&self.core.settings, None).await
    }
}

impl fmt::Debug for ToolManager {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tools = self.list();
        f.debug_struct("ToolManager")
            .field(
                "tools",
                &tools.iter().map(|spec| spec.name()).collect::<Vec<_>>(),
            )
            .finish_non_exhaustive()
    }
}
