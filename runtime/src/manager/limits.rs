//! `Limits`: every bound on size, time and the number of calls.

use std::time::Duration;

use super::error::SetupError;
use crate::arguments::Options;
use crate::event::Capacity;
use crate::tool::Rate;

/// A manager's limits on size, time and the number of calls. Each method gives its default.
///
/// Limits for one tool are in its [`ToolSpec`](crate::ToolSpec). Concurrency is counted in this
/// process, and so are rates unless they are [shared](Self::shared_rates).
///
/// ```
/// use tooldef::{Limits, Rate, ToolManager};
///
/// let limits = Limits::new().calls_per_conversation(200).caller_rate(Rate::per_minute(60));
/// let tools = ToolManager::builder().limits(limits).build()?;
/// # Ok::<(), tooldef::SetupError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Limits {
    pub(super) arguments: Options,
    pub(super) result_bytes: usize,
    pub(super) partial_bytes: usize,
    pub(super) batch_calls: usize,
    pub(super) batch_concurrency: usize,
    pub(super) call_depth: usize,
    pub(super) calls_per_conversation: Option<u64>,
    pub(super) concurrency: Option<usize>,
    pub(super) rate: Option<Rate>,
    pub(super) caller_concurrency: Option<usize>,
    pub(super) caller_rate: Option<Rate>,
    pub(super) shared_rates: bool,
    pub(super) retry_budget: Option<Rate>,
    pub(super) queue_timeout: Duration,
    pub(super) guard_timeout: Duration,
    pub(super) approval_timeout: Duration,
    pub(super) pause_timeout: Duration,
    pub(super) cache_bytes: usize,
    pub(super) event_queue: Capacity,
    pub(super) paused_bytes: usize,
    pub(super) original_bytes: usize,
    pub(super) journal_retention: Duration,
    pub(super) lease: Duration,
    pub(super) journal_entry_bytes: usize,
    pub(super) jobs: usize,
    pub(super) caller_jobs: usize,
    pub(super) job_wait: Duration,
    pub(super) wait_tool_timeout: Duration,
    pub(super) job_timeout: Duration,
    pub(super) job_retention: Duration,
    pub(super) job_result_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            arguments: Options::default(),
            result_bytes: 256 << 10,
            partial_bytes: 64 << 10,
            batch_calls: 1024,
            batch_concurrency: 16,
            call_depth: 8,
            calls_per_conversation: None,
            concurrency: None,
            rate: None,
            caller_concurrency: None,
            caller_rate: None,
            shared_rates: false,
            retry_budget: None,
            queue_timeout: Duration::from_secs(600),
            guard_timeout: Duration::from_secs(30),
            approval_timeout: Duration::from_secs(120),
            pause_timeout: Duration::from_secs(7 * 24 * 3600),
            cache_bytes: 16 << 20,
            event_queue: Capacity::DEFAULT,
            paused_bytes: 32 << 20,
            original_bytes: 16 << 20,
            journal_retention: Duration::from_secs(7 * 24 * 3600),
            lease: Duration::from_secs(15),
            journal_entry_bytes: 256 << 10,
            jobs: 10_000,
            caller_jobs: 100,
            job_wait: Duration::from_secs(3),
            wait_tool_timeout: Duration::from_secs(45),
            job_timeout: Duration::from_secs(24 * 3600),
            job_retention: Duration::from_secs(24 * 3600),
            job_result_bytes: 4 << 20,
        }
    }
}

