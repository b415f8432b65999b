//! The manager's side of a running tool's [`Context`].

use std::any::Any;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::task::Poll;

use futures_util::future::{Either, select};
use tokio::time::Instant;

use super::hold::Hold;
use super::key::Key;
use super::report::{self, Report};
use super::state::{Call, Request};
use super::{partial, person};
use crate::guard::{ApprovalRequest, CheckedCall};
use crate::manager::job::Live;
use crate::manager::limiter::{Limit, Permits};
use crate::manager::state::{Conversation, Parent, Session};
use crate::manager::wait::{CatchPanic, Stop};
use crate::panics::lock;
use crate::tool::{
    BoxFuture, CallId, Cancellation, Clock, Context, Denied, Form, Identity, InputValue, Inputs,
    Name, Progress, Runtime, ToolCall, ToolOutput, ToolResult, Values,
};

/// One attempt, or one plan.
pub(super) struct Running {
    conversation: Conversation,
    id: CallId,
    name: Name,
    key: Key,
    number: u32,
    wants_whole: bool,
    /// Kept only if it has plans or answers, or there may be somebody to show it to.
    checked: Option<CheckedCall>,
    report: Option<Arc<Report>>,
    job: Option<Arc<Live>>,
    /// The tool's own concurrency limit.
    limit: Option<Arc<Limit>>,
    /// Weak, so that a context which the tool keeps does not keep its permits too.
    permits: Option<Weak<Permits>>,
    deadline: Option<Instant>,
    /// Present if a question that nobody can answer now may pause the call.
    pausing: Option<Box<Pausing>>,
    lazy: OnceLock<Box<Lazy>>,
}

/// What few tools use. Each part is made when it is first needed.
#[derive(Default)]
struct Lazy {
    clock: OnceLock<Arc<Clock>>,
    cancellation: OnceLock<Cancellation>,
    /// The conversation as the tool's own calls see it.
    nested: OnceLock<Conversation>,
    /// Has a clone for each piece of blocking work that has not returned yet.
    blocking: OnceLock<Arc<()>>,
    denial: OnceLock<Denied>,
    left_running: AtomicBool,
}

#[derive(Default)]
struct Pausing {
    /// The answers from earlier runs that this one has not asked for yet.
    unused: Mutex<Vec<InputValue>>,
    /// The answers that this run has had.
    used: Mutex<Vec<InputValue>>,
    hold: OnceLock<Hold>,
    /// Given with the hold, to stop the attempt.
    stop: Cancellation,
}

impl Running {
    pub(super) fn for_attempt(
        call: &Call<'_>,
        start: Instant,
        checked: Option<&CheckedCall>,
        permits: Option<&Arc<Permits>>,
    ) -> (Arc<Self>, Context) {
        let may_pause = call.request.pause.is_some() && call.spec().is_idempotent();
        Self {
            number: call.attempts(),
            limit: call.entry.quota.concurrency.clone(),
            permits: permits.map(Arc::downgrade),
            pausing: may_pause.then(|| Pausing::new(call, checked)),
            ..Self::new(call, start, call.key().clone(), checked)
        }
        .into_context()
    }

    /// A plan has a key of its own, so that its calls are not taken for the tool's.
    pub(super) fn for_plan(call: &Call<'_>, checked: &CheckedCall) -> (Arc<Self>, Context) {
        Self::new(
            call,
            Instant::now(),
            Key::unique(call.session()),
            Some(checked),
        )
        .into_context()
    }

    #[inline(always)]
    fn new(call: &Call<'_>, start: Instant, key: Key, checked: Option<&CheckedCall>) -> Self {
        Self {
            conversation: call.conversation.clone(),
            id: call.request.id.clone(),
            name: call.spec().description.name.clone(),
            key,
            number: 1,
            wants_whole: call.request.wants_whole,
            checked: checked
                .filter(|checked| !checked.0.inputs.0.is_empty() || call.may_ask())
                .cloned(),
            report: call.report.cloned(),
            job: call.job.cloned(),
            limit: None,
            permits: None,
            deadline: call
                .entry
                .timeout
                .and_then(|timeout| start.checked_add(timeout)),
            pausing: None,
            lazy: OnceLock::new(),
        }
    }

    #[inline(always)]
    fn into_context(self) -> (Arc<Self>, Context) {
        let running = Arc::new(self);
        (running.clone(), Context::of_attempt(running))
    }

    /// Sees work to its end, its deadline, a cancellation or a pause.
    ///
    /// Whatever it has spawned is told if it is given up, also when this future is dropped.
    pub(super) async fn wait_for<T>(&self, mut work: CatchPanic<'_, T>) -> Result<T, Stop> {
        let unfinished = CancelOnDrop(self);
        let ended = if let Poll::Ready(ended) = work.first_poll().await {
            ended
        } else if let Some(pausing) = &self.pausing {
            let waiting = self.until_deadline(&mut work);
            let ended = Box::pin(pausing.stop.run_until_cancelled(waiting)).await;
            ended.unwrap_or(Err(Stop::Cancelled))
        } else {
            let cancellation = Some(&self.session().cancellation);
            match work.until(self.deadline(), cancellation).await {
                // The deadline moves while a person is asked.
                Err(Stop::TimedOut) if self.clock().is_some() => {
                    Box::pin(self.until_deadline(&mut work)).await
                }
                ended => ended,
            }
        };
        drop(work);
        // Read before the signal is given, at which blocking code may return any moment.
        let token = self.lazy.get().and_then(|lazy| lazy.blocking.get());
        if token.is_some_and(|token| Arc::strong_count(token) > 1) {
            self.lazy().left_running.store(true, Ordering::Relaxed);
        } else if ended.is_ok() {
            std::mem::forget(unfinished);
        }
        ended
    }

