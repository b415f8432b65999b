//! BM25F: BM25 over fields of different weight.

use std::collections::HashMap;

use super::words::{is_filler, stem, words};

use crate::sort::sort;

/// The textbook values: how soon repeats stop counting, and how much a field's length matters.
const K1: f32 = 1.2;
const B: f32 = 0.75;

/// One part of a document.
pub(super) struct Field<'a> {
    pub(super) texts: &'a [&'a str],
    pub(super) weight: f32,
    pub(super) keeps_filler: bool,
}

impl<'a> Field<'a> {
    pub(super) fn new(texts: &'a [&'a str], weight: f32) -> Self {
        Self {
            texts,
            weight,
            keeps_filler: false,
        }
    }
}

/// Filler in a name tells `turn_on` from `turn_off`, and no more.
const FILLER_WEIGHT: f32 = 0.05;

pub(super) struct Lexical {
    terms: HashMap<String, usize>,
    /// For each term, the documents that have it and what it adds to their score.
    postings: Vec<Vec<(usize, f32)>>,
    documents: usize,
}

impl Lexical {
    pub(super) fn new<'a, const FIELDS: usize>(
        documents: impl Iterator<Item = [Field<'a>; FIELDS]>,
    ) -> Self {
        let mut vocabulary = Vocabulary::default();
        let analysed: Vec<[(f32, Vec<usize>); FIELDS]> = documents
            .map(|fields| fields.map(|field| (field.weight, vocabulary.analyse(&field))))
            .collect();
        let documents = analysed.len();
        let mean_length: [f32; FIELDS] = std::array::from_fn(|field| {
            let lengths = || analysed.iter().map(|fields| fields[field].1.len());
            lengths().sum::<usize>() as f32 / lengths().filter(|n| *n > 0).count().max(1) as f32
        });

        let mut postings = vec![Vec::new(); vocabulary.terms.len()];
        for (document, fields) in analysed.iter().enumerate() {
            for ((weight, terms), mean) in fields.iter().zip(mean_length) {
                let share = weight / (1.0 - B + B * terms.len() as f32 / mean);
                for &term in terms {
                    match postings[term].last_mut() {
                        Some((last, frequency)) if *last == document => *frequency += share,
                        _ => postings[term].push((document, share)),
                    }
                }
            }
        }
        for posting in &mut postings {
            let (with, without) = (posting.len() as f32, (documents - posting.len()) as f32);
            let rarity = ((without + 0.5) / (with + 0.5)).ln_1p();
            for (_, frequency) in posting {
                *frequency = rarity * *frequency / (*frequency + K1);
            }
        }
        Self {
            terms: vocabulary.terms,
            postings,
            documents,
        }
    }

    /// Each document's score; zero if it has no word of the query.
    pub(super) fn scores(&self, query: &str) -> Vec<f32> {
        let (mut telling, mut filler) = (Vec::new(), Vec::new());
        let mut only_filler = true;
        words(query, |word| {
            only_filler &= is_filler(word);
            let terms = if is_filler(word) {
                &mut filler
            } else {
                &mut telling
            };
            terms.extend(self.terms.get(&*stem(word)).copied());
        });

        for terms in [&mut telling, &mut filler] {
            sort(terms);
            terms.dedup();
        }

        let mut scores = vec![0.0; self.documents];
        for &(document, score) in telling.iter().flat_map(|term| &self.postings[*term]) {
            scores[document] += score;
        }
        for &(document, score) in filler.iter().flat_map(|term| &self.postings[*term]) {
            if only_filler || scores[document] > 0.0 {
                scores[document] += score * FILLER_WEIGHT;
            }
        }
        scores
    }
}

#[derive(Default)]
struct Vocabulary {
    terms: HashMap<String, usize>,
    /// Stemming is the slow part, and words repeat.
    by_word: HashMap<String, usize>,
}

impl Vocabulary {
    fn analyse(&mut self, field: &Field<'_>) -> Vec<usize> {
        let mut terms = Vec::new();
        for text in field.texts {
            words(text, |word| {
                if field.keeps_filler || !is_filler(word) {
                    terms.push(self.term(word));
                }
            });
        }
        terms
    }

    fn term(&mut self, word: &str) -> usize {
        if let Some(term) = self.by_word.get(word) {
            return *term;
        }
        let next = self.terms.len();
        let term = *self.terms.entry(stem(word).into_owned()).or_insert(next);
        self.by_word.insert(word.to_owned(), term);
        term
    }
}
