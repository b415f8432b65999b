//! The last stage: what the model reads of a result.

use super::path::Scope;
use crate::tool::ToolResult;

/// Holds the text to the size limit.
pub(super) async fn shrink(scope: Scope<'_>, result: &mut ToolResult) {
    let limit = scope.manager.core.settings.limits.result_bytes;
    let text = result.text();
    if text.len() > limit {
        let mark = format!("\n[Cut here: the whole result has {} bytes.]", text.len());
        let kept = &text[..text.floor_char_boundary(limit.saturating_sub(mark.len()))];
        result.details_mut().shown = Some(format!("{kept}{mark}"));
    }
}
