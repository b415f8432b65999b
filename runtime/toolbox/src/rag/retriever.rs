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
    fn retrieve(
        &self,
        query: &str,
        top_k: usize,
    ) -> impl Future<Output = Result<Vec<Passage>, RetrieveError>> + Send;

    /// The same, with a sentence for the model if the search was worse than usual. By default there is none.
    fn retrieve_with_note(
        &self,
        query: &str,
        top_k: usize,
    ) -> impl Future<Output = Result<(Vec<Passage>, Option<String>), RetrieveError>> + Send {
        async move { Ok((self.retrieve(query, top_k).await?, None)) }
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
    ) -> impl Future<Output = Result<(Vec<Passage>, Option<String>), RetrieveError>> + Send {
        R::retrieve_with_note(self, query, top_k)
    }
}

/// Judges a few candidates more closely than a search can, as a cross-encoder does.
pub trait Reranker: Send + Sync + 'static {
    /// The candidates that are worth keeping, the best first.
    fn rerank(
        &self,
        query: &str,
        candidates: Vec<Passage>,
    ) -> impl Future<Output = Result<Vec<Passage>, RetrieveError>> + Send;
}

/// Passages, and a note on how they were found.
type Retrieved = (Vec<Passage>, Option<String>);

/// The object-safe twin of [`Retriever`], as a tool needs it.
pub(crate) trait Retrieve: Send + Sync {
    fn passages<'a>(
        &'a self,
        query: &'a str,
        top_k: usize,
    ) -> BoxFuture<'a, Result<Retrieved, ToolError>>;
}

impl<R: Retriever> Retrieve for R {
    fn passages<'a>(
        &'a self,
        query: &'a str,
        top_k: usize,
    ) -> BoxFuture<'a, Result<Retrieved, ToolError>> {
        Box::pin(async move {
            // Converted, the error is one that the host can mask.
            let found = self.retrieve_with_note(query, top_k).await;
            let (mut passages, note) = found.map_err(ToolError::from)?;
            passages.truncate(top_k);
            Ok((passages, note))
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
