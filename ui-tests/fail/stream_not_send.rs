use futures_util::stream::{self, Stream, StreamExt};
use tooldef::tool;

/// Count up.
#[tool]
fn count() -> impl Stream<Item = u32> {
    let step = std::rc::Rc::new(2);
    stream::iter(1..=3).map(move |n| n * *step)
}

fn main() {}
