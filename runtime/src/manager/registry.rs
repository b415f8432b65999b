use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasherDefault, Hasher};
use std::ops::Deref;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use arc_swap::{ArcSwap, Guard};
use tokio::sync::watch;

use super::entry::{Entry, describe};
use super::resolve::LooseIndex;
use super::{SetupError, SetupErrorKind};
use crate::search::Index;
use crate::tool::portable_name;

/// The tools, which may change while calls run.
///
/// Calls read an immutable snapshot without taking a lock. A change only marks that snapshot stale,
/// so that adding tools one by one stays linear.
#[derive(Default)]
pub(super) struct Registry {
    /// By portable name, which no two tools may share.
    tools: Mutex<BTreeMap<String, Arc<Entry>>>,
    current: ArcSwap<Snapshot>,
    revision: watch::Sender<u64>,
}

/// The tools at one moment. The default one is stale.
#[derive(Default)]
pub(super) struct Snapshot {
    fresh: bool,
    /// In the order of their names.
    pub(super) entries: Vec<Arc<Entry>>,
    /// From each name and portable name to its place in `entries`.
    exact: HashMap<Box<str>, usize, BuildHasherDefault<NameHasher>>,
    pub(super) loose: OnceLock<LooseIndex>,
    pub(super) index: OnceLock<Index>,
}

impl Registry {
    #[inline]
    pub(super) fn snapshot(&self) -> impl Deref<Target = Arc<Snapshot>> + Send + Sync + use<> {
        let current = self.current.load();
        if current.fresh {
            current
        } else {
            self.rebuild()
        }
    }

    #[cold]
    fn rebuild(&self) -> Guard<Arc<Snapshot>> {
        let tools = self.tools.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.current.load().fresh {
            let mut entries: Vec<_> = tools.values().cloned().collect();
            entries.sort_by(|a, b| a.name().cmp(b.name()));
            let names = entries.iter().enumerate().flat_map(|(index, entry)| {
                [entry.name().into(), portable_name(entry.name()).into()].map(|name| (name, index))
            });
            let exact = names.collect();
            self.current.store(Arc::new(Snapshot {
                fresh: true,
                entries,
                exact,
                ..Snapshot::default()
            }));
        }
        self.current.load()
    }

    /// Removes the named tools that are `visible` and adds others, all or nothing. Returns how many it removed.
    pub(super) fn update(
        &self,
        remove: &[&str],
        add: Vec<Arc<Entry>>,
        visible: impl Fn(&Entry) -> bool,
    ) -> Result<usize, SetupError> {
        let mut tools = self.tools.lock().unwrap_or_else(PoisonError::into_inner);
        let mut removed = BTreeMap::new();
        for name in remove {
            let key = portable_name(name);
            if tools
                .get(&*key)
                .is_some_and(|entry| entry.name() == *name && visible(entry))
            {
                removed.extend(tools.remove_entry(&*key));
            }
        }

        let (mut added, mut clashes) = (BTreeMap::new(), Vec::new());
        for entry in &add {
            let key = portable_name(entry.name()).into_owned();
            match tools.get(&key).or(added.get(&key)) {
                Some(first) => clashes.push(duplicate(first, entry)),
                None => _ = added.insert(key, entry.clone()),
            }
        }
        if let Err(error) = SetupError::if_any(clashes) {
            tools.extend(removed);
            return Err(error);
        }

        if !(removed.is_empty() && added.is_empty()) {
            tools.extend(added);
            self.current.store(Arc::default());
            self.revision.send_modify(|revision| *revision += 1);
        }
        // A removed tool's destructor may use the manager.
        drop(tools);
        Ok(removed.len())
    }

    pub(super) fn revision(&self) -> u64 {
        *self.revision.borrow()
    }

    pub(super) async fn changed(&self, seen: u64) -> u64 {
        self.revision
            .subscribe()
            .wait_for(|revision| *revision > seen)
            .await
            .map_or(seen, |revision| *revision)
    }
}

impl Snapshot {
    #[inline]
    pub(super) fn exact(&self, name: &str) -> Option<&Arc<Entry>> {
        self.exact.get(name).map(|index| &self.entries[*index])
    }
}

fn duplicate(first: &Entry, second: &Entry) -> SetupError {
    let mut both = [describe(&first.tool.spec), describe(&second.tool.spec)];
    both.sort();
    let fault = format!(
        "two tools have one name: {} and {}; rename one, or give its toolset a prefix",
        both[0], both[1]
    );
    SetupError::new(SetupErrorKind::DuplicateName, fault)
}

/// Several times quicker than the default hasher on a short name. Models look keys up, but never insert any.
#[derive(Default)]
struct NameHasher(u64);

impl Hasher for NameHasher {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        for byte in bytes {
            self.0 = (self.0.rotate_left(5) ^ u64::from(*byte)).wrapping_mul(0x517c_c1b7_2722_0a95);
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
