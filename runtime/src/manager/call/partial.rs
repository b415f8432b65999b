//! What listeners may see of a partial output.

use super::guards;
use crate::json::Json;
use crate::manager::state::Session;
use crate::tool::{Encoding, ToolOutput};

/// The output as JSON text, redacted. `None` if it is too large, or if output guards would have to check it.
///
/// Guards are not asked about each item: what they withhold may show only in the whole, and they are
/// written to run once for a call.
pub(super) fn shown(session: &Session, tool: &str, output: &ToolOutput) -> Option<String> {
    if guards::has_after(session) {
        return None;
    }
    let (bytes, limit) = (output.text.len(), session.settings().limits.partial_bytes);
    if bytes > limit {
        tracing::warn!(
            tool,
            bytes,
            "a partial output is over the limit `partial_bytes`, and was left out"
        );
        return None;
    }
    let redacted = match output.encoding {
        Encoding::Text => session.redact(&output.text).into_owned(),
        _ => session.redact_json(&output.text),
    };
    Some(match output.is_json() {
        true => redacted,
        false => Json::String(redacted).to_string(),
    })
}
