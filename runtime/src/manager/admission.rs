//! Concurrency and rate limits.
//!
//! A call takes all its places in one step or none, and so never holds one while it waits for
//! another. That is what lets a tool call a tool without deadlock.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;
use tokio::time::Instant;

use super::{Conversation, Limits};
use crate::tool::Rate;

/// The limits of the manager and of each caller.
pub(super) struct Admission {
    pub(super) manager: Gates,
    per_caller: Option<(Option<usize>, Option<Rate>)>,
    callers: Mutex<Callers>,
    /// Pairs of a gate that a chain of nested calls holds, and one that it waits at. Also the lock
    /// under which places are taken.
    waits: Mutex<Vec<(usize, usize)>>,
}

#[derive(Default)]
struct Callers {
    gates: HashMap<Arc<str>, Arc<Gates>>,
    prune_at: usize,
}

/// The two limits that a tool, a caller or a manager can have.
#[derive(Default)]
pub(super) struct Gates {
    pub(super) concurrency: Option<Arc<Gate>>,
    pub(super) rate: Option<Arc<Gate>>,
}

pub(super) struct Gate {
    room: Room,
    /// Only the head of the line watches the gate.
    line: tokio::sync::Mutex<()>,
}

enum Room {
    Places {
        total: usize,
        taken: AtomicUsize,
        freed: Notify,
    },
    Starts(Window),
}

/// The latest starts under a rate.
pub(super) struct Window {
    rate: Rate,
    starts: Mutex<VecDeque<Instant>>,
}

/// So many places at a gate.
#[derive(Clone)]
pub(super) struct Claim {
    pub(super) gate: Arc<Gate>,
    pub(super) places: usize,
}

/// Places that are taken until this is dropped.
pub(super) struct Lease(Vec<Claim>);

/// Waiting would close a circle of tools that each hold a place which the next one needs.
pub(super) struct Deadlock;

impl Admission {
    pub(super) fn new(limits: &Limits) -> Self {
        let per_caller = Some((limits.caller_concurrency, limits.caller_rate))
            .filter(|limits| *limits != (None, None));
        Self {
            manager: Gates::new(limits.concurrency, limits.rate),
            per_caller,
            callers: Mutex::default(),
            waits: Mutex::default(),
        }
    }

    #[inline]
    pub(super) fn is_limiting(&self) -> bool {
        self.per_caller.is_some() || self.manager.is_limiting()
    }

    pub(super) fn caller_gates(&self, conversation: &Conversation) -> Option<Arc<Gates>> {
        let (concurrency, rate) = self.per_caller?;
        let make = || Arc::new(Gates::new(concurrency, rate));
        let Some(caller) = &conversation.0.caller else {
            return Some(conversation.0.exchange.gates.get_or_init(make).clone());
        };
        let mut callers = lock(&self.callers);
        if callers.gates.len() >= callers.prune_at {
            callers
                .gates
                .retain(|_, gates| Arc::strong_count(gates) > 1 || !gates.is_idle());
            callers.prune_at = 64.max(2 * callers.gates.len());
        }
        Some(
            callers
                .gates
                .entry(caller.clone())
                .or_insert_with(make)
                .clone(),
        )
    }

    /// Takes every claim, waiting as long as that needs. `held` are the gates that the calls above this one hold.
    pub(super) async fn admit(
        &self,
        claims: Vec<Claim>,
        held: &[Arc<Gate>],
    ) -> Result<Lease, Deadlock> {
        // A newcomer joins a line that has formed, and does not slip past it.
        let has_line = claims
            .iter()
            .find(|claim| claim.gate.line.try_lock().is_err());
        let mut obstacle = has_line.or_else(|| self.take_all(&claims).err());
        while let Some(claim) = obstacle {
            let _waiting = self.record_wait(held, &claim.gate)?;
            let _head_of_line = claim.gate.line.lock().await;
            while obstacle.is_some_and(|obstacle| Arc::ptr_eq(&obstacle.gate, &claim.gate)) {
                claim.room().await;
                obstacle = self.take_all(&claims).err();
            }
        }
        Ok(Lease(claims))
    }

