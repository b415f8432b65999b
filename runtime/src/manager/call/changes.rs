//! Keeps the arguments that ran with the result, and tells the model if they were not its own.

use std::sync::Arc;

use super::state::Call;
use crate::guard::CheckedCall;
use crate::json::Json;
use crate::manager::messages;
use crate::tool::{Status, ToolResult};

/// How much of the changed arguments the model is shown.
const MAX_SHOWN_BYTES: usize = 4096;

#[inline]
pub(super) fn note(
    call: &Call<'_>,
    sent: &CheckedCall,
    ran: &CheckedCall,
    result: &mut ToolResult,
) {
    if result.status == Status::NotRun {
        return;
    }
    let earlier = call.request.pause.and_then(|slot| slot.sent.get());
    let may_differ = earlier.is_some()
        || !Arc::ptr_eq(&sent.0, &ran.0) && sent.arguments().as_str() != ran.arguments().as_str();
    if may_differ {
        let sent = earlier
            .cloned()
            .unwrap_or_else(|| sent.canonical_arguments());
        result.details_mut().note = describe(call, &sent, &ran.canonical_arguments());
    }
    if may_differ
        || call.report.is_some()
        || call.is_journalled()
        || call.spec().needs_confirmation()
    {
        result.details_mut().arguments = Some(ran.arguments().as_str().to_owned());
    }
}

/// The members that differ. Those that do not may be long, and the model knows them.
fn describe(call: &Call<'_>, sent: &str, ran: &str) -> Option<String> {
    if sent == ran {
        return None;
    }
    let (sent, ran) = (Json::parse(sent).ok()?, Json::parse(ran).ok()?);
    let mut changes = Vec::new();
    let changed = ran
        .as_object()?
        .iter()
        .filter(|(name, value)| sent.get(name) != Some(value));
    let changed: Vec<_> = changed.map(|(name, value)| (name, value.clone())).collect();
    if !changed.is_empty() {
        let mut members = call
            .session()
            .redact_json(&Json::object(changed).to_string());
        if members.len() > MAX_SHOWN_BYTES {
            members = messages::cut(&members, "the changed arguments go on.", MAX_SHOWN_BYTES);
        }
        changes.push(format!("with {members}"));
    }
    let removed = sent
        .as_object()?
        .iter()
        .filter(|(name, _)| ran.get(name).is_none());
    changes.extend(removed.map(|(name, _)| format!("without {}", Json::from(name))));
    Some(format!(
        "[The arguments were changed before the call ran. It ran {}.]",
        changes.join(", ")
    ))
}
