//! Concurrency and rate limits, and the order in which waiting calls pass them.
//!
//! A call takes all its permits in one step or none, and so never holds one while it waits for
//! another. That is what lets a tool call a tool without deadlock.
//!
//! It waits in the queue of one full limit at a time, ranked by when it first arrived. Two busy limits
//! may never be free at the same moment, so a call that has lost its turn at a limit reserves its
//! permits at the narrower ones while it waits there again. Nested calls rank first and ignore
//! reservations, since the calls above them hold permits that others wait for.

use std::collections::{HashMap, VecDeque};
use std::pin::pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use futures_util::future::select;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::limits::Limits;
use super::shared_rate::SharedRate;
use crate::panics::lock;
use crate::tool::Rate;

/// The limits of a manager and of each of its callers.
pub(super) struct Limiter {
    pub(super) manager: Quota,
    per_caller: Option<(Option<usize>, Option<Rate>)>,
    callers: Mutex<Callers>,
    arrivals: AtomicU64,
    /// The wait-for graph: a limit that a chain of nested calls holds, and one that it waits at, by
    /// address. Also the lock under which permits are taken.
    waits: Mutex<Vec<(usize, usize)>>,
}

#[derive(Default)]
struct Callers {
    quotas: HashMap<Arc<str>, Arc<Quota>>,
    prune_at: usize,
}

/// The two limits that a tool, a caller or a manager can have.
pub(super) struct Quota {
    pub(super) rate: Option<Arc<Limit>>,
    pub(super) concurrency: Option<Arc<Limit>>,
    /// Stands in for `rate` where replicas count together.
    shared_rate: OnceLock<Box<SharedRate>>,
}

/// A semaphore. Under a rate, a permit comes back one period after it was taken.
pub(super) struct Limit {
    permits: usize,
    period: Option<Duration>,
    usage: Mutex<Usage>,
}

#[derive(Default)]
struct Usage {
    taken: usize,
    reserved: usize,
    /// Under a rate, when each permit was taken.
    starts: VecDeque<Instant>,
    /// In order of rank. Only the first is woken.
    queue: VecDeque<(Rank, Arc<Notify>)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_top_level: bool,
    arrival: u64,
}

/// The permits that a call needs from one limit.
#[derive(Clone)]
pub(super) struct Need {
    pub(super) limit: Arc<Limit>,
    pub(super) permits: usize,
}

/// Permits that are held until this is dropped.
pub(super) struct Permits(Vec<Need>);

/// Waiting would close a circle of tools that each hold a permit which the next one needs.
pub(super) struct Deadlock;

impl Limiter {
    pub(super) fn new(limits: &Limits) -> Self {
        let per_caller = (limits.caller_concurrency, limits.caller_rate);
        Self {
            manager: Quota::new(limits.concurrency, limits.rate),
            per_caller: (per_caller != (None, None)).then_some(per_caller),
            callers: Mutex::default(),
            arrivals: AtomicU64::new(0),
            waits: Mutex::default(),
        }
    }

    pub(super) fn is_limiting(&self) -> bool {
        self.per_caller.is_some() || self.manager.is_limiting()
    }

    /// A caller's limits, with nothing taken.
    pub(super) fn new_caller_quota(&self) -> Option<Arc<Quota>> {
        let (concurrency, rate) = self.per_caller?;
        Some(Arc::new(Quota::new(concurrency, rate)))
    }

    pub(super) fn quota_of(&self, caller: &Arc<str>) -> Option<Arc<Quota>> {
        self.per_caller?;
        let mut callers = lock(&self.callers);
        if let Some(quota) = callers.quotas.get(caller) {
            return Some(quota.clone());
        }
        if callers.quotas.len() >= callers.prune_at {
            callers
                .quotas
                .retain(|_, quota| Arc::strong_count(quota) > 1 || !quota.is_idle());
            callers.prune_at = 64.max(2 * callers.quotas.len());
        }
        let quota = self.new_caller_quota()?;
        callers.quotas.insert(caller.clone(), quota.clone());
        Some(quota)
    }

