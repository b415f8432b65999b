//! `View` and `Deferral`: which tools a handle to a manager lets through, and when.

use std::collections::HashSet;

use super::error::{SetupError, SetupErrorKind};
use super::messages;
use crate::sort::sort;
use crate::tool::ToolSpec;

/// Which of a manager's tools [`ToolManager::view`](crate::ToolManager::view) lets through.
///
/// A tool must meet each kind of condition that is given, and one of the values of that kind.
///
/// ```
/// // Tools with either tag, except `refund`.
/// let view = tooldef::View::new().tag("orders").tag("billing").deny(["refund"]);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct View {
    allowed: Option<HashSet<String>>,
    denied: HashSet<String>,
    tags: Vec<String>,
    prefixes: Vec<String>,
}

impl View {
    /// Lets every tool through.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only the tools of these names. An empty list allows none.
    pub fn allow(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.allowed
            .get_or_insert_default()
            .extend(names.into_iter().map(Into::into));
        self
    }

    /// Not the tools of these names.
    pub fn deny(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.denied.extend(names.into_iter().map(Into::into));
        self
    }

    /// Only tools with this tag.
    pub fn tag(mut self, tag: impl Into<String>) -> Self {
        self.tags.push(tag.into());
        self
    }

    /// Only tools whose name starts with this.
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.prefixes.push(prefix.into());
        self
    }

    pub(super) fn shows(&self, spec: &ToolSpec) -> bool {
        let name = spec.name();
        if spec.is_builtin() {
            return !self.denied.contains(name);
        }
        self.allowed
            .as_ref()
            .is_none_or(|allowed| allowed.contains(name))
            && !self.denied.contains(name)
            && (self.tags.is_empty()
                || spec
                    .description
                    .tags
                    .iter()
                    .any(|tag| self.tags.contains(tag)))
            && (self.prefixes.is_empty()
                || self.prefixes.iter().any(|prefix| name.starts_with(prefix)))
    }

    /// Finds the names, tags and prefixes that fit none of `specs`, which are sorted by name.
    pub(super) fn check(&self, specs: &[&ToolSpec]) -> Result<(), SetupError> {
        let no_match = |what: &str, value: &str| {
            SetupError::new(
                SetupErrorKind::NoMatch,
                format!("no tool has the {what} `{value}`"),
            )
        };
        let known = || specs.iter().map(|spec| spec.name());
        let mut names: Vec<_> = self.allowed.iter().flatten().chain(&self.denied).collect();
        sort(&mut names);
        let names = names.into_iter().filter(|name| {
            specs
                .binary_search_by(|spec| spec.name().cmp(name))
                .is_err()
        });
        let tags = self.tags.iter();
        let tags = tags.filter(|tag| !specs.iter().any(|spec| spec.tags().any(|own| own == *tag)));
        let prefixes = self.prefixes.iter();
        let prefixes = prefixes.filter(|prefix| !known().any(|name| name.starts_with(*prefix)));
        SetupError::if_any(
            names
                .map(|name| messages::no_such_tool(name, known()))
                .chain(tags.map(|tag| no_match("tag", tag)))
                .chain(prefixes.map(|prefix| no_match("prefix", prefix))),
        )
    }
}

/// How a model gets at the tools that it is not offered at first. Pinned tools are always offered.
///
/// [`ToolManager::deferred`](crate::ToolManager::deferred) has an example, and [Search](crate::guide::search) compares them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Deferral {
    /// The model gets `search_tools`, and what it finds is offered from the next turn of that
    /// [`Conversation`](crate::Conversation), which the program must therefore keep. This suits any provider, but a
    /// changed tool list misses the prompt cache.
    Load,
    /// The model gets `search_tools`, which returns definitions, and `call_tool`, which calls one.
    /// The tool list never changes, and nothing is remembered between turns.
    Proxy,
    /// Every definition is sent, marked for the provider's own tool search. A format that has none
    /// offers every tool as usual.
    Native,
}
