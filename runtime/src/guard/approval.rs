//! The types of an approval: the request, the approver and the decision. `manager/call/approval.rs` is the stage.

use std::fmt::Display;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::CheckedCall;
use crate::store::Version;
use crate::tool::{BoxFuture, ToolError};

/// Asks a person whether a call may run.
///
/// An error, a panic, or no answer within the approval timeout is a denial. The future is dropped at
/// that timeout and on cancellation.
///
/// A closure is one, if it names the type of its parameter:
///
/// ```
/// use tooldef::guard::{ApprovalRequest, Decision};
///
/// # async fn ask_on_screen(_: &str) -> std::io::Result<bool> { Ok(true) }
/// let builder = tooldef::ToolManager::builder().approver(|request: ApprovalRequest| async move {
///     let agrees = ask_on_screen(request.question()).await?;
///     Ok(if agrees { Decision::approve() } else { Decision::deny("The user said no.") })
/// });
/// ```
pub trait Approver: Send + Sync + 'static {
    /// Answers one question. A batch may ask several at once.
    ///
    /// # Errors
    ///
    /// If the person could not be asked. The call is then denied.
    fn decide(
        &self,
        request: ApprovalRequest,
    ) -> impl Future<Output = Result<Decision, ToolError>> + Send;
}

impl<F, Fut> Approver for F
where
    F: Fn(ApprovalRequest) -> Fut + Send + Sync + 'static,
    Fut: Future<Output = Result<Decision, ToolError>> + Send,
{
    fn decide(
        &self,
        request: ApprovalRequest,
    ) -> impl Future<Output = Result<Decision, ToolError>> + Send {
        self(request)
    }
}

/// The object-safe twin of [`Approver`].
pub(crate) trait DynApprover: Send + Sync {
    fn ask(&self, request: ApprovalRequest) -> BoxFuture<'_, Result<Decision, ToolError>>;
}

impl<A: Approver> DynApprover for A {
    fn ask(&self, request: ApprovalRequest) -> BoxFuture<'_, Result<Decision, ToolError>> {
        Box::pin(async move { self.decide(request).await })
    }
}

/// A question for an [`Approver`].
///
/// The question and the arguments hold a model's text: escape them for wherever they are shown.
/// [`Approver`] has an example.
#[derive(Clone, Debug)]
pub struct ApprovalRequest {
    pub(crate) call: CheckedCall,
    pub(crate) message: String,
    pub(crate) grant: Option<String>,
    pub(crate) running: bool,
}

impl ApprovalRequest {
    /// The call, with the very arguments that will run.
    pub fn call(&self) -> &CheckedCall {
        &self.call
    }

    /// The question.
    pub fn question(&self) -> &str {
        &self.message
    }

    /// The scope that the caller lacks, if a grant is being asked for.
    pub fn grant(&self) -> Option<&str> {
        self.grant.as_deref()
    }

    /// Whether the tool itself is asking, midway. Its arguments can then no longer be edited, and
    /// the answer is not remembered.
    pub fn is_running(&self) -> bool {
        self.running
    }
}

/// An approver's answer.
///
/// It serialises as `{"version": 1, "choice": "approve", "by": "ada"}`, where the choice may also be
/// `{"approve_for": {"secs": 60, "nanos": 0}}`, `{"deny": "message"}` or `{"edit": "arguments"}`.
///
/// ```
/// use tooldef::{guard::Decision, serde_json::json};
///
/// let yes = Decision::approve().by("grace");
/// let no = Decision::deny("Offer a voucher instead.");
/// let less = Decision::edit(json!({"order": 17, "cents": 2000}));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct Decision {
    version: Version,
    pub(crate) choice: Choice,
    pub(crate) by: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Choice {
    Approve,
    ApproveFor(Duration),
    Deny(String),
    Edit(String),
}

impl Decision {
    /// Run this one call.
    pub fn approve() -> Self {
        Self::of(Choice::Approve)
    }

    /// Run it, and for this long don't ask again for this caller, these exact arguments and this plan.
    ///
    /// If a grant was asked for, the caller also gets it for this long.
    pub fn approve_for(time: Duration) -> Self {
        Self::of(Choice::ApproveFor(time))
    }

    /// Don't run it. The model reads the message.
    pub fn deny(message: impl Into<String>) -> Self {
        Self::of(Choice::Deny(message.into()))
    }

    /// Run it with these arguments (a `Value` or JSON text), once they pass validation and the guards.
    /// The model is told what was changed.
    ///
    /// If they make a new plan, that needs an approval of its own.
    pub fn edit(arguments: impl Display) -> Self {
        Self::of(Choice::Edit(arguments.to_string()))
    }

    /// Says who decided, for the [event](crate::event::EventKind::ApprovalAnswered). The model is not told.
    pub fn by(mut self, who: impl Into<String>) -> Self {
        self.by = Some(who.into());
        self
    }

    /// The decision as the answer to a running tool's `confirm`.
    pub(crate) fn as_confirmation(&self) -> Result<String, String> {
        match &self.choice {
            Choice::Approve | Choice::ApproveFor(_) => Ok("true".to_owned()),
            Choice::Deny(message) => Err(message.clone()),
            Choice::Edit(_) => Err(
                "the approver wants other arguments, but the tool had already started".to_owned(),
            ),
        }
    }

    fn of(choice: Choice) -> Self {
        Self {
            version: Version,
            choice,
            by: None,
        }
    }
}
