//! The guards before and after a run.

use std::borrow::Cow;

use super::decode;
use super::state::Call;
use crate::guard::{Before, CheckedCall, Ruling, Verdict};
use crate::manager::messages;
use crate::manager::state::Session;
use crate::manager::wait::{Stop, within};
use crate::tool::{BoxFuture, ErrorKind, Status, ToolError, ToolOutput, ToolResult};

/// The call as the guards let it through.
///
/// After a rewrite they are asked again from the first, except those that have rewritten.
pub(super) async fn before<'c>(
    call: &Call<'_>,
    submitted: &'c CheckedCall,
) -> Result<Cow<'c, CheckedCall>, ToolError> {
    let mut checked = Cow::Borrowed(submitted);
    let mut rewriters = Vec::new();
    let mut position = 0;
    while let Some(guard) = nth_before(call, position) {
        position += 1;
        if rewriters.contains(&position) {
            continue;
        }
        match ruling(call, || guard(CheckedCall::clone(&checked))).await {
            Ok(Ruling::Pass) => {}
            Ok(Ruling::Block(reason)) => return Err(messages::blocked(&reason)),
            Ok(Ruling::Rewrite(arguments)) => {
                let rewritten = decode::replace(call, arguments.as_str()).map_err(|error| {
                    messages::bad_replacement(ErrorKind::Blocked, "a guard", &error)
                })?;
                checked = Cow::Owned(rewritten);
                rewriters.push(position);
                position = 0;
            }
            Err(Failure::Stopped(Stop::Cancelled)) => return Err(messages::cancelled()),
            Err(Failure::Stopped(Stop::NoTimer)) => return Err(messages::no_timer()),
            Err(failure) => {
                return Err(
                    messages::blocked("it could not be checked.").with_source(failure.cause())
                );
            }
        }
    }
    Ok(checked)
}

/// Lets the output guards rewrite or withhold the result. The outermost manager has the last word.
pub(super) async fn after(call: &Call<'_>, checked: &CheckedCall, result: &mut ToolResult) {
    if result.status == Status::NotRun {
        return;
    }
    let managers = call.session().all_settings().rev();
    for guard in managers
        .flat_map(|settings| &settings.safety.after)
        .collect::<Vec<_>>()
    {
        match Box::pin(ruling(call, || guard(checked.clone(), result.clone()))).await {
            Ok(Ruling::Pass) => {}
            Ok(Ruling::Rewrite(output)) => result.output = output,
            Ok(Ruling::Block(reason)) => return withhold(result, &reason, None),
            Err(failure) => {
                return withhold(result, "it could not be checked.", Some(failure.cause()));
            }
        }
    }
}

#[inline]
pub(super) fn has_after(session: &Session) -> bool {
    session
        .all_settings()
        .any(|settings| !settings.safety.after.is_empty())
}

pub(super) fn withhold(result: &mut ToolResult, reason: &str, cause: Option<String>) {
    let error = messages::withheld(result.status, reason);
    if result.status == Status::Succeeded {
        result.status = Status::Failed;
    }
    result.output = ToolOutput::text(error.message());
    result.details_mut().error = Some(cause.into_iter().fold(error, ToolError::with_source));
}

fn nth_before<'a>(call: &Call<'a>, mut position: usize) -> Option<&'a Before> {
    for settings in call.session().all_settings() {
        match settings.safety.before.get(position) {
            Some(guard) => return Some(guard),
            None => position -= settings.safety.before.len(),
        }
    }
    None
}

async fn ruling(
    call: &Call<'_>,
    guard: impl FnOnce() -> BoxFuture<'static, Result<Verdict, ToolError>>,
) -> Result<Ruling, Failure> {
    match within(
        call.settings().limits.guard_timeout,
        Some(call.cancellation()),
        guard,
    )
    .await
    {
        Ok(Ok(verdict)) => Ok(verdict.0),
        Ok(Err(error)) => Err(Failure::Error(error)),
        Err(stop) => Err(Failure::Stopped(stop)),
    }
}

enum Failure {
    Stopped(Stop),
    Error(ToolError),
}

impl Failure {
    fn cause(&self) -> String {
        match self {
            Self::Stopped(stop) => format!("a guard {stop}"),
            Self::Error(error) => format!("a guard failed: {error}"),
        }
    }
}