macro_rules! setters {
    ($($(#[$doc:meta])+ $name:ident($type:ty) => $($field:ident).+;)+) => {$(
        $(#[$doc])+
        pub fn $name(mut self, limit: $type) -> Self {
            self.$($field).+ = limit.into();
            self
        }
    )+};
}

impl Limits {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// The size of one call's argument text. 4 MiB.
        argument_bytes(usize) => arguments.max_bytes;
        /// How deeply arguments may nest. 64 levels.
        argument_depth(usize) => arguments.max_depth;
        /// How many faults one refusal lists. 20.
        listed_faults(usize) => arguments.max_faults;
        /// How many characters of a bad value each fault quotes. 80.
        quoted_chars(usize) => arguments.max_quoted;
        /// The size of the text that a model gets for one result; past it the text is cut and marked. 256 KiB.
        result_bytes(usize) => result_bytes;
        /// The size of one partial output; a larger one is left out, with a warning in the log. 64 KiB.
        partial_bytes(usize) => partial_bytes;
        /// How many calls one batch may hold; those past it are refused. 1,024.
        batch_calls(usize) => batch_calls;
        /// How many calls of one batch run at once. 16.
        batch_concurrency(usize) => batch_concurrency;
        /// How deeply tools may call tools. 8.
        call_depth(usize) => call_depth;
        /// How many calls one conversation may make, refused and nested ones included. No limit.
        calls_per_conversation(u64) => calls_per_conversation;
        /// How many calls run at once in all. A nested call uses its parent's permit. No limit.
        concurrency(usize) => concurrency;
        /// How often tools are started in all, retries included. No limit.
        rate(Rate) => rate;
        /// How many calls run at once for one caller, or one anonymous conversation. No limit.
        caller_concurrency(usize) => caller_concurrency;
        /// How often tools are started for one caller, or one anonymous conversation. No limit.
        caller_rate(Rate) => caller_rate;
        /// Whether `rate`, `caller_rate` and the tools' rates count the calls of all managers that have
        /// the same store. While the store is down, a call under a rate is not run. Off.
        shared_rates(bool) => shared_rates;
        /// How often each tool is retried, over all its calls, so that an outage is not multiplied. No limit.
        retry_budget(Rate) => retry_budget;
        /// How long a call waits for its turn under the concurrency and rate limits. 10 minutes.
        queue_timeout(Duration) => queue_timeout;
        /// How long one guard, or the store, may take to answer. 30 seconds.
        guard_timeout(Duration) => guard_timeout;
        /// How long the approver, or the asker, may take to answer. 120 seconds.
        approval_timeout(Duration) => approval_timeout;
        /// How long a paused batch can be resumed. 7 days.
        pause_timeout(Duration) => pause_timeout;
        /// The size of the result cache, if that is on. 16 MiB.
        cache_bytes(usize) => cache_bytes;
        /// How many events wait for one listener before calls are left out. 4,096.
        queued_events(usize) => event_queue.events;
        /// How many bytes of arguments and results wait for one listener before calls are left out. 32 MiB.
        queued_event_bytes(usize) => event_queue.bytes;
        /// The size of a paused batch. Past it, finished results keep only what the model reads, and
        /// a batch whose open calls do not fit has its pending calls denied. 32 MiB.
        paused_bytes(usize) => paused_bytes;
        /// The size of a result whose original is kept for `read_result`. 16 MiB.
        original_bytes(usize) => original_bytes;
        /// How long the journal remembers a call. 7 days. With the journal on, `build` refuses less than `pause_timeout`.
        journal_retention(Duration) => journal_retention;
        /// How long a process that has stopped renewing a journal entry, or a job, still counts as alive. 15 seconds.
        lease(Duration) => lease;
        /// The size of the result and arguments in a journal entry; past it they are cut and marked. 256 KiB.
        journal_entry_bytes(usize) => journal_entry_bytes;
        /// How many background jobs run at once in this process; a call past it is refused. 10,000.
        jobs(usize) => jobs;
        /// How many of those are one caller's, or one anonymous conversation's. 100.
        caller_jobs(usize) => caller_jobs;
        /// How long a call of a background tool waits for its result before it gives a handle. 3 seconds.
        job_wait(Duration) => job_wait;
        /// How long one call of the built-in `wait_for_job` waits. 45 seconds.
        wait_tool_timeout(Duration) => wait_tool_timeout;
        /// How long a job may take in all, and the timeout of a background tool that has none of its own. A day.
        job_timeout(Duration) => job_timeout;
        /// How long a job's result can be read. A day.
        job_retention(Duration) => job_retention;
        /// The size of a job's result; past it only the model's text is kept, cut and marked. 4 MiB.
        job_result_bytes(usize) => job_result_bytes;
    }

    /// How long the record of a job that has not ended is kept.
    pub(super) fn running_job_retention(&self) -> Duration {
        self.job_timeout.saturating_add(self.job_retention)
    }

    /// A limit of zero where that would stop every call for ever.
    pub(super) fn faults(&self) -> impl Iterator<Item = SetupError> {
        let no_calls = |rate: Option<Rate>| rate.is_some_and(|rate| rate.calls() == 0);
        [
            ("batch_concurrency", self.batch_concurrency == 0),
            ("listed_faults", self.arguments.max_faults == 0),
            ("concurrency", self.concurrency == Some(0)),
            ("caller_concurrency", self.caller_concurrency == Some(0)),
            ("lease", self.lease.is_zero()),
            ("jobs", self.jobs == 0),
            ("caller_jobs", self.caller_jobs == 0),
            ("job_timeout", self.job_timeout.is_zero()),
            ("job_retention", self.job_retention.is_zero()),
            ("rate", no_calls(self.rate)),
            ("caller_rate", no_calls(self.caller_rate)),
        ]
        .into_iter()
        .filter(|(_, zero)| *zero)
        .map(|(name, _)| SetupError::setting(format!("the limit `{name}` must be at least 1")))
    }
}
