//! Gets the person's answer to a question that a tool declares.

use super::hold::{Hold, Known};
use super::person;
use super::state::Call;
use crate::guard::{CheckedCall, render};
use crate::manager::messages;
use crate::tool::{BoxFuture, Form, InputValue, ToolError};

/// The call with the answer `name` added. A question that was answered in the same words is not put again.
pub(super) fn ask<'a>(
    call: &'a Call<'_>,
    checked: &'a CheckedCall,
    name: &'a str,
    template: &'a str,
    form: &'a Form,
    known: Option<&'a Known>,
) -> BoxFuture<'a, Result<CheckedCall, ToolError>> {
    Box::pin(async move {
        let question = render(template, checked);
        let is_this = |value: &&InputValue| {
            value.name.as_deref() == Some(name) && value.question.as_ref() == Some(&question)
        };
        let earlier = known.and_then(|known| known.inputs.0.iter().find(is_this));
        let answer = match earlier {
            Some(earlier) => earlier.given(),
            None => {
                if let (Some(report), Some(_)) = (call.report, call.request.pause) {
                    report.question_asked(&question);
                }
                let hold = || Hold::Question {
                    arguments: checked.canonical_arguments(),
                    message: question.clone(),
                    name: Some(name.to_owned()),
                    form: form.schema.clone(),
                };
                call.try_hold(hold, &checked.0.inputs)?;
                person::answer(
                    call.session(),
                    checked,
                    &question,
                    form,
                    call.report.map(|report| &**report),
                )
                .await
            }
        };
        if call.cancellation().is_cancelled() {
            return Err(messages::cancelled());
        }
        let json = answer.map_err(|denied| messages::denied(&denied))?;
        let value = InputValue::answer(Some(name.to_owned()), &question, Ok(json));
        Ok(checked.with_inputs(checked.0.inputs.with(value)))
    })
}
