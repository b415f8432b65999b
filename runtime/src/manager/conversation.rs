use std::any::Any;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use serde::de::DeserializeOwned;

use super::ToolManager;
use super::admission::Gates;
use super::delegate::Delegation;
use super::host::Parent;
use super::offer::Offers;
use super::path::{Request, Scope};
use crate::event::{Events, Sink};
use crate::guard::{Approver, DynApprover, Grants, Owner};
use crate::store::random_id;
use crate::tool::{
    CallError, Cancellation, Context, ErrorKind, ToolCall, ToolError, ToolResult, TypedCall, Values,
};

/// One caller's exchange with a model: who it is, its values, its budget and how to cancel it.
///
/// Clones are cheap. Each `with_…` method returns a handle to the same exchange, so
/// `chat.clone().with_value(..)` sets a value for just the calls made through that handle.
///
/// ```
/// use tooldef::{Context, ToolManager, tool};
///
/// struct Locale(&'static str);
///
/// /// Greet the user.
/// #[tool]
/// async fn greet(#[context] ctx: &Context) -> String {
///     let word = if ctx.value::<Locale>().is_some_and(|locale| locale.0 == "nb") { "Hei" } else { "Hello" };
///     format!("{word}, {}", ctx.caller().unwrap_or("stranger"))
/// }
///
/// # tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(async {
/// let tools = ToolManager::builder().tool(GreetTool).build()?;
/// let chat = tools.conversation().with_caller("user-7").with_value(Locale("nb"));
/// assert_eq!(chat.call("greet", "{}").await.text(), "Hei, user-7");
/// # Ok::<(), Box<dyn std::error::Error>>(()) })?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Conversation(pub(super) Arc<Handle>);

#[derive(Clone)]
pub(super) struct Handle {
    pub(super) manager: ToolManager,
    pub(super) exchange: Arc<Exchange>,
    pub(super) caller: Option<Arc<str>>,
    pub(super) values: Arc<Values>,
    pub(super) offers: Arc<Offers>,
    pub(super) cancellation: Cancellation,
    pub(super) approver: Option<Arc<dyn DynApprover>>,
    pub(super) sinks: Vec<Sink>,
    /// Set when the calls made through this handle are a running tool's.
    pub(super) parent: Option<Arc<Parent>>,
    /// Made for a call on the manager itself, so nobody holds it afterwards.
    pub(super) one_off: bool,
    pub(super) delegation: Option<Delegation>,
    /// The deferred tools that the model has found.
    pub(super) loaded: Arc<Mutex<Vec<String>>>,
}

/// What all the handles of one conversation share.
#[derive(Default)]
pub(super) struct Exchange {
    id: OnceLock<String>,
    calls: AtomicU64,
    budget: Option<u64>,
    /// The per-caller limits, while the conversation is anonymous.
    pub(super) gates: OnceLock<Arc<Gates>>,
    /// The exchange, in another manager, that this one is part of.
    outer: Option<Arc<Exchange>>,
}

impl Exchange {
    pub(super) fn new(budget: Option<u64>, outer: Option<Arc<Self>>) -> Self {
        Self {
            budget,
            outer,
            ..Self::default()
        }
    }

    fn id(&self) -> &str {
        self.outer
            .as_ref()
            .map_or_else(|| &**self.id.get_or_init(random_id), |outer| outer.id())
    }

    fn charge(&self) -> Result<(), u64> {
        let outer = self.outer.as_ref().map_or(Ok(()), |outer| outer.charge());
        let earlier = self.calls.fetch_add(1, Ordering::Relaxed);
        self.budget
            .filter(|budget| earlier >= *budget)
            .map_or(outer, Err)
    }
}

impl Conversation {
    pub(super) fn new(manager: ToolManager) -> Self {
        let budget = manager.core.settings.limits.calls_per_conversation;
        Self(Arc::new(Handle {
            manager,
            exchange: Arc::new(Exchange::new(budget, None)),
            caller: None,
            values: Arc::default(),
            offers: Arc::default(),
            cancellation: Cancellation::new(),
            approver: None,
            sinks: Vec::new(),
            parent: None,
            one_off: false,
            delegation: None,
            loaded: Arc::default(),
        }))
    }

