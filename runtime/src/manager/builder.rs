use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::entry::Entry;
use super::offer::Customize;
use super::safety::Safety;
use super::shrink::Shrinking;
use super::{
    Admission, Cache, Core, Limits, Listeners, Offer, Registry, SetupError, SetupErrorKind,
    ToolManager, wording,
};
use crate::event::Subscriber;
use crate::search::Ranking;
use crate::store::{MemoryStore, Store};
use crate::tool::{AnyTool, RetryPolicy, Tool, ToolError, ToolSpec, Toolset, Values, private};

type MapError = Box<dyn Fn(&ToolError) -> String + Send + Sync>;
type Change = Box<dyn FnOnce(AnyTool) -> AnyTool + Send + Sync>;

/// Collects tools and settings for a [`ToolManager`]. Every fault shows at [`build`](Self::build).
///
/// ```
/// use std::sync::Mutex;
/// use std::time::Duration;
/// use tooldef::{ToolManager, tool};
///
/// #[derive(Default)]
/// struct Notes(Mutex<Vec<String>>);
///
/// /// Keep a note, and return how many there are.
/// #[tool]
/// async fn remember(note: String, #[state] notes: &Notes) -> usize {
///     let mut notes = notes.0.lock().unwrap();
///     notes.push(note);
///     notes.len()
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let tools = ToolManager::builder()
///     .tool(RememberTool) // or .discover()
///     .state(Notes::default())
///     .timeout(Duration::from_secs(5))
///     .build()?;
/// assert_eq!(tools.call("remember", r#"{"note": "Buy tea."}"#).await.text(), "1");
/// # Ok(()) }
/// ```
#[derive(Default)]
#[must_use]
pub struct ToolManagerBuilder {
    pub(super) settings: Settings,
    pub(super) faults: Vec<SetupError>,
    tools: Vec<AnyTool>,
    discovered: Vec<AnyTool>,
    changes: Vec<(String, Change)>,
    subscribers: Vec<std::sync::Mutex<Box<dyn Subscriber>>>,
}

/// What stays fixed once a manager is built.
pub(super) struct Settings {
    pub(super) limits: Limits,
    pub(super) repair: bool,
    pub(super) timeout: Option<Duration>,
    pub(super) retry: RetryPolicy,
    pub(super) state: Values,
    pub(super) store: Arc<dyn Store>,
    pub(super) map_error: Option<MapError>,
    pub(super) customize: Vec<Customize>,
    pub(super) cache_time: Option<Duration>,
    pub(super) trace_content: bool,
    pub(super) safety: Safety,
    pub(super) shrinking: Shrinking,
    pub(super) ranking: Ranking,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            limits: Limits::default(),
            repair: true,
            timeout: Some(Duration::from_secs(60)),
            retry: RetryPolicy::default(),
            state: Values::default(),
            store: Arc::new(MemoryStore::default()),
            map_error: None,
            customize: Vec::new(),
            cache_time: None,
            trace_content: false,
            safety: Safety::default(),
            shrinking: Shrinking::default(),
            ranking: Ranking::default(),
        }
    }
}

/// # Tools
impl ToolManagerBuilder {
    /// Adds every `#[tool]` linked into the program, those of dependencies included.
    pub fn discover(self) -> Self {
        self.discover_where("in this program", |_| true, |_| Vec::new())
    }

    /// Adds the `#[tool]`s of one crate or module and the modules inside it: `module_path!()`, say,
    /// or `"my_crate::billing"`.
    pub fn discover_in(self, module: &str) -> Self {
        let is_inside = |spec: &ToolSpec| {
            let below = spec
                .origin
                .and_then(|origin| origin.module.strip_prefix(module));
            below.is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
        };
        self.discover_where(&format!("in the module `{module}`"), is_inside, |spec| {
            spec.origin
                .map(|origin| origin.module)
                .into_iter()
                .collect()
        })
    }

    /// Adds the `#[tool]`s that have this tag.
    pub fn discover_tagged(self, tag: &str) -> Self {
        let has_tag = |spec: &ToolSpec| spec.tags().any(|own| own == tag);
        self.discover_where(&format!("with the tag `{tag}`"), has_tag, |spec| {
            spec.tags().collect()
        })
    }

