//! Passages from documents: the tool [`Rag`], over a [`Library`] or any other [`Retriever`].
//!
//! [files-reading-and-writing]: crate::files#reading-and-writing
//!
#![doc = include_str!("../../docs/rag.md")]

mod chunk;
mod folder;
mod library;
mod patience;
mod retriever;
mod settings;
mod vectors;

use std::fmt;

use tooldef::{AnyTool, ToolError, Toolset, toolset};

pub use library::{Library, LibraryBuilder};
pub(crate) use retriever::{BoxFuture, Retrieve};
pub use retriever::{Passage, Reranker, Retrieval, RetrieveError, Retriever};
pub(crate) use settings::from_settings;

/// The most passages that a model can ask for, unless the host's default is more.
const MOST_PASSAGES: usize = 20;

/// The tool `rag`: the passages that best answer a query, numbered and with their sources.
///
/// ```
/// use tooldef_toolbox::rag::{Library, Rag};
///
/// let library = Library::builder().text("returns.md", "A refund takes five days.").build()?;
/// let rag = Rag::new(library).about("the shop's terms").top_k(2);
/// let tools = tooldef::ToolManager::builder().toolset(rag).build()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Rag {
    retriever: Box<dyn Retrieve>,
    top_k: usize,
    about: Option<String>,
}

impl Rag {
    /// The tool over a [`Library`], or over a pipeline of your own.
    pub fn new(retriever: impl Retriever) -> Self {
        Self {
            retriever: Box::new(retriever),
            top_k: 4,
            about: None,
        }
    }

    /// How many passages a call returns unless it says otherwise; 4 by default, and at least 1.
    #[must_use]
    pub fn top_k(mut self, passages: usize) -> Self {
        self.top_k = passages.max(1);
        self
    }

    /// Says in the tool's description what the documents are, so that a model knows when to search them.
    #[must_use]
    pub fn about(mut self, documents: impl Into<String>) -> Self {
        self.about = Some(documents.into());
        self
    }

    fn most_passages(&self) -> usize {
        MOST_PASSAGES.max(self.top_k)
    }
}

impl fmt::Debug for Rag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rag")
            .field("top_k", &self.top_k)
            .field("about", &self.about)
            .finish_non_exhaustive()
    }
}

impl Toolset for Rag {
    fn into_tools(self) -> Vec<AnyTool> {
        let (usual, most) = (self.top_k, self.most_passages());
        let mut more = format!("At most {most} passages; by default {usual}.");
        if let Some(about) = &self.about {
            more = format!("{more} The documents: {about}");
        }
        let finish = |tool: AnyTool| {
            tool.map_spec(|spec| {
                let description = format!("{} {more}", spec.description());
                spec.with_description(description)
            })
        };
        Methods(self).into_tools().into_iter().map(finish).collect()
    }
}

struct Methods(Rag);

#[toolset]
impl Methods {
    /// Search the documents, and get the most relevant passages with their sources.
    #[tool(read_only, tags = ["documents", "search"])]
    async fn rag(
        &self,
        /// A question, or words that the passage would contain.
        #[arg(max_len = 2000)]
        query: &str,
        /// How many passages.
        #[arg(min = 1, alias = "num_results")]
        top_k: Option<usize>,
    ) -> Result<String, ToolError> {
        if query.trim().is_empty() {
            return Err(ToolError::new("The query is empty. Say what to look for."));
        }
        let rag = &self.0;
        let top_k = top_k.unwrap_or(rag.top_k).min(rag.most_passages());
        let found = rag.retriever.passages(query, top_k).await?;
        let entries =
            (found.passages().iter().zip(1..)).map(|(passage, n)| format!("[{n}] {passage}"));
        let mut parts: Vec<_> = entries.collect();
        if parts.is_empty() {
            parts.push("No passage matches. Try other words.".into());
        }
        parts.extend(found.note().map(|note| format!("({note})")));
        Ok(parts.join("\n\n"))
    }
}
