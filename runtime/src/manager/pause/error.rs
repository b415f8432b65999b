//! `ResumeError`: why a paused batch was not resumed.

use std::error::Error;
use std::fmt;

use super::record::Fate;
use crate::store::StoreError;

/// A paused batch was not resumed. None of its calls has run because of this attempt.
///
/// If it cannot be resumed at all, [`abandon`](crate::Conversation::abandon) still gives every call a result.
///
/// ```
/// use tooldef::{ResumeError, ResumeErrorKind};
///
/// fn http_status(error: &ResumeError) -> u16 {
///     match error.kind() {
///         ResumeErrorKind::Gone if error.was_resumed() => 409,
///         ResumeErrorKind::Gone => 410,
///         ResumeErrorKind::Mismatch => 422, // the person can answer again
///         _ => 503,
///     }
/// }
/// ```
#[derive(Debug)]
pub struct ResumeError {
    kind: ResumeErrorKind,
    message: String,
    source: Option<StoreError>,
    fate: Option<Fate>,
}

/// Why a paused batch was not resumed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ResumeErrorKind {
    /// It was resumed before, has expired, or belongs to another caller or another store.
    Gone,
    /// The answers, the format or the conversation's values do not fit it. It can still be resumed.
    Mismatch,
    /// The store failed.
    Store,
}

impl ResumeError {
    /// `fate` is what the store remembers of the ticket, for this caller.
    pub(super) fn gone(fate: Option<Fate>) -> Self {
        let message = match fate {
            Some(Fate::Resumed) => "this paused batch was resumed already",
            Some(Fate::Open) => "this paused batch has expired, and was never resumed",
            Some(Fate::Abandoned) => "this paused batch was abandoned",
            None => {
                "the store has no ticket for this paused batch: it was resumed already, has expired, is another caller's, \
                 or was paused by a process that does not share this store"
            }
        };
        Self {
            fate,
            ..Self::new(ResumeErrorKind::Gone, message.to_owned())
        }
    }

    pub(super) fn mismatch(message: String) -> Self {
        Self::new(ResumeErrorKind::Mismatch, message)
    }

    pub(super) fn store(error: StoreError) -> Self {
        Self {
            source: Some(error),
            ..Self::new(
                ResumeErrorKind::Store,
                "the paused batch's ticket could not be read".to_owned(),
            )
        }
    }

    fn new(kind: ResumeErrorKind, message: String) -> Self {
        Self {
            kind,
            message,
            source: None,
            fate: None,
        }
    }

    /// Whether it is known that no resume has run the calls.
    pub(super) fn was_never_resumed(&self) -> bool {
        matches!(self.fate, Some(Fate::Open | Fate::Abandoned))
    }

    /// Why it was not resumed.
    pub fn kind(&self) -> ResumeErrorKind {
        self.kind
    }

    /// Whether it is [gone](ResumeErrorKind::Gone) because it was resumed before, so that its calls may have run.
    ///
    /// Only its own caller is told this, and [`has_expired`](Self::has_expired), for 30 days after the
    /// ticket's end. Where neither is true, nothing is known.
    pub fn was_resumed(&self) -> bool {
        self.fate == Some(Fate::Resumed)
    }

    /// Whether it is [gone](ResumeErrorKind::Gone) because nobody resumed it in time.
    pub fn has_expired(&self) -> bool {
        self.fate == Some(Fate::Open)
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
