//! Blends closeness in meaning into the lexical scores.

use std::collections::{HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use tokio::sync::{Mutex, OnceCell};

use super::document::Document;
use super::words::spaced;
use crate::tool::{BoxFuture, ToolSpec};

/// The rest of a score is closeness in meaning.
const LEXICAL_SHARE: f32 = 0.4;
/// The most texts in one request, and the most bytes in one text.
const BATCH: usize = 32;
const LONGEST_TEXT: usize = 4096;
/// An embedder that takes longer over one request has failed.
const PATIENCE: Duration = Duration::from_secs(30);

const UNEVEN: &str = "the vectors differ in length";

/// Why an [`Embedder`] failed: any error, or a message.
pub type EmbedError = Box<dyn std::error::Error + Send + Sync>;

/// Turns text into vectors that lie close when the texts mean much the same.
///
/// Give one to the manager's builder, and search goes by meaning as well as by words. The crate
/// `tooldef-toolbox` has one that runs locally. If an embedder fails, panics, or takes more than 30
/// seconds over a request, that search goes by words alone.
///
/// ```
/// use tooldef::{EmbedError, Embedder, ToolManager};
///
/// # async fn post_embeddings(texts: &[&str]) -> std::io::Result<Vec<Vec<f32>>> { Ok(vec![vec![1.0]; texts.len()]) }
/// struct Hosted;
///
/// impl Embedder for Hosted {
///     async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
///         Ok(post_embeddings(texts).await?)
///     }
/// }
///
/// let builder = ToolManager::builder().embedder(Hosted);
/// ```
pub trait Embedder: Send + Sync + 'static {
    /// One vector for each text, all of one length. They need not be normalised.
    ///
    /// A manager embeds each tool once, at most 32 in a request and 4 KiB of each.
    ///
    /// # Errors
    ///
    /// If the texts could not be embedded. That search then goes by words.
    fn embed(
        &self,
        texts: &[&str],
    ) -> impl Future<Output = Result<Vec<Vec<f32>>, EmbedError>> + Send;

    /// The vector of a query. Override this for a model that treats queries differently.
    ///
    /// # Errors
    ///
    /// As for [`embed`](Self::embed).
    fn embed_query(
        &self,
        query: &str,
    ) -> impl Future<Output = Result<Vec<f32>, EmbedError>> + Send {
        async move {
            self.embed(&[query])
                .await?
                .pop()
                .ok_or("no vector for the query".into())
        }
    }
}

/// The object-safe twin of [`Embedder`].
trait Embed: Send + Sync {
    fn texts<'a>(
        &'a self,
        texts: &'a [&'a str],
    ) -> BoxFuture<'a, Result<Vec<Vec<f32>>, EmbedError>>;
    fn query<'a>(&'a self, query: &'a str) -> BoxFuture<'a, Result<Vec<f32>, EmbedError>>;
}

impl<E: Embedder> Embed for E {
    fn texts<'a>(
        &'a self,
        texts: &'a [&'a str],
    ) -> BoxFuture<'a, Result<Vec<Vec<f32>>, EmbedError>> {
        Box::pin(async move { self.embed(texts).await })
    }

    fn query<'a>(&'a self, query: &'a str) -> BoxFuture<'a, Result<Vec<f32>, EmbedError>> {
        Box::pin(async move { self.embed_query(query).await })
    }
}

/// The unit vectors of one index's tools.
pub(super) type Vectors = OnceCell<Vec<Arc<[f32]>>>;

pub(crate) struct Semantic {
    embedder: Box<dyn Embed>,
    /// By text, so that adding one tool embeds one, and an interrupted run is not lost.
    known: Mutex<HashMap<String, Arc<[f32]>>>,
}

impl Semantic {
    pub(crate) fn new(embedder: impl Embedder) -> Self {
        Self {
            embedder: Box::new(embedder),
            known: Mutex::default(),
        }
    }

