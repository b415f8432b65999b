//! The one path of a call.
//!
//! ```text
//! resolve → limits → decode, repair, validate → guards → approval → queue → run ⟲ retry
//!   → output guards → redact → compress → ToolResult
//! ```
//!
//! Stages that most calls skip are boxed, so that they add nothing to the size of a call's future.

use std::sync::{Arc, OnceLock};

use tracing::Instrument;

use super::admission::Claim;
use super::builder::Settings;
use super::entry::Entry;
use super::offer::Tailored;
use super::pause::PauseSlot;
use super::report::Report;
use super::wait::shielded;
use super::{Conversation, ToolManager, shrink, wording};
use crate::arguments::{Checker, Options, Repair, Valid};
use crate::guard::CheckedCall;
use crate::tool::{Cancellation, Fill, Label, ToolCall, ToolError, ToolResult, portable_name};

/// A call as it arrives.
pub(super) struct Request<'a> {
    pub(super) id: Label,
    pub(super) name: &'a str,
    pub(super) arguments: &'a str,
    cut_off: Option<&'a str>,
    null_is_absent: bool,
    pub(super) past_batch_limit: bool,
    /// What the call needs of its batch's concurrency limit.
    pub(super) batch_claim: Option<&'a Claim>,
    /// Present if the call may be held for later in place of waiting.
    pub(super) pause: Option<&'a PauseSlot>,
}

impl<'a> Request<'a> {
    pub(super) fn new(name: &'a str, arguments: &'a str) -> Self {
        Self {
            id: Label::fresh_id(),
            name,
            arguments,
            cut_off: None,
            null_is_absent: false,
            past_batch_limit: false,
            batch_claim: None,
            pause: None,
        }
    }
}

impl<'a> From<&'a ToolCall> for Request<'a> {
    fn from(call: &'a ToolCall) -> Self {
        Self {
            id: call.id.clone(),
            cut_off: call.cut_off(),
            null_is_absent: call.null_is_absent,
            ..Self::new(call.name(), call.arguments())
        }
    }
}

/// Where a call is made. A manager's own calls get a conversation only if a stage asks for one.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub(super) manager: &'a ToolManager,
    pub(super) conversation: Option<&'a Conversation>,
}

impl<'a> Scope<'a> {
    pub(super) fn anonymous(manager: &'a ToolManager) -> Self {
        Self {
            manager,
            conversation: None,
        }
    }

    pub(super) fn of(conversation: &'a Conversation) -> Self {
        Self {
            manager: conversation.manager(),
            conversation: Some(conversation),
        }
    }

    pub(super) async fn call(self, request: Request<'a>) -> ToolResult {
        let wrapped = self.manager.wrapped(request.name, request.arguments);
        let mut request = request;
        if let Some(inner) = &wrapped {
            (request.name, request.arguments) = (&inner.name, &inner.arguments);
        }
        let core = &*self.manager.core;
        let snapshot = core.registry.snapshot();
        let entry = snapshot.resolve(request.name, core.settings.repair, |entry| {
            self.manager.shows(entry)
        });
        match Report::begin(self, &request, entry) {
            None => self.answer(&request, entry, None).await,
            Some(open) => {
                let answer = self
                    .answer(&request, entry, Some(open.report()))
                    .instrument(open.span());
                let result = Box::pin(answer).await;
                open.end(result)
            }
        }
    }

    async fn answer(
        self,
        request: &Request<'_>,
        entry: Option<&Arc<Entry>>,
        report: Option<&Arc<Report>>,
    ) -> ToolResult {
        let mut result = match entry {
            Some(entry) => {
                let mut call = Call {
                    scope: self,
                    request,
                    entry,
                    report,
                    tailored: None,
                    fresh: OnceLock::new(),
                    repairs: Vec::new(),
                };
                let mut result = match call.decode() {
                    Ok(valid) if call.is_watched() => Box::pin(call.run_watched(valid)).await,
                    Ok(valid) => call.run(&valid, None).await,
                    Err(error) => call.refusal(error),
                };
                if !call.repairs.is_empty() {
                    result.details_mut().repairs = call.repairs;
                }
                result
            }
            None => {
                let error = self
                    .check_limits(request)
                    .err()
                    .unwrap_or_else(|| self.unknown_tool(request.name));
                ToolResult::refused(
                    request.id.clone(),
                    wording::clip(request.name).as_ref().into(),
                    error,
                )
            }
        };
        for redactor in self.manager.redactors() {
            super::guards::redact(redactor, &mut result);
        }
        if let Some(work) = shrink::shrink(self, entry.map(|entry| &*entry.tool.spec), &mut result)
        {
            work.await;
        }
        result
    }

