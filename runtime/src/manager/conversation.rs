//! The methods of `Conversation`. Its data is in `state.rs`.

use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::call::{self, Request, watch};
use super::catalog::{self, Selection};
use super::early::EarlyStart;
use super::error::SetupError;
use super::job::Job;
use super::journal::{self, UnfinishedCall};
use super::pause::{self, Answers, Outcome, Paused, ResumeError};
use super::runner::{JobOutcome, JobRequest};
use super::state::{Conversation, Session, ToolManager};
use super::view::View;
use super::{batch, open_jobs};
use crate::event::Events;
use crate::format::{Definitions, Format, FormatError, FormatErrorKind, Reply, Report, Turn};
use crate::guard::{Approver, Asker, CheckedCall, Grants};
use crate::panics::lock;
use crate::search::SearchHit;
use crate::store::StoreError;
use crate::tool::{
    CallError, CallId, Cancellation, Context, ErrorKind, ToolCall, ToolError, ToolResult, ToolSpec,
    TypedCall,
};

impl Conversation {
    /// Names the caller. Grants, remembered approvals, cached results, the journal and per-caller limits go by this name.
    ///
    /// With several [tenants](crate::guide::applications#tenants), put the tenant in it: `acme/ada`.
    /// An empty name, as from a missing header, is no name: the conversation is anonymous.
    #[must_use]
    pub fn with_caller(self, caller: impl AsRef<str>) -> Self {
        let caller = Some(caller.as_ref()).filter(|name| !name.is_empty());
        self.edit(|session| {
            Arc::make_mut(&mut session.identity).caller = caller.map(Into::into);
            session.offers = Arc::default();
        })
    }

    /// Names the conversation, as your own records do: `ticket-81`, say.
    ///
    /// A response that is delivered again to a conversation with the same caller and id, in any process,
    /// gives its calls the same [idempotency keys](Context::idempotency_key). An empty id is no id.
    #[must_use]
    pub fn with_id(self, id: impl AsRef<str>) -> Self {
        let id = Some(id.as_ref()).filter(|id| !id.is_empty());
        self.edit(|session| session.id = id.map(Into::into))
    }

    /// Carries a value, one of each type, for tools and guards to read.
    #[must_use]
    pub fn with_value<T: Any + Send + Sync>(self, value: T) -> Self {
        self.edit(|session| {
            Arc::make_mut(&mut session.identity).values.insert(value);
            session.offers = Arc::default();
        })
    }

    /// Follows this signal in place of the present one. Use a new one for each turn to cancel a turn alone.
    #[must_use]
    pub fn with_cancellation(self, cancellation: Cancellation) -> Self {
        self.edit(|session| session.cancellation = cancellation)
    }

    /// Asks this approver in place of the manager's: the person at this end of the exchange, say.
    #[must_use]
    pub fn with_approver(self, approver: impl Approver) -> Self {
        self.edit(|session| session.approver = Some(Arc::new(approver)))
    }

    /// Puts questions to this asker in place of the manager's.
    #[must_use]
    pub fn with_asker(self, asker: impl Asker) -> Self {
        self.edit(|session| session.asker = Some(Arc::new(asker)))
    }

    /// Lets this handle's pauses expire sooner than [`Limits::pause_timeout`](crate::Limits::pause_timeout).
    #[must_use]
    pub fn with_pause_timeout(self, time: Duration) -> Self {
        self.edit(|session| session.pause_timeout = time)
    }

    /// How long a call of a background tool waits before it gives a handle, in place of
    /// [`Limits::job_wait`](crate::Limits::job_wait).
    ///
    /// With zero it always gives one. With `None` it runs to its end, and `wait_for_job` is not offered.
    #[must_use]
    pub fn with_job_wait(self, time: impl Into<Option<Duration>>) -> Self {
        self.edit(|session| session.job_wait = Some(time.into()))
    }

