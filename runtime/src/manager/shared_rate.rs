//! Rate limits that replicas count together, in their store.
//!
//! A rate's entry lists the starts that still count. A call adds its own by a compare-and-swap.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::poll_immediate;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::store::{Claim, Store, StoreError, Version, claim, unix_ms};
use crate::tool::Rate;

/// Starts are grouped into this many steps of a period, which bounds an entry's size at any rate.
const STEPS: u64 = 100;
/// How long an entry that was read is trusted, since another replica may take a start back.
const FRESH_FOR: Duration = Duration::from_secs(1);

/// This process's side of one rate.
pub(super) struct SharedRate {
    rate: Rate,
    key: String,
    /// Calls wait their turn here while the rate is used up, so only the first asks the store.
    queue: Mutex<()>,
    /// Locked for each exchange with the store, so that this process's calls do not undo each other's.
    last_seen: Mutex<Option<Seen>>,
}

/// The entry as the store last had it, or how asking failed.
struct Seen {
    at: Instant,
    entry: Result<Option<Vec<u8>>, String>,
}

/// What is stored. What a release wrote must go on opening.
#[derive(Default, Serialize, Deserialize)]
struct Window {
    version: Version,
    /// When starts stop counting, in milliseconds since 1970, and how many do then.
    starts: Vec<(u64, u32)>,
}

/// Counts a start under all of `rates`, and returns what `acquire` gave just before.
///
/// The call holds no permits while it waits for a rate: they are dropped, and acquired again.
pub(super) async fn start<P, E, F>(
    store: &dyn Store,
    rates: &[&SharedRate],
    acquire: impl Fn() -> F,
) -> Result<Result<P, E>, StoreError>
where
    F: Future<Output = Result<P, E>>,
{
    let has_queue = |index: &usize| rates[*index].queue.try_lock().is_err();
    let mut full = (0..rates.len())
        .find(has_queue)
        .map(|index| (index, Duration::ZERO));
    let mut first_in = None;
    loop {
        if let Some((index, wait)) = full {
            if first_in.as_ref().is_some_and(|(queue, _)| *queue == index) {
                tokio::time::sleep(wait).await;
            } else {
                drop(first_in.take());
                first_in = Some((index, rates[index].queue.lock().await));
            }
        }
        let mut permits = pin!(acquire());
        let permits = match poll_immediate(&mut permits).await {
            Some(permits) => permits,
            None => {
                // Those behind it may need other permits, and those that hold these may be among them.
                first_in = None;
                permits.await
            }
        };
        if permits.is_err() {
            return Ok(permits);
        }
        full = count_all(store, rates).await?;
        if full.is_none() {
            return Ok(permits);
        }
    }
}

/// Counts a start under every rate or under none. Then it tells which is used up, and for how long.
async fn count_all(
    store: &dyn Store,
    rates: &[&SharedRate],
) -> Result<Option<(usize, Duration)>, StoreError> {
    let mut counted = Vec::new();
    for (index, rate) in rates.iter().enumerate() {
        match rate
            .change(store, &|window| {
                window.add(rate.rate, unix_ms(Duration::ZERO))
            })
            .await?
        {
            Ok(end) => counted.push((rate, end)),
            Err(wait) => {
                for (rate, end) in counted {
                    _ = rate
                        .change(store, &|window| {
                            window.remove(end);
                            Ok(())
                        })
                        .await?;
                }
                return Ok(Some((index, wait)));
            }
        }
    }
    Ok(None)
}

impl SharedRate {
    pub(super) fn new(rate: Rate, key: String) -> Self {
        Self {
            rate,
            key,
            queue: Mutex::default(),
            last_seen: Mutex::default(),
        }
    }

    /// Stores what `edit` makes of the window, unless it fails. One round trip, if no other replica has written.
    async fn change<T>(
        &self,
        store: &dyn Store,
        edit: &(dyn Fn(&mut Window) -> Result<T, Duration> + Sync),
    ) -> Result<Result<T, Duration>, StoreError> {
        let (asked, period) = (Instant::now(), self.rate.period());
        let mut last_seen = self.last_seen.lock().await;
        let mut entry = match &*last_seen {
            // In an outage, those who waited for one timeout do not each wait for another.
            Some(Seen {
                at,
                entry: Err(error),
            }) if *at > asked => return Err(StoreError::new(error.clone())),
            Some(Seen {
                at,
                entry: Ok(entry),
            }) if at.elapsed() < FRESH_FOR => entry.clone(),
            _ => None,
        };
        loop {
            let window = entry.as_deref().map(serde_json::from_slice).transpose();
            let mut window: Window = window.map_err(StoreError::new)?.unwrap_or_default();
            let answer = edit(&mut window);
            if answer.is_err() {
                return Ok(answer);
            }
            let edited = serde_json::to_vec(&window).map_err(StoreError::new)?;
            let outcome = claim(store, &self.key, entry.as_deref(), edited.clone(), period).await;
            let at = Instant::now();
            let has_won = matches!(outcome, Ok(Claim::Won));
            let seen = outcome.map(|claim| match claim {
                Claim::Won => Some(edited),
                Claim::Lost(found) => found,
            });
            let seen = last_seen.insert(Seen {
                at,
                entry: seen.map_err(|error| error.to_string()),
            });
            entry = seen.entry.clone().map_err(StoreError::new)?;
            if has_won {
                return Ok(answer);
            }
        }
    }
}

impl Window {
    /// Counts a start and gives the time at which it stops counting, or says how long to wait.
    fn add(&mut self, rate: Rate, now: u64) -> Result<u64, Duration> {
        self.starts.retain(|(end, _)| *end > now);
        let count: u64 = self.starts.iter().map(|(_, count)| u64::from(*count)).sum();
        if count >= rate.calls().into() {
            let first = self.starts.iter().map(|(end, _)| end - now).min();
            return Err(first
                .map_or(FRESH_FOR, Duration::from_millis)
                .min(FRESH_FOR));
        }
        let period = u64::try_from(rate.period().as_millis()).unwrap_or(u64::MAX);
        let step = (period / STEPS).max(1);
        let end = (now.saturating_add(period) / step)
            .saturating_add(1)
            .saturating_mul(step);
        match self.starts.iter_mut().find(|(other, _)| *other == end) {
            Some((_, count)) => *count += 1,
            None => self.starts.push((end, 1)),
        }
        Ok(end)
    }

    fn remove(&mut self, end: u64) {
        self.starts.retain_mut(|(other, count)| {
            *count = count.saturating_sub((*other == end).into());
            *count > 0
        });
    }
}
