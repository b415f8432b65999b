//! Grants and confirmation: from a valid call to one that may run.

use std::sync::Arc;
use std::time::Duration;

use super::path::{Call, Scope};
use super::pause::{Hold, PauseSlot};
use super::report::Report;
use super::wait::{Stop, shielded, within};
use super::{Conversation, wording};
use crate::guard::{Answer, ApprovalRequest, CheckedCall, DynApprover, Remembered, render};
use crate::store::StoreError;
use crate::tool::{Denied, ErrorKind, ToolError};

/// How often the approver is asked about one call when guards keep rewriting its edits.
const MAX_QUESTIONS: usize = 3;

/// What stands between a call and its run.
struct Question {
    /// A sentence for each reason to confirm.
    confirmations: Vec<String>,
    grant: Option<String>,
}

impl Call<'_> {
    /// The call as it may run, past guards, grant and approval.
    pub(super) async fn clear(&self, call: CheckedCall) -> Result<CheckedCall, ToolError> {
        let call = self.guard_and_approve(call).await?;
        if !call.spec.external {
            return Ok(call);
        }
        let slot = self.request.pause.ok_or_else(wording::cannot_pause)?;
        Err(slot.hold(&call, Hold::External))
    }

    async fn guard_and_approve(
        &self,
        mut submitted: CheckedCall,
    ) -> Result<CheckedCall, ToolError> {
        let mut given = self.request.pause.and_then(PauseSlot::decided);
        if let Some((_, Answer::Deny(message))) = given {
            return Err(wording::denied(&Denied::new(message)));
        }
        let mut call = self.guard_call(submitted.clone()).await?;
        for _ in 0..MAX_QUESTIONS {
            let question = self.question(&call).await?;
            let answer = match (given.take(), &question) {
                (Some((hold, answer)), _)
                    if hold.covers(
                        &call,
                        question
                            .as_ref()
                            .and_then(|question| question.grant.as_deref()),
                    ) =>
                {
                    answer.clone()
                }
                (Some(_), _) => return Err(wording::approval_void()),
                (None, None) => return Ok(call),
                (None, Some(question)) => self.put(question, &submitted, &call).await?,
            };
            let remember = match answer {
                Answer::Approve { remember } => remember,
                Answer::Deny(message) => return Err(wording::denied(&Denied::new(message))),
                Answer::Edit(arguments) => {
                    submitted = self.replaced(&arguments).map_err(|error| {
                        wording::bad_replacement(ErrorKind::Denied, "the approver", &error)
                    })?;
                    call = self.guard_call(submitted.clone()).await?;
                    if call.canonical_arguments() != submitted.canonical_arguments() {
                        continue;
                    }
                    None
                }
            };
            if let Some(question) = question {
                self.settle(&question, &call, remember).await?;
            }
            return Ok(call);
        }
        Err(wording::denied(&Denied::new(
            "the approver's arguments were changed by a guard each time",
        )))
    }

    /// What the approver has to be asked, if anything.
    async fn question(&self, call: &CheckedCall) -> Result<Option<Question>, ToolError> {
        let safety = &self.settings().safety;
        let grant = self.missing_grant(call).await?;
        if let Some(scope) = grant.as_deref().filter(|_| !safety.ask_for_grants) {
            return Err(wording::no_grant(scope));
        }

        let own = call.spec.confirm.then(|| {
            call.spec
                .confirm_message
                .as_deref()
                .unwrap_or("Run {tool}?")
        });
        let rules = shielded(|| {
            self.scope
                .manager
                .all_settings()
                .flat_map(|settings| &settings.safety.rules)
                .filter(|rule| (rule.applies)(call))
                .map(|rule| &*rule.message)
                .collect::<Vec<_>>()
        })
        .map_err(|panic| wording::unchecked(format!("a confirmation rule panicked: {panic}")))?;
        let mut confirmations: Vec<_> = own
            .into_iter()
            .chain(rules)
            .map(|template| render(template, call))
            .collect();
        if !confirmations.is_empty()
            && self
                .stored(
                    Remembered::new(&self.conversation().owner(), call)
                        .exists(&*self.settings().store),
                )
                .await?
        {
            confirmations.clear();
        }
        Ok(
            (grant.is_some() || !confirmations.is_empty()).then_some(Question {
                confirmations,
                grant,
            }),
        )
    }

    async fn missing_grant(&self, call: &CheckedCall) -> Result<Option<String>, ToolError> {
        let Some(scope) = call.spec.grant() else {
            return Ok(None);
        };
        let live = self.stored(self.conversation().grants().get(scope)).await?;
        Ok(live.is_none().then(|| scope.to_owned()))
    }

    /// Asks the approver, or holds the call if its batch can pause.
    async fn put(
        &self,
        question: &Question,
        submitted: &CheckedCall,
        call: &CheckedCall,
    ) -> Result<Answer, ToolError> {
        let grant = question
            .grant
            .iter()
            .map(|scope| format!("Grant \"{scope}\", which {} needs?", call.name()));
        let message = grant
            .chain(question.confirmations.iter().cloned())
            .collect::<Vec<_>>()
            .join(" ");
        let grant = question.grant.clone();
        if let Some(slot) = self.request.pause {
            if let Some(report) = self.report {
                report.approval_asked(&message);
            }
            return Err(slot.hold(
                submitted,
                Hold::Approval {
                    arguments: call.canonical_arguments(),
                    message,
                    grant,
                },
            ));
        }
        let request = ApprovalRequest {
            call: call.clone(),
            message,
            grant,
            running: false,
        };
        let answer = ask(
            self.conversation(),
            request,
            self.report.map(|report| &**report),
        )
        .await;
        if self.conversation().cancellation().is_cancelled() {
            return Err(wording::cancelled());
        }
        answer.map_err(|denied| wording::denied(&denied))
    }

    /// Records an approval, and makes sure that no grant ended while it was awaited.
    async fn settle(
        &self,
        question: &Question,
        call: &CheckedCall,
        remember: Option<Duration>,
    ) -> Result<(), ToolError> {
        if question.grant.is_none()
            && let Some(scope) = self.missing_grant(call).await?
        {
            return Err(wording::no_grant(&scope));
        }
        let Some(time) = remember else { return Ok(()) };
        if let Some(scope) = &question.grant {
            self.stored(self.conversation().grants().grant(scope, time))
                .await?;
        }
        if !question.confirmations.is_empty() {
            self.stored(
                Remembered::new(&self.conversation().owner(), call)
                    .save(&*self.settings().store, time),
            )
            .await?;
        }
        Ok(())
    }

    async fn stored<T>(
        &self,
        work: impl Future<Output = Result<T, StoreError>> + Send,
    ) -> Result<T, ToolError> {
        match within(
            self.settings().limits.guard_timeout,
            self.cancellation(),
            work,
        )
        .await
        {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(error)) => Err(wording::unchecked(error)),
            Err(Stop::Cancelled) => Err(wording::cancelled()),
            Err(stop) => Err(wording::unchecked(format!("the store {stop}"))),
        }
    }
}

