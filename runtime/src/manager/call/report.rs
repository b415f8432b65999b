//! The events and the `tracing` span of a call.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tracing::Span;
use tracing::field::Empty;

use crate::event::{Event, EventKind, Sink, Subject};
use crate::manager::job::Live;
use crate::manager::messages;
use crate::manager::registry::Found;
use crate::manager::state::{Conversation, Session, ToolManager};
use crate::panics::lock;
use crate::tool::{CallId, Inputs, Name, Progress, Status, ToolError, ToolResult};

/// Where one call's events go.
pub(super) struct Report {
    conversation: Conversation,
    subject: Arc<Subject>,
    /// Those that took the start. Emptied at the end, so that nothing can follow it.
    sinks: Mutex<Vec<Sink>>,
    span: Span,
    attempts: AtomicU32,
    /// The call has given a handle, and the end is its job's to send.
    is_left_to_job: AtomicBool,
}

/// A report that owes an end, and gives one even if the call is dropped.
pub(super) struct OpenReport {
    report: Arc<Report>,
    ended: AtomicBool,
}

/// What an approver is shown.
#[derive(Clone, Copy)]
pub(super) struct Shown<'a> {
    pub(super) question: &'a str,
    pub(super) arguments: &'a str,
    pub(super) inputs: &'a Inputs,
}

/// Whether anybody may be listening.
#[inline]
pub(super) fn is_wanted(manager: &ToolManager, conversation: Option<&Conversation>) -> bool {
    manager.core.listeners.any()
        || manager.chain.is_some()
        || conversation.is_some_and(|conversation| !conversation.0.sinks.is_empty())
        || tracing::span_enabled!(target: "tooldef", tracing::Level::INFO)
}

/// Shows a tool's progress to the call's listeners, and to those who read its job.
pub(super) fn progress(
    session: &Session,
    report: Option<&Report>,
    job: Option<&Live>,
    progress: Progress,
) {
    if report.is_none() && job.is_none() {
        return;
    }
    let message = progress
        .message()
        .map(|text| session.redact(text).into_owned());
    let progress = message.into_iter().fold(progress, Progress::with_message);
    if let Some(job) = job {
        job.set_progress(&progress);
    }
    if let Some(report) = report {
        report.emit(EventKind::Progress(progress));
    }
}

impl Report {
    /// Sends the start event, unless nobody is listening.
    #[inline]
    pub(super) fn open(
        conversation: &Conversation,
        id: &CallId,
        name: &str,
        arguments: &str,
        found: Option<Found<'_>>,
    ) -> Option<OpenReport> {
        let is_wanted = is_wanted(&conversation.0.manager, Some(conversation));
        is_wanted.then(|| Self::start(conversation, id, name, arguments, found))
    }

    fn start(
        conversation: &Conversation,
        id: &str,
        name: &str,
        arguments: &str,
        found: Option<Found<'_>>,
    ) -> OpenReport {
        let (session, settings) = (&*conversation.0, conversation.0.settings());
        let mut sinks: Vec<_> = session
            .cores()
            .flat_map(|core| core.listeners.current())
            .collect();
        sinks.extend_from_slice(&session.sinks);

        let is_read = !sinks.is_empty() || settings.trace_content;
        let fits = arguments.len() <= settings.limits.arguments.max_bytes;
        let subject = Arc::new(Subject {
            id: id.to_owned(),
            parent_id: session
                .parent
                .as_ref()
                .map(|parent| parent.call_id.to_string()),
            tool: match found {
                Some(found) => found.entry.name().to_owned(),
                None => messages::truncate(&session.redact(name)).into_owned(),
            },
            caller: session.caller().map(str::to_owned),
            conversation_id: session.id.as_deref().map(str::to_owned),
            arguments: session.redact_json(if is_read && fits { arguments } else { "" }),
        });

        let span = tracing::info_span!(
            target: "tooldef",
            "execute_tool",
            otel.name = format!("execute_tool {}", subject.tool),
            otel.status_code = Empty,
            gen_ai.operation.name = "execute_tool",
            gen_ai.tool.name = subject.tool,
            "gen_ai.tool.type" = "function",
            gen_ai.tool.call.id = subject.id,
            gen_ai.tool.call.arguments = settings.trace_content.then_some(&*subject.arguments),
            gen_ai.tool.call.result = Empty,
            "error.type" = Empty,
        );
        let start = Event::new(subject.clone(), EventKind::Start);
        sinks.retain(|sink| sink.send(&start));
        let report = Self {
            conversation: conversation.clone(),
            subject,
            sinks: Mutex::new(sinks),
            span,
            attempts: AtomicU32::new(0),
            is_left_to_job: AtomicBool::new(false),
        };
        OpenReport {
            report: Arc::new(report),
            ended: AtomicBool::new(false),
        }
    }

