//! Searching the tools that a conversation sees, and narrowing the offer to the best.

use std::collections::HashMap;
use std::sync::Arc;

use super::visibility::visible;
use crate::manager::state::{Conversation, ToolManager};
use crate::manager::view::View;
use crate::search::{Index, SearchHit};
use crate::sort::sort_by_key;
use crate::tool::ToolSpec;

const DEFAULT_SELECTION: usize = 15;

pub(in crate::manager) async fn search(
    conversation: &Conversation,
    query: &str,
    limit: usize,
) -> Vec<SearchHit> {
    let core = conversation.0.core();
    let snapshot = Arc::clone(&core.registry.snapshot());
    let entries = &snapshot.tools.entries;
    let specs = || {
        entries
            .iter()
            .map(|entry| entry.tool.spec.clone())
            .collect()
    };
    let index = snapshot.index.get_or_init(|| Index::new(specs()));
    let seen = |entry| visible(conversation, entry).ok().flatten();
    let allowed = |at: usize| !entries[at].tool.spec.is_builtin() && seen(&entries[at]).is_some();
    let mut hits = index
        .search(query, limit, allowed, &core.settings.ranking)
        .await;
    for hit in &mut hits {
        if let Some(spec) = snapshot
            .tools
            .exact(hit.name())
            .and_then(|entry| seen(entry))
        {
            hit.spec = spec;
        }
    }
    hits
}

pub(in crate::manager) async fn select(
    conversation: &Conversation,
    prompt: &str,
    limit: Option<usize>,
) -> Selection<Conversation> {
    let hits = search(conversation, prompt, usize::MAX).await;
    let rank: HashMap<&str, usize> = hits.iter().map(SearchHit::name).zip(0..).collect();

    let snapshot = conversation.0.core().registry.snapshot();
    let entries = snapshot.tools.entries.iter();
    let mut kept: Vec<_> = entries
        .filter_map(|entry| visible(conversation, entry).ok()?)
        .collect();
    sort_by_key(&mut kept, &|spec| {
        (
            !spec.is_pinned(),
            *rank.get(spec.name()).unwrap_or(&usize::MAX),
        )
    });
    let pinned = kept.partition_point(|spec| spec.is_pinned());
    let dropped = kept.split_off(limit.unwrap_or(DEFAULT_SELECTION).clamp(pinned, kept.len()));

    let view = View::new().allow(kept.iter().map(|spec| spec.name()));
    let mut session = (*conversation.0).clone();
    session.manager.views = session
        .manager
        .views
        .iter()
        .cloned()
        .chain([view])
        .collect();
    Selection {
        tools: session.into_conversation(),
        kept,
        dropped,
    }
}

/// A manager or a conversation narrowed to the tools that suit a prompt, and what that left out.
///
/// ```
/// # use tooldef::{DynamicTool, Format, ToolManager};
/// # let tool = |name, about| DynamicTool::text(name, about, |text, _| async move { Ok(text) });
/// # tokio::runtime::Builder::new_current_thread().build()?.block_on(async {
/// let tools = ToolManager::builder()
///     .tool(tool("book_flight", "Reserve a seat."))
///     .tool(tool("get_weather", "Forecast for a city."))
///     .build()?;
/// let selection = tools.select("What is the forecast?", 1).await;
/// assert_eq!(selection.kept()[0].name(), "get_weather");
/// assert_eq!(selection.tools().definitions(Format::OPENAI)?.len(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(()) })?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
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

impl Selection<Conversation> {
    pub(in crate::manager) fn of_manager(self) -> Selection {
        Selection {
            tools: self.tools.0.manager.clone(),
            kept: self.kept,
            dropped: self.dropped,
        }
    }
}
