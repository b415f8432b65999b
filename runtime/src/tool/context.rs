//! `Context`: what a running tool can know and ask for.

use std::any::{Any, type_name};
use std::fmt;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::time::Instant;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::{
    BoxFuture, Cancellation, Denied, ErrorKind, Form, Identity, Inputs, Progress, ToolCall,
    ToolError, ToolOutput, ToolResult, Values,
};
use crate::arguments::decode_exactly;
use crate::schema::Schema;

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
/// let error = purge_drafts(&Context::detached().with_caller("ada")).await.unwrap_err();
/// assert_eq!(error.message(), "denied: there is nobody to ask");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Context(Source);

#[derive(Clone)]
enum Source {
    Nothing,
    Given(Arc<Given>),
    Attempt(Arc<dyn Runtime>),
}

/// What a context was given by hand.
#[derive(Clone, Default)]
pub(crate) struct Given {
    /// The running call that it was copied from, which answers all else.
    pub(crate) attempt: Option<Arc<dyn Runtime>>,
    pub(crate) idempotency_key: Option<String>,
    pub(crate) identity: Arc<Identity>,
    pub(crate) state: Arc<Values>,
    pub(crate) inputs: Inputs,
}

/// The manager's side of one attempt's context.
pub(crate) trait Runtime: Send + Sync {
    fn call_id(&self) -> &str;
    fn tool_name(&self) -> &str;
    fn idempotency_key(&self) -> &str;
    fn attempt(&self) -> u32;
    fn deadline(&self) -> Option<tokio::time::Instant>;
    fn cancellation(&self) -> &Cancellation;
    fn identity(&self) -> &Arc<Identity>;
    fn state(&self) -> &Values;
    fn inputs(&self) -> &Inputs;
    fn progress(&self, progress: Progress);
    fn partial(&self, output: &ToolOutput);
    fn confirm(&self, question: String) -> BoxFuture<'_, Result<(), Denied>>;
    /// Gives the answer as JSON text that fits the form.
    fn ask(&self, question: String, form: Form) -> BoxFuture<'_, Result<String, Denied>>;
    fn wants_whole(&self) -> bool;
    fn call(&self, call: ToolCall, wants_whole: bool) -> BoxFuture<'_, ToolResult>;
    /// The attempt counts as running, and keeps its permits, for as long as the guard exists.
    fn begin_blocking(&self) -> Box<dyn Send>;
    /// The conversation, for the modules above this one that know its type.
    fn conversation(&self) -> &dyn Any;
}

impl Context {
    /// A context that belongs to no call, for running a tool's function directly, as in a unit test.
    ///
    /// It has no deadline, and only the caller, values, state and key that it is given. Confirmations
    /// are denied and calls fail.
    ///
    /// ```
    /// let ctx = tooldef::Context::detached().with_caller("ada").with_idempotency_key("test-1");
    /// assert_eq!((ctx.caller(), ctx.idempotency_key()), (Some("ada"), "test-1"));
    /// ```
    pub const fn detached() -> Self {
        Self(Source::Nothing)
    }

    /// Sets what [`caller`](Self::caller) gives.
    ///
    /// This and the other `with_` methods are for a [detached](Self::detached) context. On a running
    /// call's they change only what is read from it: its calls are still the real caller's.
    #[must_use]
    pub fn with_caller(self, caller: impl AsRef<str>) -> Self {
        let caller = Some(caller.as_ref()).filter(|name| !name.is_empty());
        self.edit(|given| Arc::make_mut(&mut given.identity).caller = caller.map(Into::into))
    }

    /// Adds a value for [`value`](Self::value) to give.
    #[must_use]
    pub fn with_value<T: Any + Send + Sync>(self, value: T) -> Self {
        self.edit(|given| Arc::make_mut(&mut given.identity).values.insert(value))
    }

