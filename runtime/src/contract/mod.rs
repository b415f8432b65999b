//! What a manager's tools promise, as text to commit, and what a change to them breaks.
//!
//! ```
//! use tooldef::contract::Contract;
//! use tooldef::{ToolManager, tool};
//!
//! /// Get the forecast.
//! #[tool(name = "forecast", register = false)]
//! async fn before(#[arg(max = 16)] days: u8) {}
//!
//! /// Get the forecast.
//! #[tool(name = "forecast", register = false)]
//! async fn after(#[arg(max = 7)] days: u8) {}
//!
//! let lock_file = Contract::of(&ToolManager::builder().tool(BeforeTool).build()?).to_string();
//! let tools = ToolManager::builder().tool(AfterTool).build()?;
//!
//! let changes = Contract::of(&tools).changes_since(&lock_file.parse()?);
//! assert!(changes.is_breaking());
//! assert_eq!((changes[0].path(), changes[0].example()), ("days", Some(r#"{"days":16}"#)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! In a test, [`testing::assert_contract`](crate::testing::assert_contract) does all of this in one line.
//! [Contracts](crate::guide::contracts) says how changes are classed.

mod change;
mod compare;
mod demand;
mod entry;
mod error;
mod pattern;
mod same;
pub(crate) mod sample;
mod schemas;
pub(crate) mod shape;
mod subset;
mod text;
mod wording;

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::str::FromStr;

pub use change::{Change, ChangeKind, Changes};
pub use error::{ContractError, ContractErrorKind};

use crate::manager::ToolManager;
use entry::Entry;

/// The names, descriptions, schemas and safety settings of a set of tools.
///
/// It displays as the text of a lock file, and parses from it. The same tools always give the same text.
/// The [module](self) has an example.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contract {
    entries: Vec<Entry>,
}

impl Contract {
    /// The contract of the manager's tools, those that `visible_if` may hide included.
    pub fn of(tools: &ToolManager) -> Self {
        Self {
            entries: tools.list().iter().map(|spec| Entry::of(spec)).collect(),
        }
    }

    /// Reads a lock file.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is damaged, or has a later version. The error gives the path and the line.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, ContractError> {
        let path = path.as_ref();
        let bytes = std::fs::read(path).map_err(ContractError::unreadable);
        let text =
            bytes.and_then(|bytes| String::from_utf8(bytes).map_err(ContractError::not_utf8));
        text.and_then(|text| text.parse())
            .map_err(|error| error.in_file(path))
    }

    /// How these tools differ from the `saved` ones. The order of a schema's keys does not count.
    pub fn changes_since(&self, saved: &Self) -> Changes {
        // A name reaches its own tool before one that has it as an alias.
        let mut reached = HashMap::new();
        for (index, entry) in self.entries.iter().enumerate() {
            reached.extend(
                entry
                    .list("aliases")
                    .into_iter()
                    .map(|alias| (alias, index)),
            );
        }
        reached.extend(
            self.entries
                .iter()
                .enumerate()
                .map(|(index, entry)| (entry.name.as_str(), index)),
        );

        let mut changes = Changes::default();
        let mut successors = vec![false; self.entries.len()];
        for old in &saved.entries {
            let index = reached.get(old.name.as_str()).copied();
            let new = index.map(|index| &self.entries[index]);
            compare::tool(old, new, &mut changes);
            if let Some(index) = index
                && std::mem::replace(&mut successors[index], true)
            {
                // Two tools became one, whose definition is sent once.
                changes.added_bytes -= self.entries[index].bytes_sent();
            }
        }
        for (new, is_successor) in self.entries.iter().zip(successors) {
            if !is_successor {
                compare::added(new, &mut changes);
            }
        }
        changes
    }

    /// What a server has changed in a tool since it was pinned: whatever it writes itself, and
    /// nothing that we have set.
    #[cfg(feature = "mcp")]
    pub(crate) fn changes_by_server(&self, spec: &crate::tool::ToolSpec) -> Changes {
        let (new, mut changes) = (Entry::of(spec), Changes::default());
        match self.entries.iter().find(|old| old.name == new.name) {
            Some(old) => compare::tool(
                &old.without_local_settings(),
                Some(&new.without_local_settings()),
                &mut changes,
            ),
            None => compare::added(&new, &mut changes),
        }
        changes
    }
}

/// The text of a lock file.
impl fmt::Display for Contract {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::write(&self.entries))
    }
}

impl FromStr for Contract {
    type Err = ContractError;

    fn from_str(text: &str) -> Result<Self, ContractError> {
        text::read(text).map(|entries| Self { entries })
    }
}
