//! Telling another spelling of a name from another name.

use std::collections::HashMap;

use crate::sort::sort_by_key;

/// Longer words are near nothing, which bounds the work of comparing them.
const MAX_WORD: usize = 128;

/// The word without its case and the separators between its parts: `max_results` for `maxResults`.
///
/// A separator that may carry meaning stays, as in `A-`, `_id` and `1-2`.
pub(super) fn fold(word: &str) -> String {
    let mut folded = String::with_capacity(word.len());
    let mut previous = None::<char>;
    let mut chars = word.trim().chars().peekable();
    while let Some(c) = chars.next() {
        let joins = |(before, after): (char, &char)| {
            before.is_alphanumeric()
                && after.is_alphanumeric()
                && (before.is_alphabetic() || after.is_alphabetic())
        };
        let is_sign = c == '-'
            && chars.peek().is_some_and(char::is_ascii_digit)
            && previous.is_some_and(char::is_uppercase);
        if !matches!(c, '_' | '-' | ' ')
            || is_sign
            || !previous.zip(chars.peek()).is_some_and(joins)
        {
            folded.extend(c.to_lowercase());
        }
        previous = Some(c);
    }
    folded
}

/// Names, found by any of their spellings.
#[derive(Default)]
pub(super) struct Spellings<'a>(HashMap<String, Option<&'a str>>);

impl<'a> Spellings<'a> {
    /// Adds a name that is not there yet.
    pub(super) fn add(&mut self, name: &'a str) {
        let entry = self.0.entry(fold(name));
        entry.and_modify(|only| *only = None).or_insert(Some(name));
    }

    /// The name that `word` spells, unless two are spelt alike.
    pub(super) fn find(&self, word: &str) -> Option<&'a str> {
        *self.0.get(&fold(word))?
    }
}

/// Up to `limit` of the candidates that `word` may be a slip for, the nearest first.
pub(crate) fn closest<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
    limit: usize,
) -> Vec<&'a str> {
    if word.len() > MAX_WORD {
        return Vec::new();
    }
    let word = fold(word);
    let mut near: Vec<_> = candidates
        .into_iter()
        .filter(|candidate| candidate.len() <= MAX_WORD)
        .filter_map(|candidate| {
            let other = fold(candidate);
            let (short, long) = if word.len() < other.len() {
                (&word, &other)
            } else {
                (&other, &word)
            };
            let distance = strsim::osa_distance(short, long);
            let is_slip = distance <= long.chars().count() / 3 || distance == 1 && short.len() > 1;
            (is_slip || short.len() >= 3 && long.contains(short.as_str()))
                .then_some((distance, candidate))
        })
        .collect();
    sort_by_key(&mut near, &|(distance, _)| *distance);
    near.into_iter()
        .take(limit)
        .map(|(_, candidate)| candidate)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folding_keeps_what_carries_meaning() {
        for (left, right) in [
            ("maxResults", "max_results"),
            ("MAX-RESULTS", " max results"),
            ("line1", "line_1"),
        ] {
            assert_eq!(fold(left), fold(right));
        }
        for (left, right) in [
            ("A-", "A"),
            ("_id", "id"),
            ("1-2", "12"),
            ("-1", "1"),
            ("C++", "C"),
            ("UTC-5", "UTC 5"),
        ] {
            assert_ne!(fold(left), fold(right));
        }
    }

    #[test]
    fn near_misses_come_best_first() {
        let names = ["get_weather_alerts", "search", "get_weather"];
        assert_eq!(closest("get_wether", names, 3), ["get_weather"]);
        assert_eq!(
            closest("weather", names, 3),
            ["get_weather", "get_weather_alerts"]
        );
        assert_eq!(closest("weather", names, 1), ["get_weather"]);
        assert!(closest("delete", names, 3).is_empty());
        assert!(closest(&"search".repeat(100_000), names, 3).is_empty());
    }
}
