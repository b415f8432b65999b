//! What the model is told when a call has no output. Each text says whether the tool ran.

use std::borrow::Cow;
use std::error::Error;
use std::fmt;
use std::time::Duration;

use super::error::{SetupError, SetupErrorKind};
use super::wait::Stop;
use crate::arguments::{Refusal, closest};
use crate::format::UNNAMED;
use crate::panics::NO_TIMER;
use crate::printable::Clipped;
use crate::sort::sort;
use crate::store::StoreError;
use crate::tool::{Denied, ErrorKind, Status, ToolError, ToolSpec, portable_name};

/// The built-in tool with which a model waits for a job, reads it or cancels it.
pub(super) const WAIT_FOR_JOB: &str = "wait_for_job";
pub(super) const MASKED: &str = "The tool failed with an internal error.";
const MAX_QUOTED_CHARS: usize = 80;
/// With at most this many tools, an unknown name that is like none of them gets the whole list.
const MAX_LISTED_TOOLS: usize = 20;

pub(super) fn truncate(text: &str) -> Cow<'_, str> {
    match text.char_indices().nth(MAX_QUOTED_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

pub(super) fn quote(text: &str) -> Clipped<'_> {
    Clipped(text, MAX_QUOTED_CHARS)
}

pub(super) fn not_run(kind: ErrorKind, why: impl fmt::Display) -> ToolError {
    ToolError::of_kind(kind, format!("The call was not run: {why}"))
}

pub(super) fn unknown_tool(sent: &str, offered: &[&str]) -> ToolError {
    if sent == UNNAMED {
        return not_run(
            ErrorKind::UnknownTool,
            "no tool's name could be read in it. Write it again, in the form that you were shown.",
        );
    }
    let list = |names: &[&str]| {
        names
            .iter()
            .map(|name| format!("`{}`", portable_name(name)))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let hint = match closest(sent, offered.iter().copied(), 3).as_slice() {
        [] if offered.is_empty() => " No tools are available.".to_owned(),
        [] if offered.len() <= MAX_LISTED_TOOLS => format!(" The tools are: {}.", list(offered)),
        [] => String::new(),
        [one] => format!(" Did you mean {}?", list(&[one])),
        several => format!(" Did you mean one of {}?", list(several)),
    };
    not_run(
        ErrorKind::UnknownTool,
        format_args!("there is no tool named `{}`.{hint}", quote(sent)),
    )
}

pub(super) fn no_such_tool<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> SetupError {
    let hint = closest(name, known, 1)
        .first()
        .map(|near| format!("; did you mean `{near}`?"))
        .unwrap_or_default();
    SetupError::new(
        SetupErrorKind::NoMatch,
        format!("no tool is named `{name}`{hint}"),
    )
}

/// The modules or tags that do have tools, as an aside.
pub(super) fn choices<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut names: Vec<_> = names.collect();
    sort(&mut names);
    names.dedup();
    if names.is_empty() {
        return String::new();
    }
    let listed: Vec<_> = names
        .iter()
        .take(MAX_LISTED_TOOLS)
        .map(|name| format!("`{name}`"))
        .collect();
    let more = if names.len() > listed.len() {
        ", …"
    } else {
        ""
    };
    format!(" (those with tools: {}{more})", listed.join(", "))
}

pub(super) fn invalid(tool: &str, refusal: Refusal) -> ToolError {
    if refusal.is_decoder_mismatch() {
        tracing::error!(
            tool,
            "a parameter's `Deserialize` disagrees with its `JsonSchema`:\n{refusal}"
        );
        let why = "it cannot read what its own schema asks for. The fault is in the tool, not in the call";
        return not_run(ErrorKind::Failed, format_args!("{why}.\n{refusal}"));
    }
    let kind = if refusal.is_limit() {
        ErrorKind::LimitExceeded
    } else {
        ErrorKind::InvalidArguments
    };
    ToolError::of_kind(kind, invalid_text(tool, &refusal)).with_faults(refusal.into_faults())
}

pub(super) fn undecodable(tool: &str, error: &ToolError) -> ToolError {
    ToolError::of_kind(ErrorKind::InvalidArguments, invalid_text(tool, error))
}

