use tooldef::{tool, toolset};

struct Library(std::cell::Cell<u32>);

#[toolset]
impl Library {
    /// Search the catalogue.
    #[tool]
    fn search(&self) {}
}

fn main() {}