    async fn until_deadline<T>(&self, work: &mut CatchPanic<'_, T>) -> Result<T, Stop> {
        let cancellation = Some(&self.session().cancellation);
        loop {
            let ended = work.until(self.deadline(), cancellation).await;
            let (Err(Stop::TimedOut), Some(clock)) = (&ended, self.clock()) else {
                return ended;
            };
            if clock.is_paused() {
                // No timer runs while a person is being asked.
                let asking = Box::pin(work.until(None, cancellation));
                if let Either::Left((ended, _)) = select(asking, pin!(clock.running())).await {
                    return ended;
                }
            } else if clock
                .deadline()
                .is_some_and(|deadline| deadline <= Instant::now())
            {
                return ended;
            }
        }
    }

    /// Whether the tool asked a person or called a tool.
    pub(super) fn reached_out(&self) -> bool {
        (self.lazy.get()).is_some_and(|lazy| lazy.nested.get().is_some())
    }

    /// Whether blocking code had not returned when the attempt ended.
    pub(super) fn left_running(&self) -> bool {
        (self.lazy.get()).is_some_and(|lazy| lazy.left_running.load(Ordering::Relaxed))
    }

    /// The first no that a person gave the tool.
    pub(super) fn denial(&self) -> Option<&Denied> {
        self.lazy.get()?.denial.get()
    }

    /// The question that the attempt was stopped at, with the plans and answers so far.
    #[inline]
    pub(super) fn hold(&self) -> Option<(Hold, Inputs)> {
        let pausing = self.pausing.as_ref()?;
        let hold = pausing.hold.get()?.clone();
        let answers = [
            self.inputs().0.clone(),
            lock(&pausing.used).clone(),
            lock(&pausing.unused).clone(),
        ];
        Some((hold, Inputs(answers.concat())))
    }

    fn session(&self) -> &Session {
        &self.conversation.0
    }

    fn lazy(&self) -> &Lazy {
        self.lazy.get_or_init(Box::default)
    }

    fn clock(&self) -> Option<&Arc<Clock>> {
        self.lazy.get()?.clock.get()
    }

    fn nested(&self) -> &Conversation {
        let lazy = self.lazy();
        lazy.nested.get_or_init(|| {
            let above = self.session().parent.as_deref();
            let clock = || {
                Arc::new(Clock::new(
                    self.deadline,
                    above.map(|above| above.clock.clone()),
                ))
            };
            let held = above
                .into_iter()
                .flat_map(|above| &above.held)
                .chain(&self.limit);
            let parent = Parent {
                tool: self.name.clone(),
                call_id: self.id.clone(),
                idempotency_key: self.idempotency_key().to_owned(),
                calls: Mutex::default(),
                depth: self.session().depth() + 1,
                clock: lazy.clock.get_or_init(clock).clone(),
                held: held.cloned().collect(),
            };
            let session = Session {
                parent: Some(Arc::new(parent)),
                cancellation: self.cancellation().clone(),
                ..self.session().clone()
            };
            session.into_conversation()
        })
    }

    /// Answers a confirmation, or a question if there is a form: from an earlier run, by a person, or after a pause.
    async fn put(&self, question: String, form: Option<Form>) -> Result<String, Denied> {
        let session = &*self.nested().0;
        let (has_person, nobody) = match form {
            Some(_) => (session.asker().is_some(), person::nobody_to_answer()),
            None => (session.approver().is_some(), person::nobody_to_approve()),
        };
        let checked = self.checked.as_ref().ok_or(nobody)?;
        let Some(pausing) = &self.pausing else {
            return self.put_to_person(session, checked, &question, form).await;
        };
        let answer = match pausing.earlier_answer(&question, form.as_ref(), session) {
            Some(answer) => answer,
            None if has_person => self.put_to_person(session, checked, &question, form).await,
            None => return self.pause(pausing, checked, question, form).await,
        };
        let given = answer.clone().map_err(|denied| denied.reason().to_owned());
        lock(&pausing.used).push(InputValue::answer(None, &question, given));
        answer
    }

    async fn put_to_person(
        &self,
        session: &Session,
        checked: &CheckedCall,
        question: &str,
        form: Option<Form>,
    ) -> Result<String, Denied> {
        let report = self.report.as_deref();
        if let Some(form) = form {
            return person::answer(session, checked, question, &form, report).await;
        }
        let request = ApprovalRequest {
            call: checked.clone(),
            message: question.to_owned(),
            grant: None,
            running: true,
        };
        person::decide(session, request, report)
            .await?
            .as_confirmation()
            .map_err(Denied::new)
    }