    /// Names the caller. Grants, remembered approvals, cached results and per-caller limits go by this name.
    ///
    /// An empty name, as from a missing header, is no name: the conversation is anonymous.
    #[must_use]
    pub fn with_caller(self, caller: impl AsRef<str>) -> Self {
        let caller = Some(caller.as_ref()).filter(|name| !name.is_empty());
        self.edit(|handle| {
            (handle.caller, handle.offers) = (caller.map(Into::into), Arc::default())
        })
    }

    /// Carries a value, one of each type, for tools and guards to read.
    #[must_use]
    pub fn with_value<T: Any + Send + Sync>(self, value: T) -> Self {
        self.edit(|handle| {
            Arc::make_mut(&mut handle.values).insert(value);
            handle.offers = Arc::default();
        })
    }

    /// Follows this signal in place of the present one. Use a new one for each turn to cancel a turn alone.
    #[must_use]
    pub fn with_cancellation(self, cancellation: Cancellation) -> Self {
        self.edit(|handle| handle.cancellation = cancellation)
    }

    /// Asks this approver in place of the manager's: the person at this end of the exchange, say.
    #[must_use]
    pub fn with_approver(self, approver: impl Approver) -> Self {
        self.edit(|handle| handle.approver = Some(Arc::new(approver)))
    }

    /// A handle whose calls, and the calls nested in them, also report to the returned queue.
    pub fn with_events(self) -> (Self, Events) {
        let (sink, events) = Events::channel(self.manager().core.settings.limits.queued_events);
        (self.edit(|handle| handle.sinks.push(sink)), events)
    }

    /// The manager, or the view of one, that this conversation calls.
    pub fn manager(&self) -> &ToolManager {
        &self.0.manager
    }

    /// Who is calling, unless the conversation is anonymous.
    pub fn caller(&self) -> Option<&str> {
        self.0.caller.as_deref()
    }

    /// The value of this type.
    pub fn value<T: Any>(&self) -> Option<&T> {
        self.0.values.get()
    }

    /// The signal that cancels this handle's calls. Each still gets its result, and later ones are refused.
    pub fn cancellation(&self) -> &Cancellation {
        &self.0.cancellation
    }

    /// The caller's grants, to give, list and revoke.
    pub fn grants(&self) -> Grants {
        Grants::new(self.manager().store().clone(), &self.owner())
    }

    /// How many calls have been made, refused and nested ones included.
    pub fn calls_made(&self) -> u64 {
        self.0.exchange.calls.load(Ordering::Relaxed)
    }

    /// Runs one call. Whatever goes wrong is in the result.
    ///
    /// Dropping the future stops the tool, unless it is blocking a thread.
    #[inline]
    pub fn call<'a>(
        &'a self,
        name: &'a str,
        arguments: &'a str,
    ) -> impl Future<Output = ToolResult> + Send + 'a {
        Scope::of(self).call(Request::new(name, arguments))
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
        let result = match arguments.into_call() {
            Ok(call) => Scope::of(self).call(Request::from(&call)).await,
            Err(error) => {
                let error = ToolError::of_kind(
                    ErrorKind::InvalidArguments,
                    format!("The arguments cannot be written as JSON: {error}"),
                );
                ToolResult::refused(ToolCall::new("", "").id, "".into(), error)
            }
        };
        result.parse()
    }

    /// The conversation that a running tool was called in, or `None` for a detached context.
    ///
    /// Calls through it are nested in the tool's own, like those of [`Context::call`].
    pub fn of(ctx: &Context) -> Option<Self> {
        let attempt = ctx.0.as_ref()?;
        attempt
            .host
            .conversation(attempt)
            .downcast()
            .ok()
            .map(|conversation| *conversation)
    }

    pub(super) fn owner(&self) -> Owner {
        match self.caller() {
            Some(name) => Owner::caller(name),
            None => Owner::anonymous(self.0.exchange.id()),
        }
    }

    /// Counts a call. The error is the budget, if that is now spent.
    pub(super) fn charge(&self) -> Result<(), u64> {
        self.0.exchange.charge()
    }

    pub(super) fn edit(mut self, change: impl FnOnce(&mut Handle)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }
}

impl fmt::Debug for Conversation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Conversation")
            .field("caller", &self.caller())
            .field("calls_made", &self.calls_made())
            .finish_non_exhaustive()
    }
}
