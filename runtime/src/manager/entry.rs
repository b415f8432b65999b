use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::admission::{Gates, Window};
use super::builder::Settings;
use super::{SetupError, SetupErrorKind};
use crate::arguments::{Checker, Options};
use crate::compress::Rule;
use crate::guard::placeholders;
use crate::tool::{AnyTool, RetryPolicy, ToolSpec};

const MAX_NAME_BYTES: usize = 256;

/// A registered tool, with everything worked out that a call of it needs.
pub(super) struct Entry {
    /// Tells this registration from an earlier one of the same name.
    pub(super) serial: u64,
    pub(super) tool: AnyTool,
    pub(super) checker: Arc<Checker>,
    pub(super) timeout: Option<Duration>,
    pub(super) retry: RetryPolicy,
    pub(super) compression: Rule,
    pub(super) gates: Gates,
    pub(super) retry_budget: Option<Window>,
    /// Whether a guard, a rule, an approver or the cache will look at a call.
    pub(super) watched: bool,
}

impl Entry {
    pub(super) fn new(tool: AnyTool, settings: &Settings) -> Result<Arc<Self>, SetupError> {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let spec = &*tool.spec;
        let checker = spec
            .checker()
            .map_err(|error| invalid(spec, &format!("has an unusable schema: {error}")));
        let faults = spec_faults(spec)
            .into_iter()
            .map(|fault| invalid(spec, &fault));
        let examples = checker
            .iter()
            .flat_map(|checker| example_faults(spec, checker));
        SetupError::if_any(
            faults
                .chain(missing_state(spec, settings))
                .chain(own_faults(spec))
                .chain(examples)
                .chain(checker.clone().err()),
        )?;

        let retry = spec.retry.clone().unwrap_or_else(|| settings.retry.clone());
        let cached = spec.read_only && settings.cache_time.is_some();
        Ok(Arc::new(Self {
            serial: SERIAL.fetch_add(1, Ordering::Relaxed),
            checker: checker?,
            timeout: spec.timeout.unwrap_or(settings.timeout),
            retry: if let Some(attempts) = spec.attempts {
                retry.attempts(attempts)
            } else {
                retry
            },
            compression: settings.shrinking.rule(spec),
            gates: Gates::new(spec.concurrency, spec.rate),
            retry_budget: settings.limits.retry_budget.map(Window::new),
            watched: spec.confirm
                || spec.external
                || spec.grant.is_some()
                || cached
                || settings.safety.sees_every_call(),
            tool,
        }))
    }

    pub(super) fn name(&self) -> &str {
        self.tool.spec.name()
    }
}

/// "`name` (file:line)", or what else is known of where a tool came from.
pub(super) fn describe(spec: &ToolSpec) -> String {
    let name = spec.name().escape_debug();
    match spec.origin {
        Some(origin) => format!("`{name}` ({origin})"),
        None => format!("`{name}`"),
    }
}

pub(super) fn invalid(spec: &ToolSpec, fault: &str) -> SetupError {
    SetupError::new(
        SetupErrorKind::InvalidTool,
        format!("the tool {} {fault}", describe(spec)),
    )
}

fn spec_faults(spec: &ToolSpec) -> Vec<String> {
    let unusable = |name: &str| {
        name.is_empty()
            || name.len() > MAX_NAME_BYTES
            || name.trim() != name
            || name.contains(char::is_control)
    };
    let checks = [
        (
            spec.aliases().chain([spec.name()]).any(unusable),
            "needs a name, and aliases, of 1 to 256 bytes with no control characters and no space at either end",
        ),
        (
            spec.read_only && spec.destructive,
            "cannot be both read-only and destructive",
        ),
        (
            spec.attempts
                .or(spec.retry.as_ref().map(|policy| policy.attempts))
                == Some(0),
            "needs at least 1 attempt",
        ),
        (
            spec.timeout == Some(Some(Duration::ZERO)),
            "needs a timeout above zero, or `None` for no limit",
        ),
        (
            spec.concurrency == Some(0),
            "needs a concurrency of at least 1",
        ),
        (
            spec.rate.is_some_and(|rate| rate.calls() == 0),
            "needs a rate of at least 1 call",
        ),
    ];
    let mut faults: Vec<_> = checks
        .into_iter()
        .filter(|(failed, _)| *failed)
        .map(|(_, fault)| fault.to_owned())
        .collect();
    let problems = spec.signature.iter().flat_map(|it| &it.problems);
    faults.extend(problems.map(|problem| format!("has an unusable {problem}")));
    if let (Some(template), Some(properties)) = (
        &spec.confirm_message,
        spec.input_schema.json().get("properties"),
    ) {
        let unknown = placeholders(template).filter(|name| properties.get(name).is_none());
        faults.extend(
            unknown.map(|name| format!("has no parameter `{name}` for its confirmation message")),
        );
    }
    faults
}

fn own_faults(spec: &ToolSpec) -> impl Iterator<Item = SetupError> {
    spec.setup_faults.iter().map(|fault| {
        let fault = format!("the tool {} cannot work: {fault}", describe(spec));
        SetupError::new(SetupErrorKind::Unavailable, fault)
    })
}

fn missing_state(spec: &ToolSpec, settings: &Settings) -> Vec<SetupError> {
    let needed = spec.signature.iter().flat_map(|signature| &signature.state);
    let missing = needed.filter(|(id, _)| settings.state.by_id(*id).is_none());
    missing
        .map(|(_, name)| {
            let fault = format!(
                "the tool {} needs state of type `{name}`; give the builder one with `.state(..)`",
                describe(spec)
            );
            SetupError::new(SetupErrorKind::MissingState, fault)
        })
        .collect()
}

fn example_faults(spec: &ToolSpec, checker: &Checker) -> Vec<SetupError> {
    let exact = Options {
        repair: false,
        ..Options::default()
    };
    let refusals = spec.examples().filter_map(|example| {
        let refusal = checker
            .check(example, &exact)
            .and_then(|valid| checker.check_types(&valid, &exact))
            .err()?;
        Some(invalid(
            spec,
            &format!("has an example, {example}, that does not fit its schema:\n{refusal}"),
        ))
    });
    refusals.collect()
}
