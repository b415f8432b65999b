use tooldef::{tool, toolset};

struct Library;

#[toolset]
impl Library {
    /// Search the catalogue.
    #[tool]
    async fn search(&self) {}
}

#[toolset]
impl Library {
    /// Browse the shelves.
    #[tool]
    async fn browse(&self) {}
}

fn main() {}