    /// Takes every permit, waiting as long as that needs. `needs` go from the narrowest limit to the widest.
    ///
    /// For a nested call, `held` are the tools' limits that the calls above it hold.
    pub(super) async fn acquire(
        &self,
        needs: Vec<Need>,
        held: Option<&[Arc<Limit>]>,
    ) -> Result<Permits, Deadlock> {
        let mut waiter = Waiter {
            limiter: self,
            needs: &needs,
            held: held.unwrap_or_default(),
            rank: Rank {
                is_top_level: held.is_none(),
                arrival: self.arrivals.fetch_add(1, Ordering::Relaxed),
            },
            woken: Arc::default(),
            queued_at: None,
            has_waited_at: 0,
            reserved: 0,
        };
        while let Some(full) = waiter.try_acquire()? {
            let woken = pin!(waiter.woken.notified());
            match full.next_return(waiter.rank) {
                Some(time) => _ = select(woken, pin!(tokio::time::sleep(time))).await,
                None => woken.await,
            }
        }
        drop(waiter);
        Ok(Permits(needs))
    }
}

/// A call that wants permits. Dropping it gives up its turn.
struct Waiter<'a> {
    limiter: &'a Limiter,
    needs: &'a [Need],
    held: &'a [Arc<Limit>],
    rank: Rank,
    woken: Arc<Notify>,
    /// The index in `needs` of the limit whose queue it is in.
    queued_at: Option<usize>,
    /// A bit for each index that it has queued at.
    has_waited_at: u32,
    /// It has reserved its permits at this many of the first limits.
    reserved: usize,
}

impl<'a> Waiter<'a> {
    /// Takes every permit, or queues at a limit that is full and returns that.
    fn try_acquire(&mut self) -> Result<Option<&'a Limit>, Deadlock> {
        let mut waits = lock(&self.limiter.waits);
        if let Some(index) = self.queued_at.filter(|index| self.must_wait_at(*index)) {
            return Ok(Some(&self.needs[index].limit));
        }
        let full = (0..self.needs.len()).find(|index| self.must_wait_at(*index));
        self.leave(&mut waits);
        let Some(index) = full else {
            for need in self.needs {
                need.limit.take(&mut need.limit.usage(), need.permits);
            }
            return Ok(None);
        };
        self.join(index, &mut waits)?;
        Ok(Some(&self.needs[index].limit))
    }

    fn must_wait_at(&self, index: usize) -> bool {
        let Need { limit, permits } = &self.needs[index];
        let usage = limit.usage();
        if index < self.reserved {
            return usage.taken + usage.reserved > limit.permits;
        }
        let reserved = if self.rank.is_top_level {
            usage.reserved
        } else {
            0
        };
        let is_outranked = usage
            .queue
            .front()
            .is_some_and(|(first, _)| *first < self.rank);
        is_outranked || limit.permits.saturating_sub(usage.taken + reserved) < *permits
    }

    fn join(&mut self, index: usize, waits: &mut Vec<(usize, usize)>) -> Result<(), Deadlock> {
        if !self.held.is_empty() {
            let mut reached = vec![address(&self.needs[index].limit)];
            while let Some((_, next)) = waits
                .iter()
                .find(|(from, to)| reached.contains(from) && !reached.contains(to))
            {
                reached.push(*next);
            }
            if self.edges(index).any(|(held, _)| reached.contains(&held)) {
                return Err(Deadlock);
            }
            waits.extend(self.edges(index));
        }
        if self.rank.is_top_level && self.has_waited_at & (1 << index) != 0 {
            self.reserved = index;
            for need in &self.needs[..index] {
                need.limit.usage().reserved += need.permits;
            }
        }
        self.has_waited_at |= 1 << index;
        self.queued_at = Some(index);
        let mut usage = self.needs[index].limit.usage();
        let position = usage.queue.partition_point(|(rank, _)| *rank < self.rank);
        usage
            .queue
            .insert(position, (self.rank, self.woken.clone()));
        Ok(())
    }

    fn leave(&mut self, waits: &mut Vec<(usize, usize)>) {
        let Some(index) = self.queued_at.take() else {
            return;
        };
        for edge in self.edges(index) {
            if let Some(position) = waits.iter().position(|other| *other == edge) {
                waits.swap_remove(position);
            }
        }
        for need in &self.needs[..std::mem::take(&mut self.reserved)] {
            let mut usage = need.limit.usage();
            usage.reserved -= need.permits;
            usage.wake_first();
        }
        let mut usage = self.needs[index].limit.usage();
        let position = usage.queue.partition_point(|(rank, _)| *rank < self.rank);
        usage.queue.remove(position);
        usage.wake_first();
    }

    /// What waiting at `needs[index]` adds to the wait-for graph.
    fn edges(&self, index: usize) -> impl Iterator<Item = (usize, usize)> + use<'a> {
        let wanted = address(&self.needs[index].limit);
        self.held.iter().map(move |held| (address(held), wanted))
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        if self.queued_at.is_some() {
            let limiter = self.limiter;
            self.leave(&mut lock(&limiter.waits));
        }
    }
}