    /// Adds state for [`state`](Self::state) to give.
    #[must_use]
    pub fn with_state<T: Any + Send + Sync>(self, state: T) -> Self {
        self.edit(|given| Arc::make_mut(&mut given.state).insert(state))
    }

    /// Sets what [`idempotency_key`](Self::idempotency_key) gives.
    #[must_use]
    pub fn with_idempotency_key(self, key: impl Into<String>) -> Self {
        self.edit(|given| given.idempotency_key = Some(key.into()))
    }

    /// The call's id, the same in every attempt.
    ///
    /// Some servers give the same ids in every turn. To tell calls apart, use
    /// [`idempotency_key`](Self::idempotency_key).
    pub fn call_id(&self) -> &str {
        self.runtime().map_or("", Runtime::call_id)
    }

    /// A key for this call, to hand to a service that takes one: 32 hexadecimal digits.
    ///
    /// It is the same through retries, resumes and a second delivery of one response to a
    /// conversation with the same [caller](crate::Conversation::with_caller) and
    /// [id](crate::Conversation::with_id). Calls that the model meant apart never share one, and a
    /// model cannot choose it. It needs no journal. A detached context's key is empty until it is given one.
    ///
    /// [Idempotency](crate::guide::applications#idempotency) says which repeats it stops.
    ///
    /// ```
    /// use tooldef::{Context, ToolError, tool};
    ///
    /// # struct Bank;
    /// # impl Bank { async fn pay(&self, _: u32, _: &str) -> Result<String, ToolError> { Ok("Paid.".into()) } }
    /// /// Give the customer a credit.
    /// #[tool(idempotent)] // since the bank pays once for each key
    /// async fn credit(cents: u32, #[state] bank: &Bank, #[context] ctx: &Context) -> Result<String, ToolError> {
    ///     bank.pay(cents, ctx.idempotency_key()).await
    /// }
    /// ```
    pub fn idempotency_key(&self) -> &str {
        if let Source::Given(given) = &self.0
            && let Some(key) = &given.idempotency_key
        {
            return key;
        }
        self.runtime().map_or("", Runtime::idempotency_key)
    }

    /// The name that the tool is registered under.
    pub fn tool_name(&self) -> &str {
        self.runtime().map_or("", Runtime::tool_name)
    }

    /// Which attempt this is, from 1.
    pub fn attempt(&self) -> u32 {
        self.runtime().map_or(1, Runtime::attempt)
    }

    /// When this attempt times out, if it does. Waiting for a person moves it later.
    pub fn deadline(&self) -> Option<Instant> {
        Some(self.runtime()?.deadline()?.into_std())
    }

    /// The signal given when this attempt times out, is cancelled or is dropped.
    ///
    /// An async tool is simply dropped then. Hand this to whatever would outlive that: blocking
    /// code, spawned tasks, child processes.
    pub fn cancellation(&self) -> Cancellation {
        self.runtime()
            .map(|runtime| runtime.cancellation().clone())
            .unwrap_or_default()
    }

    /// Whether [`cancellation`](Self::cancellation) has been signalled.
    pub fn is_cancelled(&self) -> bool {
        self.runtime()
            .is_some_and(|runtime| runtime.cancellation().is_cancelled())
    }

    /// Who is calling, unless the conversation is anonymous.
    pub fn caller(&self) -> Option<&str> {
        self.identity()?.caller.as_deref()
    }

    /// The conversation's value of this type.
    pub fn value<T: Any>(&self) -> Option<&T> {
        self.values().get()
    }

    /// The manager's shared state of this type.
    ///
    /// # Errors
    ///
    /// If the manager has none.
    pub fn state<T: Any>(&self) -> Result<&T, ToolError> {
        let missing = || format!("the manager has no state of type `{}`", type_name::<T>());
        self.states()
            .get()
            .ok_or_else(|| ToolError::not_set_up(missing()))
    }

