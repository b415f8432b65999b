//! The embedded retriever.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use tooldef::{EmbedError, Embedder, TextIndex};

use super::folder::Harvest;
use super::patience::Patience;
use super::retriever::Rerank;
use super::vectors::{Vectors, best_first};
use super::{Passage, Reranker, Retrieval, RetrieveError, Retriever, chunk};
use crate::charset::FolderEncoding;

/// The fewest candidates that are fused or reranked.
const CANDIDATES: usize = 20;
/// The usual constant of reciprocal rank fusion.
const FUSION: f32 = 60.0;

const WORDS_ALONE: &str =
    "Search by meaning is not available now, so this search went by words alone. Try synonyms too.";
const NOT_RERANKED: &str =
    "The reranker is not available now, so the best passage may not be first.";

/// Documents in memory, cut into passages and searched with BM25.
///
/// With an [`Embedder`], that ranking is fused with one by meaning, and a [`Reranker`] has the last
/// word. If either fails or takes over 20 seconds, the search does without it and says so. After two
/// timeouts in a row, searches wait only half a second for it.
///
/// ```no_run
/// use tooldef_toolbox::rag::Library;
///
/// let library = Library::builder().folder("handbook").build()?;
/// for (path, cause) in library.skipped() {
///     eprintln!("{} is left out: {cause}", path.display());
/// }
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Library {
    passages: Arc<[Passage]>,
    index: TextIndex,
    vectors: Option<Vectors>,
    reranker: Option<Box<dyn Rerank>>,
    embedder_patience: Patience,
    reranker_patience: Patience,
    skipped: Vec<(PathBuf, String)>,
}

/// What a [`Library`] is made from.
///
/// ```
/// use tooldef_toolbox::rag::Library;
///
/// let library = Library::builder()
///     .text("leave.md", "Everyone has 25 days of leave.")
///     .text("pay.md", "Pay comes on the 20th.")
///     .chunk_size(500)
///     .build()?;
/// assert_eq!(library.passages().len(), 2);
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use]
pub struct LibraryBuilder {
    folders: Vec<PathBuf>,
    texts: Vec<(String, String)>,
    encoding: Option<String>,
    chunk_size: usize,
    vectors: Option<Vectors>,
    reranker: Option<Box<dyn Rerank>>,
}

impl LibraryBuilder {
    /// Adds the text and Markdown files under a folder, but for hidden ones and links.
    pub fn folder(mut self, path: impl Into<PathBuf>) -> Self {
        self.folders.push(path.into());
        self
    }

    /// Adds one document. It is read as Markdown if `source` ends in `.md`.
    pub fn text(mut self, source: impl Into<String>, text: impl Into<String>) -> Self {
        self.texts.push((source.into(), text.into()));
        self
    }

    /// Names the encoding of files that have no byte order mark, such as `"utf-16le"` or
    /// `"windows-1251"`. By default it is detected, and a file with a NUL byte is left out.
    pub fn encoding(mut self, label: impl Into<String>) -> Self {
        self.encoding = Some(label.into());
        self
    }

    /// The most characters in a passage; 1,000 by default, and at least 50.
    pub fn chunk_size(mut self, characters: usize) -> Self {
        self.chunk_size = characters.max(50);
        self
    }

    /// Searches by meaning too. The first search, or [`Library::embed`], starts embedding the passages.
    pub fn embedder(mut self, embedder: impl Embedder) -> Self {
        self.vectors = Some(Vectors::new(embedder));
        self
    }

    /// Has the best candidates reordered: four for each passage that is wanted, and at least 20.
    pub fn reranker(mut self, reranker: impl Reranker) -> Self {
        self.reranker = Some(Box::new(reranker));
        self
    }

