//! A call as it arrives, and as the stages see it once its tool is known.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use super::hold::{Hold, PauseSlot, Resumed};
use super::key::Key;
use super::report::Report;
use crate::arguments::{Checker, Options};
use crate::guard::CheckedCall;
use crate::manager::job::Live;
use crate::manager::limiter::Need;
use crate::manager::messages;
use crate::manager::registry::Entry;
use crate::manager::settings::Settings;
use crate::manager::state::{Conversation, Customized, Session};
use crate::panics::catch_panic;
use crate::tool::{
    CallId, Cancellation, Elapsed, Inputs, Status, ToolCall, ToolError, ToolOutput, ToolResult,
    ToolSpec,
};

#[derive(Clone)]
pub(in crate::manager) struct Request<'a> {
    pub(super) id: CallId,
    pub(super) name: &'a str,
    pub(super) arguments: &'a str,
    /// For what a provider's format said of the call.
    pub(super) parsed: Option<&'a ToolCall>,
    pub(super) wants_whole: bool,
    /// The caller needs the output itself, and never a job's handle.
    pub(in crate::manager) runs_to_end: bool,
    pub(in crate::manager) past_batch_limit: bool,
    /// What the call needs of its batch's concurrency limit.
    pub(in crate::manager) batch_need: Option<&'a Need>,
    /// Present if the call may be held for later in place of waiting.
    pub(in crate::manager) pause: Option<&'a PauseSlot>,
}

impl<'a> Request<'a> {
    #[inline]
    pub(in crate::manager) fn new(name: &'a str, arguments: &'a str) -> Self {
        Self::with_id(CallId::fresh(), name, arguments)
    }

    pub(in crate::manager) fn of(call: &'a ToolCall) -> Self {
        Self {
            parsed: Some(call),
            ..Self::with_id(call.id.clone(), call.name(), call.arguments())
        }
    }

    #[inline]
    pub(super) fn with_id(id: CallId, name: &'a str, arguments: &'a str) -> Self {
        Self {
            id,
            name,
            arguments,
            parsed: None,
            wants_whole: false,
            runs_to_end: false,
            past_batch_limit: false,
            batch_need: None,
            pause: None,
        }
    }

    pub(super) fn with_call(&self, name: &'a str, arguments: &'a str) -> Self {
        Self {
            name,
            arguments,
            ..self.clone()
        }
    }

    /// Present if the call was pending, and has been answered or abandoned.
    pub(super) fn resumed(&self) -> Option<&'a Resumed> {
        self.pause?.resumed.as_ref()
    }

    /// A paused state can be resumed again, so even a `read_only` call's approval is used up in the journal.
    #[inline]
    pub(super) fn is_journalled(&self, entry: Option<&Entry>, settings: &Settings) -> bool {
        settings.journal
            && (entry.is_none_or(|entry| entry.is_journalled) || self.resumed().is_some())
    }

    #[inline]
    pub(super) fn options(&self, settings: &Settings) -> Options {
        Options {
            // The arguments inside a `call_tool` are text, on which no format has forced a `null`.
            null_is_absent: (self.parsed)
                .is_some_and(|call| call.null_is_absent && call.name() == self.name),
            ..settings.argument_options()
        }
    }

    #[inline]
    pub(super) fn success(
        &self,
        entry: &Entry,
        output: ToolOutput,
        attempts: u32,
        elapsed: impl Into<Elapsed>,
    ) -> ToolResult {
        ToolResult {
            id: self.id.clone(),
            name: entry.tool.spec.description.name.clone(),
            status: Status::Succeeded,
            output,
            attempts,
            elapsed: elapsed.into(),
            details: None,
        }
    }

    /// The result of a call that does not run now. One that was abandoned, or run elsewhere, may have
    /// run before, whatever stops it here.
    pub(super) fn refusal(&self, entry: Option<&Entry>, error: ToolError) -> ToolResult {
        let error = match self.resumed() {
            _ if error.is_interruption() => error,
            Some(resumed) if resumed.supplied().is_some() => {
                messages::outcome_unknown("the one that was supplied could not be checked")
                    .with_source(error.message())
            }
            resumed => resumed.and_then(Resumed::abandonment).unwrap_or(error),
        };
        self.ended_by(entry, error)
    }

    /// A result that is just this error, and no attempt.
    pub(super) fn ended_by(&self, entry: Option<&Entry>, error: ToolError) -> ToolResult {
        let name = match entry {
            Some(entry) => entry.tool.spec.description.name.clone(),
            None => messages::truncate(self.name).as_ref().into(),
        };
        ToolResult::refused(self.id.clone(), name, error)
    }
}

pub(super) struct Call<'a> {
    pub(super) conversation: &'a Conversation,
    pub(super) request: &'a Request<'a>,
    pub(super) entry: &'a Entry,
    pub(super) report: Option<&'a Arc<Report>>,
    pub(super) customized: Option<Customized>,
    /// Present if this is the part of a call that runs as a job.
    pub(super) job: Option<&'a Arc<Live>>,
    /// Another process has passed the stages up to approval, and its store has the grants.
    pub(super) is_cleared_elsewhere: bool,
    /// The key, if it was at hand when the call was set up. Otherwise it is made when first read.
    ready_key: Option<Key>,
    key: OnceLock<Key>,
    attempts: AtomicU32,
    /// The tool asked a person or called a tool, so its output cannot stand in for another run.
    pub(super) reached_out: AtomicBool,
}

