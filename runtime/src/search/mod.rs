//! Finds the tools that suit a query.

mod document;
mod lexical;
#[cfg(feature = "embeddings")]
mod semantic;
mod text;
mod words;

use std::fmt;
use std::sync::Arc;

use crate::sort::sort_by;
use crate::tool::ToolSpec;
use document::Document;
use lexical::Lexical;
#[cfg(feature = "embeddings")]
pub(crate) use semantic::Semantic;
#[cfg(feature = "embeddings")]
pub use semantic::{EmbedError, Embedder};
pub use text::TextIndex;

/// A tool that a search found.
///
/// [`ToolManager::search`](crate::ToolManager::search) has an example.
#[derive(Clone)]
pub struct SearchHit {
    pub(crate) spec: Arc<ToolSpec>,
    score: f32,
}

impl SearchHit {
    /// The tool's name.
    pub fn name(&self) -> &str {
        self.spec.name()
    }

    /// All that is known of the tool.
    pub fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    /// How well the tool matches, from 0 to 1. Scores compare within one search only.
    pub fn score(&self) -> f32 {
        self.score
    }
}

impl fmt::Debug for SearchHit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SearchHit")
            .field("name", &self.name())
            .field("score", &self.score)
            .finish()
    }
}

/// How a manager ranks: by words alone, or by meaning too.
#[derive(Default)]
pub(crate) struct Ranking {
    #[cfg(feature = "embeddings")]
    pub(crate) semantic: Option<Semantic>,
}

/// An index of a fixed set of tools.
pub(crate) struct Index {
    specs: Vec<Arc<ToolSpec>>,
    lexical: Lexical,
    #[cfg(feature = "embeddings")]
    vectors: semantic::Vectors,
}

impl Index {
    pub(crate) fn new(specs: Vec<Arc<ToolSpec>>) -> Self {
        let documents: Vec<_> = specs.iter().map(|spec| Document::of(spec)).collect();
        Self {
            lexical: Lexical::new(documents.iter().map(Document::fields)),
            specs,
            #[cfg(feature = "embeddings")]
            vectors: semantic::Vectors::new(),
        }
    }

    /// The best matches among the tools at the `allowed` positions. Ties keep the tools' order,
    /// and a blank query matches all alike.
    pub(crate) async fn search(
        &self,
        query: &str,
        limit: usize,
        allowed: impl Fn(usize) -> bool,
        #[cfg_attr(not(feature = "embeddings"), expect(unused_variables))] ranking: &Ranking,
    ) -> Vec<SearchHit> {
        let query = query.trim();
        let hit = |(position, score): (usize, f32)| SearchHit {
            spec: self.specs[position].clone(),
            score,
        };
        if query.is_empty() {
            let everything = (0..self.specs.len()).filter(|position| allowed(*position));
            return everything.take(limit).map(|at| hit((at, 1.0))).collect();
        }

        let scores = self.lexical.scores(query).into_iter().enumerate();
        let mut scores: Vec<(usize, f32)> = scores.filter(|(at, _)| allowed(*at)).collect();
        scale_to_best(&mut scores);
        #[cfg(feature = "embeddings")]
        if let Some(semantic) = &ranking.semantic {
            semantic
                .blend(query, &self.specs, &self.vectors, &mut scores)
                .await;
        }
        // Whoever asks for a tool by its name means that tool.
        let mut named = scores
            .iter_mut()
            .filter(|(at, _)| self.specs[*at].name() == query);
        if let Some((_, score)) = named.next() {
            *score = 1.25;
        }
        best(scores, limit).into_iter().map(hit).collect()
    }
}

/// The highest `limit` of the scores above zero, best first and scaled to the best. Ties go by position.
fn best(mut scores: Vec<(usize, f32)>, limit: usize) -> Vec<(usize, f32)> {
    scores.retain(|(_, score)| *score > 0.0);
    let best_first = |a: &(usize, f32), b: &(usize, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    if limit < scores.len() {
        scores.select_nth_unstable_by(limit, best_first);
        scores.truncate(limit);
    }
    sort_by(&mut scores, &best_first);
    scale_to_best(&mut scores);
    scores
}

fn scale_to_best(scores: &mut [(usize, f32)]) {
    let best = scores
        .iter()
        .fold(f32::MIN_POSITIVE, |best, (_, score)| score.max(best));
    scores.iter_mut().for_each(|(_, score)| *score /= best);
}
