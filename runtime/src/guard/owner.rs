//! The part of a store key that says whose it is.

use std::fmt;

/// Whom a grant, an approval or a cached result belongs to.
///
/// It is written into store keys with its length, so that no caller's name can reach another's keys.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Owner(String);

impl Owner {
    pub(crate) fn caller(name: &str) -> Self {
        Self(format!("c{}:{name}", name.len()))
    }

    pub(crate) fn anonymous(conversation_id: &str) -> Self {
        Self(format!("a{}:{conversation_id}", conversation_id.len()))
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