    /// Adds one tool. It does no harm if discovery finds the same one.
    pub fn tool(mut self, tool: impl Tool) -> Self {
        self.tools.push(tool.into_any());
        self
    }

    /// Adds the tools of a `#[toolset]` instance, or a `Vec<AnyTool>`.
    pub fn toolset(mut self, toolset: impl Toolset) -> Self {
        self.tools.extend(toolset.into_tools());
        self
    }

    /// Changes the spec of the tool called `name`, however that was added.
    ///
    /// ```
    /// # use tooldef::{DynamicTool, Rate, ToolManager};
    /// # let lookup = DynamicTool::text("lookup", "Look a word up.", |word, _| async move { Ok(word) });
    /// let tools = ToolManager::builder().tool(lookup).configure("lookup", |spec| spec.with_rate(Rate::per_second(5))).build()?;
    /// # Ok::<(), tooldef::SetupError>(())
    /// ```
    pub fn configure(
        self,
        name: &str,
        change: impl FnOnce(ToolSpec) -> ToolSpec + Send + Sync + 'static,
    ) -> Self {
        self.change_tool(name, |tool| tool.map_spec(change))
    }

    pub(crate) fn change_tool(
        mut self,
        name: &str,
        change: impl FnOnce(AnyTool) -> AnyTool + Send + Sync + 'static,
    ) -> Self {
        self.changes.push((name.to_owned(), Box::new(change)));
        self
    }

    /// Shares a value with every tool that has a `#[state]` parameter of its type.
    ///
    /// The type must match exactly: an `Arc<Pool>` is for `&Arc<Pool>`, and not for `&Pool`. A second
    /// value of one type replaces the first.
    pub fn state<T: Any + Send + Sync>(mut self, value: T) -> Self {
        self.settings.state.insert(value);
        self
    }

    /// Lets `hook` reword, constrain or hide each tool for each conversation. What it offers is what
    /// is enforced.
    pub fn customize(mut self, hook: impl Fn(&mut Offer<'_>) + Send + Sync + 'static) -> Self {
        self.settings.customize.push(Box::new(hook));
        self
    }

    /// `choices` gives the filters that would find a tool, to be listed if this one finds none.
    fn discover_where(
        mut self,
        place: &str,
        wanted: impl Fn(&ToolSpec) -> bool,
        choices: fn(&ToolSpec) -> Vec<&str>,
    ) -> Self {
        let (found, others): (Vec<_>, Vec<_>) = private::discover()
            .into_iter()
            .partition(|tool| wanted(&tool.spec));
        if found.is_empty() {
            let known = wording::choices(others.iter().flat_map(|tool| choices(&tool.spec)));
            let fault = format!(
                "found no #[tool] {place}{known}; the tools of a library are linked only if the program names it, as in `use my_tools as _;`"
            );
            self.faults
                .push(SetupError::new(SetupErrorKind::NoMatch, fault));
        }
        self.discovered.extend(found);
        self
    }
}

/// # Running
impl ToolManagerBuilder {
    /// Whether arguments and names with exactly one sensible reading are repaired. On by default.
    pub fn repair(mut self, repair: bool) -> Self {
        self.settings.repair = repair;
        self
    }

    /// How long an attempt may run, unless its tool says otherwise. 60 s by default; `None` is no limit.
    pub fn timeout(mut self, timeout: impl Into<Option<Duration>>) -> Self {
        self.settings.timeout = timeout.into();
        self
    }

    /// The retry policy of tools that have none of their own.
    pub fn retry(mut self, policy: RetryPolicy) -> Self {
        self.settings.retry = policy;
        self
    }

    /// The limits on size, time and the number of calls.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.settings.limits = limits;
        self
    }

    /// Keeps the text of errors that came through `?` from the model. Messages written with
    /// [`ToolError::new`] still reach it.
    pub fn mask_errors(self) -> Self {
        self.map_errors(|_| wording::MASKED.to_owned())
    }

