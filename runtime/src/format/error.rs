//! `FormatError` and its kinds.

use std::fmt;

use crate::printable::Clipped;

/// The most of someone else's text that an error quotes.
const MAX_QUOTED: usize = 1_000;

/// Tools that a provider cannot take, or a response that cannot be answered.
///
/// ```
/// use tooldef::{Format, format::FormatErrorKind};
///
/// let body = r#"{"error": {"message": "Incorrect API key.", "type": "invalid_request_error"}}"#;
/// let error = Format::OPENAI.parse(body).unwrap_err();
/// assert_eq!(error.kind(), FormatErrorKind::Provider);
/// assert!(error.to_string().contains("Incorrect API key."));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FormatError {
    kind: FormatErrorKind,
    message: String,
    /// The HTTP status that a provider gave as its error's code.
    pub(crate) status: Option<u16>,
    /// The provider's own words for the failure: its code, status and type, as far as it gave them.
    pub(crate) codes: Vec<String>,
}

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FormatErrorKind {
    /// No format has this name.
    UnknownFormat,
    /// The tools cannot be written in this format, or there are too many.
    Definitions,
    /// The provider sent an error in place of a response.
    Provider,
    /// The response is in another format.
    WrongFormat,
    /// The response is not JSON, or lacks what its format promises.
    Malformed,
    /// The format has no way to do what was asked.
    Unsupported,
    /// The number of results is not the number of calls.
    ResultCount,
}

impl FormatError {
    /// An error, for a [`CustomFormat`](super::CustomFormat) to return.
    pub fn new(kind: FormatErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            status: None,
            codes: Vec::new(),
        }
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> FormatErrorKind {
        self.kind
    }

    pub(super) fn malformed(problem: impl fmt::Display) -> Self {
        Self::new(
            FormatErrorKind::Malformed,
            format!("cannot read the response: {problem}"),
        )
    }

    pub(super) fn coded(message: &str, code: &str) -> Self {
        Self {
            codes: vec![code.to_owned()],
            ..Self::provider(&format!("{message} ({code})"))
        }
    }

    pub(super) fn provider(message: &str) -> Self {
        Self::new(
            FormatErrorKind::Provider,
            format!("the provider reported an error: {}", quote(message)),
        )
    }
}

/// Foreign text, cut short and with nothing in it that a terminal would act on.
pub(super) fn quote(text: &str) -> String {
    Clipped(text, MAX_QUOTED).to_string()
}

impl fmt::Display for FormatError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for FormatError {}
