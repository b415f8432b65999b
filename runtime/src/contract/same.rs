//! Whether two subschemas make the very same assertions, whatever they say in words.

use std::collections::{HashMap, HashSet};
use std::ptr;

use super::shape::Compiled;
use crate::json::Json;
use crate::schema::{Holds, Keyword, Normalized, canonical, is_assertion};

/// Compares subschemas of two schemas, and remembers those that were the same.
pub(super) struct Sameness<'a> {
    left: &'a Compiled<'a>,
    right: &'a Compiled<'a>,
    known: HashSet<(*const Json, *const Json)>,
    /// How many subschemas have been looked at.
    pub(super) steps: usize,
}

impl<'a> Sameness<'a> {
    pub(super) fn new(left: &'a Compiled<'a>, right: &'a Compiled<'a>) -> Self {
        Self {
            left,
            right,
            known: HashSet::new(),
            steps: 0,
        }
    }

    pub(super) fn schemas(&mut self, left: &'a Json, right: &'a Json) -> bool {
        self.all(vec![(left, right)])
    }

    /// Looks only at these keywords of the two.
    pub(super) fn keywords(&mut self, left: &'a Json, right: &'a Json, keywords: &[&str]) -> bool {
        let mut pairs = Vec::new();
        keywords
            .iter()
            .all(|keyword| self.keyword(left, right, keyword, &mut pairs))
            && self.all(pairs)
    }

    fn all(&mut self, mut pairs: Vec<(&'a Json, &'a Json)>) -> bool {
        let typed = self.left.rules.typed;
        if typed != self.right.rules.typed {
            return false;
        }
        let mut assumed = HashSet::new();
        while let Some((left, right)) = pairs.pop() {
            self.steps += 1;
            let addresses = (ptr::from_ref(left), ptr::from_ref(right));
            if self.known.contains(&addresses) || !assumed.insert(addresses) {
                continue;
            }
            let is_same = match (left, right) {
                (Json::Object(ours), Json::Object(theirs)) => {
                    let keywords = ours.iter().chain(
                        theirs
                            .iter()
                            .filter(|(it, _)| !is_assertion(it) || !ours.contains(it)),
                    );
                    keywords
                        .filter(|(it, _)| is_assertion(it) || typed && *it == "format")
                        .all(|(it, _)| self.keyword(left, right, it, &mut pairs))
                }
                _ => left == right,
            };
            if !is_same {
                return false;
            }
        }
        self.known.extend(assumed);
        true
    }

    /// Whether one keyword is the same in both, if the subschemas that it adds to `pairs` are.
    fn keyword(
        &self,
        left: &'a Json,
        right: &'a Json,
        keyword: &str,
        pairs: &mut Vec<(&'a Json, &'a Json)>,
    ) -> bool {
        let (Some(ours), Some(theirs)) = (left.get(keyword), right.get(keyword)) else {
            return left.get(keyword) == right.get(keyword);
        };
        match (Keyword::named(keyword).holds, ours, theirs) {
            _ if keyword == "$ref"
                && let (Some(a), Some(b)) =
                    (Normalized::target_of(left), Normalized::target_of(right)) =>
            {
                pairs.push((
                    &self.left.normalized.parts[a].schema,
                    &self.right.normalized.parts[b].schema,
                ));
            }
            (Holds::Data, ..) => return canonical(ours) == canonical(theirs),
            (Holds::Named, Json::Object(ours), Json::Object(theirs)) => {
                let theirs: HashMap<&str, &Json> = theirs.iter().collect();
                return ours.len() == theirs.len()
                    && ours
                        .iter()
                        .all(|(name, a)| theirs.get(name).map(|b| pairs.push((a, b))).is_some());
            }
            (_, Json::Array(ours), Json::Array(theirs)) if ours.len() == theirs.len() => {
                pairs.extend(ours.iter().zip(theirs))
            }
            _ => pairs.push((ours, theirs)),
        }
        true
    }
}
