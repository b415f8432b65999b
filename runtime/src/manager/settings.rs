//! What a builder collects, and what then stays fixed in its manager.

use std::sync::Arc;
use std::time::Duration;

use super::error::SetupError;
use super::limits::Limits;
use super::runner::DynRunner;
use crate::arguments::Options;
use crate::compress::{Level, Rule, Rules};
use crate::guard::{After, Around, Before, CheckedCall, DynApprover, DynAsker, Redactor};
use crate::search::Ranking;
use crate::store::{MemoryStore, Store};
use crate::tool::{RetryPolicy, ToolError, ToolSpec, Values};

const COMPRESSION_SWITCH: &str = "TOOLDEF_COMPRESSION_DISABLED";

type MapError = Box<dyn Fn(&ToolError) -> String + Send + Sync>;

pub(super) struct Settings {
    pub(super) limits: Limits,
    pub(super) repair: bool,
    pub(super) timeout: Option<Duration>,
    pub(super) retry: RetryPolicy,
    pub(super) state: Arc<Values>,
    pub(super) store: Arc<dyn Store>,
    pub(super) journal: bool,
    pub(super) runner: Option<Box<dyn DynRunner>>,
    pub(super) map_error: Option<MapError>,
    pub(super) cache_time: Option<Duration>,
    pub(super) trace_content: bool,
    pub(super) safety: Safety,
    pub(super) compression: Compression,
    pub(super) ranking: Ranking,
}

/// The guards, rules and people that have a say in a call.
#[derive(Default)]
pub(super) struct Safety {
    pub(super) before: Vec<Before>,
    pub(super) after: Vec<After>,
    pub(super) around: Arc<[Arc<Around>]>,
    pub(super) rules: Vec<ConfirmRule>,
    pub(super) approver: Option<Arc<dyn DynApprover>>,
    pub(super) asker: Option<Arc<dyn DynAsker>>,
    pub(super) ask_for_grants: bool,
    pub(super) redactor: Option<Redactor>,
}

pub(super) struct ConfirmRule {
    pub(super) question: String,
    pub(super) applies: Box<dyn Fn(&CheckedCall) -> bool + Send + Sync>,
}

pub(super) struct Compression {
    pub(super) rules: Rules,
    pub(super) budget: usize,
    /// Whether originals are kept. Unless it is set, the rules decide.
    pub(super) recovery: Option<bool>,
    #[cfg(feature = "manifest")]
    pub(super) manifests: Vec<std::path::PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            limits: Limits::default(),
            repair: true,
            timeout: Some(Duration::from_secs(60)),
            retry: RetryPolicy::default(),
            state: Arc::default(),
            store: Arc::new(MemoryStore::default()),
            journal: false,
            runner: None,
            map_error: None,
            cache_time: None,
            trace_content: false,
            safety: Safety::default(),
            compression: Compression {
                rules: Rules::default(),
                budget: 16 << 10,
                recovery: None,
                #[cfg(feature = "manifest")]
                manifests: Vec::new(),
            },
            ranking: Ranking::default(),
        }
    }
}

impl Settings {
    #[inline]
    pub(super) fn argument_options(&self) -> Options {
        Options {
            repair: self.repair,
            ..self.limits.arguments
        }
    }

    pub(super) fn can_claim(&self) -> bool {
        // A claim does nothing until it is polled.
        self.store
            .claim("journal:", None, Vec::new(), Duration::ZERO)
            .is_some()
    }

    pub(super) fn faults(&self) -> impl Iterator<Item = SetupError> {
        let checks = [
            (
                self.retry.attempts == 0,
                "the retry policy needs at least 1 attempt",
            ),
            (
                self.timeout == Some(Duration::ZERO),
                "the timeout must be above zero; `None` is no limit",
            ),
            (
                self.journal && !self.can_claim(),
                "the journal needs a store that implements `Store::claim`, and this one does not",
            ),
            (
                self.limits.shared_rates && !self.can_claim(),
                "`shared_rates` needs a store that implements `Store::claim`, and this one does not",
            ),
            (
                self.journal && self.limits.journal_retention < self.limits.pause_timeout,
                "the limit `journal_retention` must be at least `pause_timeout`, or a paused call could be resumed \
                 after the journal has forgotten that it ran",
            ),
        ];
        let failed = checks.into_iter().filter(|(failed, _)| *failed);
        self.limits
            .faults()
            .chain(failed.map(|(_, fault)| SetupError::setting(fault)))
    }
}

impl Safety {
    /// Whether anything here looks at every call.
    pub(super) fn inspects_every_call(&self) -> bool {
        !(self.before.is_empty()
            && self.after.is_empty()
            && self.around.is_empty()
            && self.rules.is_empty())
    }
}

impl Compression {
    pub(super) fn rule(&self, spec: &ToolSpec) -> Rule {
        if spec.is_builtin() {
            Level::None.into()
        } else {
            self.rules.get(spec.name())
        }
    }

    pub(super) fn keeps_originals(&self) -> bool {
        self.recovery == Some(true)
    }

    /// Reads the manifests and the environment into the rules, and gives the faults.
    pub(super) fn settle(&mut self) -> Vec<SetupError> {
        let mut faults = Vec::new();
        #[cfg(feature = "manifest")]
        for path in &self.manifests {
            faults.extend(self.rules.load(path).err().map(SetupError::setting));
        }
        if self.budget < Rules::LEAST_BUDGET {
            let least = Rules::LEAST_BUDGET;
            faults.push(SetupError::setting(format!(
                "the compression budget must be at least {least} bytes"
            )));
        }
        // The switch leaves the tool list alone, so that flipping it breaks no prompt cache.
        self.recovery
            .get_or_insert(self.rules.uses(Level::Aggressive));
        let switch = std::env::var_os(COMPRESSION_SWITCH);
        if switch.is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true")) {
            self.rules = Rules::default();
            self.rules.set("*", Level::None.into());
        }
        faults
    }
}
