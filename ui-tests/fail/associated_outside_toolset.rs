use tooldef::tool;

struct Library;

impl Library {
    /// Open a library.
    #[tool]
    fn open() -> Self {
        Self
    }
}

fn main() {}