pub(super) fn approver<'a>(scope: Scope<'a>) -> Option<&'a Arc<dyn DynApprover>> {
    let own = scope
        .conversation
        .and_then(|conversation| conversation.0.approver.as_ref());
    own.or_else(|| {
        scope
            .manager
            .all_settings()
            .find_map(|settings| settings.safety.approver.as_ref())
    })
}

pub(super) fn nobody_to_ask() -> Denied {
    Denied::new("it needs a person's approval, and there is nobody to ask.")
}

/// Puts one question, with the clocks of the tools that are waiting for it stopped.
pub(super) async fn ask(
    conversation: &Conversation,
    request: ApprovalRequest,
    report: Option<&Report>,
) -> Result<Answer, Denied> {
    let approver = approver(Scope::of(conversation)).ok_or_else(nobody_to_ask)?;
    let _stopped = conversation
        .0
        .parent
        .as_ref()
        .map(|parent| parent.clock.pause());
    if let Some(report) = report {
        report.approval_asked(request.question());
    }
    let can_edit = !request.is_running();
    let limit = conversation.manager().core.settings.limits.approval_timeout;
    let answer = match within(limit, Some(conversation.cancellation()), async {
        approver.ask(request).await
    })
    .await
    {
        Ok(Ok(decision)) => Ok(decision.0),
        Err(Stop::TimedOut) => Err(Denied::new(format!("nobody approved it within {limit:?}."))),
        Err(Stop::Cancelled) => Err(Denied::new("the conversation was cancelled.")),
        Ok(Err(error)) => Err(Denied::unanswered(format!("the approver failed: {error}"))),
        Err(stop) => Err(Denied::unanswered(format!("the approver {stop}"))),
    };
    if let Some(report) = report {
        report.approval_answered(match answer {
            Ok(Answer::Approve { .. }) => true,
            Ok(Answer::Edit(_)) => can_edit,
            Ok(Answer::Deny(_)) | Err(_) => false,
        });
    }
    answer
}
