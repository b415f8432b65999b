//! Offering a few tools at first, and the rest when the model looks for them.

use std::collections::HashMap;
use std::sync::{Arc, MutexGuard, OnceLock, PoisonError};

use super::entry::Entry;
use super::finder::{self, CallTool, SearchTools};
use super::path::Scope;
use super::{Conversation, SetupError, ToolManager, wording};
use crate::tool::{AnyTool, ErrorKind, Tool, ToolError, ToolSpec, portable_name};

/// With the pinned tools, this stays within the 128 that OpenAI takes.
const MAX_LOADED: usize = 100;

/// How a model gets at the tools that it is not offered at first. Pinned tools are always offered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Deferral {
    /// The model gets `search_tools`, and what it finds is offered from the next turn of that
    /// [`Conversation`], which the program must therefore keep. This suits any provider, but a
    /// changed tool list misses the prompt cache.
    Load,
    /// The model gets `search_tools`, which returns definitions, and `call_tool`, which calls one.
    /// The tool list never changes, and nothing is remembered between turns.
    Proxy,
    /// Every definition is sent, marked for the provider's own tool search. A format that has none
    /// offers every tool as usual.
    Native,
}

/// # Deferred tools
impl ToolManager {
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
            self.provide(finder::SEARCH, || SearchTools.into_any())?;
        }
        if deferral == Deferral::Proxy {
            self.provide(finder::CALL, || CallTool.into_any())?;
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
                .exact(name)
                .is_some_and(|entry| entry.tool.spec.builtin)
        };
        if provided() {
            return Ok(());
        }
        self.add(tool())
            .or_else(|error| if provided() { Ok(()) } else { Err(error) })
    }

    /// Whether this built-in tool has a use here.
    pub(super) fn needs_builtin(&self, name: &str) -> bool {
        match name {
            finder::SEARCH => matches!(self.deferral, Some(Deferral::Load | Deferral::Proxy)),
            finder::CALL => self.deferral == Some(Deferral::Proxy),
            _ => true,
        }
    }
}

/// # Deferred tools
impl Conversation {
    /// The names of the tools that were loaded under [`Deferral::Load`], oldest first.
    ///
    /// Keep them with the history, and [`load`](Self::load) them to go on in another process.
    pub fn loaded(&self) -> Vec<String> {
        self.loaded_names().clone()
    }

    /// Offers these tools from now on under [`Deferral::Load`], as if the model had found them.
    ///
    /// Names that this conversation cannot see are skipped. Past 100 tools the oldest are unloaded.
    pub fn load(&self, names: impl IntoIterator<Item = impl AsRef<str>>) {
        let found = names
            .into_iter()
            .filter_map(|name| self.find(name.as_ref()));
        let specs: Vec<_> = found.filter(|spec| !spec.pinned).take(MAX_LOADED).collect();
        let mut loaded = self.loaded_names();
        for spec in &specs {
            if !loaded.iter().any(|name| name == spec.name()) {
                loaded.push(spec.name().to_owned());
            }
        }
        let mut excess = loaded.len().saturating_sub(MAX_LOADED);
        loaded.retain(|name| {
            let unload = excess > 0 && !specs.iter().any(|spec| spec.name() == name);
            excess -= usize::from(unload);
            !unload
        });
    }

    /// The tool that a call to `name` would reach.
    pub(super) fn find(&self, name: &str) -> Option<Arc<ToolSpec>> {
        let manager = self.manager();
        let snapshot = manager.core.registry.snapshot();
        self.spec_of(
            snapshot.resolve(name, manager.core.settings.repair, |entry| {
                manager.shows(entry)
            })?,
        )
    }

    /// What is offered now, of all that this conversation can see.
    pub(super) fn defer(&self, mut specs: Vec<Arc<ToolSpec>>) -> Vec<Arc<ToolSpec>> {
        match self.manager().deferral {
            None => {}
            Some(Deferral::Proxy) => specs.retain(|spec| spec.pinned),
            Some(Deferral::Native) => {
                for spec in specs.iter_mut().filter(|spec| !spec.pinned) {
                    *spec = marked_deferred(spec);
                }
            }
            Some(Deferral::Load) => {
                // Newcomers go last, so that the start of the list stays as it was cached.
                let loaded = self.loaded_names();
                let places: HashMap<&str, usize> =
                    loaded.iter().map(String::as_str).zip(0..).collect();
                specs.retain(|spec| spec.pinned || places.contains_key(spec.name()));
                specs.sort_by_key(|spec| places.get(spec.name()).copied());
            }
        }
        specs
    }

    fn loaded_names(&self) -> MutexGuard<'_, Vec<String>> {
        self.0.loaded.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Made once for each spec, so that its definitions are rendered once too.
fn marked_deferred(spec: &ToolSpec) -> Arc<ToolSpec> {
    #[derive(Default)]
    struct Twin(OnceLock<Arc<ToolSpec>>);

    let mark = || Arc::new(spec.clone().edit(|spec| spec.deferred = true));
    spec.memo::<Twin>().0.get_or_init(mark).clone()
}

impl Scope<'_> {
    /// Refuses a model's call of a tool that it has not loaded. Tools may call any tool.
    #[inline]
    pub(super) fn check_loaded(self, entry: &Entry) -> Result<(), ToolError> {
        let has_loaded = |chat: &Conversation| {
            chat.is_a_tools() || chat.loaded_names().iter().any(|name| name == entry.name())
        };
        if self.manager.deferral != Some(Deferral::Load)
            || entry.tool.spec.pinned
            || self.conversation.is_some_and(has_loaded)
        {
            return Ok(());
        }
        let (name, search) = (portable_name(entry.name()), finder::SEARCH);
        Err(wording::not_run(
            ErrorKind::UnknownTool,
            format_args!(
                "`{name}` is not loaded. First call `{search}` with the query \"select:{name}\"."
            ),
        ))
    }
}
