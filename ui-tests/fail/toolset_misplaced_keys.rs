use tooldef::{tool, toolset};

struct Library;

#[toolset(prefix = "library")]
impl Library {
    /// Search the catalogue.
    #[tool(register = false, tool_struct = Search)]
    async fn search(&self) {}
}

fn main() {}
