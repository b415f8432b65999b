//! `Report`: what a format changed in each tool, or cannot express.

use std::fmt;

use super::error::quote;

/// What a format changed in the tools' definitions, or could not express.
///
/// Rewrites that keep the meaning, such as inlining a reference, are not listed.
///
/// ```
/// use tooldef::format::ChangeKind;
/// use tooldef::{Format, ToolManager, tool};
///
/// /// Label a thing.
/// #[tool]
/// async fn label(labels: std::collections::BTreeMap<String, String>) {}
///
/// let tools = ToolManager::builder().tool(LabelTool).build()?;
/// let report = tools.report(Format::OPENAI_STRICT)?;
/// let change = &report.changes()[0];
/// assert_eq!((change.tool(), change.path(), change.kind()), ("label", "labels", ChangeKind::NotStrict));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report(Vec<Change>);

impl Report {
    /// Every change, in the order of the tools.
    pub fn changes(&self) -> &[Change] {
        &self.0
    }

    /// The changes to the tool with this registered name.
    pub fn for_tool<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Change> {
        self.0.iter().filter(move |change| change.tool == name)
    }

    /// Whether every tool goes out as it was written.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn add(&mut self, tool: &str, note: Note) {
        self.0.push(Change {
            tool: tool.to_owned(),
            note,
        });
    }
}

/// One change to a line.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|change| writeln!(f, "{change}"))
    }
}

/// One entry of a [`Report`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    tool: String,
    note: Note,
}

impl Change {
    /// The tool's registered name.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The parameter, such as `items[].quantity`. Empty for the tool as a whole.
    pub fn path(&self) -> &str {
        &self.note.path
    }

    /// What sort of change it is.
    pub fn kind(&self) -> ChangeKind {
        self.note.kind
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Note { kind, path, detail } = &self.note;
        let place = if path.is_empty() {
            String::new()
        } else {
            format!(", at `{path}`")
        };
        let what = match kind {
            ChangeKind::Renamed => "renamed",
            ChangeKind::Described => "moved into the description",
            ChangeKind::Reshaped => "reshaped",
            ChangeKind::Closed => "closed",
            ChangeKind::NotStrict => "not strict",
            ChangeKind::Omitted => "left out",
            ChangeKind::Refused => "cannot be sent",
        };
        f.write_str(&quote(&format!(
            "tool `{}`{place}: {what}: {detail}",
            self.tool
        )))
    }
}

/// What sort of change a format made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ChangeKind {
    /// The tool or parameter goes by another name, which is mapped back.
    Renamed,
    /// A keyword is given in words. It is still enforced.
    Described,
    /// The schema that is sent accepts more than the real one, which is still enforced.
    Reshaped,
    /// An object that took further keys takes only those it lists, as strict modes demand.
    Closed,
    /// The tool goes out without the strict flag.
    NotStrict,
    /// The format has no place for something, such as examples.
    Omitted,
    /// The tool cannot be sent at all, so `definitions` fails.
    Refused,
}

/// A change, before it is known which tool it belongs to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Note {
    kind: ChangeKind,
    path: String,
    detail: String,
}

impl Note {
    pub(super) fn new(kind: ChangeKind, path: &str, detail: impl Into<String>) -> Self {
        Self {
            kind,
            path: path.to_owned(),
            detail: detail.into(),
        }
    }
}
