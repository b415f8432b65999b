//! Methods as tools: two libraries, each with its own shelves, offered side by side.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tooldef::{ToolError, ToolManager, Toolset, tool, toolset};

struct Library {
    /// Copies on the shelf, by title.
    copies: Mutex<BTreeMap<String, u32>>,
}

#[toolset]
impl Library {
    /// Find the titles that are on the shelf.
    #[tool(read_only)]
    async fn find(
        &self,
        /// Part of the title, in any case.
        words: &str,
    ) -> Vec<String> {
        let words = words.to_lowercase();
        let copies = self.copies();
        let found = copies
            .iter()
            .filter(|(title, left)| **left > 0 && title.to_lowercase().contains(&words));
        found.map(|(title, _)| title.clone()).collect()
    }

    /// Lend one copy of a book.
    #[tool]
    async fn lend(
        &self,
        /// The exact title.
        title: &str,
        /// How long the loan lasts.
        #[arg(default = 14, min = 1, max = 28)]
        days: u8,
    ) -> Result<String, ToolError> {
        match self.copies().get_mut(title) {
            Some(left @ 1..) => {
                *left -= 1;
                Ok(format!("Lent for {days} days."))
            }
            Some(_) => Err(ToolError::new("Every copy is out.")),
            None => Err(ToolError::new("This library has no such title.")),
        }
    }

    // Without `#[tool]`, a method stays out of the model's reach.
    fn copies(&self) -> MutexGuard<'_, BTreeMap<String, u32>> {
        self.copies.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with(titles: &[&str]) -> Self {
        let copies = titles.iter().map(|title| (title.to_string(), 1));
        Self {
            copies: Mutex::new(copies.collect()),
        }
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    // An `Arc` lets the program keep using an instance that the manager also holds.
    let town = Arc::new(Library::with(&["Hunger", "The Ice Palace"]));
    let tools = ToolManager::builder()
        .toolset(town.clone().prefixed("town"))
        .toolset(Library::with(&["Peer Gynt"]).prefixed("school"))
        .build()?;

    for (name, arguments) in [
        ("town_find", r#"{"words": "ice"}"#),
        ("town_lend", r#"{"title": "The Ice Palace"}"#),
        ("town_lend", r#"{"title": "The Ice Palace"}"#),
        ("school_lend", r#"{"title": "Peer Gynt", "days": 7}"#),
    ] {
        println!(
            "{name} {arguments}\n  {}",
            tools.call(name, arguments).await.text()
        );
    }
    println!("Left in town: {:?}", town.copies());
    Ok(())
}
