//! Works a plan out, once.

use super::context::Running;
use super::hold::Known;
use super::state::Call;
use crate::guard::CheckedCall;
use crate::manager::messages;
use crate::manager::wait::{CatchPanic, Stop};
use crate::tool::{BoxFuture, ErrorKind, InputValue, MakePlan, ToolError};

/// The call with the plan `name` added. One that was made from the very same values is not made again.
pub(super) fn plan<'a>(
    call: &'a Call<'_>,
    checked: &'a CheckedCall,
    name: &'a str,
    make: &'a MakePlan,
    known: Option<&'a Known>,
) -> BoxFuture<'a, Result<CheckedCall, ToolError>> {
    Box::pin(async move {
        let earlier = &checked.0.inputs;
        let known = known.filter(|known| {
            known.inputs.0.starts_with(&earlier.0)
                && known.arguments == checked.canonical_arguments()
        });
        let json = match known.and_then(|known| known.inputs.get(name)) {
            Some(json) => json.to_owned(),
            None => make_plan(call, checked, make).await?,
        };
        Ok(checked.with_inputs(earlier.with(InputValue::plan(name, json))))
    })
}

async fn make_plan(
    call: &Call<'_>,
    checked: &CheckedCall,
    make: &MakePlan,
) -> Result<String, ToolError> {
    let (running, ctx) = Running::for_plan(call, checked);
    let work = CatchPanic::new(|| make(checked.arguments(), &ctx));
    let not_run = |kind, why: &str| messages::not_run(kind, why);
    match running.wait_for(work).await {
        Ok(Ok(json)) => Ok(json),
        Ok(Err(error)) => {
            let message = not_run(error.kind(), &call.masked(&error)).to_string();
            Err(error.into_refusal(message))
        }
        Err(Stop::Cancelled) => Err(messages::cancelled()),
        Err(Stop::NoTimer) => Err(messages::no_timer()),
        Err(Stop::TimedOut) => Err(not_run(ErrorKind::TimedOut, "preparing it took too long.")),
        Err(Stop::Panicked(panic)) => Err(not_run(
            ErrorKind::Panicked,
            "an internal error occurred while it was prepared.",
        )
        .with_source(panic)),
    }
}
