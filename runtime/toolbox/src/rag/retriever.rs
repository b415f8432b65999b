//! What a retrieval pipeline is made of.

use std::error::Error;
use std::fmt;
use std::ops::RangeInclusive;
use std::pin::Pin;
use std::sync::Arc;

use tooldef::ToolError;

pub(crate) type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Why a [`Retriever`] or a [`Reranker`] failed: any error, or a message.
pub type RetrieveError = Box<dyn Error + Send + Sync>;

/// Finds the passages that bear on a query.
///
/// ```
/// use tooldef_toolbox::rag::{Passage, Rag, RetrieveError, Retriever};
///
/// struct Wiki;
///
/// impl Retriever for Wiki {
///     async fn retrieve(&self, query: &str, top_k: usize) -> Result<Vec<Passage>, RetrieveError> {
///         // Ask a vector store or a search engine.
///         Ok(vec![Passage::new("handbook.pdf", "Leave is 25 days.").with_page(7)])
///     }
/// }
///
/// let tool = Rag::new(Wiki);
/// ```
pub trait Retriever: Send + Sync + 'static {
    /// At most `top_k` passages, the best first.
    ///
    /// # Errors
    ///
    /// If there was no search: an empty list tells a model that nothing matches.
    fn retrieve(
        &self,
        query: &str,
        top_k: usize,
    ) -> impl Future<Output = Result<Vec<Passage>, RetrieveError>> + Send;

    /// The same, with a sentence for the model if the search was worse than usual. By default there is none.
    ///
    /// # Errors
    ///
    /// As for [`retrieve`](Self::retrieve).
    fn retrieve_with_note(
        &self,
        query: &str,
        top_k: usize,
    ) -> impl Future<Output = Result<Retrieval, RetrieveError>> + Send {
        async move { self.retrieve(query, top_k).await.map(Retrieval::new) }
    }
}

impl<R: Retriever> Retriever for Arc<R> {
    fn retrieve(
        &self,
        query: &str,
        top_k: usize,
    ) -> impl Future<Output = Result<Vec<Passage>, RetrieveError>> + Send {
        R::retrieve(self, query, top_k)
    }

    fn retrieve_with_note(
        &self,
        query: &str,
        top_k: usize,
    ) -> impl Future<Output = Result<Retrieval, RetrieveError>> + Send {
        R::retrieve_with_note(self, query, top_k)
    }
}

/// Judges a few candidates more closely than a search can, as a cross-encoder does.
///
/// ```
/// use tooldef_toolbox::rag::{Library, Passage, Reranker, RetrieveError};
///
/// struct CurrentFirst;
///
/// impl Reranker for CurrentFirst {
///     async fn rerank(&self, _: &str, mut found: Vec<Passage>) -> Result<Vec<Passage>, RetrieveError> {
///         found.sort_by_key(|passage| passage.source().starts_with("archive/"));
///         Ok(found)
///     }
/// }
///
/// let builder = Library::builder().reranker(CurrentFirst);
/// ```
pub trait Reranker: Send + Sync + 'static {
    /// The candidates that are worth keeping, the best first.
    ///
    /// # Errors
    ///
    /// If they could not be judged. A [`Library`](super::Library) then keeps its own order, and says so.
    fn rerank(
        &self,
        query: &str,
        candidates: Vec<Passage>,
    ) -> impl Future<Output = Result<Vec<Passage>, RetrieveError>> + Send;
}

/// Passages, and perhaps a note on how they were found.
///
/// ```
/// use tooldef_toolbox::rag::{Passage, Retrieval};
///
/// let found = Retrieval::new(vec![Passage::new("leave.md", "Leave is 25 days.")])
///     .with_note("The archive is down, and was not searched.");
/// assert_eq!(found.passages()[0].source(), "leave.md");
/// ```
#[derive(Clone, Debug, Default)]
pub struct Retrieval {
    passages: Vec<Passage>,
    note: Option<String>,
}

impl Retrieval {
    /// These passages, the best first, with no note.
    pub fn new(passages: Vec<Passage>) -> Self {
        Self {
            passages,
            note: None,
        }
    }

    /// Sets a sentence that the model reads after the passages.
    #[must_use]
    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.note = Some(note.into());
        self
    }

    /// The passages, the best first.
    pub fn passages(&self) -> &[Passage] {
        &self.passages
    }

    /// How the search was worse than usual, if it was.
    pub fn note(&self) -> Option<&str> {
        self.note.as_deref()
    }

    /// The passages, without the note.
    pub fn into_passages(self) -> Vec<Passage> {
        self.passages
    }
}