    /// A handle whose calls, and the calls nested in them, also report to the returned queue.
    pub fn with_events(self) -> (Self, Events) {
        let (sink, events) = Events::channel(self.0.settings().limits.event_queue);
        let listen = |session: &mut Session| {
            session.sinks.retain(|sink| !sink.is_closed());
            session.sinks.push(sink);
        };
        (self.edit(listen), events)
    }

    /// The manager, or the view of one, that this conversation calls.
    pub fn manager(&self) -> &ToolManager {
        &self.0.manager
    }

    /// Who is calling, unless the conversation is anonymous.
    pub fn caller(&self) -> Option<&str> {
        self.0.caller()
    }

    /// The id that the conversation was given, or else a random one that all its handles share.
    pub fn id(&self) -> &str {
        self.0.id()
    }

    /// Whether it, or its manager, has an [approver](Self::with_approver).
    pub fn has_approver(&self) -> bool {
        self.0.approver().is_some()
    }

    /// Whether it, or its manager, has an [asker](Self::with_asker) to put questions to.
    pub fn has_asker(&self) -> bool {
        self.0.asker().is_some()
    }

    /// The value of this type.
    pub fn value<T: Any>(&self) -> Option<&T> {
        self.0.values().get()
    }

    /// The signal that cancels this handle's calls. Each still gets its result, and later ones are refused.
    pub fn cancellation(&self) -> &Cancellation {
        &self.0.cancellation
    }

    /// The caller's grants, to give, list and revoke.
    pub fn grants(&self) -> Grants {
        self.0.grants()
    }

    /// How many calls have been made, refused and nested ones included.
    pub fn calls_made(&self) -> u64 {
        self.0.exchange.calls.load(Ordering::Relaxed)
    }

    /// The conversation that a running tool was called in, or `None` for a detached context.
    ///
    /// Calls through it are nested in the tool's own, like those of [`Context::call`].
    pub fn of(ctx: &Context) -> Option<Self> {
        ctx.runtime()?.conversation().downcast_ref().cloned()
    }

    fn edit(mut self, change: impl FnOnce(&mut Session)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }
}

/// # Calling tools
impl Conversation {
    /// Runs one call, with its arguments as JSON text. Whatever goes wrong is in the result.
    ///
    /// Dropping the future stops the tool, unless it is blocking a thread. The result of a background
    /// tool may be only a [handle](ToolResult::job_handle).
    #[inline]
    pub fn call<'a>(
        &'a self,
        name: &'a str,
        arguments: &'a str,
    ) -> impl Future<Output = ToolResult> + Send + 'a {
        call::run(&self.0.manager, Some(self), Request::new(name, arguments))
    }

    /// Calls a `#[tool]` with its generated `…Args`, through the same checks as a model's call, and
    /// decodes what the function returned.
    ///
    /// # Errors
    ///
    /// If the call does not succeed.
    pub async fn call_typed<O: DeserializeOwned>(
        &self,
        arguments: impl TypedCall<O>,
    ) -> Result<O, CallError> {
        let result = match arguments.into_call().map(|call| self.0.in_own_set(call)) {
            Ok(call) => {
                let mut request = Request::of(&call);
                request.runs_to_end = true;
                call::run(&self.0.manager, Some(self), request).await
            }
            Err(error) => {
                let error = ToolError::of_kind(
                    ErrorKind::InvalidArguments,
                    format!("The arguments cannot be written as JSON: {error}"),
                );
                ToolResult::refused(CallId::fresh(), "".into(), error)
            }
        };
        result.parse()
    }

    /// Runs calls side by side, up to the batch limit, and returns one result for each, in call order.
    ///
    /// A sequential tool runs alone, after the calls before it and before those after it. The calls
    /// run inside the returned future, so dropping it stops them all.
    pub fn call_batch<I: IntoIterator<Item = ToolCall>>(
        &self,
        calls: I,
    ) -> impl Future<Output = Vec<ToolResult>> + Send + use<'_, I> {
        let jobs: Vec<_> = calls
            .into_iter()
            .map(|call| batch::Job::new(self, call))
            .collect();
        async move {
            batch::run(self, &jobs)
                .await
                .into_iter()
                .flatten()
                .collect()
        }
    }

    /// Takes a call through validation, guards and its plans, and runs nothing and asks nobody.
    ///
    /// The call that comes back has its plans in [`input`](CheckedCall::input), apart from any that
    /// needs a person's answer first.
    ///
    /// ```
    /// use tooldef::{Context, DynamicTool, ToolManager, serde_json::Value};
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let purge = DynamicTool::text("purge", "Delete old files.", |_, _| async { Ok("Deleted.".into()) })
    ///     .map_spec(|spec| spec.with_plan("files", |_: Value, _: Context| async { Ok(vec!["a.log".to_owned()]) }));
    /// let chat = ToolManager::builder().tool(purge).build()?.conversation();
    /// let call = chat.dry_run("purge", r#"{"input": "logs"}"#).await?;
    /// assert_eq!(call.input::<Vec<String>>("files")?, ["a.log"]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// If the call would be refused by then. The error has the result that the model would get.
    pub async fn dry_run(&self, name: &str, arguments: &str) -> Result<CheckedCall, CallError> {
        let request = Request::new(name, arguments);
        call::dry_run(self, &request)
            .await
            .map_err(|refusal| CallError::new(refusal, None))
    }

    /// This caller's calls that the [journal](crate::ToolManagerBuilder::journal) has as started and not
    /// finished, oldest first. An anonymous conversation gets those made under its own id.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn unfinished_calls(&self) -> Result<Vec<UnfinishedCall>, StoreError> {
        let mut calls =
            journal::unfinished(self.0.settings(), Some(&self.0.durable_owner())).await?;
        calls.retain(|call| self.caller().is_some() || call.conversation_id() == self.id());
        Ok(calls)
    }
}

