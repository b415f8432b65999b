use tooldef::{tool, toolset};

struct Library<'a>(&'a str);

#[toolset]
impl<'a> Library<'a> {
    /// Search the catalogue.
    #[tool]
    async fn search(&self) {}
}

struct Archive<'a>(&'a str);

#[toolset]
impl Archive<'_> {
    /// Search the archive.
    #[tool]
    async fn search(&self) {}
}

fn main() {}
