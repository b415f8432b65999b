use tooldef::{tool, toolset};

struct Library;

#[toolset]
impl Library {
    /// Search the catalogue.
    #[tool]
    async fn search(&self) {}

    /// Browse the shelves.
    async fn browse(&self, #[arg(min = 1)] _page: u32) {}
}

fn main() {}