    /// Chooses what the model reads in place of the text of an error that came through `?`.
    pub fn map_errors(
        mut self,
        map: impl Fn(&ToolError) -> String + Send + Sync + 'static,
    ) -> Self {
        self.settings.map_error = Some(Box::new(map));
        self
    }

    /// For this long, answers a repeated call of a read-only tool from memory.
    ///
    /// The key is the tool, the caller and the arguments, and not the conversation's values. Guards
    /// and approval still apply.
    pub fn cache(mut self, time: Duration) -> Self {
        self.settings.cache_time = Some(time);
        self
    }

    /// Where grants, approvals and paused batches are kept. By default in this process's memory,
    /// so that a restart loses them.
    pub fn store(mut self, store: impl Store) -> Self {
        self.settings.store = Arc::new(store);
        self
    }

    /// Hands every call's events to `subscriber`, on a thread of its own.
    ///
    /// When the last clone of the manager is dropped, it waits up to a second for the subscriber to catch up.
    pub fn subscriber(mut self, subscriber: impl Subscriber) -> Self {
        self.subscribers
            .push(std::sync::Mutex::new(Box::new(subscriber)));
        self
    }

    /// Whether `tracing` spans record arguments and results. Off by default.
    pub fn trace_content(mut self, record: bool) -> Self {
        self.settings.trace_content = record;
        self
    }

    /// Checks the tools and settings, and makes the manager.
    ///
    /// # Errors
    ///
    /// Lists every duplicate name, missing state, unusable schema or example, discovery that found
    /// nothing, and setting that cannot work.
    pub fn build(mut self) -> Result<ToolManager, SetupError> {
        self = self.finish_shrinking();
        let tools = self.take_tools();
        let Self {
            settings,
            mut faults,
            subscribers,
            ..
        } = self;
        faults.extend(settings.limits.faults());
        if settings.retry.attempts == 0 {
            faults.push(SetupError::new(
                SetupErrorKind::InvalidSetting,
                "the retry policy needs at least 1 attempt",
            ));
        }
        if settings.timeout == Some(Duration::ZERO) {
            faults.push(SetupError::new(
                SetupErrorKind::InvalidSetting,
                "the timeout must be above zero; `None` is no limit",
            ));
        }
        let entries = tools
            .into_iter()
            .filter_map(|tool| {
                Entry::new(tool, &settings)
                    .map_err(|fault| faults.push(fault))
                    .ok()
            })
            .collect();
        let registry = Registry::default();
        faults.extend(registry.update(&[], entries, |_| true).err());
        SetupError::if_any(faults)?;

        let subscribers = subscribers.into_iter().map(|slot| {
            slot.into_inner()
                .unwrap_or_else(std::sync::PoisonError::into_inner)
        });
        let core = Core {
            listeners: Listeners::new(subscribers, settings.limits.queued_events)?,
            admission: Admission::new(&settings.limits),
            cache: settings
                .cache_time
                .map(|time| Cache::new(time, settings.limits.cache_bytes)),
            registry,
            settings,
        };
        Ok(ToolManager {
            core: Arc::new(core),
            views: Arc::default(),
            deferral: None,
            outer: None,
        })
    }

    /// The tools added by hand and by discovery, each once, with the per-tool changes made.
    fn take_tools(&mut self) -> Vec<AnyTool> {
        let identity = |tool: &AnyTool| (tool.spec.name().to_owned(), tool.spec.origin);
        let mut tools = std::mem::take(&mut self.tools);
        let mut seen: std::collections::HashSet<_> = tools.iter().map(identity).collect();
        tools.extend(
            self.discovered
                .drain(..)
                .filter(|tool| seen.insert(identity(tool))),
        );

        for (name, change) in self.changes.drain(..) {
            match tools.iter().position(|tool| tool.spec.name() == name) {
                Some(index) => {
                    let changed = change(tools.swap_remove(index));
                    tools.push(changed);
                }
                None => self.faults.push(wording::no_such_tool(
                    &name,
                    tools.iter().map(|tool| tool.spec.name()),
                )),
            }
        }
        tools
    }
}

impl fmt::Debug for ToolManagerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolManagerBuilder")
            .field("tools", &self.tools)
            .field("discovered", &self.discovered)
            .finish_non_exhaustive()
    }
}
