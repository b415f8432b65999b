//! Which tools a conversation sees, and in what form.
//!
//! `visibility::visible` is the one rule. Lists, searches and calls all go by it.

mod customize;
mod deferral;
mod search;
mod visibility;

use std::sync::Arc;

pub(super) use customize::customized;
pub(super) use deferral::{CALL_TOOL, SEARCH_TOOLS, check_loaded, load};
pub use search::Selection;
pub(super) use search::{search, select};
pub(super) use visibility::{find, in_view, meets_conditions, offers_wait_tool, resolve};

use super::error::SetupError;
use super::registry::invalid;
use super::state::Conversation;
use crate::panics::catch_panic;
use crate::tool::ToolSpec;
use visibility::visible;

/// The tools as this conversation's model is to see them now.
pub(super) fn offered(conversation: &Conversation) -> Result<Vec<Arc<ToolSpec>>, SetupError> {
    let snapshot = conversation.0.core().registry.snapshot();
    let entries = snapshot.tools.entries.iter();
    let specs =
        SetupError::gather(entries.filter_map(|entry| visible(conversation, entry).transpose()))?;
    with_appendices(deferral::defer(&conversation.0, specs))
}

/// The same, and after them the tools that are hidden from this conversation but not from every other.
pub(super) fn offered_to_anybody(
    conversation: &Conversation,
) -> Result<Vec<Arc<ToolSpec>>, SetupError> {
    let mut specs = offered(conversation)?;
    let snapshot = conversation.0.core().registry.snapshot();
    for entry in &snapshot.tools.entries {
        if in_view(&conversation.0.manager, entry) && visible(conversation, entry)?.is_none() {
            specs.push(entry.tool.spec.clone());
        }
    }
    Ok(specs)
}

fn with_appendices(mut specs: Vec<Arc<ToolSpec>>) -> Result<Vec<Arc<ToolSpec>>, SetupError> {
    for position in 0..specs.len() {
        if specs[position].has_appendix() {
            let spec = specs.remove(position);
            let whole = catch_panic(|| spec.appended(&specs))
                .map_err(|panic| invalid(&spec, &format!("panicked in its appendix: {panic}")))?;
            specs.insert(position, whole);
        }
    }
    Ok(specs)
}
