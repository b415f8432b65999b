#![deny(warnings)]

use tooldef::{Tool, Toolset, tool, toolset};

trait Catalogue {
    type Count;
    async fn count(&self, shelf: &str, most: Option<Self::Count>) -> Self::Count;
}

struct Library;

#[toolset]
impl Catalogue for Library {
    #![allow(unused_variables)]

    type Count = u8;

    /// Count the books.
    #[tool]
    async fn count(&self, shelf: &str, #[arg(max = 9)] most: Option<Self::Count>) -> Self::Count {
        0
    }
}

fn main() {
    assert_eq!(Library.into_tools()[0].spec().name(), "count");
}
