use tooldef::tool;

struct Library;

#[tool]
impl Library {
    /// Search the catalogue.
    #[tool]
    async fn search(&self) {}
}

fn main() {}
