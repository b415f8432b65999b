use std::error::Error;
use std::fmt;

use crate::store::StoreError;

/// A paused batch was not resumed. None of its calls has run because of this attempt.
#[derive(Debug)]
pub struct ResumeError {
    kind: ResumeErrorKind,
    message: String,
    source: Option<StoreError>,
}

/// Why a paused batch was not resumed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ResumeErrorKind {
    /// It was resumed before, has expired, or belongs to another caller or another store.
    Gone,
    /// The answers or the format do not fit it. It can still be resumed.
    Mismatch,
    /// The store failed.
    Store,
}

impl ResumeError {
    pub(super) fn gone() -> Self {
        let message = "the store has no ticket for this paused batch: it was resumed already, has expired, is another caller's, \
                       or was paused by a process that does not share this store";
        Self {
            kind: ResumeErrorKind::Gone,
            message: message.to_owned(),
            source: None,
        }
    }

    pub(super) fn mismatch(message: String) -> Self {
        Self {
            kind: ResumeErrorKind::Mismatch,
            message,
            source: None,
        }
    }

    pub(super) fn store(error: StoreError) -> Self {
        Self {
            kind: ResumeErrorKind::Store,
            message: "the paused batch's ticket could not be read".to_owned(),
            source: Some(error),
        }
    }

    /// Why it was not resumed.
    pub fn kind(&self) -> ResumeErrorKind {
        self.kind
    }
}

impl fmt::Display for ResumeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for ResumeError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(self.source.as_ref()?)
    }
}
