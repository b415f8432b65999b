use tooldef::{tool, toolset};

struct Library;

#[toolset]
impl Library {
    /// Search the catalogue.
    #[tool]
    async fn search(&mut self) {}

    /// Search the catalogue.
    #[tool]
    async fn close(self) {}
}

fn main() {}