impl<'a> Call<'a> {
    #[inline]
    pub(super) fn new(
        conversation: &'a Conversation,
        request: &'a Request<'a>,
        entry: &'a Entry,
        report: Option<&'a Arc<Report>>,
        customized: Option<Customized>,
    ) -> Self {
        // A direct call's key is only a number, which costs less to take now than to put off.
        let session = &*conversation.0;
        let is_direct = request.parsed.is_none() && session.parent.is_none();
        Self {
            conversation,
            request,
            entry,
            report,
            customized,
            job: None,
            is_cleared_elsewhere: false,
            ready_key: (entry.tool.uses_context && is_direct).then(|| Key::unique(session)),
            key: OnceLock::new(),
            attempts: AtomicU32::new(0),
            reached_out: AtomicBool::new(false),
        }
    }

    /// For a call that was given its key earlier, or elsewhere.
    pub(super) fn with_key(mut self, key: &str) -> Self {
        self.ready_key = Some(Key::known(key.to_owned()));
        self
    }

    pub(super) fn in_job(mut self, live: &'a Arc<Live>) -> Self {
        self.job = Some(live);
        self
    }

    /// Whether a process that is gone may have given the call to the runner.
    pub(super) fn is_takeover(&self) -> bool {
        self.job.is_some_and(|live| live.is_takeover)
    }

    #[inline]
    pub(super) fn session(&self) -> &'a Session {
        &self.conversation.0
    }

    #[inline]
    pub(super) fn settings(&self) -> &'a Settings {
        self.session().settings()
    }

    pub(super) fn cancellation(&self) -> &'a Cancellation {
        &self.session().cancellation
    }

    /// The tool as this conversation was offered it.
    pub(super) fn spec(&self) -> &Arc<ToolSpec> {
        self.customized
            .as_ref()
            .map_or(&self.entry.tool.spec, |tool| &tool.spec)
    }

    pub(super) fn checker(&self) -> &Arc<Checker> {
        self.customized
            .as_ref()
            .map_or(&self.entry.checker, |tool| &tool.checker)
    }

    pub(super) fn options(&self) -> Options {
        self.request.options(self.settings())
    }

    #[inline]
    pub(super) fn is_journalled(&self) -> bool {
        self.request
            .is_journalled(Some(self.entry), self.settings())
    }

    pub(super) fn key(&self) -> &Key {
        let Request {
            name,
            arguments,
            parsed,
            pause,
            ..
        } = *self.request;
        let ready = pause.map(|slot| &slot.key).or(self.ready_key.as_ref());
        ready.unwrap_or_else(|| {
            self.key
                .get_or_init(|| Key::new(self.session(), name, arguments, parsed))
        })
    }

    /// Whether there may be somebody to put a question to, now or after a pause.
    pub(super) fn may_ask(&self) -> bool {
        let session = self.session();
        self.request.pause.is_some() || session.approver().is_some() || session.asker().is_some()
    }

    /// Whether anything but the tool will look at the arguments, so that they need to be complete.
    pub(super) fn is_inspected(&self) -> bool {
        let (entry, session) = (self.entry, self.session());
        entry.has_stage
            || session.manager.chain.is_some()
            || self.customized.is_some()
            || self.request.resumed().is_some()
            || entry.tool.uses_context && self.may_ask()
    }

    /// How many times the tool has been started.
    pub(super) fn attempts(&self) -> u32 {
        self.attempts.load(Ordering::Relaxed)
    }

    pub(super) fn count_attempt(&self) {
        self.attempts.store(self.attempts() + 1, Ordering::Relaxed);
        if let Some(report) = self.report {
            report.attempt_started();
        }
    }

    /// Notes the arguments from which the call takes the path again, should it be held.
    pub(super) fn submit(&self, submitted: &CheckedCall) {
        if let Some(slot) = self.request.pause {
            slot.submit(submitted);
        }
    }

    /// Holds the call if its batch can pause. The error stands in for its result, which only events see.
    pub(super) fn try_hold(
        &self,
        hold: impl FnOnce() -> Hold,
        inputs: &Inputs,
    ) -> Result<(), ToolError> {
        let Some(slot) = self.request.pause else {
            return Ok(());
        };
        slot.hold(hold(), inputs.clone());
        Err(messages::pending())
    }

    /// What the model may read of a tool's error.
    pub(super) fn masked(&self, error: &ToolError) -> String {
        match self
            .session()
            .all_settings()
            .find_map(|settings| settings.map_error.as_ref())
        {
            Some(map) if error.is_converted() => {
                catch_panic(|| map(error)).unwrap_or_else(|_| messages::MASKED.to_owned())
            }
            _ => error.message().to_owned(),
        }
    }
}
