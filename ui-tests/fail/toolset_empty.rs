use tooldef::toolset;

struct Library;

#[toolset]
impl Library {
    /// Search the catalogue.
    pub async fn search(&self) {}
}

fn main() {}
