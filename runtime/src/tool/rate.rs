//! A limit on how often calls start.

use std::time::Duration;

/// So many calls in any stretch of so much time. Calls beyond it wait their turn.
///
/// ```
/// use tooldef::{Limits, Rate};
///
/// let limits = Limits::new().rate(Rate::per_second(50)).caller_rate(Rate::per_minute(60));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rate {
    calls: u32,
    period: Duration,
}

impl Rate {
    /// At most `calls` in any `period`. A manager refuses a rate of no calls when it is built.
    pub const fn new(calls: u32, period: Duration) -> Self {
        Self { calls, period }
    }

    /// At most `calls` in any second.
    pub const fn per_second(calls: u32) -> Self {
        Self::new(calls, Duration::from_secs(1))
    }

    /// At most `calls` in any minute.
    pub const fn per_minute(calls: u32) -> Self {
        Self::new(calls, Duration::from_secs(60))
    }

    /// How many calls.
    pub fn calls(self) -> u32 {
        self.calls
    }

    /// In how much time.
    pub fn period(self) -> Duration {
        self.period
    }
}
