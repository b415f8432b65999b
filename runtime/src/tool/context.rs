use std::any::{Any, TypeId, type_name};
use std::fmt;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use super::{BoxFuture, Cancellation, Clock, ErrorKind, ToolCall, ToolError, ToolResult};

/// What a running tool can know and ask for. Clones are cheap and share everything.
///
/// A `#[tool]` gets it through a `#[context] ctx: &Context` parameter.
///
/// ```
/// use tooldef::{Context, Progress, ToolError, tool};
///
/// /// Delete the caller's drafts.
/// #[tool]
/// async fn purge_drafts(#[context] ctx: &Context) -> Result<String, ToolError> {
///     let user = ctx.caller().ok_or(ToolError::new("Sign in first."))?;
///     let drafts = ["plan", "memo"];
///     ctx.confirm(format!("Delete {} drafts of {user}?", drafts.len())).await?;
///     for (done, draft) in (1..).zip(drafts) {
///         ctx.progress(Progress::new(done).with_message(draft));
///     }
///     Ok("Deleted.".into())
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// // In a unit test, call the function itself.
/// let error = purge_drafts(&Context::detached()).await.unwrap_err();
/// assert_eq!(error.message(), "Sign in first.");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Context(pub(crate) Option<Arc<Attempt>>);

/// One attempt's side of a context.
pub(crate) struct Attempt {
    pub(crate) host: Box<dyn Host>,
    pub(crate) number: u32,
    pub(crate) cancellation: Cancellation,
    pub(crate) clock: Arc<Clock>,
    /// Blocking work that has not returned yet.
    pub(crate) blocking: AtomicUsize,
    pub(crate) denial: OnceLock<Denied>,
    /// The tool has asked a person or called a tool.
    pub(crate) reached_out: AtomicBool,
}

/// The manager's side of a context.
pub(crate) trait Host: Send + Sync {
    fn call_id(&self) -> &str;
    fn tool_name(&self) -> &str;
    fn caller(&self) -> Option<&str>;
    fn value(&self, id: TypeId) -> Option<&(dyn Any + Send + Sync)>;
    fn state(&self, id: TypeId) -> Option<&(dyn Any + Send + Sync)>;
    fn progress(&self, progress: Progress);
    fn confirm<'a>(
        &'a self,
        attempt: &'a Attempt,
        details: String,
    ) -> BoxFuture<'a, Result<(), Denied>>;
    fn call<'a>(&'a self, attempt: &'a Attempt, call: ToolCall) -> BoxFuture<'a, ToolResult>;
    /// The call's places in the concurrency limits, which stay taken while this is held.
    fn lease(&self) -> Option<Arc<dyn Any + Send + Sync>>;
    /// The conversation, for those above this module who know its type.
    fn conversation(&self, attempt: &Attempt) -> Box<dyn Any>;
}

impl Context {
    /// A context that belongs to no call, for running a tool's function directly, as in a unit test.
    ///
    /// It has no caller, values, state or deadline. Confirmations are denied and calls fail.
    pub const fn detached() -> Self {
        Self(None)
    }

    /// The call's id, the same in every attempt.
    pub fn call_id(&self) -> &str {
        self.host().map_or("", Host::call_id)
    }

    /// The name that the tool is registered under.
    pub fn tool_name(&self) -> &str {
        self.host().map_or("", Host::tool_name)
    }

    /// Which attempt this is, from 1.
    pub fn attempt(&self) -> u32 {
        self.0.as_ref().map_or(1, |attempt| attempt.number)
    }

    /// When this attempt times out, if it does. Waiting for a person moves it later.
    pub fn deadline(&self) -> Option<Instant> {
        self.0
            .as_ref()?
            .clock
            .deadline()
            .map(tokio::time::Instant::into_std)
    }

    /// The signal given when this attempt times out, is cancelled or is dropped.
    ///
    /// An async tool is simply dropped then. Hand this to whatever would outlive that: blocking
    /// code, spawned tasks, child processes.
    pub fn cancellation(&self) -> Cancellation {
        self.0
            .as_ref()
            .map(|attempt| attempt.cancellation.clone())
            .unwrap_or_default()
    }

    /// Whether [`cancellation`](Self::cancellation) has been signalled.
    pub fn is_cancelled(&self) -> bool {
        self.0
            .as_ref()
            .is_some_and(|attempt| attempt.cancellation.is_cancelled())
    }

    /// Who is calling, unless the conversation is anonymous.
    pub fn caller(&self) -> Option<&str> {
        self.host()?.caller()
    }

    /// The conversation's value of this type.
    pub fn value<T: Any>(&self) -> Option<&T> {
        self.host()?.value(TypeId::of::<T>())?.downcast_ref()
    }

    /// The manager's shared state of this type.
    ///
    /// # Errors
    ///
    /// If the manager has none.
    pub fn state<T: Any>(&self) -> Result<&T, ToolError> {
        let state = self
            .host()
            .and_then(|host| host.state(TypeId::of::<T>())?.downcast_ref());
        state.ok_or_else(|| {
            ToolError::of_kind(ErrorKind::Unavailable, "The tool is not set up correctly.")
                .with_source(format!(
                    "the manager has no state of type `{}`",
                    type_name::<T>()
                ))
        })
    }

    /// Tells whoever listens to events how far the work has come.
    pub fn progress(&self, progress: Progress) {
        if let Some(host) = self.host() {
            host.progress(progress);
        }
    }

