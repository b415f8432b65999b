//! Ranks passages by meaning.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::task::JoinSet;
use tooldef::{EmbedError, Embedder};

use super::{BoxFuture, Passage};

/// The most texts in one request.
const BATCH: usize = 32;
/// A request that takes longer has hung. The first may have a model to download.
const LONGEST_REQUEST: Duration = Duration::from_secs(600);

type Embedded = Result<Vec<Vec<f32>>, EmbedError>;

/// The object-safe twin of [`Embedder`], which gives unit vectors.
trait Embed: Send + Sync {
    fn all(self: Arc<Self>, passages: Arc<[Passage]>) -> BoxFuture<'static, Embedded>;
    fn query<'a>(&'a self, query: &'a str) -> BoxFuture<'a, Result<Vec<f32>, EmbedError>>;
}

impl<E: Embedder> Embed for E {
    fn all(self: Arc<Self>, passages: Arc<[Passage]>) -> BoxFuture<'static, Embedded> {
        Box::pin(async move {
            let mut all = Vec::with_capacity(passages.len());
            for batch in passages.chunks(BATCH) {
                let texts: Vec<String> = batch.iter().map(Passage::searchable).collect();
                let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
                let vectors = tokio::time::timeout(LONGEST_REQUEST, self.embed(&texts)).await??;
                if vectors.len() != texts.len() {
                    return Err(
                        format!("{} vectors for {} texts", vectors.len(), texts.len()).into(),
                    );
                }
                for vector in vectors {
                    all.push(normalised(vector)?);
                }
            }
            Ok(all)
        })
    }

    fn query<'a>(&'a self, query: &'a str) -> BoxFuture<'a, Result<Vec<f32>, EmbedError>> {
        Box::pin(async move { normalised(self.embed_query(query).await?) })
    }
}

fn normalised(mut vector: Vec<f32>) -> Result<Vec<f32>, EmbedError> {
    let length = dot(&vector, &vector).sqrt();
    if !length.is_finite() {
        return Err("a vector is not finite".into());
    }
    (vector.iter_mut()).for_each(|x| *x /= length.max(f32::MIN_POSITIVE));
    Ok(vector)
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub(super) struct Vectors {
    embedder: Arc<dyn Embed>,
    /// A task, so that the work outlives a search that stops waiting. It ends with the library.
    work: Mutex<JoinSet<Embedded>>,
    done: OnceLock<Vec<Vec<f32>>>,
}

impl Vectors {
    pub(super) fn new(embedder: impl Embedder) -> Self {
        Self {
            embedder: Arc::new(embedder),
            work: Mutex::default(),
            done: OnceLock::new(),
        }
    }

    /// The passages' vectors. After a failure, the next caller tries again.
    pub(super) async fn of(&self, passages: &Arc<[Passage]>) -> Result<&[Vec<f32>], EmbedError> {
        let mut work = self.work.lock().await;
        if let Some(vectors) = self.done.get() {
            return Ok(vectors);
        }
        if work.is_empty() {
            work.spawn(self.embedder.clone().all(passages.clone()));
        }
        let vectors = work.join_next().await.ok_or("the work was lost")???;
        Ok(self.done.get_or_init(|| vectors))
    }

    /// The positions of the `limit` nearest passages, the nearest first.
    pub(super) async fn nearest(
        &self,
        query: &str,
        passages: &Arc<[Passage]>,
        limit: usize,
    ) -> Result<Vec<usize>, EmbedError> {
        let vectors = self.of(passages).await?;
        let query = self.embedder.query(query).await?;
        if vectors.iter().any(|vector| vector.len() != query.len()) {
            return Err("the vectors differ in length".into());
        }
        let closeness = vectors.iter().map(|vector| dot(vector, &query));
        let related = closeness.enumerate().filter(|(_, cosine)| *cosine > 0.0);
        Ok(best_first(related.collect(), limit))
    }
}

/// Ties keep their order.
pub(super) fn best_first(mut scores: Vec<(usize, f32)>, limit: usize) -> Vec<usize> {
    scores.sort_by(|a, b| b.1.total_cmp(&a.1));
    scores.into_iter().take(limit).map(|(at, _)| at).collect()
}