/// # Talking to a provider
impl Conversation {
    /// The tool array for a request. Each tool is adapted once, so this is cheap to call every turn.
    ///
    /// # Errors
    ///
    /// If the provider cannot take one of the tools, or this many; or if a
    /// [`customize`](crate::ToolManagerBuilder::customize) hook fails.
    pub fn definitions(&self, format: Format) -> Result<Definitions, FormatError> {
        format.definitions(&self.offered().map_err(definitions_error)?)
    }

    /// What [`definitions`](Self::definitions) changes in each tool, or cannot express.
    ///
    /// # Errors
    ///
    /// If a [`customize`](crate::ToolManagerBuilder::customize) hook fails.
    pub fn report(&self, format: Format) -> Result<Report, FormatError> {
        Ok(format.report(&self.offered().map_err(definitions_error)?))
    }

    /// Reads a response, runs its calls, and gives the messages to add to the history.
    ///
    /// This is [`Format::parse`], then [`answer`](Self::answer). The [`format`](mod@crate::format)
    /// module shows a whole exchange.
    ///
    /// # Errors
    ///
    /// If the body is a provider's error, is in another format, or is malformed. Nothing has run
    /// then. A call that goes wrong is no error: the model reads about it in the reply.
    pub async fn respond(&self, format: Format, body: &str) -> Result<Reply, FormatError> {
        Ok(self.answer(format.parse(body)?).await)
    }

    /// Runs a turn's calls as one [batch](Self::call_batch), and renders a result for each.
    pub async fn answer(&self, turn: Turn) -> Reply {
        let turn = turn.checked_against(&|name| self.offered_as(name).is_some());
        let results = self.call_batch(self.calls(&turn)).await;
        open_jobs::complete(self, Reply::new(turn, results)).await
    }

    /// Lets the `read_only` calls of the next response begin while it streams. [`EarlyStart`] has an example.
    pub fn early_start(&self, format: Format) -> EarlyStart {
        EarlyStart::new(self.clone(), format)
    }

