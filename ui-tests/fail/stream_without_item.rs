use futures_util::stream::{self, Stream};
use tooldef::tool;

/// Count up.
#[tool]
fn count() -> impl Stream {
    stream::iter(1..=3)
}

fn main() {}
