#![deny(dead_code)]

use tooldef::{Toolset, tool, toolset};

struct Library;

#[toolset]
impl Library {
    /// Search the catalogue.
    #[tool]
    async fn search(&self) {}
}

#[toolset(part = loans)]
impl Library {
    /// Lend a book.
    #[tool]
    async fn lend(&self) {}
}

fn main() {
    Library.into_tools();
}
