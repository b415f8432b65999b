//! Globs over tool names.

use serde::Deserialize;
use wildmatch::WildMatch;

/// A tool's name, or many with `*` and `?`.
#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
pub struct Pattern {
    pub text: String,
}

impl Pattern {
    pub fn matches(&self, name: &str) -> bool {
        WildMatch::new(&self.text).matches(name)
    }
}

pub fn any(patterns: &[Pattern], name: &str) -> bool {
    patterns.iter().any(|pattern| pattern.matches(name))
}
