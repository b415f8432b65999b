use futures_util::stream::{self, Stream};
use tooldef::tool;

struct Hits;

/// Search the catalogue.
#[tool]
fn search() -> impl Stream<Item = Hits> {
    stream::iter([Hits])
}

fn main() {}
