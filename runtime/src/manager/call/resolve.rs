//! The first stages: whether a call may be made at all, and of which tool.

use std::sync::Arc;

use super::hold::Given;
use super::report::Report;
use super::state::{Call, Request};
use crate::arguments::Repair;
use crate::manager::registry::Found;
use crate::manager::state::{Conversation, Session};
use crate::manager::{catalog, messages};
use crate::tool::{ToolCall, ToolError};

/// What refuses a call before its name and arguments are looked at.
#[inline]
pub(super) fn check_limits(session: &Session, request: &Request<'_>) -> Result<(), ToolError> {
    if request.past_batch_limit {
        let most = session.settings().limits.batch_calls;
        return Err(messages::limit(format_args!(
            "at most {most} calls can be made at once"
        )));
    }
    match request.resumed().map(|resumed| &resumed.given) {
        // Work that may have been done is owed its result, whatever has happened here since.
        Some(Given::Outcome(_) | Given::Abandoned { .. }) => return Ok(()),
        Some(_) => {}
        None => session.exchange.charge().map_err(messages::budget_spent)?,
    }
    if session.cancellation.is_cancelled() {
        return Err(messages::cancelled());
    }
    let mut depths = session
        .all_settings()
        .map(|settings| settings.limits.call_depth);
    if let Some(deepest) = depths.find(|deepest| session.depth() > *deepest) {
        return Err(messages::limit(format_args!(
            "tools may call tools at most {deepest} levels deep"
        )));
    }
    let cut_off = request.parsed.and_then(ToolCall::cut_off);
    cut_off.map_or(Ok(()), |reason| Err(messages::cut_off(reason)))
}

/// The call, if its conversation sees the tool and has the values that it needs.
#[inline]
pub(super) fn resolve<'a>(
    conversation: &'a Conversation,
    request: &'a Request<'a>,
    found: Option<Found<'a>>,
    report: Option<&'a Arc<Report>>,
    repairs: &mut Vec<Repair>,
) -> Result<Call<'a>, ToolError> {
    let (session, sent) = (&*conversation.0, request.name);
    let Some(Found { entry, is_exact }) = found else {
        return Err(unknown_tool(conversation, sent));
    };
    let spec = &entry.tool.spec;
    let mut customized = None;
    if !session.core().customize.is_empty() {
        customized = catalog::customized(conversation, entry).map_err(messages::not_set_up)?;
    }
    if request.resumed().is_none() {
        catalog::check_loaded(session, spec)?;
    }
    if let Some(cause) = spec.missing_value(session.values()) {
        tracing::error!(tool = spec.name(), "{cause}");
        return Err(messages::not_set_up(cause));
    }
    if !is_exact && !spec.aliases().any(|alias| alias == sent) {
        repairs.push(Repair::tool_name(sent, spec.name()));
    }
    Ok(Call::new(conversation, request, entry, report, customized))
}

/// A right may have been lost while a guard or a person was awaited.
pub(super) fn check_still_visible(call: &Call<'_>) -> Result<(), ToolError> {
    if catalog::meets_conditions(call.session(), call.spec()) {
        Ok(())
    } else {
        Err(unknown_tool(call.conversation, call.request.name))
    }
}

#[cold]
fn unknown_tool(conversation: &Conversation, sent: &str) -> ToolError {
    let offered = catalog::offered(conversation).unwrap_or_default();
    messages::unknown_tool(
        sent,
        &offered.iter().map(|spec| spec.name()).collect::<Vec<_>>(),
    )
}
