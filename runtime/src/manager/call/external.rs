//! Tools that are run elsewhere: the call goes out with a pause, and its outcome comes back with the resume.

use std::time::Duration;

use super::hold::Hold;
use super::retry::Attempts;
use super::state::Call;
use crate::guard::CheckedCall;
use crate::manager::messages;
use crate::tool::{ToolError, ToolResult};

/// Holds a cleared call of an external tool, unless its outcome is here.
#[inline]
pub(super) fn hand_over(call: &Call<'_>, checked: &CheckedCall) -> Result<(), ToolError> {
    let is_supplied = call
        .request
        .resumed()
        .is_some_and(|resumed| resumed.supplied().is_some());
    if !call.spec().is_external() || is_supplied {
        return Ok(());
    }
    call.submit(checked);
    call.try_hold(|| Hold::External, &checked.0.inputs)?;
    Err(messages::cannot_pause())
}

/// The call as it was handed over, if its outcome is here. It has passed guards and approval already.
pub(super) fn supplied_call(call: &Call<'_>, sent: &CheckedCall) -> Option<CheckedCall> {
    let resumed = call.request.resumed()?;
    resumed
        .supplied()
        .map(|_| sent.with_inputs(resumed.inputs.clone()))
}

#[inline]
pub(super) fn supplied_result(call: &Call<'_>) -> Option<ToolResult> {
    let outcome = call.request.resumed()?.supplied()?.clone();
    call.count_attempt();
    Some(match outcome {
        Ok(output) => call.request.success(call.entry, output, 1, Duration::ZERO),
        Err(error) => Attempts::elsewhere(&error).failure(call, error),
    })
}