fn invalid_text(tool: &str, faults: &dyn fmt::Display) -> String {
    format!(
        "Invalid arguments for `{}`; it was not run.\n{faults}",
        portable_name(tool)
    )
}

pub(super) fn cut_off(reason: &str) -> ToolError {
    let why = format!(
        "the response was cut off ({}), so its arguments may be incomplete. Send it again, shorter if need be.",
        quote(reason)
    );
    not_run(ErrorKind::InvalidArguments, why)
}

pub(super) fn limit(why: fmt::Arguments<'_>) -> ToolError {
    not_run(ErrorKind::LimitExceeded, format_args!("{why}."))
}

pub(super) fn budget_spent(budget: u64) -> ToolError {
    limit(format_args!(
        "this conversation has used all of its {budget} tool calls. Answer with what you have"
    ))
}

pub(super) fn cancelled() -> ToolError {
    not_run(ErrorKind::Cancelled, "it was cancelled.")
}

pub(super) fn dropped() -> ToolError {
    ToolError::of_kind(
        ErrorKind::Cancelled,
        "The call was dropped before it ended.",
    )
}

pub(super) fn no_clock() -> ToolError {
    not_run(
        ErrorKind::Unavailable,
        "tooldef needs a clock to run a call, and wasm32-unknown-unknown has none.",
    )
}

pub(super) fn no_timer() -> ToolError {
    not_run(ErrorKind::Unavailable, format_args!("{NO_TIMER}."))
}

pub(super) fn not_set_up(cause: impl Into<Box<dyn Error + Send + Sync>>) -> ToolError {
    not_run(ErrorKind::Unavailable, "the tool is not set up correctly.").with_source(cause)
}

pub(super) fn panicked_early(panic: String) -> ToolError {
    not_run(
        ErrorKind::Panicked,
        "an internal error occurred while its arguments were read.",
    )
    .with_source(panic)
}

pub(super) fn blocked(reason: &str) -> ToolError {
    ToolError::of_kind(
        ErrorKind::Blocked,
        format!("The call was blocked and not run: {reason}"),
    )
}

/// The fault is the program's, and its arguments may hold what the model must not see.
pub(super) fn bad_replacement(kind: ErrorKind, by: &str, error: &ToolError) -> ToolError {
    not_run(
        kind,
        format_args!("{by} changed its arguments, and they were no longer valid."),
    )
    .with_source(error.message())
}

pub(super) fn withheld(status: Status, reason: &str) -> ToolError {
    let ran = if status == Status::Interrupted {
        "was interrupted and may have taken effect"
    } else {
        "ran"
    };
    ToolError::of_kind(
        ErrorKind::Blocked,
        format!("The tool {ran}, but its result was withheld: {reason}"),
    )
}

pub(super) fn denied(denied: &Denied) -> ToolError {
    ToolError::of_kind(
        ErrorKind::Denied,
        format!("The call was denied and not run{}", reason(denied)),
    )
    .with_source(denied.cause())
}

pub(super) fn denied_midway(denied: &Denied) -> ToolError {
    let message = format!(
        "The tool started, asked for approval to go on, and was denied{}",
        reason(denied)
    );
    ToolError::of_kind(ErrorKind::Denied, message).with_source(denied.cause())
}

fn reason(denied: &Denied) -> String {
    if denied.reason().is_empty() {
        ".".to_owned()
    } else {
        format!(": {}", denied.reason())
    }
}

pub(super) fn no_grant(scope: &str) -> ToolError {
    denied(&Denied::new(format!(
        "the caller has no grant for \"{scope}\"."
    )))
}

pub(super) fn approval_void() -> ToolError {
    denied(&Denied::new(
        "it is no longer the call that was put up for approval.",
    ))
}

pub(super) fn unchecked(cause: impl Into<Box<dyn Error + Send + Sync>>) -> ToolError {
    denied(&Denied::new("its permission could not be checked.")).with_source(cause)
}

pub(super) fn not_kept(cause: String) -> ToolError {
    let reason =
        "it could not be kept pending. It may be too large, or too many calls may be waiting.";
    denied(&Denied::new(reason)).with_source(cause)
}

pub(super) fn cannot_pause() -> ToolError {
    not_run(
        ErrorKind::Unavailable,
        "this tool is run elsewhere, and cannot be reached from here.",
    )
    .with_source("an external tool needs `call_batch_or_pause` or `respond_or_pause`")
}

