//! What a search engine is asked, and what it answers.

use std::pin::Pin;
use std::sync::Arc;

use tooldef::ToolError;

pub(super) const TOP_K: usize = 5;
pub(super) const NO_REGION: &str = "wt-wt";

/// A search engine.
///
/// ```
/// use tooldef::ToolError;
/// use tooldef_toolbox::web_search::{Backend, Hit, Query, WebSearch};
///
/// struct Intranet;
///
/// impl Backend for Intranet {
///     async fn search(&self, query: &Query) -> Result<Vec<Hit>, ToolError> {
///         // Ask the engine for `query.text()`.
///         Ok(vec![Hit::new("Leave", "https://wiki.example/leave").with_snippet("25 days a year.")])
///     }
/// }
///
/// let tool = WebSearch::new(Intranet);
/// ```
pub trait Backend: Send + Sync + 'static {
    /// The hits, the best first. The tool drops repeats and those past [`Query::top_k`].
    ///
    /// # Errors
    ///
    /// If the engine did not search: an empty list tells a model that nothing matches. Use
    /// [`ToolError::transient`] for what may pass.
    fn search(&self, query: &Query) -> impl Future<Output = Result<Vec<Hit>, ToolError>> + Send;
}

impl<B: Backend> Backend for Arc<B> {
    fn search(&self, query: &Query) -> impl Future<Output = Result<Vec<Hit>, ToolError>> + Send {
        B::search(self, query)
    }
}

type Searching<'a> = Pin<Box<dyn Future<Output = Result<Vec<Hit>, ToolError>> + Send + 'a>>;

/// The object-safe twin of [`Backend`].
pub(super) trait Search: Send + Sync {
    fn hits<'a>(&'a self, query: &'a Query) -> Searching<'a>;
}

impl<B: Backend> Search for B {
    fn hits<'a>(&'a self, query: &'a Query) -> Searching<'a> {
        Box::pin(self.search(query))
    }
}

/// One search.
///
/// ```
/// use tooldef_toolbox::web_search::Query;
///
/// let query = Query::new("green tea").with_top_k(3);
/// assert_eq!((query.top_k(), query.region()), (3, "wt-wt"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Query {
    text: String,
    top_k: usize,
    region: String,
}

impl Query {
    /// A search for 5 hits in the whole world.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            top_k: TOP_K,
            region: NO_REGION.to_owned(),
        }
    }

    /// The same for another number of hits.
    #[must_use]
    pub fn with_top_k(mut self, hits: usize) -> Self {
        self.top_k = hits;
        self
    }

    /// The same in another [region](Self::region).
    #[must_use]
    pub fn with_region(mut self, region: impl Into<String>) -> Self {
        self.region = region.into();
        self
    }

    /// What to search for.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// How many hits are wanted.
    pub fn top_k(&self) -> usize {
        self.top_k
    }

    /// A country and a language as DuckDuckGo writes them, such as `us-en`; `wt-wt` for none.
    pub fn region(&self) -> &str {
        &self.region
    }

    /// The text, with quotes round each word that begins with one of an engine's command signs.
    pub(super) fn without_commands(&self, signs: &[char]) -> String {
        let quoted = |word: &str| {
            if word.starts_with(signs) {
                format!("'{word}'")
            } else {
                word.to_owned()
            }
        };
        // Python, and so SearXNG, also splits at some control codes.
        let words = self
            .text
            .split(|c: char| c.is_whitespace() || c.is_control());
        let words: Vec<_> = words.filter(|word| !word.is_empty()).map(quoted).collect();
        words.join(" ")
    }
}

/// One page that a search found. [`Backend`] has an example.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hit {
    title: String,
    url: String,
    snippet: String,
}

impl Hit {
    /// A hit with no snippet. The tool drops one whose URL is not `http` or `https`.
    pub fn new(title: impl Into<String>, url: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            url: url.into(),
            snippet: String::new(),
        }
    }

    /// The same with a few lines from the page, as plain text.
    #[must_use]
    pub fn with_snippet(mut self, snippet: impl Into<String>) -> Self {
        self.snippet = snippet.into();
        self
    }

    /// The page's title.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// The page's own address.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// A few lines from the page, or nothing.
    pub fn snippet(&self) -> &str {
        &self.snippet
    }
}