    /// The [plan](crate::ToolSpec::with_plan), or the [answer](crate::ToolSpec::with_ask), of this name.
    ///
    /// # Errors
    ///
    /// If the call has none yet, or it is no `T`.
    pub fn input<T: DeserializeOwned>(&self, name: &str) -> Result<T, ToolError> {
        self.inputs().decode(name)
    }

    /// Tells whoever listens to events how far the work has come.
    pub fn progress(&self, progress: Progress) {
        if let Some(runtime) = self.runtime() {
            runtime.progress(progress);
        }
    }

    /// Shows whoever listens to events the output so far. A `#[tool]` that returns a stream does this
    /// with each item.
    ///
    /// It arrives as [`EventKind::Partial`](crate::event::EventKind::Partial), without media or
    /// metadata. No model sees it, and under output guards nobody does.
    ///
    /// ```
    /// use tooldef::DynamicTool;
    ///
    /// let draft = DynamicTool::text("draft", "Write a letter.", |to, ctx| async move {
    ///     ctx.partial(format!("Dear {to},"));
    ///     Ok(format!("Dear {to}, thank you."))
    /// });
    /// ```
    pub fn partial(&self, output: impl Into<ToolOutput>) {
        if let Some(runtime) = self.runtime() {
            runtime.partial(&output.into());
        }
    }

    /// Asks the approver before going on. The wait does not count towards the timeout.
    ///
    /// In a batch that may pause, with no approver, a read-only or idempotent tool is stopped here
    /// and the batch pauses. The tool then runs again from its start, with the answers so far.
    ///
    /// # Errors
    ///
    /// If the answer is no, or there is none. A tool that then fails ends as denied and is not retried.
    pub async fn confirm(&self, details: impl Into<String>) -> Result<(), Denied> {
        self.runtime_to_ask()?.confirm(details.into()).await
    }

    /// Asks the person for a `T`, through the [asker](crate::guard::Asker). It waits and pauses as
    /// [`confirm`](Self::confirm) does.
    ///
    /// A question that is known before the tool starts is better put as an `#[ask(..)]` parameter,
    /// which can pause any tool.
    ///
    /// ```
    /// use tooldef::{Context, ToolError, tool};
    ///
    /// /// Find a customer by name.
    /// #[tool(read_only)]
    /// async fn find_customer(name: &str, #[context] ctx: &Context) -> Result<String, ToolError> {
    ///     let city: String = ctx.ask(format!("Two customers are called {name}. In which city?")).await?;
    ///     Ok(format!("{name} of {city}"))
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// If the person declines, or there is no answer. A tool that then fails ends as denied.
    pub async fn ask<T: DeserializeOwned + JsonSchema>(
        &self,
        question: impl Into<String>,
    ) -> Result<T, Denied> {
        let json = self
            .runtime_to_ask()?
            .ask(question.into(), Form::of::<T>())
            .await?;
        decode_exactly(&json).map_err(|error| Denied::unanswered(error.to_string()))
    }

    /// [`ask`](Self::ask), for a form that is known only at run time. Gives the answer as JSON text.
    ///
    /// # Errors
    ///
    /// As for [`ask`](Self::ask).
    pub async fn ask_form(
        &self,
        question: impl Into<String>,
        form: impl Into<Schema>,
    ) -> Result<String, Denied> {
        self.runtime_to_ask()?
            .ask(question.into(), Form::from_schema(form.into()))
            .await
    }

    /// Calls another tool in the same conversation, through every check that a model's call passes.
    pub async fn call(&self, name: &str, arguments: &str) -> ToolResult {
        self.nested(ToolCall::new(name, arguments), false).await
    }

    /// Like [`call`](Self::call), for a script or other code that computes with the result: that
    /// tool's [`wants_whole`](Self::wants_whole) is true. The result cache is not used.
    pub async fn call_whole(&self, name: &str, arguments: &str) -> ToolResult {
        self.nested(ToolCall::new(name, arguments), true).await
    }

