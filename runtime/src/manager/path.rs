//! The one path of a call.
//!
//! ```text
//! resolve → limits → decode, repair, validate → guards → approval → queue → run ⟲ retry
//!   → output guards → redact → compress → ToolResult
//! ```
//!
//! A call's future is moved several times, and is compiled again in every crate that awaits it. So it
//! has one level, its stages work in place, and those that most calls skip return boxed futures.

use std::mem;
use std::sync::{Arc, OnceLock};

use tokio::time::Instant;
use tracing::Instrument;

use super::admission::Claim;
use super::builder::Settings;
use super::entry::Entry;
use super::offer::Tailored;
use super::pause::PauseSlot;
use super::registry::Snapshot;
use super::report::Report;
use super::resolve::Found;
use super::wait::shielded;
use super::{Conversation, ToolManager, shrink, wording};
use crate::arguments::{Checker, Options, Repair, Valid};
use crate::guard::CheckedCall;
use crate::tool::{BoxFuture, Cancellation, Elapsed, Fill, Label, ToolCall, ToolError, ToolResult};

/// A call as it arrives.
#[derive(Clone)]
pub(super) struct Request<'a> {
    pub(super) id: Label,
    pub(super) name: &'a str,
    pub(super) arguments: &'a str,
    /// For what a provider's format said of the call.
    parsed: Option<&'a ToolCall>,
    pub(super) past_batch_limit: bool,
    /// What the call needs of its batch's concurrency limit.
    pub(super) batch_claim: Option<&'a Claim>,
    /// Present if the call may be held for later in place of waiting.
    pub(super) pause: Option<&'a PauseSlot>,
}

impl<'a> Request<'a> {
    #[inline]
    pub(super) fn new(name: &'a str, arguments: &'a str) -> Self {
        Self {
            id: Label::fresh_id(),
            name,
            arguments,
            parsed: None,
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
            parsed: Some(call),
            ..Self::new(call.name(), call.arguments())
        }
    }
}

/// A call that is out of any wrapper, and that listeners have been told of.
struct Announced<'a> {
    found: Option<Found<'a>>,
    report: Option<&'a Arc<Report>>,
}

/// Where a call is made. A manager's own calls get a conversation only if a stage asks for one.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub(super) manager: &'a ToolManager,
    pub(super) conversation: Option<&'a Conversation>,
}

impl<'a> Scope<'a> {
    #[inline]
    pub(super) fn anonymous(manager: &'a ToolManager) -> Self {
        Self {
            manager,
            conversation: None,
        }
    }

    #[inline]
    pub(super) fn of(conversation: &'a Conversation) -> Self {
        Self {
            manager: conversation.manager(),
            conversation: Some(conversation),
        }
    }

