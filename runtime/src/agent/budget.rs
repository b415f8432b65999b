//! The calls and tokens of a run, which also count against those of the runs above it.

use std::sync::{Arc, Mutex, MutexGuard};

use serde::{Deserialize, Serialize};

use super::builder::Settings;
use crate::format::Usage;
use crate::panics::lock;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Spent {
    calls: u64,
    input_tokens: u64,
    output_tokens: u64,
    cached_tokens: u64,
}

impl Spent {
    pub(super) fn usage(self) -> Usage {
        Usage::new(self.input_tokens, self.output_tokens).with_cached_tokens(self.cached_tokens)
    }
}

pub(super) struct Budget {
    max_calls: Option<u64>,
    max_total_tokens: Option<u64>,
    spent: Mutex<Spent>,
    above: Option<Arc<Budget>>,
}

impl Budget {
    pub(super) fn new(settings: &Settings, spent: Spent, above: Option<Arc<Self>>) -> Self {
        Self {
            max_calls: settings.max_calls,
            max_total_tokens: settings.max_total_tokens,
            spent: Mutex::new(spent),
            above,
        }
    }

    pub(super) fn spent(&self) -> Spent {
        *self.lock()
    }

    /// How many runs are above this one.
    pub(super) fn depth(&self) -> usize {
        self.chain().count() - 1
    }

    /// Counts a batch's calls, unless they would pass a limit.
    pub(super) fn try_calls(&self, calls: u64) -> bool {
        // All are held at once, from the inside out, so that sub-agents side by side cannot both take the last call.
        let mut held: Vec<_> = self
            .chain()
            .map(|budget| (budget.max_calls, budget.lock()))
            .collect();
        let fits = held
            .iter()
            .all(|(most, spent)| most.is_none_or(|most| spent.calls.saturating_add(calls) <= most));
        for (_, spent) in held.iter_mut().filter(|_| fits) {
            spent.calls = spent.calls.saturating_add(calls);
        }
        fits
    }

    pub(super) fn calls_left(&self) -> u64 {
        let left = |budget: &Self| Some(budget.max_calls?.saturating_sub(budget.spent().calls));
        self.chain().filter_map(left).min().unwrap_or(u64::MAX)
    }

    pub(super) fn add(&self, usage: Usage) {
        for budget in self.chain() {
            let mut spent = budget.lock();
            spent.input_tokens = spent.input_tokens.saturating_add(usage.input_tokens());
            spent.output_tokens = spent.output_tokens.saturating_add(usage.output_tokens());
            spent.cached_tokens = spent.cached_tokens.saturating_add(usage.cached_tokens());
        }
    }

    pub(super) fn has_tokens(&self) -> bool {
        self.chain().all(|budget| {
            let spent = budget.spent();
            budget
                .max_total_tokens
                .is_none_or(|most| spent.input_tokens.saturating_add(spent.output_tokens) < most)
        })
    }

    fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |budget| budget.above.as_deref())
    }

    fn lock(&self) -> MutexGuard<'_, Spent> {
        lock(&self.spent)
    }
}
