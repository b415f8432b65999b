//! Answers a repeated call of a read-only tool from memory.

use std::sync::atomic::Ordering;
use std::time::Duration;

use super::state::Call;
use crate::guard::CheckedCall;
use crate::manager::cache::{Cache, Key};
use crate::tool::ToolResult;

#[inline]
pub(super) fn recall(call: &Call<'_>, checked: &CheckedCall) -> Option<ToolResult> {
    let output = cache(call)?.get(&key(call, checked))?;
    Some(call.request.success(call.entry, output, 0, Duration::ZERO))
}

#[inline]
pub(super) fn keep(call: &Call<'_>, checked: &CheckedCall, result: &ToolResult) {
    if let (Some(cache), Some(output)) = (cache(call), result.output())
        && result.attempts() > 0
        && !call.reached_out.load(Ordering::Relaxed)
    {
        cache.put(key(call, checked), output);
    }
}

fn cache<'a>(call: &Call<'a>) -> Option<&'a Cache> {
    // The same arguments give a model a page, and a script the whole.
    if call.entry.is_cached && !call.request.wants_whole {
        call.session().core().cache.as_ref()
    } else {
        None
    }
}

fn key(call: &Call<'_>, checked: &CheckedCall) -> Key {
    let mut arguments = checked.canonical_arguments();
    arguments.extend(checked.inputs().flat_map(|(_, json)| ["\n", json]));
    Key {
        tool_serial: call.entry.serial,
        owner: call.session().owner(),
        arguments,
    }
}
