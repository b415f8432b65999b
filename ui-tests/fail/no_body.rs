use tooldef::tool;

pub trait Catalogue {
    /// Count the books.
    #[tool]
    fn count() -> u32;
}

fn main() {}
