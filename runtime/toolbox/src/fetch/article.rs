//! The main content of a page, as `dom_smoothie`, a port of Mozilla's Readability, finds it.

use dom_smoothie::{Config, Readability};

use crate::html::{self, Element};

/// It goes over the tree several times, and cannot be stopped.
const MAX_ELEMENTS: usize = 50_000;

/// `None` if the page is too large, or has no part that stands out.
pub(super) fn of(root: &Element) -> Option<Element> {
    if root.descendants(|_| true).nth(MAX_ELEMENTS).is_some() {
        return None;
    }
    let config = Config {
        // They name the language of a block of code.
        keep_classes: true,
        ..Config::default()
    };
    // Written anew from our tree, whose depth is bounded: its parser and its walks have no bound.
    let mut reader = Readability::new(root.to_html(), None, Some(config)).ok()?;
    if !reader.is_probably_readable() {
        return None;
    }
    Some(html::parse(&reader.parse().ok()?.content))
}
