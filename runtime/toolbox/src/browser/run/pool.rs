//! The browsers that stay open between the calls of a conversation.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, sleep};
use tooldef::{Context, Conversation};

use super::visit::Visit;

pub(in crate::browser) struct Pool {
    /// The one used longest ago is first.
    slots: Mutex<Vec<Slot>>,
    idle: Duration,
    most: usize,
}

/// The caller, and the conversation's id.
pub(super) type Key = (Option<String>, String);

/// A call holds the lock and takes the visit out, so that a call that is dropped ends its browser.
pub(super) type Shelf = Arc<tokio::sync::Mutex<Option<Visit>>>;

struct Slot {
    key: Key,
    shelf: Shelf,
    used: Instant,
}

pub(super) fn key(ctx: &Context) -> Option<Key> {
    let id = Conversation::of(ctx)?.id().to_owned();
    Some((ctx.caller().map(str::to_owned), id))
}

impl Pool {
    pub(in crate::browser) fn new(idle: Duration, most: usize) -> Arc<Self> {
        let slots = Mutex::default();
        Arc::new(Self { slots, idle, most })
    }

    /// The conversation's shelf, which counts as used now.
    pub(super) fn shelf(&self, key: &Key) -> Shelf {
        let mut slots = self.slots();
        let known = slots.iter().position(|slot| slot.key == *key);
        let shelf = known.map(|at| slots.remove(at).shelf).unwrap_or_default();
        slots.push(Slot {
            key: key.clone(),
            shelf: shelf.clone(),
            used: Instant::now(),
        });
        shelf
    }

    /// Starts the idle time of a conversation whose call has ended.
    pub(super) fn rest(self: &Arc<Self>, key: &Key) {
        drop(self.shelf(key));
        self.sweep();
        let (pool, idle) = (Arc::downgrade(self), self.idle);
        tokio::spawn(async move {
            sleep(idle).await;
            if let Some(pool) = pool.upgrade() {
                pool.sweep();
            }
        });
    }

    /// Closes the browsers that have been idle too long, and the oldest of too many.
    fn sweep(&self) {
        let is_free = |slot: &Slot| Arc::strong_count(&slot.shelf) == 1;
        let is_empty = |slot: &Slot| slot.shelf.try_lock().is_ok_and(|visit| visit.is_none());
        let mut slots = self.slots();
        slots.retain(|slot| !(is_free(slot) && is_empty(slot)));
        let mut count = slots.iter().filter(|slot| is_free(slot)).count();
        let is_due = |slot: &mut Slot| {
            let is_due = is_free(slot) && (count > self.most || slot.used.elapsed() >= self.idle);
            count -= usize::from(is_due);
            is_due
        };
        for slot in slots.extract_if(.., is_due) {
            if let Some(visit) = Arc::into_inner(slot.shelf).and_then(|shelf| shelf.into_inner()) {
                tokio::spawn(visit.session.close());
            }
        }
    }

    fn slots(&self) -> MutexGuard<'_, Vec<Slot>> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