pub(super) fn pending() -> ToolError {
    ToolError::of_kind(
        ErrorKind::Pending,
        "The call has not run yet: its batch is paused.",
    )
}

pub(super) fn abandoned(may_have_run: bool) -> ToolError {
    if may_have_run {
        outcome_unknown("its turn was abandoned")
    } else {
        not_run(ErrorKind::Cancelled, "it was never approved or answered.")
    }
}

pub(super) fn outcome_unknown(why: &str) -> ToolError {
    ToolError::interrupted(format!(
        "The call has no result, since {why}. It may have taken effect: check before calling it again."
    ))
}

pub(super) fn lost() -> ToolError {
    outcome_unknown("it was stopped midway")
}

pub(super) fn unrecorded(error: StoreError) -> ToolError {
    not_run(ErrorKind::Unavailable, "it could not be recorded.").with_source(error)
}

/// What stands in for the result of a call that has become a job.
pub(super) fn running(handle: &str, has_wait_tool: bool, stays_open: bool) -> String {
    let advice = match (stays_open, has_wait_tool) {
        (true, _) => " Its result will follow.".to_owned(),
        (false, true) => format!(" To get its result, call {WAIT_FOR_JOB} with that handle."),
        (false, false) => String::new(),
    };
    format!(
        "The call is still running, as the background job {handle}. Do not make it again.{advice}"
    )
}

pub(super) fn overdue(limit: Duration) -> String {
    format!(" It had reached the limit of {limit:?} for a background job.")
}

/// An attempt that did not return.
pub(super) fn stopped(stop: Stop, timeout: Option<Duration>) -> ToolError {
    let error = match stop {
        Stop::Cancelled => {
            ToolError::of_kind(ErrorKind::Cancelled, "The call was cancelled while it ran.")
        }
        Stop::TimedOut => ToolError::of_kind(
            ErrorKind::TimedOut,
            format!(
                "The tool timed out after {:?}.",
                timeout.unwrap_or_default()
            ),
        ),
        Stop::NoTimer => ToolError::of_kind(
            ErrorKind::Unavailable,
            format!("The tool was stopped: {NO_TIMER}."),
        ),
        Stop::Panicked(panic) => ToolError::of_kind(
            ErrorKind::Panicked,
            "The tool crashed with an internal error.",
        )
        .with_source(panic),
    };
    error.with_interruption()
}

pub(super) fn failure(message: &str, attempts: u32, uncertain: bool, spec: &ToolSpec) -> String {
    let message = if message.trim().is_empty() {
        "The tool failed."
    } else {
        message
    };
    let count = if attempts > 1 {
        format!("The call failed after {attempts} attempts: ")
    } else {
        String::new()
    };
    let effect = if !uncertain {
        ""
    } else if spec.is_read_only() {
        " It changes nothing, so no harm was done."
    } else if spec.is_idempotent() {
        " It may have taken effect; repeating it is safe."
    } else {
        " It may have taken effect: check before calling it again."
    };
    let mut text = format!("{count}{message}");
    add_sentence(&mut text, effect);
    text
}

/// Appends `sentence`, which starts with a space, to a text that may lack its full stop.
pub(super) fn add_sentence(text: &mut String, sentence: &str) {
    if !sentence.is_empty() && !text.trim_end().ends_with(['.', '!', '?']) {
        text.push('.');
    }
    text.push_str(sentence);
}

pub(super) fn not_retried(obstacle: ErrorKind) -> &'static str {
    match obstacle {
        ErrorKind::Cancelled => " It was cancelled before it could be tried again.",
        ErrorKind::Unavailable => " It was not tried again, since the tokio runtime has no timers.",
        ErrorKind::Denied | ErrorKind::UnknownTool => {
            " It was no longer allowed, and so not tried again."
        }
        _ => " The tool was too busy to try again.",
    }
}

/// Leaves out the end of `text`, and says why.
pub(super) fn cut(text: &str, note: &str, limit: usize) -> String {
    let mark = format!("\n[Cut here: {note}]");
    let kept = &text[..text.floor_char_boundary(limit.saturating_sub(mark.len()))];
    format!("{kept}{mark}")
}
