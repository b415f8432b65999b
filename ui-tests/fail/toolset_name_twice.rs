use tooldef::{tool, toolset};

struct Library;

#[toolset]
impl Library {
    /// Search the catalogue.
    #[tool]
    async fn search(&self) {}

    /// Search the catalogue.
    #[tool(name = "search")]
    async fn browse(&self) {}
}

fn main() {}
