//! Putting a request to the approver or the asker, with the clocks of the tools that wait for it stopped.

use super::report::{Report, Shown};
use crate::guard::{ApprovalRequest, CheckedCall, Choice, Decision, Question};
use crate::manager::state::Session;
use crate::manager::wait::{Stop, within};
use crate::tool::{BoxFuture, Denied, Form, ToolError};

/// How often one question is put while its answers do not fit.
const MAX_TRIES: usize = 3;

pub(super) fn nobody_to_approve() -> Denied {
    Denied::new("it needs a person's approval, and there is nobody to ask.")
}

pub(super) fn nobody_to_answer() -> Denied {
    Denied::new("it needs a person's answer, and there is nobody to ask.")
}

pub(super) fn shown<'a>(question: &'a str, checked: &'a CheckedCall) -> Shown<'a> {
    Shown {
        question,
        arguments: checked.arguments().as_str(),
        inputs: &checked.0.inputs,
    }
}

/// Whether a decision lets the call go on. A tool that has started cannot be edited.
pub(super) fn approves(decision: &Decision, is_running: bool) -> bool {
    match decision.choice {
        Choice::Approve | Choice::ApproveFor(_) => true,
        Choice::Edit(_) => !is_running,
        Choice::Deny(_) => false,
    }
}

pub(super) async fn decide(
    session: &Session,
    request: ApprovalRequest,
    report: Option<&Report>,
) -> Result<Decision, Denied> {
    let approver = session.approver().ok_or_else(nobody_to_approve)?;
    let shown = shown(request.question(), request.call());
    if let Some(report) = report {
        report.approval_asked(shown);
    }
    let decision = wait_for(session, "approver", "approved", || {
        approver.ask(request.clone())
    })
    .await;
    if let Some(report) = report {
        let decision = decision.as_ref().ok();
        let approved = decision.is_some_and(|decision| approves(decision, request.is_running()));
        report.approval_answered(
            shown,
            approved,
            decision.and_then(|decision| decision.by.as_deref()),
        );
    }
    decision
}

/// The answer as JSON text that fits the form.
pub(super) async fn answer(
    session: &Session,
    call: &CheckedCall,
    text: &str,
    form: &Form,
    report: Option<&Report>,
) -> Result<String, Denied> {
    let asker = session.asker().ok_or_else(nobody_to_answer)?;
    if let Some(report) = report {
        report.question_asked(text);
    }
    let mut by = None;
    let answer = async {
        let mut problem = None;
        for _ in 0..MAX_TRIES {
            let question = Question {
                call: call.clone(),
                text: text.to_owned(),
                form: form.schema.clone(),
                problem: problem.take(),
            };
            let answer = wait_for(session, "asker", "answered", || asker.ask(question)).await?;
            by = answer.by;
            match form.check(
                &answer.given.map_err(Denied::new)?,
                &session.settings().argument_options(),
            ) {
                Ok(json) => return Ok(json),
                Err(fault) => problem = Some(fault),
            }
        }
        let cause = format!(
            "the asker gave no answer that fits: {}",
            problem.unwrap_or_default()
        );
        Err(Denied::unanswered(cause))
    };
    let answer = answer.await;
    if let Some(report) = report {
        report.question_answered(text, answer.as_deref().ok(), by.as_deref());
    }
    answer
}

async fn wait_for<'a, T>(
    session: &Session,
    who: &str,
    did: &str,
    ask: impl FnOnce() -> BoxFuture<'a, Result<T, ToolError>>,
) -> Result<T, Denied> {
    let _stopped = session.parent.as_ref().map(|parent| parent.clock.pause());
    let limit = session.settings().limits.approval_timeout;
    match within(limit, Some(&session.cancellation), ask).await {
        Ok(Ok(answer)) => Ok(answer),
        Ok(Err(error)) => Err(Denied::unanswered(format!("the {who} failed: {error}"))),
        Err(Stop::TimedOut) => Err(Denied::new(format!("nobody {did} it within {limit:?}."))),
        Err(Stop::Cancelled) => Err(Denied::new("the conversation was cancelled.")),
        Err(stop) => Err(Denied::unanswered(format!("the {who} {stop}"))),
    }
}
