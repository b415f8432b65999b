//! The guards before and after a run, and redaction.

use std::borrow::Cow;
use std::error::Error;

use serde_json::Value;

use super::path::Call;
use super::wait::{Stop, within};
use super::wording;
use crate::arguments::{Options, Valid};
use crate::guard::{CheckedCall, Redactor, Ruling, Verdict};
use crate::json::Json;
use crate::tool::{Cancellation, Encoding, ErrorKind, Status, ToolError, ToolOutput, ToolResult};

impl Call<'_> {
    /// The call as the guards let it through.
    pub(super) async fn guard_call(&self, mut call: CheckedCall) -> Result<CheckedCall, ToolError> {
        let managers = self.scope.manager.all_settings();
        let guards: Vec<_> = managers
            .flat_map(|settings| &settings.safety.before)
            .collect();
        let mut rewriters = Vec::new();
        let mut position = 0;
        while let Some(guard) = guards.get(position) {
            position += 1;
            if rewriters.contains(&position) {
                continue;
            }
            match self
                .ruling(async { guard(call.clone()).await }, self.cancellation())
                .await
                .map_err(wording::guard_failed)?
            {
                Ruling::Pass => {}
                Ruling::Block(reason) => return Err(wording::blocked(&reason)),
                Ruling::Rewrite(arguments) => {
                    call = self.replaced(arguments.as_str()).map_err(|error| {
                        wording::bad_replacement(ErrorKind::Blocked, "a guard", &error)
                    })?;
                    rewriters.push(position);
                    position = 0;
                }
            }
        }
        Ok(call)
    }

    /// The call with arguments from the host, which get no repair.
    pub(super) fn replaced(&self, arguments: &str) -> Result<CheckedCall, ToolError> {
        let exact = Options {
            repair: false,
            ..self.options()
        };
        let mut valid = Valid::default();
        self.validate(arguments, &exact, &mut valid)?;
        self.complete(valid)
    }

    pub(super) async fn guard_result(
        &self,
        call: &CheckedCall,
        mut result: ToolResult,
    ) -> ToolResult {
        if result.status == Status::NotRun {
            return result;
        }
        // The outermost manager has the last word.
        let managers = self.scope.manager.all_settings().rev();
        let guards: Vec<_> = managers
            .flat_map(|settings| &settings.safety.after)
            .collect();
        for guard in guards {
            let error = match self
                .ruling(
                    async { guard(call.clone(), result.clone()).await },
                    self.cancellation(),
                )
                .await
            {
                Ok(Ruling::Pass) => continue,
                Ok(Ruling::Rewrite(output)) => {
                    result.output = output;
                    continue;
                }
                Ok(Ruling::Block(reason)) => wording::withheld(result.status, &reason),
                Err(failure) => wording::withheld(result.status, "it could not be checked.")
                    .with_source(failure.to_string()),
            };
            if result.status == Status::Succeeded {
                result.status = Status::Failed;
            }
            result.output = ToolOutput::text(error.message());
            result.details_mut().error = Some(error);
            break;
        }
        result
    }

    async fn ruling(
        &self,
        guard: impl Future<Output = Result<Verdict, ToolError>> + Send,
        cancellation: Option<&Cancellation>,
    ) -> Result<Ruling, GuardFailure> {
        let verdict = within(self.settings().limits.guard_timeout, cancellation, guard)
            .await
            .map_err(GuardFailure::Stopped)?;
        verdict
            .map(|verdict| verdict.0)
            .map_err(GuardFailure::Error)
    }
}

pub(super) enum GuardFailure {
    Stopped(Stop),
    Error(ToolError),
}

impl std::fmt::Display for GuardFailure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Stopped(stop) => write!(f, "a guard {stop}"),
            Self::Error(error) => write!(f, "a guard failed: {error}"),
        }
    }
}

/// Takes secrets out of all the text in a result.
pub(super) fn redact(redactor: &Redactor, result: &mut ToolResult) {
    let output = &mut result.output;
    // Compression undoes escapes, so whatever it may read as JSON is redacted as JSON.
    let redacted = if output.encoding == Encoding::Text {
        redactor.redact(&output.text)
    } else {
        redactor.redact_json(&output.text)
    };
    if let Cow::Owned(text) = redacted {
        output.text = text;
    }
    for value in output
        .attachments
        .iter_mut()
        .flat_map(|attachments| attachments.metadata.values_mut())
    {
        if let Cow::Owned(json) = redactor.redact_json(&value.to_string()) {
            *value = Json::parse(&json).map_or(Value::Null, |json| json.to_value());
        }
    }
    if let Cow::Owned(name) = redactor.redact(&result.name) {
        result.name = name.as_str().into();
    }
    let Some(details) = &mut result.details else {
        return;
    };
    let is_secret = |text: String| matches!(redactor.redact(&text), Cow::Owned(_));
    details
        .repairs
        .retain(|repair| !is_secret(format!("{repair:?}")));
    let Some(error) = &mut details.error else {
        return;
    };
    // An error can be kept only whole, so one that holds a secret anywhere gives way to its redacted text.
    if is_secret(format!("{error:?}"))
        || is_secret(causes(error))
        || is_secret(error.message().to_owned())
    {
        let mut clean = ToolError::of_kind(error.kind(), redactor.redact(error.message()))
            .with_transient(error.is_transient());
        if error.source().is_some() {
            clean = clean.with_source(redactor.redact(&causes(error)).into_owned());
        }
        *error = clean;
    }
}

fn causes(error: &ToolError) -> String {
    let first = error.source().map(|source| source as &dyn Error);
    std::iter::successors(first, |&cause| cause.source())
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(": ")
}
