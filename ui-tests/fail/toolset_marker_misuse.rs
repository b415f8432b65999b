use tooldef::{tool, toolset};

struct Library;

#[toolset]
impl Library {
    /// Search the catalogue.
    #[tool = "find"]
    async fn search(#[state] &self) {}

    /// Browse the shelves.
    #[tool(crate = tooldef)]
    async fn browse(&self) {}
}

fn main() {}
