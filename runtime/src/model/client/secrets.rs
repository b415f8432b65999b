//! Servers repeat keys in their errors, whole or in part.

use std::collections::HashSet;

use reqwest::Url;

/// A piece of a key this long is hidden too, since a quotation may have been cut in the middle of it.
const PIECE: usize = 8;
/// A shorter key is a placeholder, and would be found in every word.
const SHORTEST: usize = 4;

pub(super) struct Secrets(Vec<String>);

impl Secrets {
    pub(super) fn new(key: Option<&str>, headers: &[(String, String)], url: &Url) -> Self {
        let is_secret = |name: &str| {
            let name = name.to_ascii_lowercase();
            ["key", "token", "auth", "secret", "cookie", "sig", "pass"]
                .iter()
                .any(|word| name.contains(word))
        };
        let named = headers
            .iter()
            .cloned()
            .chain(url.query_pairs().into_owned());
        let named = named
            .filter(|(name, _)| is_secret(name))
            .map(|(_, value)| value);
        let bare = [key, Some(url.username()), url.password()]
            .into_iter()
            .flatten()
            .map(str::to_owned);
        Self(
            bare.chain(named)
                .filter(|secret| secret.len() >= SHORTEST)
                .collect(),
        )
    }

    pub(super) fn hide(&self, text: &str) -> String {
        let mut hidden = vec![false; text.len()];
        for secret in &self.0 {
            let size = secret.len().min(PIECE);
            let pieces: HashSet<_> = secret.as_bytes().windows(size).collect();
            for (start, piece) in text.as_bytes().windows(size).enumerate() {
                if pieces.contains(piece) {
                    hidden[start..start + size].fill(true);
                }
            }
        }
        let mut shown = String::new();
        for (at, c) in text.char_indices() {
            if !hidden[at] {
                shown.push(c);
            } else if at == 0 || !hidden[at - 1] {
                shown.push_str("[hidden]");
            }
        }
        shown
    }
}