    /// A turn's calls, ready to run: parameters have their real names again, and bare text has
    /// become its tool's arguments. [`Turn::reply`] takes their results.
    pub fn calls(&self, turn: &Turn) -> Vec<ToolCall> {
        batch::calls_of(self, turn)
    }
}

/// # Pausing
impl Conversation {
    /// Like [`respond`](Self::respond), but a call that needs approval or an answer, or whose tool is external,
    /// pauses the turn. There is no [`Reply`] until [`resume_reply`](Self::resume_reply) finishes it.
    ///
    /// ```
    /// use tooldef::guard::Decision;
    /// use tooldef::{Answers, Format, Outcome, ToolManager, tool};
    ///
    /// /// Pay an order back.
    /// #[tool(confirm = "Refund order {order}?")]
    /// async fn refund(order: u32) -> String {
    ///     format!("Refunded order {order}.")
    /// }
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let body = r#"{"role": "assistant", "content": [
    /// #     {"type": "tool_use", "id": "t1", "name": "refund", "input": {"order": 7}}]}"#;
    /// # let person_agrees = |question: Option<&str>| question == Some("Refund order 7?");
    /// let chat = ToolManager::builder().tool(RefundTool).build()?.conversation().with_caller("ada");
    /// let mut outcome = chat.respond_or_pause(Format::ANTHROPIC, body).await?;
    /// let reply = loop {
    ///     let paused = match outcome {
    ///         Outcome::Finished(reply) => break reply,
    ///         Outcome::Paused(paused) => paused, // can be serialised, and resumed days later
    ///     };
    ///     let mut answers = Answers::new();
    ///     for call in paused.pending() {
    ///         let agrees = person_agrees(call.question());
    ///         answers = answers.decide(call.id(), if agrees { Decision::approve() } else { Decision::deny("No.") });
    ///     }
    ///     outcome = chat.resume_reply(Format::ANTHROPIC, &paused, answers).await?;
    /// };
    /// assert_eq!(reply.results()[0].text(), "Refunded order 7.");
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`respond`](Self::respond).
    pub async fn respond_or_pause(
        &self,
        format: Format,
        body: &str,
    ) -> Result<Outcome<Reply>, FormatError> {
        Ok(self.answer_or_pause(format.parse(body)?).await)
    }

    /// [`respond_or_pause`](Self::respond_or_pause), for a turn that has been read already.
    pub async fn answer_or_pause(&self, turn: Turn) -> Outcome<Reply> {
        let turn = turn.checked_against(&|name| self.offered_as(name).is_some());
        let outcome = self.call_batch_or_pause(self.calls(&turn)).await;
        self.complete(pause::with_turn(outcome, turn)).await
    }

    /// Like [`resume`](Self::resume), for a paused turn. `format` is the one that it was read in.
    ///
    /// # Errors
    ///
    /// As for [`resume`](Self::resume); and if `paused` holds no turn, or one of another format.
    pub async fn resume_reply(
        &self,
        format: Format,
        paused: &Paused,
        answers: Answers,
    ) -> Result<Outcome<Reply>, ResumeError> {
        let turn = pause::saved_turn(&format, paused)?;
        let outcome = pause::with_turn(self.resume(paused, answers).await?, turn);
        Ok(self.complete(outcome).await)
    }

    async fn complete(&self, outcome: Outcome<Reply>) -> Outcome<Reply> {
        match outcome {
            Outcome::Finished(reply) => Outcome::Finished(open_jobs::complete(self, reply).await),
            paused => paused,
        }
    }

    /// Like [`abandon`](Self::abandon), for a paused turn: gives the messages that put it in the history.
    ///
    /// # Errors
    ///
    /// If `paused` holds no turn, or one of another format.
    pub async fn abandon_reply(
        &self,
        format: Format,
        paused: &Paused,
    ) -> Result<Reply, ResumeError> {
        let turn = pause::saved_turn(&format, paused)?;
        let reply = Reply::new(turn, self.abandon(paused).await);
        Ok(open_jobs::complete(self, reply).await)
    }

    /// Like [`call_batch`](Self::call_batch), but a call that needs approval or an answer, or whose tool is
    /// external, pauses the batch and asks no approver or asker.
    ///
    /// The other calls run, except those that a sequential tool orders after a pending one.
    ///
    /// ```
    /// use tooldef::guard::Decision;
    /// use tooldef::{Answers, Outcome, Paused, ToolCall, ToolManager, serde_json, tool};
    ///
    /// /// Close an account.
    /// #[tool(confirm)]
    /// async fn close(account: u32) -> String {
    ///     format!("Closed {account}.")
    /// }
    ///
    /// # tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(async {
    /// let chat = ToolManager::builder().tool(CloseTool).build()?.conversation();
    /// let outcome = chat.call_batch_or_pause([ToolCall::new("close", r#"{"account":7}"#)]).await;
    /// let Outcome::Paused(paused) = outcome else { panic!("it needs approval") };
    /// let saved = serde_json::to_string(&paused)?;
    ///
    /// // Hours later, in any process that has the same store:
    /// let paused: Paused = serde_json::from_str(&saved)?;
    /// let answers = paused.pending().fold(Answers::new(), |answers, call| answers.decide(call.id(), Decision::approve()));
    /// let Outcome::Finished(results) = chat.resume(&paused, answers).await? else { panic!("all is answered") };
    /// assert_eq!(results[0].text(), "Closed 7.");
    /// # Ok::<(), Box<dyn std::error::Error>>(()) })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn call_batch_or_pause<I: IntoIterator<Item = ToolCall>>(
        &self,
        calls: I,
    ) -> impl Future<Output = Outcome<Vec<ToolResult>>> + Send + use<'_, I> {
        pause::start(self, calls.into_iter().collect())
    }

    /// Goes on with a paused batch. If a pending call has no answer yet, or a call that was waiting
    /// needs one, it pauses again with a new state.
    ///
    /// Calls that had finished do not run again. An approved call passes validation, guards and
    /// its grant again, and is denied if it is no longer the call that was shown.
    ///
    /// With the [journal](crate::ToolManagerBuilder::journal) on, a state can be resumed again, as after
    /// a crash. That goes by the answers of the first resume, and gets its results.
    ///
    /// # Errors
    ///
    /// If this state has expired, is another caller's or another store's, or has been resumed before
    /// with the journal off; if an answer does not fit, or a tool lacks a value; or if the store fails.
    /// Nothing has run then, and a state that could be resumed still can.
    pub async fn resume(
        &self,
        paused: &Paused,
        answers: Answers,
    ) -> Result<Outcome<Vec<ToolResult>>, ResumeError> {
        pause::resume(self, paused, answers).await
    }

    /// Ends a paused batch that has expired, will never be answered, or cannot be resumed. Nothing runs.
    ///
    /// Finished calls keep their results. Each of the others gets the one that the journal has, or else
    /// is "not run", or "may have taken effect" if a resume may have started it. Afterwards no resume
    /// runs any of them.
    ///
    /// ```
    /// # use tooldef::{DynamicTool, Outcome, Status, ToolCall, ToolManager};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let pay = DynamicTool::text("pay", "Pay.", |to, _| async { Ok(to) }).map_spec(|spec| spec.with_confirmation(true));
    /// # let chat = ToolManager::builder().tool(pay).build()?.conversation();
    /// let outcome = chat.call_batch_or_pause([ToolCall::new("pay", r#"{"input": "Bob"}"#)]).await;
    /// let Outcome::Paused(paused) = outcome else { panic!("it needs approval") };
    /// assert_eq!(chat.abandon(&paused).await[0].status(), Status::NotRun);
    /// # Ok(()) }
    /// ```
    pub async fn abandon(&self, paused: &Paused) -> Vec<ToolResult> {
        pause::abandon(self, paused).await
    }
}

