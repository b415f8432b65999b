//! Whether a conversation sees a tool, and the look-up from a name to one that it sees.

use std::borrow::Cow;
use std::sync::Arc;

use super::customize::customized;
use super::deferral::needs_builtin;
use crate::manager::error::SetupError;
use crate::manager::messages::WAIT_FOR_JOB;
use crate::manager::registry::{Entry, Found, Snapshot};
use crate::manager::state::{Conversation, Session, ToolManager};
use crate::panics::catch_panic;
use crate::tool::{Inputs, ToolSpec};

/// The tool as this conversation sees it, if it does.
pub(super) fn visible(
    conversation: &Conversation,
    entry: &Entry,
) -> Result<Option<Arc<ToolSpec>>, SetupError> {
    Ok(visible_as(conversation, entry)?.map(Cow::into_owned))
}

/// The rule: the views, the tool's `visible_if` and the hooks must all let it through.
#[inline]
fn visible_as<'e>(
    conversation: &Conversation,
    entry: &'e Entry,
) -> Result<Option<Cow<'e, Arc<ToolSpec>>>, SetupError> {
    let session = &*conversation.0;
    if !(in_view(&session.manager, entry) && meets_conditions(session, &entry.tool.spec)) {
        return Ok(None);
    }
    if entry.tool.spec.is_wait_tool() && !may_have_jobs(session) {
        return Ok(None);
    }
    if session.core().customize.is_empty() {
        return Ok(Some(Cow::Borrowed(&entry.tool.spec)));
    }
    Ok(customized(conversation, entry)?.map(|tool| Cow::Owned(tool.spec)))
}

fn may_have_jobs(session: &Session) -> bool {
    let snapshot = session.core().registry.snapshot();
    let mut tools = snapshot.background.iter();
    session.job_wait != Some(None) && tools.any(|entry| in_view(&session.manager, entry))
}

/// Whether the conversation has the built-in `wait_for_job`, and not another tool of that name.
pub(in crate::manager) fn offers_wait_tool(conversation: &Conversation) -> bool {
    find(conversation, WAIT_FOR_JOB).is_some_and(|spec| spec.is_wait_tool())
}

/// The part of the rule that needs no conversation.
#[inline(always)]
pub(in crate::manager) fn in_view(manager: &ToolManager, entry: &Entry) -> bool {
    let spec = &entry.tool.spec;
    manager.views.is_empty() && !spec.is_builtin() || passes_views(manager, spec)
}

#[inline(never)]
fn passes_views(manager: &ToolManager, spec: &ToolSpec) -> bool {
    manager.views.iter().all(|view| view.shows(spec))
        && (!spec.is_builtin() || needs_builtin(manager, spec.name()))
}

/// Whether the tool's own `visible_if` lets it through.
#[inline]
pub(in crate::manager) fn meets_conditions(session: &Session, spec: &ToolSpec) -> bool {
    spec.policy.visible_if.is_empty() || ask_conditions(session, spec)
}

fn ask_conditions(session: &Session, spec: &ToolSpec) -> bool {
    let conditions = &spec.policy.visible_if;
    let ctx = session.detached_context(Inputs::default());
    catch_panic(|| conditions.iter().all(|is_visible| is_visible.0(&ctx))).unwrap_or_else(|panic| {
        tracing::error!(
            tool = spec.name(),
            panic,
            "`visible_if` panicked, so the tool is hidden"
        );
        false
    })
}

/// The tool that a call to `name` reaches. One that a hook fails on is found, so that its call can say so.
pub(in crate::manager) fn resolve<'s>(
    conversation: &Conversation,
    snapshot: &'s Snapshot,
    name: &str,
) -> Option<Found<'s>> {
    let repair = conversation.0.settings().repair;
    snapshot.tools.find(name, repair, |entry| {
        !matches!(visible_as(conversation, entry), Ok(None))
    })
}

/// That tool's spec, as this conversation sees it.
pub(in crate::manager) fn find(conversation: &Conversation, name: &str) -> Option<Arc<ToolSpec>> {
    let snapshot = conversation.0.core().registry.snapshot();
    visible(conversation, resolve(conversation, &snapshot, name)?.entry).ok()?
}
