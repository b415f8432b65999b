//! Searching a manager's tools, and narrowing the offer to the best.

use std::collections::HashMap;
use std::sync::Arc;

use super::entry::Entry;
use super::{Conversation, ToolManager, View};
use crate::search::{Index, SearchHit};
use crate::tool::ToolSpec;

const DEFAULT_SELECTION: usize = 15;

/// # Search
#[cfg(feature = "embeddings")]
impl super::ToolManagerBuilder {
    /// Makes search go by meaning as well as by words.
    pub fn embedder(mut self, embedder: impl crate::search::Embedder) -> Self {
        self.settings.ranking.semantic = Some(crate::search::Semantic::new(embedder));
        self
    }
}

/// # Search
impl ToolManager {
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
        let Selection {
            tools,
            kept,
            dropped,
        } = self.conversation().select(prompt, limit).await;
        Selection {
            tools: tools.manager().clone(),
            kept,
            dropped,
        }
    }
}

/// # Search
impl Conversation {
    /// As [`ToolManager::search`], among the tools that this conversation may see.
    pub async fn search(&self, query: &str, limit: usize) -> Vec<SearchHit> {
        let core = &self.manager().core;
        let snapshot = Arc::clone(&core.registry.snapshot());
        let entries = &snapshot.entries;
        let specs = || {
            entries
                .iter()
                .map(|entry| entry.tool.spec.clone())
                .collect()
        };
        let index = snapshot.index.get_or_init(|| Index::new(specs()));
        let allowed = |at: usize| !entries[at].tool.spec.builtin && self.sees(&entries[at]);
        let mut hits = index
            .search(query, limit, allowed, &core.settings.ranking)
            .await;
        for hit in &mut hits {
            if let Some(spec) = snapshot
                .exact(hit.name())
                .and_then(|entry| self.spec_of(entry))
            {
                hit.spec = spec;
            }
        }
        hits
    }

    /// As [`ToolManager::select`]. The narrowed handle belongs to the same exchange, so each turn
    /// can select afresh from this one.
    pub async fn select(&self, prompt: &str, limit: impl Into<Option<usize>>) -> Selection<Self> {
        let limit = limit.into().unwrap_or(DEFAULT_SELECTION);
        let hits = self.search(prompt, usize::MAX).await;
        let rank: HashMap<&str, usize> = hits.iter().map(SearchHit::name).zip(0..).collect();

        let snapshot = self.manager().core.registry.snapshot();
        let mut kept: Vec<_> = snapshot
            .entries
            .iter()
            .filter_map(|entry| self.spec_of(entry))
            .collect();
        kept.sort_by_cached_key(|spec| {
            (!spec.pinned, *rank.get(spec.name()).unwrap_or(&usize::MAX))
        });
        let pinned = kept.partition_point(|spec| spec.pinned);
        let dropped = kept.split_off(limit.clamp(pinned, kept.len()));

        let view = View::new().allow(kept.iter().map(|spec| spec.name()));
        let tools = self.clone().edit(|handle| {
            handle.manager.views = handle.manager.views.iter().cloned().chain([view]).collect();
        });
        Selection {
            tools,
            kept,
            dropped,
        }
    }

    /// The tool as this conversation sees it, if views and hooks let it.
    pub(super) fn spec_of(&self, entry: &Entry) -> Option<Arc<ToolSpec>> {
        if !self.manager().shows(entry) {
            None
        } else if self.manager().core.settings.customize.is_empty() {
            Some(entry.tool.spec.clone())
        } else {
            Some(self.tailored(entry).ok()??.spec)
        }
    }

    fn sees(&self, entry: &Entry) -> bool {
        let untailored = self.manager().core.settings.customize.is_empty();
        if untailored {
            self.manager().shows(entry)
        } else {
            self.spec_of(entry).is_some()
        }
    }
}

/// A manager or a conversation narrowed to the tools that suit a prompt, and what that left out.
#[derive(Clone, Debug)]
pub struct Selection<T = ToolManager> {
    tools: T,
    kept: Vec<Arc<ToolSpec>>,
    dropped: Vec<Arc<ToolSpec>>,
}

impl<T> Selection<T> {
    /// What offers, and can call, only the kept tools.
    pub fn tools(&self) -> &T {
        &self.tools
    }

    /// The tools that were kept: the pinned ones, then the best match first.
    pub fn kept(&self) -> &[Arc<ToolSpec>] {
        &self.kept
    }

    /// The tools that were left out, the nearest miss first.
    pub fn dropped(&self) -> &[Arc<ToolSpec>] {
        &self.dropped
    }
}