/// # Background jobs
///
/// The [`job`](crate::job) module has an example. A job that is unknown, has expired or is another
/// caller's is `None`.
impl Conversation {
    /// The job as it stands now. It can be read any number of times, from any replica.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn job(&self, handle: &str) -> Result<Option<Job>, StoreError> {
        self.wait_for_job(handle, Duration::ZERO).await
    }

    /// The job once it has ended, `time` has passed, or this conversation is cancelled.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn wait_for_job(
        &self,
        handle: &str,
        time: Duration,
    ) -> Result<Option<Job>, StoreError> {
        let job = watch::wait(self, handle, time).await?;
        Ok(self.present(job).await)
    }

    /// Tells the job to stop, and does not wait for that. A job that has ended keeps its result.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn cancel_job(&self, handle: &str) -> Result<Option<Job>, StoreError> {
        let job = watch::cancel(self, handle).await?;
        Ok(self.present(job).await)
    }

    /// This caller's jobs, oldest first. An anonymous conversation gets those made under its own id.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn jobs(&self) -> Result<Vec<Job>, StoreError> {
        watch::list(self).await
    }

    /// The handles that this conversation's model was given, of jobs whose end it has not been told.
    ///
    /// Keep them with the history, and [`follow_jobs`](Self::follow_jobs) to go on in another process.
    pub fn open_jobs(&self) -> Vec<String> {
        self.0.open_jobs()
    }

    /// Counts these among the [`open_jobs`](Self::open_jobs). Past 1,024 the oldest are left out.
    pub fn follow_jobs(&self, handles: impl IntoIterator<Item = impl AsRef<str>>) {
        for handle in handles {
            self.0.follow_job(handle.as_ref());
        }
    }

    /// Waits until one of the [`open_jobs`](Self::open_jobs) has ended, and gives the messages that tell
    /// the model. Call it when the model has given its answer, and ask again if there are any.
    ///
    /// It is `None` at once if no job is open, and as soon as this conversation is cancelled. The jobs
    /// that a reply names are no longer open, so add it to the history.
    ///
    /// ```
    /// use std::time::Duration;
    /// use tooldef::{Format, ToolManager, tool};
    ///
    /// /// Export the orders.
    /// #[tool(background)]
    /// async fn export() -> &'static str {
    ///     tokio::time::sleep(Duration::from_millis(10)).await;
    ///     "orders.csv"
    /// }
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let tools = ToolManager::builder().tool(ExportTool).build()?;
    /// let chat = tools.conversation().with_job_wait(Duration::ZERO);
    /// let body = r#"{"role": "assistant", "content": [{"type": "tool_use", "id": "t1", "name": "export", "input": {}}]}"#;
    /// let mut history: Vec<_> = chat.respond(Format::ANTHROPIC, body).await?.messages().collect();
    /// assert_eq!(chat.open_jobs().len(), 1);
    ///
    /// // The model has said that the export is under way.
    /// while let Some(reply) = chat.next_job_reply(Format::ANTHROPIC).await? {
    ///     assert_eq!(reply.job_results()[0].text(), "orders.csv");
    ///     history.extend(reply.messages()); // and ask the model again
    /// }
    /// assert!(chat.open_jobs().is_empty());
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// If the store fails. The jobs stay open then.
    pub async fn next_job_reply(&self, format: Format) -> Result<Option<Reply>, StoreError> {
        open_jobs::wait(self, format).await
    }

    /// Runs a job that a [`JobRunner`](crate::job::JobRunner) has brought to this worker, under the job's
    /// own caller, id and key, with this conversation's values, listeners and cancellation. A tool that is
    /// not `background` here is unknown. The trait has an example.
    ///
    /// The sender has asked the guards and the approver, and will ask the output guards. So take
    /// requests only from a queue that nobody else can write to.
    pub async fn run_job(&self, request: &JobRequest) -> JobOutcome {
        let caller = request.caller().unwrap_or_default();
        let chat = self.clone().with_caller(caller);
        call::run_job(&chat.with_id(request.conversation_id()), request).await
    }

    async fn present(&self, job: Option<Job>) -> Option<Job> {
        Some(watch::present(self, job?).await)
    }
}

