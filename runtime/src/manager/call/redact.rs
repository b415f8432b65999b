//! Takes secrets out of all the text in a result.

use std::borrow::Cow;
use std::error::Error;

use serde_json::Value;

use crate::guard::Redactor;
use crate::json::Json;
use crate::manager::state::Session;
use crate::tool::{Encoding, ToolError, ToolResult};

#[inline]
pub(in crate::manager) fn redact(session: &Session, result: &mut ToolResult) {
    for redactor in session.redactors() {
        redact_with(redactor, result);
    }
}

fn redact_with(redactor: &Redactor, result: &mut ToolResult) {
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
    if let Some(summary) = output
        .attachments
        .as_mut()
        .and_then(|it| it.summary.as_mut())
        && let Cow::Owned(text) = redactor.redact(summary)
    {
        *summary = text;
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
    if let Some(arguments) = &mut details.arguments {
        *arguments = redactor.redact_json(arguments).into_owned();
    }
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