/// The object-safe twin of [`Retriever`], as a tool needs it.
pub(crate) trait Retrieve: Send + Sync {
    fn passages<'a>(
        &'a self,
        query: &'a str,
        top_k: usize,
    ) -> BoxFuture<'a, Result<Retrieval, ToolError>>;
}

impl<R: Retriever> Retrieve for R {
    fn passages<'a>(
        &'a self,
        query: &'a str,
        top_k: usize,
    ) -> BoxFuture<'a, Result<Retrieval, ToolError>> {
        Box::pin(async move {
            // Converted, the error is one that the host can mask.
            let found = self.retrieve_with_note(query, top_k).await;
            let mut found = found.map_err(ToolError::from)?;
            found.passages.truncate(top_k);
            Ok(found)
        })
    }
}

/// The object-safe twin of [`Reranker`].
pub(super) trait Rerank: Send + Sync {
    fn order<'a>(
        &'a self,
        query: &'a str,
        candidates: Vec<Passage>,
    ) -> BoxFuture<'a, Result<Vec<Passage>, RetrieveError>>;
}

impl<R: Reranker> Rerank for R {
    fn order<'a>(
        &'a self,
        query: &'a str,
        candidates: Vec<Passage>,
    ) -> BoxFuture<'a, Result<Vec<Passage>, RetrieveError>> {
        Box::pin(self.rerank(query, candidates))
    }
}

/// A piece of a document.
///
/// It displays as a model reads it: a line that says where it is from, then up to 8 KiB of its text.
///
/// ```
/// use tooldef_toolbox::rag::Passage;
///
/// let passage = Passage::new("terms.pdf", "A refund takes five days.").with_page(3);
/// assert_eq!(passage.to_string(), "terms.pdf, page 3\nA refund takes five days.");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Passage {
    source: String,
    text: String,
    heading: Option<String>,
    lines: Option<RangeInclusive<usize>>,
    page: Option<u32>,
}

impl Passage {
    /// Text from `source`, which is a path, a URL or any other name to cite.
    pub fn new(source: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            source: source.into(),
            text: text.into(),
            heading: None,
            lines: None,
            page: None,
        }
    }

    /// Sets the heading that it stands under.
    #[must_use]
    pub fn with_heading(mut self, heading: impl Into<String>) -> Self {
        self.heading = Some(heading.into()).filter(|heading| !heading.is_empty());
        self
    }

    /// Sets its lines in the source, counted from 1.
    #[must_use]
    pub fn with_lines(mut self, lines: RangeInclusive<usize>) -> Self {
        self.lines = Some(lines);
        self
    }

    /// Sets its page in the source.
    #[must_use]
    pub fn with_page(mut self, page: u32) -> Self {
        self.page = Some(page);
        self
    }

    /// The document's name.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The whole text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The heading that it stands under. A library gives the path to it, as in `Leave > Illness`.
    pub fn heading(&self) -> Option<&str> {
        self.heading.as_deref()
    }

    /// Its lines in the source, counted from 1.
    pub fn lines(&self) -> Option<RangeInclusive<usize>> {
        self.lines.clone()
    }

    /// Its page in the source.
    pub fn page(&self) -> Option<u32> {
        self.page
    }

    /// What a search looks at. The source and the headings often name what the text leaves unsaid.
    pub(super) fn searchable(&self) -> String {
        let name = self.source.rsplit_once('.');
        let name = name.map_or(&*self.source, |(stem, _)| stem);
        let heading = self.heading().unwrap_or_default();
        format!("{name} {heading}\n{}", self.text)
    }
}

impl fmt::Display for Passage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let label = |text: &str| clipped(text, 500).replace(char::is_control, " ");
        f.write_str(&label(&self.source))?;
        if let Some(page) = self.page {
            write!(f, ", page {page}")?;
        }
        match self.lines().map(RangeInclusive::into_inner) {
            Some((first, last)) if first == last => write!(f, ", line {first}")?,
            Some((first, last)) => write!(f, ", lines {first}-{last}")?,
            None => {}
        }
        if let Some(heading) = &self.heading {
            write!(f, ", {}", label(heading))?;
        }
        write!(f, "\n{}", clipped(&self.text, 8 * 1024))
    }
}

fn clipped(text: &str, bytes: usize) -> String {
    match text.floor_char_boundary(bytes) {
        end if end < text.len() => format!("{}… (cut)", &text[..end]),
        _ => text.to_owned(),
    }
}
