#![deny(warnings)]

use tooldef::{Tool, Toolset, tool, toolset};

struct Library;

#[toolset]
impl Library {
    /// Never compiled.
    #[cfg(false)]
    #[tool]
    async fn absent(&self, gone: Missing) {}

    /// A tool only sometimes.
    #[cfg_attr(true, tool(name = "lend"))]
    async fn sometimes(&self, #[cfg(false)] gone: Missing) {}
}

struct Closed;

#[toolset]
impl Closed {
    /// Never compiled.
    #[tool]
    #[cfg(false)]
    async fn absent(&self) {}
}

fn main() {
    let tools = Library.into_tools();
    assert_eq!((tools.len(), tools[0].spec().name()), (1, "lend"));
    assert!(Closed.into_tools().is_empty());
}
