use tooldef::tool;

struct Library;

impl Library {
    /// Search the catalogue.
    #[tool]
    async fn search(&self, /** What to find. */ _query: &str) {}
}

fn main() {}
