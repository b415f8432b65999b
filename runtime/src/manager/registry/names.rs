//! From the name that a model sent to a tool. Only other spellings of a name resolve, never near misses.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::sync::{Arc, OnceLock};

use super::entry::Entry;
use crate::arguments::bare_name;
use crate::tool::portable_name;

/// No spelling of a name is this long.
const MAX_SENT_BYTES: usize = 1024;

/// From a name's bare letters to the tools whose name or alias has them.
type LooseIndex = HashMap<String, Vec<usize>>;

/// Tools, and their indexes by name.
#[derive(Default)]
pub(in crate::manager) struct Names {
    /// In the order of their names.
    pub(in crate::manager) entries: Vec<Arc<Entry>>,
    /// From each name and portable name to its position in `entries`.
    exact: HashMap<Box<str>, usize, BuildHasherDefault<NameHasher>>,
    loose: OnceLock<LooseIndex>,
}

#[derive(Clone, Copy)]
pub(in crate::manager) struct Found<'a> {
    pub(in crate::manager) entry: &'a Arc<Entry>,
    /// What was sent is the tool's name, or its name on the wire.
    pub(in crate::manager) is_exact: bool,
}

impl Names {
    pub(super) fn new(entries: Vec<Arc<Entry>>) -> Self {
        let names = entries.iter().enumerate().flat_map(|(index, entry)| {
            [entry.name().into(), portable_name(entry.name()).into()].map(|name| (name, index))
        });
        Self {
            exact: names.collect(),
            entries,
            loose: OnceLock::new(),
        }
    }

    #[inline]
    pub(in crate::manager) fn exact(&self, name: &str) -> Option<&Arc<Entry>> {
        self.exact.get(name).map(|index| &self.entries[*index])
    }

    /// The full name of the tool that `caller` knows as `name`, if the two were given a prefix together.
    pub(in crate::manager) fn sibling(&self, caller: &str, name: &str) -> Option<String> {
        let prefixes = &self.exact(caller)?.tool.spec.description.prefixes;
        prefixes.iter().find_map(|prefix| {
            let full_name = format!("{prefix}_{name}");
            let is_in_set = |entry: &Entry| entry.tool.spec.description.prefixes.contains(prefix);
            let found = self.find(&full_name, false, is_in_set)?.entry;
            // A tool that names itself may be a wrapper around the unprefixed tool of that name.
            let is_wrapper = found.name() == caller && self.exact(name).is_some();
            (!is_wrapper).then_some(full_name)
        })
    }

    #[inline]
    pub(in crate::manager) fn find(
        &self,
        sent: &str,
        repair: bool,
        visible: impl Fn(&Entry) -> bool,
    ) -> Option<Found<'_>> {
        let (entry, is_exact) = match self.exact(sent) {
            // A hidden tool's name must not fall through to a visible one that is spelt alike.
            Some(entry) => (visible(entry).then_some(entry)?, true),
            None => (self.resolve_loosely(sent, repair, &visible)?, false),
        };
        Some(Found { entry, is_exact })
    }

    #[cold]
    fn resolve_loosely(
        &self,
        sent: &str,
        repair: bool,
        visible: &dyn Fn(&Entry) -> bool,
    ) -> Option<&Arc<Entry>> {
        if sent.len() > MAX_SENT_BYTES {
            return None;
        }
        let mut fitting = self.fitting(sent, repair, visible);
        if fitting.is_empty() && repair {
            let bare = bare_name(sent);
            if let Some(entry) = self.exact(bare) {
                return visible(entry).then_some(entry);
            }
            fitting = self.fitting(bare, repair, visible);
        }
        if let [only] = fitting[..] {
            Some(only)
        } else {
            None
        }
    }

    /// The tools that fit by the strictest comparison that any tool does.
    fn fitting(
        &self,
        sent: &str,
        repair: bool,
        visible: &dyn Fn(&Entry) -> bool,
    ) -> Vec<&Arc<Entry>> {
        let index = self.loose.get_or_init(|| index(&self.entries));
        let alike = index
            .get(&letters(sent))
            .into_iter()
            .flatten()
            .map(|position| &self.entries[*position])
            .filter(|entry| visible(entry));
        let lower = sent.to_lowercase();
        let comparisons: [&dyn Fn(&str) -> bool; 3] = [
            &|name| name == sent,
            &|name| name.to_lowercase() == lower,
            &|_| repair,
        ];
        let mut by_comparison = comparisons.iter().map(|fits| {
            alike
                .clone()
                .filter(|entry| names(entry).any(fits))
                .collect::<Vec<_>>()
        });
        by_comparison
            .find(|found| !found.is_empty())
            .unwrap_or_default()
    }
}

fn names(entry: &Entry) -> impl Iterator<Item = &str> {
    entry.tool.spec.aliases().chain([entry.name()])
}

fn index(entries: &[Arc<Entry>]) -> LooseIndex {
    let mut index = LooseIndex::new();
    for (position, entry) in entries.iter().enumerate() {
        for name in names(entry) {
            let positions = index.entry(letters(name)).or_default();
            if positions.last() != Some(&position) {
                positions.push(position);
            }
        }
    }
    index
}

/// The name without case or word separators.
fn letters(name: &str) -> String {
    name.to_lowercase().replace(['_', '-', '.', ' '], "")
}

/// Several times quicker than the default hasher on a short name. Models look keys up, but never insert any.
#[derive(Default)]
struct NameHasher(u64);

impl Hasher for NameHasher {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        let last = rest
            .iter()
            .fold(1, |word, byte| word << 8 | u64::from(*byte));
        for word in words.iter().copied().map(u64::from_le_bytes).chain([last]) {
            self.0 = (self.0.rotate_left(5) ^ word).wrapping_mul(0x517c_c1b7_2722_0a95);
        }
    }

    /// Only a string's terminator comes this way, which is the same for all.
    #[inline]
    fn write_u8(&mut self, _: u8) {}

    #[inline]
    fn finish(&self) -> u64 {
        self.0.rotate_left(26)
    }
}
