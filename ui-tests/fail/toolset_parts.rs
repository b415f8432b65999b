use tooldef::{tool, toolset};

struct Library<T>(T);

#[toolset(parts = [loans, fines], title = "Library", read_only, destructive)]
impl<T: tooldef::serde::Serialize> Library<T> {
    /// Shelve an item.
    #[tool(args_struct = ShelveArgs)]
    async fn shelve(&self) -> Vec<T> {
        Vec::new()
    }
}

#[toolset(part = loans, parts = [renewals], timeout = 5)]
impl<T> Library<T> {
    /// Lend a book.
    #[tool]
    async fn lend(&self) {}

    /// Take a book back.
    #[tool]
    async fn take_back(&self) {}
}

fn main() {}