    /// Mixes similarity into `scores`, which run from 0 to 1. On failure they stay as they are.
    pub(super) async fn blend(
        &self,
        query: &str,
        specs: &[Arc<ToolSpec>],
        vectors: &Vectors,
        scores: &mut [(usize, f32)],
    ) {
        let similarities = match self.similarities(query, specs, vectors, scores).await {
            Ok(similarities) => similarities,
            Err(error) => return tracing::warn!(%error, "the embedder failed; searching by words"),
        };
        // Models differ in the range of their similarities, so only the spread counts.
        let most = similarities.iter().copied().fold(f32::MIN, f32::max);
        let spread = similarities
            .iter()
            .fold(f32::EPSILON, |spread, s| spread.max(most - s));
        for ((_, score), similarity) in scores.iter_mut().zip(similarities) {
            let closeness = 1.0 - (most - similarity) / spread;
            *score = LEXICAL_SHARE * *score + (1.0 - LEXICAL_SHARE) * closeness;
        }
    }

    async fn similarities(
        &self,
        query: &str,
        specs: &[Arc<ToolSpec>],
        vectors: &Vectors,
        scores: &[(usize, f32)],
    ) -> Result<Vec<f32>, EmbedError> {
        // The query goes first, so that in an outage searches fail side by side, not in a queue.
        let query = &query[..query.floor_char_boundary(LONGEST_TEXT)];
        let query = unit(contained(self.embedder.query(query)).await?)?;
        let vectors = vectors
            .get_or_try_init(|| self.embed_tools(specs, query.len()))
            .await?;
        let similarity = |(position, _): &(usize, f32)| match &vectors[*position] {
            tool if tool.len() == query.len() => {
                Ok(tool.iter().zip(&*query).map(|(a, b)| a * b).sum())
            }
            _ => Err(UNEVEN.into()),
        };
        scores.iter().map(similarity).collect()
    }

    async fn embed_tools(
        &self,
        specs: &[Arc<ToolSpec>],
        length: usize,
    ) -> Result<Vec<Arc<[f32]>>, EmbedError> {
        let texts: Vec<String> = specs.iter().map(|spec| text(spec)).collect();
        let current: HashSet<&str> = texts.iter().map(String::as_str).collect();
        let mut known = self.known.lock().await;
        known.retain(|text, vector| vector.len() == length && current.contains(text.as_str()));
        let missing = texts.iter().filter(|text| !known.contains_key(*text));
        let missing: Vec<&str> = missing.map(String::as_str).collect();
        for batch in missing.chunks(BATCH) {
            let vectors = contained(self.embedder.texts(batch)).await?;
            if vectors.len() != batch.len() {
                return Err(format!("{} vectors for {} texts", vectors.len(), batch.len()).into());
            }
            for (text, vector) in batch.iter().zip(vectors) {
                if vector.len() != length {
                    return Err(UNEVEN.into());
                }
                known.insert((*text).to_owned(), unit(vector)?);
            }
        }
        Ok(texts.iter().map(|text| known[text].clone()).collect())
    }
}

/// What is embedded for a tool. Models read only the start of a long text, so that says the most.
fn text(spec: &ToolSpec) -> String {
    let document = Document::of(spec);
    let keywords = document.tags.iter().chain(&document.parameters);
    let mut text = format!("{}: {}", spaced(spec.name()), document.description);
    for keyword in keywords {
        text.extend([" ", &spaced(keyword)]);
    }
    for description in document.parameter_descriptions {
        text.extend([" ", description]);
    }
    text.truncate(text.floor_char_boundary(LONGEST_TEXT));
    text
}

fn unit(vector: Vec<f32>) -> Result<Arc<[f32]>, EmbedError> {
    let length = vector.iter().map(|x| x * x).sum::<f32>().sqrt();
    if !length.is_finite() {
        return Err("a vector is not finite".into());
    }
    Ok(vector
        .iter()
        .map(|x| x / length.max(f32::MIN_POSITIVE))
        .collect())
}

/// Turns a panic or a hang into an error.
async fn contained<T>(request: BoxFuture<'_, Result<T, EmbedError>>) -> Result<T, EmbedError> {
    let mut timed = std::pin::pin!(async { tokio::time::timeout(PATIENCE, request).await? });
    std::future::poll_fn(|context| {
        catch_unwind(AssertUnwindSafe(|| timed.as_mut().poll(context))).unwrap_or_else(|_| {
            Poll::Ready(Err("it panicked, or the runtime has no timers".into()))
        })
    })
    .await
}