fn address(limit: &Arc<Limit>) -> usize {
    Arc::as_ptr(limit).addr()
}

impl Quota {
    pub(super) fn new(concurrency: Option<usize>, rate: Option<Rate>) -> Self {
        Self {
            rate: rate.map(Limit::rate),
            concurrency: concurrency.map(Limit::concurrency),
            shared_rate: OnceLock::new(),
        }
    }

    /// The rate, as it is counted in the store under `key`.
    pub(super) fn shared_rate(&self, key: impl FnOnce() -> String) -> Option<&SharedRate> {
        let limit = self.rate.as_ref()?;
        let rate = Rate::new(limit.permits as u32, limit.period?);
        Some(
            self.shared_rate
                .get_or_init(|| Box::new(SharedRate::new(rate, key()))),
        )
    }

    pub(super) fn is_limiting(&self) -> bool {
        self.concurrency.is_some() || self.rate.is_some()
    }

    /// Whether forgetting these limits would change nothing.
    fn is_idle(&self) -> bool {
        let mut limits = self.concurrency.iter().chain(&self.rate);
        limits.all(|limit| Arc::strong_count(limit) == 1 && limit.usage().taken == 0)
    }
}

impl Limit {
    pub(super) fn concurrency(permits: usize) -> Arc<Self> {
        Self::new(permits, None)
    }

    pub(super) fn rate(rate: Rate) -> Arc<Self> {
        Self::new(rate.calls() as usize, Some(rate.period()))
    }

    fn new(permits: usize, period: Option<Duration>) -> Arc<Self> {
        Arc::new(Self {
            permits,
            period,
            usage: Mutex::default(),
        })
    }

    /// Takes one permit of a rate, if there is one now.
    pub(super) fn try_take(&self) -> bool {
        let mut usage = self.usage();
        let is_free = usage.taken < self.permits;
        if is_free {
            self.take(&mut usage, 1);
        }
        is_free
    }

    fn take(&self, usage: &mut Usage, permits: usize) {
        usage.taken += permits;
        if self.period.is_some() {
            usage.starts.push_back(Instant::now());
        }
    }

    /// How long the first in a rate's queue has to wait for a permit to come back.
    fn next_return(&self, rank: Rank) -> Option<Duration> {
        let usage = lock(&self.usage);
        usage.queue.front().filter(|(first, _)| *first == rank)?;
        Some(self.period?.saturating_sub(usage.starts.front()?.elapsed()))
    }

    /// The usage, with the permits of a rate that have come back.
    fn usage(&self) -> MutexGuard<'_, Usage> {
        let mut usage = lock(&self.usage);
        if let Some(period) = self.period {
            while usage
                .starts
                .front()
                .is_some_and(|start| start.elapsed() >= period)
            {
                usage.starts.pop_front();
                usage.taken -= 1;
                usage.wake_first();
            }
        }
        usage
    }
}

impl Usage {
    fn wake_first(&self) {
        if let Some((_, woken)) = self.queue.front() {
            woken.notify_one();
        }
    }
}

impl Drop for Permits {
    fn drop(&mut self) {
        for need in self.0.iter().filter(|need| need.limit.period.is_none()) {
            let mut usage = need.limit.usage();
            usage.taken -= need.permits;
            usage.wake_first();
        }
    }
}
