//! Events and the `tracing` span of a call.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tracing::Span;
use tracing::field::Empty;

use super::admission::lock;
use super::entry::Entry;
use super::path::{Request, Scope};
use super::{SetupError, SetupErrorKind, ToolManager, wording};
use crate::event::{Event, EventKind, Events, Sink, Subject, Subscriber, Worker};
use crate::tool::{Label, Progress, Status, ToolError, ToolResult};

/// Everyone who listens to a manager.
pub(super) struct Listeners {
    /// Spares the lock while there are none.
    any: AtomicBool,
    /// Dropped before the workers, which wait for their queues to close.
    sinks: Mutex<Vec<Sink>>,
    workers: Vec<Worker>,
}

impl Listeners {
    pub(super) fn new(
        subscribers: impl Iterator<Item = Box<dyn Subscriber>>,
        capacity: usize,
    ) -> Result<Self, SetupError> {
        let spawned: Result<(Vec<_>, Vec<_>), _> = subscribers
            .map(|subscriber| Worker::spawn(subscriber, capacity))
            .collect();
        let (sinks, workers) = spawned.map_err(|error| {
            SetupError::new(
                SetupErrorKind::InvalidSetting,
                format!("cannot start a subscriber's thread: {error}"),
            )
        })?;
        Ok(Self {
            any: AtomicBool::new(!sinks.is_empty()),
            sinks: Mutex::new(sinks),
            workers,
        })
    }

    pub(super) fn listen(&self, capacity: usize) -> Events {
        let (sink, events) = Events::channel(capacity);
        let mut sinks = lock(&self.sinks);
        sinks.push(sink);
        self.any.store(true, Ordering::Release);
        events
    }

    pub(super) async fn flush(&self) {
        for worker in &self.workers {
            worker.flush().await;
        }
    }

    fn current(&self) -> Vec<Sink> {
        let mut sinks = lock(&self.sinks);
        sinks.retain(|sink| !sink.is_closed());
        self.any.store(!sinks.is_empty(), Ordering::Release);
        sinks.clone()
    }
}

/// Where one call's events go.
pub(super) struct Report {
    manager: ToolManager,
    subject: Arc<Subject>,
    /// Those that took the start. Emptied at the end, so that nothing can follow it.
    sinks: Mutex<Vec<Sink>>,
    span: Span,
    attempts: AtomicU32,
}

/// A report that owes an end, and gives one even if the call is dropped.
pub(super) struct OpenReport {
    report: Arc<Report>,
    ended: bool,
}

impl Report {
    /// Whether anybody may be listening.
    #[inline]
    pub(super) fn is_wanted(scope: Scope<'_>) -> bool {
        scope.manager.core.listeners.any.load(Ordering::Acquire)
            || !scope.manager.outer().is_empty()
            || scope
                .conversation
                .is_some_and(|conversation| !conversation.0.sinks.is_empty())
            || tracing::span_enabled!(target: "tooldef", tracing::Level::INFO)
    }

    pub(super) fn open(
        scope: Scope<'_>,
        request: &Request<'_>,
        entry: Option<&Arc<Entry>>,
    ) -> OpenReport {
        let (manager, handle) = (
            scope.manager,
            scope.conversation.map(|conversation| &*conversation.0),
        );
        let settings = &manager.core.settings;
        let mut sinks = manager.core.listeners.current();
        sinks.extend(
            manager
                .outer()
                .iter()
                .flat_map(|core| core.listeners.current()),
        );
        sinks.extend(handle.into_iter().flat_map(|handle| &handle.sinks).cloned());

        let wanted = !sinks.is_empty() || settings.trace_content;
        let arguments = match request.arguments {
            text if !wanted || text.len() > settings.limits.arguments.max_bytes => "",
            text => text,
        };
        let subject = Arc::new(Subject {
            id: request.id.to_string(),
            parent_id: handle.and_then(|handle| Some(handle.parent.as_ref()?.call_id.to_string())),
            tool: entry.map_or_else(
                || wording::clip(&redacted(manager, request.name)).into_owned(),
                |entry| entry.name().to_owned(),
            ),
            caller: handle.and_then(|handle| handle.caller.as_deref().map(str::to_owned)),
            arguments: manager
                .redactors()
                .fold(arguments.to_owned(), |text, redactor| {
                    redactor.redact_json(&text).into_owned()
                }),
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
            manager: manager.clone(),
            subject,
            sinks: Mutex::new(sinks),
            span,
            attempts: AtomicU32::new(0),
        };
        OpenReport {
            report: Arc::new(report),
            ended: false,
        }
    }

    pub(super) fn attempt_started(&self) {
        self.attempts.fetch_add(1, Ordering::Relaxed);
    }

    pub(super) fn approval_asked(&self, question: &str) {
        self.emit(EventKind::ApprovalAsked {
            question: redacted(&self.manager, question).into_owned(),
        });
    }

    pub(super) fn approval_answered(&self, approved: bool) {
        self.emit(EventKind::ApprovalAnswered { approved });
    }

    pub(super) fn progress(&self, progress: Progress) {
        let message = progress
            .message()
            .map(|message| redacted(&self.manager, message).into_owned());
        self.emit(EventKind::Progress(
            message.into_iter().fold(progress, Progress::with_message),
        ));
    }

    pub(super) fn retry(&self, attempt: u32, error: &ToolError, wait: Duration) {
        self.emit(EventKind::Retry {
            attempt,
            error: redacted(&self.manager, error.message()).into_owned(),
            wait,
        });
    }

    fn emit(&self, kind: EventKind) {
        let event = Event::new(self.subject.clone(), kind);
        lock(&self.sinks)
            .iter()
            .for_each(|sink| _ = sink.send(&event));
    }

    fn end(&self, result: &ToolResult) {
        if let Some(kind) = result.error_kind() {
            self.span
                .record("error.type", kind.as_str())
                .record("otel.status_code", "ERROR");
        } else if self.manager.core.settings.trace_content {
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
        self.report.span.clone()
    }

    pub(super) fn end(mut self, result: ToolResult) -> ToolResult {
        self.ended = true;
        self.report.end(&result);
        result
    }
}

impl Drop for OpenReport {
    fn drop(&mut self) {
        if !self.ended {
            let Report {
                subject, attempts, ..
            } = &*self.report;
            let attempts = attempts.load(Ordering::Relaxed);
            let refused = ToolResult::refused(
                Label::from(&*subject.id),
                Label::from(&*subject.tool),
                wording::dropped(),
            );
            let status = if attempts == 0 {
                Status::NotRun
            } else {
                Status::Interrupted
            };
            self.report.end(&ToolResult {
                status,
                attempts,
                ..refused
            });
        }
    }
}

fn redacted<'a>(manager: &ToolManager, text: &'a str) -> Cow<'a, str> {
    manager.redactors().fold(text.into(), |text, redactor| {
        redactor.redact(&text).into_owned().into()
    })
}
