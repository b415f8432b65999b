//! The test for a plain call: one that is valid as it was sent, and that no stage has work to do on.

use std::sync::atomic::Ordering;

use super::report;
use super::state::Request;
use crate::arguments::Valid;
use crate::manager::catalog::in_view;
use crate::manager::registry::{Entry, Snapshot};
use crate::manager::state::{Conversation, Session, ToolManager};

/// The tool, with `valid` filled in and the call counted, if the call is plain.
#[inline]
pub(super) fn admit<'a, 's>(
    manager: &ToolManager,
    conversation: Option<&Conversation>,
    snapshot: &'s Snapshot,
    request: &Request<'a>,
    valid: &mut Valid<'a>,
) -> Option<&'s Entry> {
    if !manager.core.is_plain {
        return None;
    }
    let entry = snapshot.tools.exact(request.name)?;
    let session = conversation.map(|conversation| &*conversation.0);
    let is_plain = entry.is_plain
        && in_view(manager, entry)
        && manager.deferral.is_none()
        && is_plain_request(request)
        && session.is_none_or(is_plain_session)
        && !report::is_wanted(manager, conversation)
        && entry.checker.accepts_as_sent(
            request.arguments,
            &request.options(&manager.core.settings),
            valid,
        );
    if !is_plain {
        return None;
    }
    if let Some(session) = session {
        session.exchange.calls.fetch_add(1, Ordering::Relaxed);
    }
    Some(entry)
}

#[inline]
fn is_plain_request(request: &Request<'_>) -> bool {
    !request.past_batch_limit
        && request.batch_need.is_none()
        && request.resumed().is_none()
        && request.parsed.is_none_or(|call| call.cut_off().is_none())
}

#[inline]
fn is_plain_session(session: &Session) -> bool {
    session.parent.is_none() && session.delegation.is_none() && !session.cancellation.is_cancelled()
}
