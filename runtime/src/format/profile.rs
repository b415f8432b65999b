//! A format's API, with the schema rules and limits of one kind of server.

use super::adapt::Rules;
use super::api::Api;

#[derive(Clone, Copy)]
pub(super) struct Profile {
    pub(super) name: &'static str,
    /// The name that its variants share, by which a tool's own fields find it.
    pub(super) provider: &'static str,
    pub(super) api: &'static dyn Api,
    pub(super) rules: &'static Rules,
    /// Tried first, in a strict format.
    pub(super) strict: Option<&'static Rules>,
    pub(super) max_tools: usize,
}

impl Profile {
    pub(super) const fn new(
        name: &'static str,
        api: &'static dyn Api,
        rules: &'static Rules,
    ) -> Self {
        Self {
            name,
            provider: name,
            api,
            rules,
            strict: None,
            max_tools: usize::MAX,
        }
    }

    pub(super) const fn named(self, name: &'static str) -> Self {
        Self {
            name,
            provider: name,
            ..self
        }
    }

    pub(super) const fn strict(self, name: &'static str, rules: &'static Rules) -> Self {
        Self {
            name,
            strict: Some(rules),
            ..self
        }
    }

    pub(super) const fn at_most(self, max_tools: usize) -> Self {
        Self { max_tools, ..self }
    }
}