    /// What refuses a call before its arguments are looked at.
    fn check_limits(self, request: &Request<'_>) -> Result<(), ToolError> {
        let limits = &self.manager.core.settings.limits;
        if request.past_batch_limit {
            return Err(wording::limit(format_args!(
                "at most {} calls can be made at once",
                limits.batch_calls
            )));
        }
        // Work that was done elsewhere is owed its result, whatever has happened here since.
        if let Some(conversation) = self
            .conversation
            .filter(|_| !request.pause.is_some_and(PauseSlot::is_supplied))
        {
            if !request.pause.is_some_and(PauseSlot::is_resumed) {
                conversation.charge().map_err(wording::budget_spent)?;
            }
            if conversation.cancellation().is_cancelled() {
                return Err(wording::cancelled());
            }
            let mut depths = self
                .manager
                .all_settings()
                .map(|settings| settings.limits.call_depth);
            if let Some(deepest) = depths.find(|deepest| conversation.depth() > *deepest) {
                return Err(wording::limit(format_args!(
                    "tools may call tools at most {deepest} levels deep"
                )));
            }
        }
        request
            .cut_off
            .map_or(Ok(()), |reason| Err(wording::cut_off(reason)))
    }

    #[cold]
    fn unknown_tool(self, sent: &str) -> ToolError {
        let offered = self
            .conversation
            .cloned()
            .unwrap_or_else(|| self.manager.conversation())
            .offered()
            .unwrap_or_default();
        wording::unknown_tool(
            sent,
            &offered.iter().map(|spec| spec.name()).collect::<Vec<_>>(),
        )
    }
}

/// A call whose tool is known, on its way through the stages.
pub(super) struct Call<'a> {
    pub(super) scope: Scope<'a>,
    pub(super) request: &'a Request<'a>,
    pub(super) entry: &'a Entry,
    pub(super) report: Option<&'a Arc<Report>>,
    tailored: Option<Tailored>,
    fresh: OnceLock<Conversation>,
    repairs: Vec<Repair>,
}

