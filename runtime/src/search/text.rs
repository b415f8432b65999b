//! The ranking of tool search, for any texts.

use std::fmt;

use super::lexical::{Field, Lexical};

/// Ranks a fixed list of texts by the words that they share with a query.
///
/// This is the BM25 of [`ToolManager::search`](crate::ToolManager::search), with its stemming and
/// its handling of scripts, for a tool that searches something of its own. It does not keep the texts.
///
/// ```
/// let passages = ["Refunds take five days.", "We ship on Mondays.", "Shipping is free."];
/// let index = tooldef::TextIndex::new(passages);
/// let (position, _score) = index.search("is shipping free?", 2)[0];
/// assert_eq!(passages[position], "Shipping is free.");
/// ```
pub struct TextIndex(Lexical);

impl TextIndex {
    /// Indexes the texts, in time linear in their length.
    pub fn new(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let owners: Vec<_> = texts.into_iter().collect();
        let texts: Vec<&str> = owners.iter().map(AsRef::as_ref).collect();
        Self(Lexical::new(
            texts.chunks(1).map(|text| [Field::new(text, 1.0)]),
        ))
    }

    /// The position and score of the `limit` best texts, best first; ties keep their order.
    ///
    /// The best scores 1. A text that shares no telling word with the query is left out.
    pub fn search(&self, query: &str, limit: usize) -> Vec<(usize, f32)> {
        super::best(
            self.0.scores(query).into_iter().enumerate().collect(),
            limit,
        )
    }
}

impl fmt::Debug for TextIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TextIndex").finish_non_exhaustive()
    }
}
