//! Which of a server's tools are in the manager.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;

use super::Remote;
use crate::printable::Printable;
use crate::{AnyTool, ToolManager};

/// A server's tool that could not be added to the manager, or a name in a setting that fits none.
///
/// ```
/// fn warn(connection: &tooldef::mcp::Connection) {
///     for skipped in connection.skipped() {
///         eprintln!("{}: {skipped}", connection.name());
///     }
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skipped {
    name: String,
    reason: String,
}

impl Skipped {
    /// The server's name for the tool; empty if it gave none.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What is wrong with it.
    pub fn reason(&self) -> &str {
        &self.reason
    }
}

/// One line that is safe on a terminal.
impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "skipped the tool `{}`: {}",
            Printable(&self.name),
            Printable(&self.reason)
        )
    }
}

#[derive(Default)]
pub(super) struct Catalog {
    /// By the server's name for each.
    added: BTreeMap<String, Added>,
    pub(super) skipped: Vec<Skipped>,
}

struct Added {
    local_name: String,
    entry: Value,
}

impl Catalog {
    pub(super) fn names(&self) -> Vec<String> {
        self.added
            .values()
            .map(|tool| tool.local_name.clone())
            .collect()
    }

    pub(super) fn clear(&mut self, tools: &ToolManager) {
        _ = tools.update(self.names(), Vec::new());
        self.added.clear();
    }

    /// Brings the manager in line with a listing. A tool that has not changed is left alone.
    pub(super) fn update(
        &mut self,
        remote: &Remote,
        tools: &ToolManager,
        entries: Vec<Value>,
        make: impl Fn(&str, &Value) -> Result<AnyTool, String>,
    ) {
        let (mut listed, mut skipped) = (BTreeMap::new(), Vec::new());
        let mut skip = |name: &str, reason: String| {
            skipped.push(Skipped {
                name: name.to_owned(),
                reason,
            })
        };
        // A misspelt denial would let the tool in unnoticed.
        for name in &remote.denied {
            if !entries.iter().any(|entry| entry["name"] == **name) {
                skip(
                    name,
                    "it is to be denied, but the server has no tool of exactly this name, so nothing is".into(),
                );
            }
        }
        for name in &remote.background {
            if !entries.iter().any(|entry| entry["name"] == **name) {
                skip(
                    name,
                    "it is to run in the background, but the server has no such tool".into(),
                );
            }
        }
        for entry in entries {
            let name = entry["name"].as_str().unwrap_or_default().to_owned();
            if remote.denied.contains(&name)
                || remote
                    .allowed
                    .as_ref()
                    .is_some_and(|allowed| !allowed.contains(&name))
            {
                continue;
            }
            if is_for_apps_only(&entry) {
                continue;
            }
            match (name.is_empty(), listed.contains_key(&name)) {
                (true, _) => skip("", "it has no name".into()),
                (_, true) => skip(&name, "the server lists it twice".into()),
                _ => _ = listed.insert(name, entry),
            }
        }
        for name in remote.allowed.iter().flatten() {
            if !listed.contains_key(name) && !remote.denied.contains(name) {
                skip(
                    name,
                    "it is allowed, but the server has no such tool for a model".into(),
                );
            }
        }

        for (_, gone) in self
            .added
            .extract_if(.., |name, _| !listed.contains_key(name))
        {
            tools.remove(&gone.local_name);
        }
        for (name, entry) in listed {
            if let Err(reason) = self.put(tools, &name, entry, &make) {
                skip(&name, reason);
            }
        }
        for tool in skipped.iter().filter(|tool| !self.skipped.contains(tool)) {
            tracing::warn!(server = remote.name, "{tool}");
        }
        self.skipped = skipped;
    }

    fn put(
        &mut self,
        tools: &ToolManager,
        name: &str,
        entry: Value,
        make: impl Fn(&str, &Value) -> Result<AnyTool, String>,
    ) -> Result<(), String> {
        if self.added.get(name).is_some_and(|tool| tool.entry == entry) {
            return Ok(());
        }
        let former = self.added.remove(name).map(|tool| tool.local_name);
        let added = make(name, &entry).and_then(|tool| {
            let local_name = tool.spec.name().to_owned();
            tools
                .update(&former, vec![tool])
                .map_err(|error| error.to_string())?;
            Ok(Added { local_name, entry })
        });
        if let (Err(_), Some(former)) = (&added, former) {
            tools.remove(&former);
        }
        self.added.insert(name.to_owned(), added?);
        Ok(())
    }
}

/// Such a tool is for the buttons of a server's own page.
fn is_for_apps_only(entry: &Value) -> bool {
    let audience = entry["_meta"]["ui"]["visibility"].as_array();
    audience.is_some_and(|audience| !audience.contains(&"model".into()))
}
