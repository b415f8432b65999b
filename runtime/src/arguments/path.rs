//! Where a value is in the arguments.

use std::fmt::Write;
use std::rc::Rc;

use super::quote::quote_str;

/// One step from a value to a part of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Step {
    Key(Rc<str>),
    Index(usize),
}

/// Writes a path as `items[1].quantity`. A key that is long or not a plain word is quoted: `labels["a b"]`.
pub(super) fn render<'a>(steps: impl IntoIterator<Item = &'a Step>, max_quoted: usize) -> String {
    let is_word = |key: &str| {
        (1..=max_quoted.max(64)).contains(&key.len())
            && key
                .chars()
                .all(|c| c.is_alphanumeric() || "_-$@".contains(c))
    };
    let mut path = String::new();
    for step in steps {
        _ = match step {
            Step::Index(index) => write!(path, "[{index}]"),
            Step::Key(key) if !is_word(key) => write!(path, "[{}]", quote_str(key, max_quoted)),
            Step::Key(key) if path.is_empty() => write!(path, "{key}"),
            Step::Key(key) => write!(path, ".{key}"),
        };
    }
    path
}