impl<'a> Call<'a> {
    /// From the text that was sent to valid arguments.
    fn decode(&mut self) -> Result<Valid<'a>, ToolError> {
        let sent = self.request.name;
        self.scope.check_limits(self.request)?;
        if !self.settings().customize.is_empty() {
            let tailored = self
                .conversation()
                .tailored(self.entry)
                .map_err(wording::not_set_up)?;
            self.tailored = Some(tailored.ok_or_else(|| self.scope.unknown_tool(sent))?);
        }
        if !self.request.pause.is_some_and(PauseSlot::is_resumed) {
            self.scope.check_loaded(self.entry)?;
        }
        let spec = &self.entry.tool.spec;
        if sent != spec.name()
            && sent != portable_name(spec.name())
            && !spec.aliases().any(|alias| alias == sent)
        {
            self.repairs.push(Repair::tool_name(sent, spec.name()));
        }
        let valid = self.validate(self.request.arguments, &self.options())?;
        if !valid.repairs().is_empty() {
            self.repairs.extend_from_slice(valid.repairs());
        }
        Ok(valid)
    }

    /// Validates, and fills in the defaults that must be worked out just once.
    pub(super) fn validate<'t>(
        &self,
        text: &'t str,
        options: &Options,
    ) -> Result<Valid<'t>, ToolError> {
        let valid = self
            .checker()
            .check(text, options)
            .map_err(|refusal| wording::invalid(self.entry.name(), refusal))?;
        match &self.entry.tool.spec.signature {
            Some(signature) if !signature.computed_defaults.is_empty() => {
                fill(valid, &signature.computed_defaults)
            }
            _ => Ok(valid),
        }
    }

    fn is_watched(&self) -> bool {
        let may_ask =
            || self.entry.tool.uses_context && super::approval::approver(self.scope).is_some();
        self.entry.watched
            || !self.scope.manager.outer().is_empty()
            || self.tailored.is_some()
            || self.request.pause.is_some_and(PauseSlot::is_resumed)
            || may_ask()
    }

    /// The stages for a call that guards, rules, an approver or the cache look at.
    async fn run_watched(&self, valid: Valid<'_>) -> ToolResult {
        let ran = async {
            let call = self.complete(valid)?;
            if let Some(outcome) = self.request.pause.and_then(PauseSlot::supplied) {
                return Ok((self.supplied(outcome), call));
            }
            let call = self.clear(call).await?;
            Ok((self.run_or_recall(&call).await, call))
        };
        match ran.await {
            Ok((result, call)) => self.guard_result(&call, result).await,
            Err(error) => self.refusal(error),
        }
    }

    /// Makes arguments fit to show: every default filled in, and known to decode.
    pub(super) fn complete(&self, mut valid: Valid<'_>) -> Result<CheckedCall, ToolError> {
        let invalid = |refusal| wording::invalid(self.entry.name(), refusal);
        if let Some(signature) = &self.entry.tool.spec.signature {
            valid = fill(valid, &signature.constant_defaults)?;
        }
        let mut valid = valid.into_owned();
        if self
            .tailored
            .as_ref()
            .is_some_and(|tailored| !Arc::ptr_eq(&tailored.checker, &self.entry.checker))
        {
            // A default must not get round a schema that was narrowed for this conversation.
            let exact = Options {
                repair: false,
                ..self.options()
            };
            valid = self
                .checker()
                .check(valid.text(), &exact)
                .map_err(invalid)?
                .into_owned();
        }
        shielded(|| self.checker().check_types(&valid, &self.options()))
            .map_err(wording::panicked_early)?
            .map_err(invalid)?;
        let conversation = &self.conversation().0;
        Ok(CheckedCall {
            id: self.request.id.clone(),
            spec: self
                .tailored
                .as_ref()
                .map_or(&self.entry.tool.spec, |tailored| &tailored.spec)
                .clone(),
            valid: Arc::new(valid),
            caller: conversation.caller.clone(),
            values: conversation.values.clone(),
        })
    }

    pub(super) fn refusal(&self, error: ToolError) -> ToolResult {
        ToolResult::refused(
            self.request.id.clone(),
            self.entry.tool.spec.name.clone(),
            error,
        )
    }

    pub(super) fn settings(&self) -> &'a Settings {
        &self.scope.manager.core.settings
    }

    pub(super) fn options(&self) -> Options {
        Options {
            repair: self.settings().repair,
            null_is_absent: self.request.null_is_absent,
            ..self.settings().limits.arguments
        }
    }

    pub(super) fn checker(&self) -> &Checker {
        self.tailored
            .as_ref()
            .map_or(&self.entry.checker, |tailored| &tailored.checker)
    }

    pub(super) fn conversation(&self) -> &Conversation {
        self.scope.conversation.unwrap_or_else(|| {
            self.fresh.get_or_init(|| {
                let conversation = self.scope.manager.one_off();
                _ = conversation.charge();
                conversation
            })
        })
    }

    pub(super) fn cancellation(&self) -> Option<&'a Cancellation> {
        self.scope.conversation.map(Conversation::cancellation)
    }
}

fn fill<'t>(mut valid: Valid<'t>, defaults: &[Fill]) -> Result<Valid<'t>, ToolError> {
    for (name, default) in defaults {
        if valid.get(name).is_none()
            && let Some(json) = shielded(default).map_err(wording::panicked_early)?
        {
            valid = valid.with_member(name, &json);
        }
    }
    Ok(valid)
}