/// # What is offered
impl Conversation {
    /// The tools as this conversation's model is to see them, by name.
    ///
    /// # Errors
    ///
    /// If a [`customize`](crate::ToolManagerBuilder::customize) hook panics or makes an unusable schema,
    /// or an [appendix](ToolSpec::with_appendix) panics.
    pub fn offered(&self) -> Result<Vec<Arc<ToolSpec>>, SetupError> {
        catalog::offered(self)
    }

    /// A handle to the same exchange, narrowed as by [`ToolManager::view`].
    ///
    /// # Errors
    ///
    /// If a name, tag or prefix fits no tool.
    pub fn view(&self, view: View) -> Result<Self, SetupError> {
        let manager = self.manager().view(view)?;
        Ok(self.clone().edit(|session| session.manager = manager))
    }

    /// As [`ToolManager::search`], among the tools that this conversation may see.
    pub async fn search(&self, query: &str, limit: usize) -> Vec<SearchHit> {
        catalog::search(self, query, limit).await
    }

    /// As [`ToolManager::select`]. The narrowed handle belongs to the same exchange, so each turn
    /// can select afresh from this one.
    pub async fn select(&self, prompt: &str, limit: impl Into<Option<usize>>) -> Selection<Self> {
        catalog::select(self, prompt, limit.into()).await
    }

