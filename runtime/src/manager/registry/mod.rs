//! The registered tools, which may change while calls run.

mod entry;
mod names;

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{Arc, Mutex, OnceLock};

use arc_swap::{ArcSwap, Guard};
use tokio::sync::watch;

pub(super) use entry::{Entry, invalid};
pub(super) use names::{Found, Names};

use super::error::{SetupError, SetupErrorKind};
use crate::panics::lock;
use crate::search::Index;
use crate::sort::{sort, sort_by};
use crate::tool::portable_name;
use entry::describe;

/// Calls read an immutable snapshot without taking a lock. A change only marks that snapshot stale,
/// so that adding tools one by one stays linear.
#[derive(Default)]
pub(super) struct Registry {
    /// By portable name, which no two tools may share.
    tools: Mutex<HashMap<String, Arc<Entry>>>,
    current: ArcSwap<Snapshot>,
    revision: watch::Sender<u64>,
}

/// The tools at one moment. The default one is stale.
#[derive(Default)]
pub(super) struct Snapshot {
    fresh: bool,
    pub(super) tools: Names,
    /// Spares a batch the look for barriers.
    pub(super) has_sequential: bool,
    pub(super) background: Vec<Arc<Entry>>,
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
        let tools = lock(&self.tools);
        if !self.current.load().fresh {
            let mut entries: Vec<_> = tools.values().cloned().collect();
            sort_by(&mut entries, &|a, b| a.name().cmp(b.name()));
            let background = entries.iter().filter(|entry| entry.is_background);
            let background: Vec<_> = background.cloned().collect();
            if background.is_empty() {
                entries.retain(|entry| !entry.tool.spec.is_wait_tool());
            }
            self.current.store(Arc::new(Snapshot {
                fresh: true,
                background,
                has_sequential: entries.iter().any(|entry| entry.tool.spec.is_sequential()),
                tools: Names::new(entries),
                index: OnceLock::new(),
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
        let mut tools = lock(&self.tools);
        let mut removed = HashMap::new();
        for name in remove {
            let key = portable_name(name);
            if tools
                .get(&*key)
                .is_some_and(|entry| entry.name() == *name && visible(entry))
            {
                removed.extend(tools.remove_entry(&*key));
            }
        }

        let (mut added, mut clashes) = (HashMap::new(), Vec::new());
        for entry in &add {
            let key = portable_name(entry.name()).into_owned();
            match added.get(&key).or(tools.get(&key)) {
                Some(_) if is_fallback(entry) => {}
                Some(first) if !is_fallback(first) => clashes.push(duplicate(first, entry)),
                _ => _ = added.insert(key, entry.clone()),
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

fn is_fallback(entry: &Entry) -> bool {
    entry.tool.spec.is_fallback()
}

fn duplicate(first: &Entry, second: &Entry) -> SetupError {
    let mut both = [describe(&first.tool.spec), describe(&second.tool.spec)];
    sort(&mut both);
    let fault = format!(
        "two tools have one name: {} and {}; rename one, or give its toolset a prefix",
        both[0], both[1]
    );
    SetupError::new(SetupErrorKind::DuplicateName, fault)
}