    pub(super) fn attempt_started(&self) {
        self.attempts.fetch_add(1, Ordering::Relaxed);
    }

    pub(super) fn approval_asked(&self, shown: Shown<'_>) {
        self.emit(EventKind::ApprovalAsked {
            question: self.redacted(shown.question),
            arguments: self.session().redact_json(shown.arguments),
            inputs: self.redacted_inputs(shown.inputs),
        });
    }

    pub(super) fn approval_answered(&self, shown: Shown<'_>, approved: bool, by: Option<&str>) {
        self.emit(EventKind::ApprovalAnswered {
            approved,
            by: by.map(str::to_owned),
            question: self.redacted(shown.question),
            arguments: self.session().redact_json(shown.arguments),
            inputs: self.redacted_inputs(shown.inputs),
        });
    }

    pub(super) fn question_asked(&self, question: &str) {
        let question = self.redacted(question);
        self.emit(EventKind::QuestionAsked { question });
    }

    pub(super) fn question_answered(&self, question: &str, answer: Option<&str>, by: Option<&str>) {
        self.emit(EventKind::QuestionAnswered {
            question: self.redacted(question),
            answer: answer.map(|json| self.session().redact_json(json)),
            by: by.map(str::to_owned),
        });
    }

    pub(super) fn leave_to_job(&self, handle: &str) {
        self.is_left_to_job.store(true, Ordering::Relaxed);
        let handle = handle.to_owned();
        self.emit(EventKind::Background { handle });
    }

    /// `json` is fit to show.
    pub(super) fn partial(&self, json: String, attempt: u32) {
        self.emit(EventKind::Partial { json, attempt });
    }

    pub(super) fn retry(&self, attempt: u32, error: &ToolError, wait: Duration) {
        let error = self.redacted(error.message());
        self.emit(EventKind::Retry {
            attempt,
            error,
            wait,
        });
    }

    pub(super) fn span(&self) -> Span {
        self.span.clone()
    }

    fn session(&self) -> &Session {
        &self.conversation.0
    }

    fn redacted(&self, text: &str) -> String {
        self.session().redact(text).into_owned()
    }

    fn redacted_inputs(&self, inputs: &Inputs) -> Vec<(String, String)> {
        let redacted =
            |(name, json): (&str, &str)| (name.to_owned(), self.session().redact_json(json));
        inputs.named().map(redacted).collect()
    }

    fn emit(&self, kind: EventKind) {
        let event = Event::new(self.subject.clone(), kind);
        lock(&self.sinks)
            .iter()
            .for_each(|sink| _ = sink.send(&event));
    }

    fn end_as_dropped(&self) {
        let attempts = self.attempts.load(Ordering::Relaxed);
        let refused = ToolResult::refused(
            CallId::from(&*self.subject.id),
            Name::from(&*self.subject.tool),
            messages::dropped(),
        );
        let status = if attempts == 0 {
            Status::NotRun
        } else {
            Status::Interrupted
        };
        self.end(&ToolResult {
            status,
            attempts,
            ..refused
        });
    }

    pub(super) fn end(&self, result: &ToolResult) {
        if let Some(kind) = result.error_kind() {
            self.span
                .record("error.type", kind.as_str())
                .record("otel.status_code", "ERROR");
        } else if self.session().settings().trace_content {
            self.span.record("gen_ai.tool.call.result", result.text());
        }
        let sinks = std::mem::take(&mut *lock(&self.sinks));
        if !sinks.is_empty() {
            let event = Event::new(self.subject.clone(), EventKind::End(result.clone()));
            sinks.iter().for_each(|sink| _ = sink.send(&event));
        }
    }
}

impl OpenReport {
    pub(super) fn report(&self) -> &Arc<Report> {
        &self.report
    }

    pub(super) fn span(&self) -> Span {
        self.report.span()
    }

    pub(super) fn end(&self, result: ToolResult) -> ToolResult {
        self.ended.store(true, Ordering::Relaxed);
        if self.owes_end() {
            self.report.end(&result);
        }
        result
    }

    fn owes_end(&self) -> bool {
        !self.report.is_left_to_job.load(Ordering::Relaxed)
    }
}

impl Drop for OpenReport {
    fn drop(&mut self) {
        if !*self.ended.get_mut() && self.owes_end() {
            self.report.end_as_dropped();
        }
    }
}

/// A job's task is dropped when its runtime shuts down.
impl Drop for Report {
    fn drop(&mut self) {
        if *self.is_left_to_job.get_mut() && !lock(&self.sinks).is_empty() {
            self.end_as_dropped();
        }
    }
}