    /// Whether the call came by [`call_whole`](Self::call_whole). A tool that gives a model one page
    /// at a time should then give everything, or fail.
    ///
    /// ```
    /// use tooldef::{Context, tool};
    ///
    /// /// List the orders.
    /// #[tool]
    /// async fn orders(#[context] ctx: &Context) -> Vec<u32> {
    ///     (1..=5000).take(if ctx.wants_whole() { usize::MAX } else { 50 }).collect()
    /// }
    /// ```
    pub fn wants_whole(&self) -> bool {
        self.runtime().is_some_and(Runtime::wants_whole)
    }

    async fn nested(&self, call: ToolCall, wants_whole: bool) -> ToolResult {
        if let Some(runtime) = self.runtime() {
            return runtime.call(call, wants_whole).await;
        }
        let error = ToolError::of_kind(
            ErrorKind::Unavailable,
            "A detached context has no tools to call.",
        );
        let name = call.name().into();
        ToolResult::refused(call.id, name, error)
    }

    /// Runs blocking code on tokio's blocking pool.
    ///
    /// Such code cannot be stopped, so it may outlive the timeout. Until it returns the call keeps
    /// its permits under the concurrency limits and is not retried. It should watch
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
        let pool = tokio::runtime::Handle::try_current()
            .map_err(|_| unavailable("it needs a tokio runtime"))?;
        let (ctx, running) = (self.clone(), self.runtime().map(Runtime::begin_blocking));
        // Work that was given up while it queued for a thread must not start after all.
        let task = pool.spawn_blocking(move || {
            let _running = running;
            (!ctx.is_cancelled()).then(|| work(&ctx))
        });
        match task.await.map_err(tokio::task::JoinError::try_into_panic) {
            Ok(Some(output)) => Ok(output),
            Ok(None) => Err(unavailable("it was cancelled")),
            Err(Ok(panic)) => resume_unwind(panic),
            Err(Err(_)) => Err(unavailable("the tokio runtime is shutting down")),
        }
    }

    pub(crate) fn of_attempt(runtime: Arc<dyn Runtime>) -> Self {
        Self(Source::Attempt(runtime))
    }

    pub(crate) fn of_given(given: Given) -> Self {
        Self(Source::Given(Arc::new(given)))
    }

    pub(crate) fn runtime(&self) -> Option<&dyn Runtime> {
        match &self.0 {
            Source::Attempt(runtime) => Some(&**runtime),
            Source::Given(given) => given.attempt.as_deref(),
            Source::Nothing => None,
        }
    }

    fn runtime_to_ask(&self) -> Result<&dyn Runtime, Denied> {
        self.runtime()
            .ok_or_else(|| Denied::new("there is nobody to ask"))
    }

    fn identity(&self) -> Option<&Identity> {
        match &self.0 {
            Source::Nothing => None,
            Source::Given(given) => Some(&given.identity),
            Source::Attempt(runtime) => Some(runtime.identity()),
        }
    }

    fn values(&self) -> &Values {
        self.identity()
            .map_or(Values::NONE, |identity| &identity.values)
    }

    fn states(&self) -> &Values {
        match &self.0 {
            Source::Nothing => Values::NONE,
            Source::Given(given) => &given.state,
            Source::Attempt(runtime) => runtime.state(),
        }
    }

    fn inputs(&self) -> &Inputs {
        match &self.0 {
            Source::Nothing => Inputs::NONE,
            Source::Given(given) => &given.inputs,
            Source::Attempt(runtime) => runtime.inputs(),
        }
    }

    fn edit(self, change: impl FnOnce(&mut Given)) -> Self {
        let mut given = match self.0 {
            Source::Nothing => Given::default(),
            Source::Given(given) => Arc::unwrap_or_clone(given),
            Source::Attempt(attempt) => Given {
                idempotency_key: None,
                identity: attempt.identity().clone(),
                state: attempt.state().clone().into(),
                inputs: attempt.inputs().clone(),
                attempt: Some(attempt),
            },
        };
        change(&mut given);
        Self::of_given(given)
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