    fn take_all<'a>(&self, claims: &'a [Claim]) -> Result<(), &'a Claim> {
        let _one_at_a_time = lock(&self.waits);
        if let Some(full) = claims.iter().find(|claim| !claim.has_room()) {
            return Err(full);
        }
        for claim in claims {
            match &claim.gate.room {
                Room::Places { taken, .. } => _ = taken.fetch_add(claim.places, Ordering::AcqRel),
                Room::Starts(window) => _ = window.try_start(),
            }
        }
        Ok(())
    }

    fn record_wait(&self, held: &[Arc<Gate>], wanted: &Arc<Gate>) -> Result<Waiting<'_>, Deadlock> {
        let address = |gate: &Arc<Gate>| Arc::as_ptr(gate).addr();
        let pairs: Vec<_> = held
            .iter()
            .map(|gate| (address(gate), address(wanted)))
            .collect();
        if !pairs.is_empty() {
            let mut waits = lock(&self.waits);
            let mut reached = vec![address(wanted)];
            while let Some((_, next)) = waits
                .iter()
                .find(|(from, to)| reached.contains(from) && !reached.contains(to))
            {
                reached.push(*next);
            }
            if pairs.iter().any(|(held, _)| reached.contains(held)) {
                return Err(Deadlock);
            }
            waits.extend(&pairs);
        }
        Ok(Waiting {
            admission: self,
            pairs,
        })
    }
}

struct Waiting<'a> {
    admission: &'a Admission,
    pairs: Vec<(usize, usize)>,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        for pair in &self.pairs {
            let mut waits = lock(&self.admission.waits);
            if let Some(place) = waits.iter().position(|other| other == pair) {
                waits.swap_remove(place);
            }
        }
    }
}

impl Gates {
    pub(super) fn new(concurrency: Option<usize>, rate: Option<Rate>) -> Self {
        Self {
            concurrency: concurrency.map(Gate::with_places),
            rate: rate.map(|rate| Gate::new(Room::Starts(Window::new(rate)))),
        }
    }

    #[inline]
    pub(super) fn is_limiting(&self) -> bool {
        self.concurrency.is_some() || self.rate.is_some()
    }

    /// Whether forgetting these gates would change nothing.
    fn is_idle(&self) -> bool {
        self.concurrency.iter().chain(&self.rate).all(|gate| {
            Arc::strong_count(gate) == 1
                && !matches!(&gate.room, Room::Starts(window) if !window.recent().is_empty())
        })
    }
}

impl Gate {
    pub(super) fn with_places(total: usize) -> Arc<Self> {
        Self::new(Room::Places {
            total,
            taken: AtomicUsize::new(0),
            freed: Notify::new(),
        })
    }

    fn new(room: Room) -> Arc<Self> {
        Arc::new(Self {
            room,
            line: tokio::sync::Mutex::new(()),
        })
    }
}

impl Claim {
    fn has_room(&self) -> bool {
        match &self.gate.room {
            Room::Places { total, taken, .. } => {
                total - taken.load(Ordering::Acquire) >= self.places
            }
            Room::Starts(window) => window.blocking_start().is_none(),
        }
    }

    async fn room(&self) {
        while !self.has_room() {
            match &self.gate.room {
                Room::Places { freed, .. } => freed.notified().await,
                Room::Starts(window) => {
                    let left = window
                        .blocking_start()
                        .map(|start| window.rate.period().saturating_sub(start.elapsed()));
                    tokio::time::sleep(left.unwrap_or_default()).await;
                }
            }
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        for claim in &self.0 {
            if let Room::Places { taken, freed, .. } = &claim.gate.room {
                taken.fetch_sub(claim.places, Ordering::AcqRel);
                freed.notify_one();
            }
        }
    }
}

impl Window {
    pub(super) fn new(rate: Rate) -> Self {
        Self {
            rate,
            starts: Mutex::default(),
        }
    }

    /// Counts a start, if the rate allows one now.
    pub(super) fn try_start(&self) -> bool {
        let mut starts = self.recent();
        let allowed = starts.len() < self.rate.calls() as usize;
        if allowed {
            starts.push_back(Instant::now());
        }
        allowed
    }

    /// The start that has to age out before there can be another.
    fn blocking_start(&self) -> Option<Instant> {
        let starts = self.recent();
        starts
            .front()
            .copied()
            .filter(|_| starts.len() >= self.rate.calls() as usize)
    }

    fn recent(&self) -> MutexGuard<'_, VecDeque<Instant>> {
        let mut starts = lock(&self.starts);
        while starts
            .front()
            .is_some_and(|start| start.elapsed() >= self.rate.period())
        {
            starts.pop_front();
        }
        starts
    }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
