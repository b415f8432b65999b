//! The registry, the conversation, and the one path that every call takes.
//!
//! `path` lists the stages in order; each has a file of its own.

// Rustdoc lists methods in the order of their modules, so the most used come first.
mod basics;
mod builder;
mod conversation;
mod wire;

mod batch;
mod pause;
mod safety;
mod view;

mod search;
mod shrink;

mod deferred;
mod delegate;
mod offer;

mod admission;
mod approval;
mod attempt;
mod builtin;
mod cache;
mod entry;
mod error;
mod finder;
mod guards;
mod host;
mod limits;
mod path;
mod recovery;
mod registry;
mod report;
mod resolve;
mod run;
mod wait;
mod wording;

use std::fmt;
use std::sync::Arc;

pub use builder::ToolManagerBuilder;
pub use conversation::Conversation;
pub use deferred::Deferral;
pub use error::{SetupError, SetupErrorKind};
pub use limits::Limits;
pub use offer::Offer;
pub use pause::{Answers, Outcome, Paused, PendingCall, ResumeError, ResumeErrorKind};
pub use search::Selection;
pub use view::View;

use crate::event::Events;
use crate::store::Store;
use crate::tool::{AnyTool, Tool, ToolSpec, Toolset};
use admission::Admission;
use builder::Settings;
use cache::Cache;
use entry::Entry;
use registry::Registry;
use report::Listeners;

/// Holds tools, offers them to a model and runs its calls. Clones are cheap and share everything.
///
/// Its `call`, `call_batch`, `definitions` and `respond` each act as a fresh, anonymous
/// [`Conversation`].
///
/// ```
/// use tooldef::{ToolManager, tool};
///
/// /// Add two numbers.
/// #[tool]
/// async fn add(a: i64, b: i64) -> i64 {
///     a + b
/// }
///
/// # tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(async {
/// let tools = ToolManager::builder().tool(AddTool).build()?;
/// assert_eq!(tools.call("add", r#"{"a": 2, "b": 3}"#).await.text(), "5");
/// assert_eq!(tools.call_typed(AddArgs { a: 2, b: 3 }).await?, 5);
/// # Ok::<(), Box<dyn std::error::Error>>(()) })?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct ToolManager {
    core: Arc<Core>,
    /// A tool is visible if every one of these lets it through.
    views: Arc<[View]>,
    deferral: Option<Deferral>,
    /// The managers that have delegated to this one, outermost first.
    outer: Option<Arc<[Arc<Core>]>>,
}

struct Core {
    settings: Settings,
    registry: Registry,
    admission: Admission,
    listeners: Listeners,
    cache: Option<Cache>,
}

/// # Changing and watching
impl ToolManager {
    /// Adds a tool. It shows in the next definitions, of every clone and every view that lets it through.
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
            .update(&[name], Vec::new(), |entry| self.shows(entry))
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

    fn apply(&self, remove: &[&str], add: Vec<AnyTool>) -> Result<(), SetupError> {
        let entries = SetupError::gather(
            add.into_iter()
                .map(|tool| Entry::new(tool, &self.core.settings)),
        )?;
        self.core
            .registry
            .update(remove, entries, |entry| self.shows(entry))
            .map(drop)
    }

    /// The tools, by name.
    pub fn list(&self) -> Vec<Arc<ToolSpec>> {
        let snapshot = self.core.registry.snapshot();
        snapshot
            .entries
            .iter()
            .filter(|entry| self.shows(entry))
            .map(|entry| entry.tool.spec.clone())
            .collect()
    }

    /// The tool that a call to `name` would reach: by its exact name, else by an alias or another
    /// spelling if only one tool fits.
    pub fn get(&self, name: &str) -> Option<Arc<ToolSpec>> {
        let snapshot = self.core.registry.snapshot();
        let found = snapshot.resolve(name, self.core.settings.repair, |entry| self.shows(entry))?;
        Some(found.tool.spec.clone())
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
        self.events_up_to(self.core.settings.limits.queued_events)
    }

    pub(crate) fn events_up_to(&self, capacity: usize) -> Events {
        self.core.listeners.listen(capacity)
    }

    /// Waits until the builder's subscribers have handled every event so far.
    pub async fn flush_events(&self) {
        self.core.listeners.flush().await;
    }

    /// The store that holds grants, approvals and paused batches.
    pub fn store(&self) -> &Arc<dyn Store> {
        &self.core.settings.store
    }

    #[inline(always)]
    fn shows(&self, entry: &Entry) -> bool {
        self.views.is_empty() && !entry.tool.spec.builtin || self.lets_through(&entry.tool.spec)
    }

    #[inline(never)]
    fn lets_through(&self, spec: &ToolSpec) -> bool {
        self.views.iter().all(|view| view.shows(spec))
            && (!spec.builtin || self.needs_builtin(spec.name()))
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
