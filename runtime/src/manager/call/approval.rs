//! Approval: whether a person has to decide on a call, and what they decided.

use std::time::Duration;

use super::hold::{Arrival, Given, Hold, Known, PauseSlot, Resumed};
use super::report::{Report, Shown};
use super::state::Call;
use super::{decode, grant, person};
use crate::guard::{ApprovalRequest, CheckedCall, Choice, Decision, Remembered, render};
use crate::manager::messages;
use crate::panics::catch_panic;
use crate::tool::{Denied, ErrorKind, ToolError};

/// How often the approver is asked about one call when its edits keep changing what has to be approved.
const MAX_QUESTIONS: usize = 3;

/// One call's way through approval, which an edit makes it take again.
#[derive(Default)]
pub(super) struct Approval<'a> {
    /// The answer that a paused call was resumed with, until it is used.
    resumed: Option<&'a Resumed>,
    known: Option<Known>,
    /// What the approver was asked when they last edited the call.
    edit_of: Option<Needs>,
    edits: usize,
}

/// What stands between a call and its run.
#[derive(Default)]
struct Needs {
    /// A sentence for each reason to confirm.
    confirmations: Vec<String>,
    grant: Option<String>,
}

impl<'a> Approval<'a> {
    /// Takes the answer that a paused call was resumed with, and ends the call if it is a no.
    pub(super) fn resume(&mut self, resumed: &'a Resumed) -> Result<(), ToolError> {
        if let Some(error) = resumed.abandonment() {
            return Err(error);
        }
        let arguments = resumed
            .hold
            .as_ref()
            .and_then(Hold::arguments)
            .unwrap_or_default();
        let inputs = resumed.inputs_with_answer();
        let refusal = match (&resumed.hold, &resumed.given) {
            (
                Some(Hold::Approval { .. }),
                Given::Decision(Decision {
                    choice: Choice::Deny(message),
                    ..
                }),
            ) => Some(message),
            (Some(Hold::Question { name: Some(_), .. }), Given::Answer(answer)) => {
                answer.given.as_ref().err()
            }
            _ => None,
        };
        if let Some(message) = refusal {
            return Err(messages::denied(&Denied::new(message)));
        }
        self.resumed = Some(resumed);
        self.known = Some(Known {
            arguments: arguments.to_owned(),
            inputs,
        });
        Ok(())
    }

    pub(super) fn known(&self) -> Option<&Known> {
        self.known.as_ref()
    }

    /// Whether a person may have a say in the call.
    #[inline]
    pub(super) fn applies(&self, call: &Call<'_>) -> bool {
        let policy = &call.spec().policy;
        let has_rules = call
            .session()
            .all_settings()
            .any(|settings| !settings.safety.rules.is_empty());
        policy.confirm || policy.grant.is_some() || has_rules || self.resumed.is_some()
    }

    /// Lets `checked` run, or gives the arguments that the approver wants in place of those `submitted`.
    pub(super) async fn decide(
        &mut self,
        call: &Call<'_>,
        submitted: &CheckedCall,
        checked: &CheckedCall,
    ) -> Result<Option<CheckedCall>, ToolError> {
        let arguments = checked.canonical_arguments();
        let has_known_inputs = self
            .known
            .as_ref()
            .is_some_and(|known| known.inputs.named().eq(checked.inputs()));
        // An edit is an approval, unless a guard or a new plan has since made another call of it.
        if let Some(needs) = self.edit_of.take()
            && has_known_inputs
            && arguments == submitted.canonical_arguments()
        {
            return settle(call, checked, &needs, None).await.map(|()| None);
        }
        if self.edits == MAX_QUESTIONS {
            let why =
                "the approver's arguments were changed by a guard, or made a new plan, each time";
            return Err(messages::denied(&Denied::new(why)));
        }

        let mut needs = needs(call, checked).await?;
        let mut given = None;
        if let Some(Resumed {
            hold: Some(hold),
            given: answer,
            ..
        }) = self.resumed.take()
        {
            let is_as_shown = has_known_inputs && hold.arguments() == Some(&arguments);
            match (hold, answer) {
                (Hold::Approval { grant, .. }, Given::Decision(decision)) => {
                    if is_as_shown && (needs.grant.is_none() || needs.grant == *grant) {
                        given = Some(decision.clone());
                    } else if checked.0.inputs.is_empty() {
                        return Err(messages::approval_void());
                    }
                }
                _ if is_as_shown && hold.is_midway() => needs = Needs::default(),
                _ => {}
            }
        }
        let decision = match given {
            Some(decision) => decision,
            None if needs.is_empty() => return Ok(None),
            None => put(call, checked, &needs).await?,
        };
        let remember = match decision.choice {
            Choice::Approve => None,
            Choice::ApproveFor(time) => Some(time),
            Choice::Deny(message) => return Err(messages::denied(&Denied::new(message))),
            Choice::Edit(edited) => {
                let inputs = checked.0.inputs.clone();
                (self.known, self.edit_of) = (Some(Known { arguments, inputs }), Some(needs));
                self.edits += 1;
                let invalid =
                    |error| messages::bad_replacement(ErrorKind::Denied, "the approver", &error);
                return decode::replace(call, &edited).map(Some).map_err(invalid);
            }
        };
        settle(call, checked, &needs, remember).await.map(|()| None)
    }
}