    /// Asks the approver before going on. The wait does not count towards the timeout.
    ///
    /// # Errors
    ///
    /// If the answer is no, or there is none. A tool that then fails ends as denied and is not retried.
    pub async fn confirm(&self, details: impl Into<String>) -> Result<(), Denied> {
        let Some(attempt) = &self.0 else {
            return Err(Denied::new("there is nobody to ask"));
        };
        let answer = attempt.host.confirm(attempt, details.into()).await;
        answer.inspect_err(|denied| _ = attempt.denial.set(denied.clone()))
    }

    /// Calls another tool in the same conversation, through every check that a model's call passes.
    pub async fn call(&self, name: &str, arguments: &str) -> ToolResult {
        let call = ToolCall::new(name, arguments);
        match &self.0 {
            Some(attempt) => attempt.host.call(attempt, call).await,
            None => {
                let error = ToolError::of_kind(
                    ErrorKind::Unavailable,
                    "A detached context has no tools to call.",
                );
                ToolResult::refused(call.id, name.into(), error)
            }
        }
    }

    /// Runs blocking code on tokio's blocking pool.
    ///
    /// Such code cannot be stopped, so it may outlive the timeout. Until it returns the call keeps
    /// its place in the concurrency limits and is not retried. It should watch
    /// [`is_cancelled`](Self::is_cancelled) where it can.
    ///
    /// # Errors
    ///
    /// If there is no tokio runtime, or it is shutting down.
    ///
    /// # Panics
    ///
    /// If `work` does; a manager catches that like any tool's panic.
    pub async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Context) -> T + Send + 'static,
    ) -> Result<T, ToolError> {
        let unavailable = |why| {
            ToolError::of_kind(
                ErrorKind::Unavailable,
                format!("The tool could not run: {why}."),
            )
        };
        let runtime = tokio::runtime::Handle::try_current()
            .map_err(|_| unavailable("it needs a tokio runtime"))?;
        let running = Blocking::begin(self);
        // Work that was given up while it queued for a thread must not start after all.
        let task = runtime
            .spawn_blocking(move || (!running.ctx.is_cancelled()).then(|| work(&running.ctx)));
        match task.await.map_err(tokio::task::JoinError::try_into_panic) {
            Ok(Some(output)) => Ok(output),
            Ok(None) => Err(unavailable("it was cancelled")),
            Err(Ok(panic)) => resume_unwind(panic),
            Err(Err(_)) => Err(unavailable("the tokio runtime is shutting down")),
        }
    }

    fn host(&self) -> Option<&dyn Host> {
        self.0.as_ref().map(|attempt| &*attempt.host)
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("call_id", &self.call_id())
            .field("tool_name", &self.tool_name())
            .field("attempt", &self.attempt())
            .field("caller", &self.caller())
            .finish_non_exhaustive()
    }
}

/// Counts as running, and holds the call's places, for as long as a blocking closure exists.
struct Blocking {
    ctx: Context,
    _lease: Option<Arc<dyn Any + Send + Sync>>,
}

impl Blocking {
    fn begin(ctx: &Context) -> Self {
        if let Some(attempt) = &ctx.0 {
            attempt.blocking.fetch_add(1, Ordering::AcqRel);
        }
        Self {
            ctx: ctx.clone(),
            _lease: ctx.host().and_then(Host::lease),
        }
    }
}

impl Drop for Blocking {
    fn drop(&mut self) {
        if let Some(attempt) = &self.ctx.0 {
            attempt.blocking.fetch_sub(1, Ordering::AcqRel);
        }
    }
}

/// How far a tool has come.
#[derive(Clone, Debug, PartialEq)]
pub struct Progress {
    done: f64,
    total: Option<f64>,
    message: Option<String>,
}

impl Progress {
    /// This much is done, in the tool's own unit.
    pub fn new(done: impl Into<f64>) -> Self {
        Self {
            done: done.into(),
            total: None,
            message: None,
        }
    }

    /// Out of this much.
    #[must_use]
    pub fn with_total(mut self, total: impl Into<f64>) -> Self {
        self.total = Some(total.into());
        self
    }

    /// With a few words on what is happening.
    #[must_use]
    pub fn with_message(mut self, message: impl Into<String>) -> Self {
        self.message = Some(message.into());
        self
    }

    /// How much is done.
    pub fn done(&self) -> f64 {
        self.done
    }

    /// How much there is to do, if that is known.
    pub fn total(&self) -> Option<f64> {
        self.total
    }

    /// What is happening.
    pub fn message(&self) -> Option<&str> {
        self.message.as_deref()
    }
}

/// A confirmation was not given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denied {
    reason: String,
    /// For the host alone.
    cause: Option<String>,
}

impl Denied {
    pub(crate) fn new(reason: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            cause: None,
        }
    }

    pub(crate) fn unanswered(cause: String) -> Self {
        Self {
            reason: "the request for approval could not be answered.".to_owned(),
            cause: Some(cause),
        }
    }

    /// What to log.
    pub(crate) fn cause(&self) -> &str {
        self.cause.as_deref().unwrap_or(&self.reason)
    }

    /// The approver's message, or why there was no answer.
    pub fn reason(&self) -> &str {
        &self.reason
    }
}

impl fmt::Display for Denied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "denied: {}", self.reason)
    }
}

impl std::error::Error for Denied {}
