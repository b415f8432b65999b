use std::collections::BTreeSet;

use super::{Conversation, SetupError, SetupErrorKind, ToolManager, wording};
use crate::tool::ToolSpec;

/// Which of a manager's tools [`ToolManager::view`] lets through.
///
/// A tool must meet each kind of condition that is given, and one of the values of that kind.
///
/// ```
/// // Tools with either tag, except `refund`.
/// let view = tooldef::View::new().tag("orders").tag("billing").deny(["refund"]);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct View {
    allowed: Option<BTreeSet<String>>,
    denied: BTreeSet<String>,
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
        if spec.builtin {
            return !self.denied.contains(name);
        }
        self.allowed
            .as_ref()
            .is_none_or(|allowed| allowed.contains(name))
            && !self.denied.contains(name)
            && (self.tags.is_empty() || spec.tags.iter().any(|tag| self.tags.contains(tag)))
            && (self.prefixes.is_empty()
                || self.prefixes.iter().any(|prefix| name.starts_with(prefix)))
    }
}

/// # Views
impl ToolManager {
    /// The same manager, narrowed. It shares the tools, guards and limits, and follows additions and
    /// removals. A tool outside the view cannot be called through it, not even by another tool.
    ///
    /// ```
    /// # use tooldef::{DynamicTool, ToolManager, View};
    /// # let tool = |name| DynamicTool::text(name, "A tool.", |text, _| async move { Ok(text) });
    /// # let tools = ToolManager::builder().tool(tool("read_file")).tool(tool("delete_file")).build()?;
    /// let careful = tools.view(View::new().deny(["delete_file"]))?;
    /// assert!(careful.get("delete_file").is_none());
    /// # Ok::<(), tooldef::SetupError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a name, tag or prefix fits no tool, since a misspelt denial would expose one.
    pub fn view(&self, view: View) -> Result<Self, SetupError> {
        let snapshot = self.core.registry.snapshot();
        let specs = || snapshot.entries.iter().map(|entry| &*entry.tool.spec);
        let no_match = |what: &str, value: &str| {
            SetupError::new(
                SetupErrorKind::NoMatch,
                format!("no tool has the {what} `{value}`"),
            )
        };

        let names = view.allowed.iter().flatten().chain(&view.denied);
        let names = names.filter(|name| {
            snapshot
                .exact(name)
                .is_none_or(|entry| entry.name() != *name)
        });
        let tags = view
            .tags
            .iter()
            .filter(|tag| !specs().any(|spec| spec.tags.contains(tag)));
        let prefixes = view
            .prefixes
            .iter()
            .filter(|prefix| !specs().any(|spec| spec.name().starts_with(*prefix)));
        SetupError::if_any(
            names
                .map(|name| wording::no_such_tool(name, specs().map(ToolSpec::name)))
                .chain(tags.map(|tag| no_match("tag", tag)))
                .chain(prefixes.map(|prefix| no_match("prefix", prefix))),
        )?;
        Ok(Self {
            views: self.views.iter().cloned().chain([view]).collect(),
            ..self.clone()
        })
    }
}

/// # Views
impl Conversation {
    /// A handle to the same exchange, narrowed as by [`ToolManager::view`].
    ///
    /// # Errors
    ///
    /// If a name, tag or prefix fits no tool.
    pub fn view(&self, view: View) -> Result<Self, SetupError> {
        let manager = self.manager().view(view)?;
        Ok(self.clone().edit(|handle| handle.manager = manager))
    }
}