impl Needs {
    fn is_empty(&self) -> bool {
        self.grant.is_none() && self.confirmations.is_empty()
    }
}

async fn needs(call: &Call<'_>, checked: &CheckedCall) -> Result<Needs, ToolError> {
    let grant = grant::missing(call).await?;
    let own = needs_confirmation(call, checked).then(|| {
        call.spec()
            .policy
            .question
            .as_deref()
            .unwrap_or("Run {tool}?")
    });
    let rules = catch_panic(|| {
        let rules = call
            .session()
            .all_settings()
            .flat_map(|settings| &settings.safety.rules);
        rules
            .filter(|rule| (rule.applies)(checked))
            .map(|rule| &*rule.question)
            .collect::<Vec<_>>()
    });
    let rules = rules
        .map_err(|panic| messages::unchecked(format!("a confirmation rule panicked: {panic}")))?;
    let mut confirmations: Vec<_> = own
        .into_iter()
        .chain(rules)
        .map(|template| render(template, checked))
        .collect();
    if !confirmations.is_empty() {
        let remembered = Remembered::new(&call.session().owner(), checked);
        if grant::stored(call, remembered.exists(&*call.settings().store)).await? {
            confirmations.clear();
        }
    }
    Ok(Needs {
        confirmations,
        grant,
    })
}

/// The tool's own rule. A `confirm_if` that cannot say no means yes.
fn needs_confirmation(call: &Call<'_>, checked: &CheckedCall) -> bool {
    let policy = &call.spec().policy;
    let Some(condition) = &policy.confirm_if else {
        return policy.confirm;
    };
    let ctx = call.session().detached_context(checked.0.inputs.clone());
    let needed = catch_panic(|| {
        condition.0(checked.arguments(), &ctx).map_err(|error| format!("{error:?}"))
    });
    needed.flatten().unwrap_or_else(|cause| {
        let cause = &*call.session().redact(&cause);
        tracing::error!(
            tool = checked.name(),
            cause,
            "`confirm_if` failed, so the call needs approval"
        );
        true
    })
}

/// Asks the approver, or holds the call if its batch can pause.
async fn put(call: &Call<'_>, checked: &CheckedCall, needs: &Needs) -> Result<Decision, ToolError> {
    let grant = needs
        .grant
        .iter()
        .map(|scope| format!("Grant \"{scope}\", which {} needs?", checked.name()));
    let message = grant
        .chain(needs.confirmations.iter().cloned())
        .collect::<Vec<_>>()
        .join(" ");
    if let (Some(report), Some(_)) = (call.report, call.request.pause) {
        report.approval_asked(person::shown(&message, checked));
    }
    let hold = || Hold::Approval {
        arguments: checked.canonical_arguments(),
        message: message.clone(),
        grant: needs.grant.clone(),
    };
    call.try_hold(hold, &checked.0.inputs)?;

    let request = ApprovalRequest {
        call: checked.clone(),
        message,
        grant: needs.grant.clone(),
        running: false,
    };
    let decision =
        person::decide(call.session(), request, call.report.map(|report| &**report)).await;
    if call.cancellation().is_cancelled() {
        return Err(messages::cancelled());
    }
    decision.map_err(|denied| messages::denied(&denied))
}

/// Makes sure that no grant ended while the approval was awaited, and remembers it if it is to last.
async fn settle(
    call: &Call<'_>,
    checked: &CheckedCall,
    needs: &Needs,
    remember: Option<Duration>,
) -> Result<(), ToolError> {
    if needs.grant.is_none()
        && let Some(scope) = grant::missing(call).await?
    {
        return Err(messages::no_grant(&scope));
    }
    let Some(time) = remember else { return Ok(()) };
    if let Some(scope) = &needs.grant {
        grant::stored(call, call.session().grants().grant(scope, time)).await?;
    }
    if !needs.confirmations.is_empty() {
        let remembered = Remembered::new(&call.session().owner(), checked);
        grant::stored(call, remembered.save(&*call.settings().store, time)).await?;
    }
    Ok(())
}

/// Tells listeners of the answer that a paused call was resumed with. A repeat of that resume has none of its own.
pub(super) fn report_answer(report: &Report, slot: &PauseSlot) {
    let (
        Arrival::Resume,
        Some(
            resumed @ Resumed {
                hold: Some(hold), ..
            },
        ),
    ) = (slot.arrival, &slot.resumed)
    else {
        return;
    };
    let shown = Shown {
        question: hold.message().unwrap_or_default(),
        arguments: hold.arguments().unwrap_or_default(),
        inputs: &resumed.inputs,
    };
    match &resumed.given {
        Given::Decision(decision) => {
            report.approval_answered(
                shown,
                person::approves(decision, hold.is_midway()),
                decision.by.as_deref(),
            );
        }
        Given::Answer(answer) => report.question_answered(
            shown.question,
            answer.given.as_deref().ok(),
            answer.by.as_deref(),
        ),
        Given::Outcome(_) | Given::Abandoned { .. } => {}
    }
}