    #[inline]
    pub(super) fn call(self, request: Request<'a>) -> impl Future<Output = ToolResult> + Send + 'a {
        self.answer(request, None)
    }

    #[inline]
    #[expect(
        clippy::manual_async_fn,
        reason = "an async fn would hold its arguments twice"
    )]
    fn answer(
        self,
        request: Request<'a>,
        announced: Option<&'a Announced<'a>>,
    ) -> impl Future<Output = ToolResult> + Send + 'a {
        async move {
            let snapshot;
            let (found, report) = match announced {
                Some(announced) => (announced.found, announced.report),
                None if self.manager.unwraps_calls() || Report::is_wanted(self) => {
                    return self.announce(&request).await;
                }
                None => {
                    snapshot = self.manager.core.registry.snapshot();
                    (self.resolve(&snapshot, request.name), None)
                }
            };
            let Some(Found { entry, is_exact }) = found else {
                return self.refuse_unknown(&request).await;
            };
            let mut call = Call {
                scope: self,
                request: &request,
                entry,
                report,
                tailored: None,
                fresh: OnceLock::new(),
                repairs: Vec::new(),
            };
            let mut valid = Valid::default();
            let mut result = match call.decode(is_exact, &mut valid) {
                Err(error) => call.refusal(error),
                Ok(()) if call.is_watched() => call.run_watched(&mut valid).await,
                Ok(()) if !call.starts_at_once() => call.run(&valid, None).await,
                Ok(()) => {
                    let mut begun = call.begin_at_once(&valid);
                    if let Some(output) = begun.first_poll().await {
                        call.success(output, 1, Elapsed::Between(begun.start, Instant::now()))
                    } else {
                        call.run(&valid, Some(begun)).await
                    }
                }
            };
            if !call.repairs.is_empty() {
                result.details_mut().repairs = mem::take(&mut call.repairs);
            }
            if let Some(work) = self.finish(Some(entry), &mut result) {
                work.await;
            }
            result
        }
    }

    /// Takes a call out of its `call_tool` wrapper, and answers it between its start and end events.
    fn announce<'r>(self, request: &'r Request<'a>) -> BoxFuture<'r, ToolResult> {
        Box::pin(async move {
            let wrapped = self.manager.wrapped(request.name, request.arguments);
            let mut request = request.clone();
            if let Some(inner) = &wrapped {
                (request.name, request.arguments) = (&inner.name, &inner.arguments);
            }
            let snapshot = self.manager.core.registry.snapshot();
            let found = self.resolve(&snapshot, request.name);
            if !Report::is_wanted(self) {
                return Scope::answer(
                    self,
                    request,
                    Some(&Announced {
                        found,
                        report: None,
                    }),
                )
                .await;
            }
            let open = Report::open(self, &request, found.map(|found| found.entry));
            let announced = Announced {
                found,
                report: Some(open.report()),
            };
            let result = Scope::answer(self, request, Some(&announced))
                .instrument(open.span())
                .await;
            open.end(result)
        })
    }

    fn resolve<'s>(self, snapshot: &'s Snapshot, name: &str) -> Option<Found<'s>> {
        let manager = self.manager;
        snapshot.find(name, manager.core.settings.repair, |entry| {
            manager.shows(entry)
        })
    }

    #[cold]
    fn refuse_unknown(self, request: &Request<'_>) -> BoxFuture<'a, ToolResult> {
        let error = self.check_limits(request).err();
        let error = error.unwrap_or_else(|| self.unknown_tool(request.name));
        let name = wording::clip(request.name).as_ref().into();
        let mut result = ToolResult::refused(request.id.clone(), name, error);
        Box::pin(async move {
            if let Some(work) = self.finish(None, &mut result) {
                work.await;
            }
            result
        })
    }

    /// Redacts and compresses. Gives the work that is left, which for most results is none.
    #[inline]
    fn finish<'r>(
        self,
        entry: Option<&Entry>,
        result: &'r mut ToolResult,
    ) -> Option<BoxFuture<'r, ()>>
    where
        'a: 'r,
    {
        if self.manager.may_redact() {
            self.redact(result);
        }
        shrink::shrink(self, entry, result)
    }

    #[inline(never)]
    fn redact(self, result: &mut ToolResult) {
        for redactor in self.manager.redactors() {
            super::guards::redact(redactor, result);
        }
    }

    /// What refuses a call before its arguments are looked at.
    #[inline(always)]
    fn check_limits(self, request: &Request<'_>) -> Result<(), ToolError> {
        match (self.conversation, request.past_batch_limit, request.parsed) {
            (None, false, None) => Ok(()),
            _ => self.check_each_limit(request),
        }
    }

    #[inline(never)]
    fn check_each_limit(self, request: &Request<'_>) -> Result<(), ToolError> {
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
            .parsed
            .and_then(ToolCall::cut_off)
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
    fn decode(&mut self, name_is_exact: bool, valid: &mut Valid<'a>) -> Result<(), ToolError> {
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
        if !name_is_exact && !spec.aliases().any(|alias| alias == sent) {
            self.repairs.push(Repair::tool_name(sent, spec.name()));
        }
        self.validate(self.request.arguments, &self.options(), valid)?;
        if !valid.repairs().is_empty() {
            self.repairs.extend_from_slice(valid.repairs());
        }
        Ok(())
    }

    /// Validates, and fills in the defaults that must be worked out just once.
    #[inline(always)]
    pub(super) fn validate<'t>(
        &self,
        text: &'t str,
        options: &Options,
        valid: &mut Valid<'t>,
    ) -> Result<(), ToolError> {
        self.checker()
            .check_into(text, options, valid)
            .map_err(|refusal| wording::invalid(self.entry.name(), refusal))?;
        match &self.entry.tool.spec.signature {
            Some(signature) if !signature.computed_defaults.is_empty() => {
                fill(valid, &signature.computed_defaults)
            }
            _ => Ok(()),
        }
    }

    #[inline]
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
    fn run_watched<'r>(&'r self, valid: &'r mut Valid<'_>) -> BoxFuture<'r, ToolResult> {
        Box::pin(async move {
            let ran = async {
                let call = self.complete(mem::take(valid))?;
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
        })
    }

    /// Makes arguments fit to show: every default filled in, and known to decode.
    pub(super) fn complete(&self, mut valid: Valid<'_>) -> Result<CheckedCall, ToolError> {
        let invalid = |refusal| wording::invalid(self.entry.name(), refusal);
        if let Some(signature) = &self.entry.tool.spec.signature {
            fill(&mut valid, &signature.constant_defaults)?;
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

    #[inline]
    pub(super) fn settings(&self) -> &'a Settings {
        &self.scope.manager.core.settings
    }

    #[inline]
    pub(super) fn options(&self) -> Options {
        Options {
            repair: self.settings().repair,
            null_is_absent: self.request.parsed.is_some_and(|call| call.null_is_absent),
            ..self.settings().limits.arguments
        }
    }

    #[inline]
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

fn fill(valid: &mut Valid<'_>, defaults: &[Fill]) -> Result<(), ToolError> {
    for (name, default) in defaults {
        if valid.get(name).is_none()
            && let Some(json) = shielded(default).map_err(wording::panicked_early)?
        {
            *valid = mem::take(valid).with_member(name, &json);
        }
    }
    Ok(())
}
