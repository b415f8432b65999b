//! The differences between two contracts.

use std::fmt;
use std::ops::Deref;

use crate::printable::{Clipped, Printable};

/// So many characters of an example are shown in a sentence.
const MAX_SHOWN: usize = 400;

/// Every difference between two contracts, tool by tool. It derefs to a slice of [`Change`].
///
/// It displays as one change to a line, and then the cost in bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Changes {
    pub(super) list: Vec<Change>,
    pub(super) added_bytes: isize,
}

impl Changes {
    /// Whether any change is breaking.
    pub fn is_breaking(&self) -> bool {
        self.iter().any(Change::is_breaking)
    }

    /// How many more bytes of definitions each request holds, in OpenAI's format. Negative for fewer.
    pub fn added_bytes(&self) -> isize {
        self.added_bytes
    }
}

impl Deref for Changes {
    type Target = [Change];

    fn deref(&self) -> &[Change] {
        &self.list
    }
}

impl IntoIterator for Changes {
    type Item = Change;
    type IntoIter = std::vec::IntoIter<Change>;

    fn into_iter(self) -> Self::IntoIter {
        self.list.into_iter()
    }
}

impl<'a> IntoIterator for &'a Changes {
    type Item = &'a Change;
    type IntoIter = std::slice::Iter<'a, Change>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for change in self {
            writeln!(f, "{change}")?;
        }
        match self.added_bytes {
            _ if self.is_empty() => f.write_str("Nothing has changed."),
            0 => f.write_str("Requests stay the same size."),
            bytes @ 1.. => write!(f, "Each request grows by {bytes} bytes."),
            bytes => write!(f, "Each request shrinks by {} bytes.", bytes.unsigned_abs()),
        }
    }
}

/// One difference. It displays as one line that is safe on a terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub(super) kind: ChangeKind,
    pub(super) tool: String,
    pub(super) path: String,
    pub(super) sentence: String,
    pub(super) example: Option<String>,
    pub(super) voids_approvals: bool,
}

/// What a change means for those who use the tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ChangeKind {
    /// A valid call may now be refused, a result may not fit the old schema, or a safeguard is gone.
    /// What cannot be decided counts as this.
    Breaking,
    /// Every call that was valid still is, and every result fits the old schema.
    Compatible,
    /// Only what the model reads has changed.
    Wording,
}

impl Change {
    /// What it means for those who use the tool.
    pub fn kind(&self) -> ChangeKind {
        self.kind
    }

    /// Whether its kind is [`Breaking`](ChangeKind::Breaking).
    pub fn is_breaking(&self) -> bool {
        self.kind == ChangeKind::Breaking
    }

    /// The tool's name in the saved contract, or that of a new tool.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// Where in the arguments it is, as in `items[].quantity`. In the result it starts with
    /// `<output>`, and in an answer with the question's name in such brackets. Empty for the tool as a whole.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// What has changed, as in "`days` must now be at most 7". It may quote a server's text unescaped.
    pub fn sentence(&self) -> &str {
        &self.sentence
    }

    /// As JSON, arguments that were valid and no longer are, or a result that the old schema refuses.
    pub fn example(&self) -> Option<&str> {
        self.example.as_deref()
    }

    /// Whether a call that is waiting for approval may now be refused, or need a new approval.
    pub fn voids_approvals(&self) -> bool {
        self.voids_approvals
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: `{}`: {}",
            self.kind,
            Printable(&self.tool),
            Printable(&self.sentence)
        )?;
        if let Some(example) = &self.example {
            write!(f, ", as {:#} shows", Clipped(example, MAX_SHOWN))?;
        }
        f.write_str(if self.voids_approvals {
            ". It voids pending approvals."
        } else {
            "."
        })
    }
}

impl fmt::Display for ChangeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Breaking => "breaking",
            Self::Compatible => "compatible",
            Self::Wording => "wording",
        })
    }
}

/// Adds the changes of one tool.
pub(super) struct Recorder<'a> {
    pub(super) tool: &'a str,
    pub(super) list: &'a mut Vec<Change>,
}

impl Recorder<'_> {
    pub(super) fn add(&mut self, kind: ChangeKind, path: &str, sentence: String) -> &mut Change {
        self.list.push_mut(Change {
            kind,
            tool: self.tool.to_owned(),
            path: path.to_owned(),
            sentence,
            example: None,
            voids_approvals: false,
        })
    }
}
