//! The manager's side of a running tool's [`Context`].

use std::any::{Any, TypeId};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use tokio::time::Instant;

use super::admission::{Gate, Lease};
use super::path::{Call, Request, Scope};
use super::report::Report;
use super::{Conversation, approval};
use crate::guard::{Answer, ApprovalRequest, CheckedCall};
use crate::tool::{
    Attempt, BoxFuture, Clock, Context, Denied, Host, Label, Progress, ToolCall, ToolResult,
};

/// What a nested call inherits from the calls above it.
pub(super) struct Parent {
    pub(super) call_id: Label,
    /// 1 for a call that a model's call makes.
    pub(super) depth: usize,
    pub(super) clock: Arc<Clock>,
    /// The concurrency limits of the tools above.
    pub(super) held: Vec<Arc<Gate>>,
}

struct Running {
    conversation: Conversation,
    id: Label,
    name: Label,
    /// Kept only if there is an approver to show it to.
    checked: Option<CheckedCall>,
    report: Option<Arc<Report>>,
    gate: Option<Arc<Gate>>,
    /// Weak, so that a context which the tool keeps does not keep its place too.
    lease: Option<Weak<Lease>>,
}

impl Call<'_> {
    pub(super) fn context(
        &self,
        number: u32,
        deadline: Option<Instant>,
        checked: Option<&CheckedCall>,
        lease: Option<&Arc<Lease>>,
    ) -> Context {
        let conversation = self.conversation();
        let host = Running {
            conversation: conversation.clone(),
            id: self.request.id.clone(),
            name: self.entry.tool.spec.name.clone(),
            checked: checked.cloned(),
            report: self.report.cloned(),
            gate: self.entry.gates.concurrency.clone(),
            lease: lease.map(Arc::downgrade),
        };
        Context(Some(Arc::new(Attempt {
            host: Box::new(host),
            number,
            cancellation: conversation.cancellation().child(),
            clock: Arc::new(Clock::new(
                deadline,
                conversation
                    .0
                    .parent
                    .as_ref()
                    .map(|parent| parent.clock.clone()),
            )),
            blocking: AtomicUsize::new(0),
            denial: OnceLock::new(),
            reached_out: AtomicBool::new(false),
        })))
    }
}

impl Running {
    /// The conversation as the tool's own calls see it.
    fn nested(&self, attempt: &Attempt) -> Conversation {
        attempt.reached_out.store(true, Ordering::Relaxed);
        let above = self.conversation.0.parent.as_deref();
        let parent = Parent {
            call_id: self.id.clone(),
            depth: above.map_or(0, |above| above.depth) + 1,
            clock: attempt.clock.clone(),
            held: above
                .into_iter()
                .flat_map(|above| &above.held)
                .chain(&self.gate)
                .cloned()
                .collect(),
        };
        self.conversation.clone().edit(|handle| {
            (handle.parent, handle.cancellation) =
                (Some(Arc::new(parent)), attempt.cancellation.clone())
        })
    }
}

impl Host for Running {
    fn call_id(&self) -> &str {
        &self.id
    }

    fn tool_name(&self) -> &str {
        &self.name
    }

    fn caller(&self) -> Option<&str> {
        self.conversation.caller()
    }

    fn value(&self, id: TypeId) -> Option<&(dyn Any + Send + Sync)> {
        self.conversation.0.values.by_id(id)
    }

    fn state(&self, id: TypeId) -> Option<&(dyn Any + Send + Sync)> {
        self.conversation.manager().core.settings.state.by_id(id)
    }

    fn progress(&self, progress: Progress) {
        if let Some(report) = &self.report {
            report.progress(progress);
        }
    }

    fn confirm<'a>(
        &'a self,
        attempt: &'a Attempt,
        message: String,
    ) -> BoxFuture<'a, Result<(), Denied>> {
        Box::pin(async move {
            let call = self.checked.clone().ok_or_else(approval::nobody_to_ask)?;
            let request = ApprovalRequest {
                call,
                message,
                grant: None,
                running: true,
            };
            match approval::ask(&self.nested(attempt), request, self.report.as_deref()).await? {
                Answer::Approve { .. } => Ok(()),
                Answer::Deny(message) => Err(Denied::new(message)),
                Answer::Edit(_) => Err(Denied::new(
                    "the approver wants other arguments, but the tool had already started",
                )),
            }
        })
    }

    fn call<'a>(&'a self, attempt: &'a Attempt, call: ToolCall) -> BoxFuture<'a, ToolResult> {
        Box::pin(async move {
            Scope::of(&self.nested(attempt))
                .call(Request::from(&call))
                .await
        })
    }

    fn lease(&self) -> Option<Arc<dyn Any + Send + Sync>> {
        Some(self.lease.as_ref()?.upgrade()?)
    }

    fn conversation(&self, attempt: &Attempt) -> Box<dyn Any> {
        Box::new(self.nested(attempt))
    }
}
