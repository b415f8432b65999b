//! From what went wrong in a request to a [`ModelError`].

use std::time::Duration;

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::{Inner, malformed};
use crate::format::{Format, FormatError, FormatErrorKind};
use crate::http_client::{BodyError, causes, retry_after, seconds};
use crate::model::{ModelError, ModelErrorKind};
use crate::printable::{Clipped, Printable};

const QUOTED_CHARS: usize = 200;

/// The providers' codes for a failure that has no status to tell by, as in the middle of a stream.
const BUSY: [&str; 2] = ["rate_limit", "RESOURCE_EXHAUSTED"];
const DOWN: [&str; 6] = [
    "over_capacity",
    "overloaded_error",
    "api_error",
    "server_error",
    "UNAVAILABLE",
    "INTERNAL",
];
/// Their codes for a model that wrote an unusable call, which another sample may not.
const GARBLED: [&str; 4] = [
    "UNEXPECTED_TOOL_CALL",
    "tool_use_failed",
    "MALFORMED_FUNCTION_CALL",
    "schema_enforcement_failed",
];

/// Their codes for an account that is out of credit, and stays so.
const UNPAID: [&str; 2] = ["insufficient_quota", "credit_balance_exhausted"];

impl Inner {
    /// The request or its response did not get through.
    pub(super) fn broken(&self, error: reqwest::Error) -> ModelError {
        let url = &self.endpoint;
        if error.is_timeout() {
            return ModelError::new(
                ModelErrorKind::TimedOut,
                format!("{url} was silent for too long"),
            );
        }
        let what = if error.is_connect() {
            "cannot connect to"
        } else {
            "lost the connection to"
        };
        ModelError::new(
            ModelErrorKind::Connection,
            format!("{what} {url}: {}", Printable(&causes(error))),
        )
    }

    pub(super) fn unread(&self, error: BodyError) -> ModelError {
        match error {
            BodyError::Broken(error) => self.broken(error),
            BodyError::TooLarge { limit } => {
                malformed(&format!("it is over the limit of {limit} bytes"))
            }
        }
    }

    /// The server answered with a status that is not a success.
    pub(super) fn refused(
        &self,
        status: StatusCode,
        headers: &HeaderMap,
        body: &str,
    ) -> ModelError {
        let (said, codes) = explanation(&self.secrets.hide(body));
        let kind = match status.as_u16() {
            401 | 403 => ModelErrorKind::Unauthorized,
            408 => ModelErrorKind::TimedOut,
            _ if has_code(&codes, &UNPAID) => ModelErrorKind::Rejected,
            429 => ModelErrorKind::RateLimited,
            500.. => ModelErrorKind::Unavailable,
            _ if has_code(&codes, &GARBLED) => ModelErrorKind::Unavailable,
            _ => ModelErrorKind::Rejected,
        };
        let said = if status.is_redirection() {
            "redirects are not followed; make its target the base URL"
        } else {
            &said
        };
        let reason = status
            .canonical_reason()
            .map(|reason| format!(" {reason}"))
            .unwrap_or_default();
        let message = format!(
            "{} answered {}{reason}: {said}",
            self.endpoint,
            status.as_u16()
        );
        let mut error = ModelError::new(kind, message).with_status(status.as_u16());
        error.should_retry =
            (headers.get("x-should-retry")).and_then(|flag| flag.to_str().ok()?.parse().ok());
        let wait = retry_after(headers).or_else(|| retry_delay(body));
        wait.into_iter().fold(error, ModelError::with_retry_after)
    }
}

/// A response with a good status held an error, or could not be read.
pub(super) fn in_response(error: FormatError) -> ModelError {
    let has = |known| has_code(&error.codes, known);
    // vLLM, llama.cpp and routers give the status that they could no longer send.
    let kind = match error.status {
        _ if has(&UNPAID) => ModelErrorKind::Rejected,
        Some(429) => ModelErrorKind::RateLimited,
        _ if has(&BUSY) => ModelErrorKind::RateLimited,
        Some(408 | 500..600) => ModelErrorKind::Unavailable,
        _ if has(&DOWN) || has(&GARBLED) => ModelErrorKind::Unavailable,
        _ => return error.into(),
    };
    ModelError::new(kind, error.to_string())
}

fn has_code(codes: &[String], known: &[&str]) -> bool {
    codes
        .iter()
        .any(|code| known.iter().any(|known| code.starts_with(known)))
}

/// What an error's body says, and the provider's codes in it.
fn explanation(body: &str) -> (String, Vec<String>) {
    match Format::OPENAI.parse(body) {
        Err(error) if error.kind() == FormatErrorKind::Provider => {
            let text = error.to_string();
            let said = text.split_once(": ").map_or(&*text, |(_, said)| said);
            (said.to_owned(), error.codes)
        }
        _ if body.trim().is_empty() => ("it gave no reason".to_owned(), Vec::new()),
        _ => {
            let words = body.split_whitespace().collect::<Vec<_>>().join(" ");
            (Clipped(&words, QUOTED_CHARS).to_string(), Vec::new())
        }
    }
}

/// Gemini has the wait in the body.
fn retry_delay(body: &str) -> Option<Duration> {
    let body: Value = serde_json::from_str(body).ok()?;
    let mut details = body["error"]["details"].as_array()?.iter();
    details.find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?))
}
