//! Lending a conversation to another model, perhaps with another manager's tools.

use std::sync::Arc;

use super::builder::Settings;
use super::conversation::Exchange;
use super::{Conversation, Core, ToolManager};
use crate::guard::Redactor;

/// Where a conversation was last delegated.
#[derive(Clone, Copy)]
pub(super) struct Delegation {
    /// The depth of the calls that the delegate's model makes.
    depth: usize,
    /// No call above runs in this manager.
    is_first_entry: bool,
}

/// # Sub-agents
impl Conversation {
    /// This conversation, for another model to go on with in `manager`: a sub-agent, say.
    ///
    /// It keeps the caller, values, approver, cancellation, listeners and depth, and starts with no
    /// deferred tools loaded. Its calls are held to this manager's guards, confirmation rules,
    /// redaction, error masking, call budget and depth limit as well as to those of `manager`.
    /// Which tools it sees, and their state, grants, timeouts and rates, are up to `manager` alone.
    ///
    /// ```
    /// use tooldef::guard::Verdict;
    /// use tooldef::{DynamicTool, ToolManager};
    ///
    /// # tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(async {
    /// let strict = ToolManager::builder().before(|_| async { Ok(Verdict::block("Closed.")) }).build()?;
    /// let echo = DynamicTool::text("echo", "Say it back.", |text, _| async move { Ok(text) });
    /// let lax = ToolManager::builder().tool(echo).build()?;
    /// assert!(strict.conversation().delegate(&lax).call("echo", r#"{"input":"hi"}"#).await.is_error());
    /// # Ok::<(), Box<dyn std::error::Error>>(()) })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn delegate(&self, manager: &ToolManager) -> Self {
        let is_inner = |core: &Arc<Core>| Arc::ptr_eq(core, &manager.core);
        let mut outer: Vec<Arc<Core>> = Vec::new();
        for core in self.manager().cores().chain(manager.cores()) {
            if !is_inner(core) && !outer.iter().any(|known| Arc::ptr_eq(known, core)) {
                outer.push(core.clone());
            }
        }
        let is_first_entry = !self.manager().cores().any(is_inner);
        self.clone().edit(|handle| {
            if is_first_entry {
                let budget = manager.core.settings.limits.calls_per_conversation;
                handle.exchange = Arc::new(Exchange::new(budget, Some(handle.exchange.clone())));
            }
            handle.manager = ToolManager {
                outer: (!outer.is_empty()).then(|| outer.into()),
                ..manager.clone()
            };
            handle.delegation = Some(Delegation {
                depth: self.depth(),
                is_first_entry,
            });
            (handle.offers, handle.loaded) = Default::default();
        })
    }

    /// How many running tools are above this handle's calls.
    pub(super) fn depth(&self) -> usize {
        self.0.parent.as_ref().map_or(0, |parent| parent.depth)
    }

    /// Whether this handle's calls are a tool's own, and not a model's.
    pub(super) fn is_a_tools(&self) -> bool {
        self.depth() > self.0.delegation.map_or(0, |delegation| delegation.depth)
    }

    /// Whether a call above holds a place in this manager's concurrency limits, in which this handle's calls run.
    pub(super) fn has_place(&self) -> bool {
        match self.0.delegation {
            Some(delegation) if delegation.is_first_entry => self.is_a_tools(),
            _ => self.depth() > 0,
        }
    }
}

impl ToolManager {
    /// The managers that delegated to this one, outermost first.
    #[inline]
    pub(super) fn outer(&self) -> &[Arc<Core>] {
        self.outer.as_deref().unwrap_or_default()
    }

    #[inline]
    fn cores(&self) -> impl DoubleEndedIterator<Item = &Arc<Core>> + Clone {
        self.outer().iter().chain([&self.core])
    }

    /// The settings of every manager that has a say in a call, outermost first.
    #[inline]
    pub(super) fn all_settings(&self) -> impl DoubleEndedIterator<Item = &Settings> + Clone {
        self.cores().map(|core| &core.settings)
    }

    #[inline]
    pub(super) fn may_redact(&self) -> bool {
        self.outer.is_some() || self.core.settings.safety.redactor.is_some()
    }

    #[inline]
    pub(super) fn redactors(&self) -> impl Iterator<Item = &Redactor> {
        self.all_settings()
            .filter_map(|settings| settings.safety.redactor.as_ref())
    }
}