    /// Never returns: a tool that saw an error here could take it for a no, and act on that.
    async fn pause(
        &self,
        pausing: &Pausing,
        checked: &CheckedCall,
        message: String,
        form: Option<Form>,
    ) -> Result<String, Denied> {
        if let (Some(report), None) = (&self.report, pausing.hold.get()) {
            match form {
                Some(_) => report.question_asked(&message),
                None => report.approval_asked(person::shown(&message, checked)),
            }
        }
        let arguments = checked.canonical_arguments();
        _ = pausing.hold.set(match form {
            Some(form) => Hold::Question {
                arguments,
                message,
                name: None,
                form: form.schema,
            },
            None => Hold::Confirmation { arguments, message },
        });
        pausing.stop.cancel();
        std::future::pending().await
    }

    async fn put_and_note_denial(
        &self,
        question: String,
        form: Option<Form>,
    ) -> Result<String, Denied> {
        let answer = self.put(question, form).await;
        answer.inspect_err(|denied| _ = self.lazy().denial.set(denied.clone()))
    }
}

impl Pausing {
    fn new(call: &Call<'_>, checked: Option<&CheckedCall>) -> Box<Self> {
        // Answers that were given about other arguments do not count.
        let arguments = checked.map(CheckedCall::canonical_arguments);
        let resumed = call.request.resumed();
        let resumed = resumed.filter(|resumed| {
            resumed.hold.as_ref().and_then(Hold::arguments) == arguments.as_deref()
        });
        let mut answers = resumed
            .map(|resumed| resumed.inputs_with_answer().0)
            .unwrap_or_default();
        answers.retain(|answer| answer.name.is_none());
        Box::new(Self {
            unused: Mutex::new(answers),
            ..Self::default()
        })
    }

    /// The first unused answer to these words. One that does not fit the tool's type is asked for again.
    fn earlier_answer(
        &self,
        question: &str,
        form: Option<&Form>,
        session: &Session,
    ) -> Option<Result<String, Denied>> {
        let mut unused = lock(&self.unused);
        let position = unused
            .iter()
            .position(|answer| answer.question.as_deref() == Some(question))?;
        match (unused.remove(position).given(), form) {
            (Ok(json), Some(form)) => form
                .check(&json, &session.settings().argument_options())
                .ok()
                .map(Ok),
            (given, _) => Some(given),
        }
    }
}

impl Runtime for Running {
    fn call_id(&self) -> &str {
        &self.id
    }

    fn tool_name(&self) -> &str {
        &self.name
    }

    fn idempotency_key(&self) -> &str {
        self.key.text(self.session())
    }

    fn attempt(&self) -> u32 {
        self.number
    }

    fn deadline(&self) -> Option<Instant> {
        self.clock().map_or(self.deadline, |clock| clock.deadline())
    }

    fn cancellation(&self) -> &Cancellation {
        self.lazy()
            .cancellation
            .get_or_init(|| self.session().cancellation.child())
    }

    fn identity(&self) -> &Arc<Identity> {
        &self.session().identity
    }

    fn state(&self) -> &Values {
        &self.session().settings().state
    }

    fn inputs(&self) -> &Inputs {
        self.checked
            .as_ref()
            .map_or(Inputs::NONE, |checked| &checked.0.inputs)
    }

    fn progress(&self, progress: Progress) {
        let (report, job) = (self.report.as_deref(), self.job.as_deref());
        report::progress(self.session(), report, job, progress);
    }

    fn partial(&self, output: &ToolOutput) {
        if let Some(report) = &self.report
            && let Some(json) = partial::shown(self.session(), &self.name, output)
        {
            report.partial(json, self.number);
        }
    }

    fn confirm(&self, question: String) -> BoxFuture<'_, Result<(), Denied>> {
        Box::pin(async move { self.put_and_note_denial(question, None).await.map(drop) })
    }

    fn ask(&self, question: String, form: Form) -> BoxFuture<'_, Result<String, Denied>> {
        Box::pin(self.put_and_note_denial(question, Some(form)))
    }

    fn wants_whole(&self) -> bool {
        self.wants_whole
    }

    fn call(&self, call: ToolCall, wants_whole: bool) -> BoxFuture<'_, ToolResult> {
        // Tools call tools, so this is the one place where a stage leads back to the start of the path.
        let nested = self.nested();
        let call = nested.0.in_own_set(call);
        Box::pin(async move {
            let request = Request {
                wants_whole,
                ..Request::of(&call)
            };
            super::run(&nested.0.manager, Some(nested), request).await
        })
    }

    fn begin_blocking(&self) -> Box<dyn Send> {
        let token = self.lazy().blocking.get_or_init(Arc::default).clone();
        Box::new((token, self.permits.as_ref().and_then(Weak::upgrade)))
    }

    fn conversation(&self) -> &dyn Any {
        self.nested()
    }
}

struct CancelOnDrop<'a>(&'a Running);

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        self.0.cancellation().cancel();
    }
}