    /// Reads and indexes the documents. This blocks.
    ///
    /// # Errors
    ///
    /// If the encoding is unknown, a folder cannot be read, or there is no text at all or over
    /// 256 MiB of it. A single file that cannot be read is listed in [`Library::skipped`].
    pub fn build(self) -> io::Result<Library> {
        let mut harvest = Harvest::default();
        if let Some(label) = &self.encoding {
            harvest.encoding = FolderEncoding::parse(label)?;
        }
        for folder in &self.folders {
            harvest.gather(folder)?;
        }
        let passages: Arc<[Passage]> = (harvest.documents.into_iter().chain(self.texts))
            .flat_map(|(source, text)| chunk::passages(&source, &text, self.chunk_size))
            .collect();
        if passages.is_empty() {
            let cause = match (harvest.skipped.first(), self.folders.first()) {
                (Some((path, cause)), _) => format!("`{}` is left out: {cause}", path.display()),
                (_, Some(folder)) => format!(
                    "no .md, .txt or .rst file in `{}` has text",
                    folder.display()
                ),
                _ => "no text was added".to_owned(),
            };
            let message = format!("there is nothing to search; {cause}");
            return Err(io::Error::new(io::ErrorKind::InvalidData, message));
        }
        Ok(Library {
            index: TextIndex::new(passages.iter().map(Passage::searchable)),
            passages,
            vectors: self.vectors,
            reranker: self.reranker,
            embedder_patience: Patience::default(),
            reranker_patience: Patience::default(),
            skipped: harvest.skipped,
        })
    }
}

impl Library {
    /// A library with no documents yet.
    pub fn builder() -> LibraryBuilder {
        LibraryBuilder {
            folders: Vec::new(),
            texts: Vec::new(),
            encoding: None,
            chunk_size: 1000,
            vectors: None,
            reranker: None,
        }
    }

    /// Every passage, in the order of the documents.
    pub fn passages(&self) -> &[Passage] {
        &self.passages
    }

    /// The files that were left out, each with the cause.
    pub fn skipped(&self) -> impl ExactSizeIterator<Item = (&Path, &str)> {
        (self.skipped.iter()).map(|(path, cause)| (path.as_path(), cause.as_str()))
    }

    /// Embeds the passages now, so that no search waits for that. With no embedder it does nothing.
    ///
    /// # Errors
    ///
    /// If the embedder fails.
    pub async fn embed(&self) -> Result<(), EmbedError> {
        if let Some(vectors) = &self.vectors {
            vectors.of(&self.passages).await?;
        }
        Ok(())
    }
}

impl Retriever for Library {
    async fn retrieve(&self, query: &str, top_k: usize) -> Result<Vec<Passage>, RetrieveError> {
        Ok(self.retrieve_with_note(query, top_k).await?.into_passages())
    }

    async fn retrieve_with_note(
        &self,
        query: &str,
        top_k: usize,
    ) -> Result<Retrieval, RetrieveError> {
        let mut note = None;
        let limit = top_k.saturating_mul(4).max(CANDIDATES);
        let hits = self.index.search(query, limit);
        let mut ranking: Vec<usize> = hits.into_iter().map(|(at, _)| at).collect();
        if let Some(vectors) = &self.vectors {
            let nearest = vectors.nearest(query, &self.passages, limit);
            match self.embedder_patience.wait_for("embedder", nearest).await {
                Some(nearest) => ranking = fuse([ranking, nearest], limit),
                None => note = Some(WORDS_ALONE),
            }
        }
        let mut found: Vec<Passage> = ranking
            .iter()
            .map(|at| self.passages[*at].clone())
            .collect();
        if let Some(reranker) = self.reranker.as_ref().filter(|_| !found.is_empty()) {
            let reranked = reranker.order(query, found.clone());
            let reranked = self.reranker_patience.wait_for("reranker", reranked).await;
            if reranked.is_none() {
                note.get_or_insert(NOT_RERANKED);
            }
            found = reranked.unwrap_or(found);
        }
        found.truncate(top_k);
        let found = Retrieval::new(found);
        Ok(match note {
            Some(note) => found.with_note(note),
            None => found,
        })
    }
}

/// By rank, since the scores of BM25 and of a model have no common scale.
fn fuse(rankings: [Vec<usize>; 2], limit: usize) -> Vec<usize> {
    let mut scores = BTreeMap::new();
    for (rank, at) in rankings.iter().flat_map(|list| list.iter().enumerate()) {
        *scores.entry(*at).or_default() += 1.0 / (FUSION + 1.0 + rank as f32);
    }
    best_first(scores.into_iter().collect(), limit)
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Library")
            .field("passages", &self.passages.len())
            .field("skipped", &self.skipped)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for LibraryBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LibraryBuilder")
            .field("folders", &self.folders)
            .field("chunk_size", &self.chunk_size)
            .finish_non_exhaustive()
    }
}
