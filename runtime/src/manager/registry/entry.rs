//! A registered tool: its spec checked, and everything worked out that a call of it needs.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crate::arguments::{Checker, Options};
use crate::compress::Rule;
use crate::guard::placeholders;
use crate::manager::error::{SetupError, SetupErrorKind};
use crate::manager::limiter::{Limit, Quota};
use crate::manager::settings::Settings;
use crate::tool::{AnyTool, InputSource, RetryPolicy, ToolSpec};

const MAX_NAME_BYTES: usize = 256;

pub(in crate::manager) struct Entry {
    /// Tells this registration from an earlier one of the same name.
    pub(in crate::manager) serial: u64,
    pub(in crate::manager) tool: AnyTool,
    pub(in crate::manager) checker: Arc<Checker>,
    pub(in crate::manager) timeout: Option<Duration>,
    pub(in crate::manager) retry: RetryPolicy,
    pub(in crate::manager) compression: Rule,
    pub(in crate::manager) quota: Quota,
    pub(in crate::manager) retry_budget: Option<Arc<Limit>>,
    /// A guard or a person may stop a call, or the tool is run elsewhere.
    pub(in crate::manager) is_guarded: bool,
    /// Some stage looks at the arguments of each of its calls.
    pub(in crate::manager) has_stage: bool,
    pub(in crate::manager) is_cached: bool,
    pub(in crate::manager) is_journalled: bool,
    pub(in crate::manager) is_background: bool,
    /// The tool needs no stage but decoding and running.
    pub(in crate::manager) is_plain: bool,
}

impl Entry {
    pub(in crate::manager) fn new(
        tool: AnyTool,
        settings: &Settings,
    ) -> Result<Arc<Self>, SetupError> {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let spec = &*tool.spec;
        let checker = spec
            .checker()
            .map_err(|error| invalid(spec, &format!("has an unusable schema: {error}")));
        let faults = spec_faults(spec, settings)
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

        let retry = spec
            .policy
            .retry
            .clone()
            .unwrap_or_else(|| settings.retry.clone());
        let (policy, signature) = (&spec.policy, &spec.signature);
        let quota = Quota::new(policy.concurrency, policy.rate);
        let is_guarded = policy.confirm
            || policy.external
            || policy.grant.is_some()
            || !signature.inputs.is_empty()
            || settings.safety.inspects_every_call();
        let is_cached = policy.read_only && !spec.is_builtin() && settings.cache_time.is_some();
        let is_journalled = !policy.read_only && settings.journal;
        let has_stage = is_guarded || is_cached || is_journalled || policy.background;
        let is_plain = !(has_stage || tool.uses_context || quota.is_limiting())
            && policy.visible_if.is_empty()
            && signature.values.is_empty()
            && signature.computed_defaults.is_empty();
        let usual_timeout = match policy.background {
            true => Some(settings.limits.job_timeout),
            false => settings.timeout,
        };
        Ok(Arc::new(Self {
            serial: SERIAL.fetch_add(1, Ordering::Relaxed),
            checker: checker?,
            timeout: spec.policy.timeout.unwrap_or(usual_timeout),
            retry: if let Some(attempts) = spec.policy.attempts {
                retry.attempts(attempts)
            } else {
                retry
            },
            compression: settings.compression.rule(spec),
            quota,
            retry_budget: settings.limits.retry_budget.map(Limit::rate),
            is_guarded,
            has_stage,
            is_cached,
            is_journalled,
            is_background: policy.background,
            is_plain,
            tool,
        }))
    }

    pub(in crate::manager) fn name(&self) -> &str {
        self.tool.spec.name()
    }
}

/// "`name` (file:line)", or what else is known of where a tool came from.
pub(super) fn describe(spec: &ToolSpec) -> String {
    let name = spec.name().escape_debug();
    match spec.signature.origin {
        Some(origin) => format!("`{name}` ({origin})"),
        None => format!("`{name}`"),
    }
}

pub(in crate::manager) fn invalid(spec: &ToolSpec, fault: &str) -> SetupError {
    SetupError::new(
        SetupErrorKind::InvalidTool,
        format!("the tool {} {fault}", describe(spec)),
    )
}

fn spec_faults(spec: &ToolSpec, settings: &Settings) -> Vec<String> {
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
            spec.policy.read_only && spec.policy.destructive,
            "cannot be both read-only and destructive",
        ),
        (
            spec.policy.background && (spec.policy.sequential || spec.policy.external),
            "cannot run in the background and also be sequential or external",
        ),
        (
            spec.policy.background && !settings.can_claim(),
            "runs in the background, which needs a store that implements `Store::claim`",
        ),
        (
            spec.policy
                .attempts
                .or(spec.policy.retry.as_ref().map(|policy| policy.attempts))
                == Some(0),
            "needs at least 1 attempt",
        ),
        (
            spec.policy.timeout == Some(Some(Duration::ZERO)),
            "needs a timeout above zero, or `None` for no limit",
        ),
        (
            spec.policy.concurrency == Some(0),
            "needs a concurrency of at least 1",
        ),
        (
            spec.policy.rate.is_some_and(|rate| rate.calls() == 0),
            "needs a rate of at least 1 call",
        ),
    ];
    let mut faults: Vec<_> = checks
        .into_iter()
        .filter(|(failed, _)| *failed)
        .map(|(_, fault)| fault.to_owned())
        .collect();
    let problems = spec.signature.problems.iter();
    faults.extend(problems.map(|problem| format!("has an unusable {problem}")));
    faults.extend(input_faults(spec));
    faults
}

/// A plan or answer that has a parameter's name, and a question that names what it cannot show.
fn input_faults(spec: &ToolSpec) -> Vec<String> {
    let properties = spec.input_schema().json().get("properties");
    let inputs = &spec.signature.inputs;
    let is_known = |name: &str, settled: usize| {
        inputs[..settled].iter().any(|input| *input.name == *name)
            || properties.is_some_and(|properties| properties.get(name).is_some())
    };
    let mut faults = Vec::new();
    let mut check = |template: &str, settled: usize, what: &str| {
        for path in placeholders(template).filter(|_| properties.is_some()) {
            let name = path.split_once('.').map_or(path, |(name, _)| name);
            if !is_known(path, settled) && !is_known(name, settled) {
                faults.push(format!("has no parameter `{name}` for its {what}"));
            }
        }
    };
    for (settled, input) in inputs.iter().enumerate() {
        if let InputSource::Ask { template, .. } = &input.source {
            check(template, settled, "question");
        }
    }
    if let Some(template) = &spec.policy.question {
        check(template, inputs.len(), "confirmation message");
    }
    for (settled, input) in inputs.iter().enumerate() {
        if is_known(&input.name, settled) {
            faults.push(format!("has two parameters named `{}`", &*input.name));
        }
    }
    faults
}

fn own_faults(spec: &ToolSpec) -> impl Iterator<Item = SetupError> {
    spec.signature.setup_faults.iter().map(|fault| {
        let fault = format!("the tool {} cannot work: {fault}", describe(spec));
        SetupError::new(SetupErrorKind::Unavailable, fault)
    })
}

fn missing_state(spec: &ToolSpec, settings: &Settings) -> Vec<SetupError> {
    let needed = spec.signature.state.iter();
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
