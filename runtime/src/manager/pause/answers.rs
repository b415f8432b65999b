//! `Answers`: what the program has for the pending calls, and whether that fits them.

use std::collections::{HashMap, HashSet};

use super::error::ResumeError;
use super::paused::Paused;
use crate::arguments::Options;
use crate::guard::{Answer, Choice, Decision};
use crate::json::Json;
use crate::manager::call::{Given, Hold};
use crate::manager::state::Session;
use crate::tool::{Form, InputSource, ToolError, ToolOutput, ToolSpec};

/// The program's answers to some or all of the pending calls of a [`Paused`] batch.
///
/// ```
/// use tooldef::{Answers, guard::Decision};
///
/// let answers = Answers::new()
///     .decide("call_1", Decision::approve().by("ada"))
///     .answer("call_2", r#""Late""#)
///     .supply("call_3", Ok("teal".into()));
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Answers(pub(super) HashMap<String, Given>);

impl Answers {
    /// No answers yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Decides on the pending call `id`. A denial also declines a question that asks for a value.
    pub fn decide(mut self, id: impl Into<String>, decision: Decision) -> Self {
        self.0.insert(id.into(), Given::Decision(decision));
        self
    }

    /// Answers the question of the pending call `id`, with JSON text, a `Value` or an [`Answer`].
    ///
    /// It is validated like arguments. A bad one fails the resume, which can then be tried again.
    pub fn answer(mut self, id: impl Into<String>, answer: impl Into<Answer>) -> Self {
        self.0.insert(id.into(), Given::Answer(answer.into()));
        self
    }

    /// Gives the outcome of the external call `id`. It passes the output guards like any other.
    ///
    /// An output that does not fit the tool's output schema fails the resume, which can then be tried again.
    pub fn supply(mut self, id: impl Into<String>, outcome: Result<ToolOutput, ToolError>) -> Self {
        self.0.insert(id.into(), Given::Outcome(outcome));
        self
    }

    /// Makes sure that each answer fits its call, and that the call can go on in this conversation.
    pub(super) fn check(&mut self, session: &Session, paused: &Paused) -> Result<(), ResumeError> {
        let mismatch =
            |id: &str, problem: &str| ResumeError::mismatch(format!("the call {id:?} {problem}"));
        let snapshot = session.core().registry.snapshot();
        let mut unmatched: HashSet<_> = self.0.keys().cloned().collect();
        for call in paused.open() {
            let spec = snapshot
                .tools
                .exact(&call.name)
                .map(|entry| &*entry.tool.spec);
            let mut goes_on = call.hold.is_none();
            if let (Some(hold), Some(given)) = (&call.hold, self.0.get_mut(&call.key)) {
                unmatched.remove(&call.key);
                goes_on = fit(session, spec, hold, given)
                    .map_err(|problem| mismatch(&call.key, &problem))?;
            }
            if goes_on
                && let Some(cause) = spec.and_then(|spec| spec.missing_value(session.values()))
            {
                return Err(ResumeError::mismatch(cause));
            }
        }
        unmatched
            .iter()
            .min()
            .map_or(Ok(()), |id| Err(mismatch(id, "is not pending")))
    }
}

/// Repairs an answer in place, and says whether the call goes on after it.
fn fit(
    session: &Session,
    spec: Option<&ToolSpec>,
    hold: &Hold,
    given: &mut Given,
) -> Result<bool, String> {
    let options = session.settings().argument_options();
    match (hold, &mut *given) {
        (Hold::Approval { .. } | Hold::Confirmation { .. }, Given::Decision(decision)) => {
            Ok(!matches!(decision.choice, Choice::Deny(_)))
        }
        (
            Hold::Question { .. },
            Given::Decision(Decision {
                choice: Choice::Deny(message),
                by,
                ..
            }),
        ) => {
            let (declined, by) = (Err(message.clone()), by.take());
            *given = Given::Answer(Answer {
                given: declined,
                by,
            });
            Ok(false)
        }
        (Hold::Question { name, form, .. }, Given::Answer(answer)) => {
            let Ok(json) = &mut answer.given else {
                return Ok(false);
            };
            let declared = spec.and_then(|spec| declared_form(spec, name.as_deref()?));
            let form = declared.unwrap_or_else(|| Form::from_schema(form.clone()));
            *json = form
                .check(json, &options)
                .map_err(|faults| format!("was given an answer that does not fit:\n{faults}"))?;
            Ok(true)
        }
        (Hold::External, Given::Outcome(outcome)) => {
            if let (Ok(output), Some(schema)) = (outcome, spec.and_then(ToolSpec::output_schema)) {
                check_output(output, &Form::from_schema(schema.clone()), options)?;
            }
            Ok(true)
        }
        (Hold::External, Given::Decision(_)) => {
            Err("waits for a result, and was given a decision".to_owned())
        }
        (Hold::External, _) => Err("waits for a result, and was given an answer".to_owned()),
        (Hold::Question { .. }, _) => {
            Err("waits for an answer; give it with `Answers::answer`".to_owned())
        }
        (_, Given::Outcome(_)) => Err("waits for a decision, and was given a result".to_owned()),
        _ => Err("waits for a decision, and was given an answer".to_owned()),
    }
}

fn declared_form(spec: &ToolSpec, name: &str) -> Option<Form> {
    spec.signature
        .inputs
        .iter()
        .find_map(|input| match &input.source {
            InputSource::Ask { form, .. } if *input.name == *name => Some(form.clone()),
            _ => None,
        })
}

/// Text passes as a string, and also if it is JSON that fits.
fn check_output(output: &ToolOutput, form: &Form, options: Options) -> Result<(), String> {
    let exact = Options {
        repair: false,
        max_bytes: usize::MAX,
        max_depth: usize::MAX,
        ..options
    };
    let is_string = || {
        !output.is_json()
            && form
                .check(&Json::from(output.as_str()).to_string(), &exact)
                .is_ok()
    };
    match form.check(output.as_str(), &exact) {
        Err(faults) if form.is_enforceable() && !is_string() => Err(format!(
            "was given a result that does not fit its output schema:\n{faults}"
        )),
        _ => Ok(()),
    }
}