    /// The names of the tools that were loaded under [`Deferral::Load`](crate::Deferral::Load), oldest first.
    ///
    /// Keep them with the history, and [`load`](Self::load) them to go on in another process.
    pub fn loaded(&self) -> Vec<String> {
        lock(&self.0.told.loaded).clone()
    }

    /// Offers these tools from now on under [`Deferral::Load`](crate::Deferral::Load), as if the model had found them.
    ///
    /// Names that this conversation cannot see are skipped. Past 100 tools the oldest are unloaded.
    pub fn load(&self, names: impl IntoIterator<Item = impl AsRef<str>>) {
        let mut found = names
            .into_iter()
            .filter_map(|name| catalog::find(self, name.as_ref()));
        catalog::load(&self.0, &mut found);
    }

    /// This conversation, for another model to go on with in `manager`: a sub-agent, say.
    ///
    /// It keeps the caller, values, approver, asker, cancellation, listeners and depth, and starts with no
    /// deferred tools loaded. Its calls are held to this manager's guards, confirmation rules,
    /// redaction, error masking, call budget and depth limit as well as to those of `manager`.
    /// Which tools it sees, and their state, grants, timeouts and rates, are up to `manager` alone.
    ///
    /// ```
    /// use tooldef::guard::Verdict;
    /// use tooldef::{DynamicTool, ToolManager};
    ///
    /// # tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(async {
    /// let strict = ToolManager::builder().before(|_| async { Ok(Verdict::block("Closed.")) }).build()?;
    /// let echo = DynamicTool::text("echo", "Say it back.", |text, _| async move { Ok(text) });
    /// let lax = ToolManager::builder().tool(echo).build()?;
    /// assert!(strict.conversation().delegate(&lax).call("echo", r#"{"input":"hi"}"#).await.is_error());
    /// # Ok::<(), Box<dyn std::error::Error>>(()) })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn delegate(&self, manager: &ToolManager) -> Self {
        self.0.delegate(manager).into_conversation()
    }

    /// The tool that a call to `name` reaches, as this conversation sees it.
    pub(crate) fn offered_as(&self, name: &str) -> Option<Arc<ToolSpec>> {
        catalog::find(self, name)
    }
}

pub(super) fn definitions_error(error: SetupError) -> FormatError {
    FormatError::new(FormatErrorKind::Definitions, error.to_string())
}

impl fmt::Debug for Conversation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Conversation")
            .field("caller", &self.caller())
            .field("calls_made", &self.calls_made())
            .finish_non_exhaustive()
    }
}
