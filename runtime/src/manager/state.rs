//! What a manager and a conversation hold.
//!
//! Every stage reads these, and their methods call the stages. So the data is here, and the methods
//! are in `tool_manager.rs` and `conversation.rs`.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use super::cache::Cache;
use super::error::SetupError;
use super::job::LocalJobs;
use super::limiter::{Limit, Limiter, Quota};
use super::listeners::Listeners;
use super::registry::Registry;
use super::settings::Settings;
use super::view::{Deferral, View};
use crate::arguments::Checker;
use crate::event::Sink;
use crate::guard::{DynApprover, DynAsker, Grants, Owner, Redactor};
use crate::panics::lock;
use crate::store::random_id;
use crate::tool::{
    CallId, Cancellation, Clock, Context, Given, Identity, Inputs, Name, ToolCall, ToolSpec, Values,
};

/// Past this many, a conversation forgets the oldest of the jobs that its model has not asked about.
const MAX_OPEN_JOBS: usize = 1024;

/// Holds tools, offers them to a model and runs its calls.
///
/// Build one when the program starts, and share it: clones are cheap and share everything.
///
/// ```
/// use tooldef::{Format, ToolManager, tool};
///
/// /// Add two numbers.
/// #[tool]
/// async fn add(a: i64, b: i64) -> i64 {
///     a + b
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let tools = ToolManager::builder().tool(AddTool).build()?; // `#[tool]` made `AddTool`
/// println!("{}", tools.definitions(Format::OPENAI)?); // the request's `tools`
///
/// // What the model answered.
/// let body = r#"{"role": "assistant", "tool_calls": [{"id": "c1", "type": "function",
///     "function": {"name": "add", "arguments": "{\"a\": 2, \"b\": 3}"}}]}"#;
/// let reply = tools.respond(Format::OPENAI, body).await?;
/// assert_eq!(reply.results()[0].text(), "5");
/// # Ok(()) }
/// ```
///
/// | To | Use |
/// |---|---|
/// | make one | [`builder`](Self::builder), or [`discover`](Self::discover) for every `#[tool]` with default settings |
/// | talk to a model | [`definitions`](Self::definitions) for the request, [`respond`](Self::respond) for the response |
/// | say who is calling, or pause for approval | [`conversation`](Self::conversation) |
/// | call a tool yourself | [`call`](Self::call), [`call_batch`](Self::call_batch), [`call_typed`](Self::call_typed) |
/// | offer fewer tools | [`view`](Self::view), [`select`](Self::select), [`deferred`](Self::deferred) |
/// | change the tools while it runs | [`add`](Self::add), [`remove`](Self::remove), [`update`](Self::update) |
/// | watch calls | [`events`](Self::events) |
///
/// A call made on the manager itself has no caller and no values, so a tool with a `#[value]` parameter
/// needs a [`Conversation`]. [Running calls](crate::guide::running_calls) covers timeouts, retries and limits.
#[derive(Clone)]
pub struct ToolManager {
    pub(super) core: Arc<Core>,
    /// A tool is visible if every one of these lets it through.
    pub(super) views: Arc<[View]>,
    pub(super) deferral: Option<Deferral>,
    /// If other managers have delegated to this one: those, outermost first, and then this one.
    pub(super) chain: Option<Arc<[Arc<Core>]>>,
}

/// What all the clones and views of one manager share.
pub(super) struct Core {
    pub(super) settings: Settings,
    pub(super) customize: Vec<Customize>,
    pub(super) registry: Registry,
    pub(super) limiter: Limiter,
    pub(super) listeners: Listeners,
    pub(super) cache: Option<Cache>,
    pub(super) jobs: Arc<LocalJobs>,
    /// No setting needs a stage for every call.
    pub(super) is_plain: bool,
}

/// One caller's exchange with a model: who it is, its values, its budget and how to cancel it.
///
/// Make one for each request, with [`ToolManager::conversation`]. It holds no messages: the history is
/// yours to keep, as [Building an application](crate::guide::applications) explains.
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
pub struct Conversation(pub(super) Arc<Session>);

/// One handle's side of a conversation.
#[derive(Clone)]
pub(super) struct Session {
    pub(super) manager: ToolManager,
    pub(super) exchange: Arc<Exchange>,
    pub(super) id: Option<Arc<str>>,
    pub(super) identity: Arc<Identity>,
    pub(super) cancellation: Cancellation,
    pub(super) approver: Option<Arc<dyn DynApprover>>,
    pub(super) asker: Option<Arc<dyn DynAsker>>,
    pub(super) sinks: Vec<Sink>,
    pub(super) pause_timeout: Duration,
    /// `None` takes the manager's; `Some(None)` is no jobs.
    pub(super) job_wait: Option<Option<Duration>>,
    /// What the `customize` hooks made of each tool, by its serial. They run once for each, so that a
    /// call is held to the very schema that was offered.
    pub(super) offers: Arc<Mutex<Offers>>,
    pub(super) told: Arc<Told>,
    /// Set when the calls made through this handle are a running tool's.
    pub(super) parent: Option<Arc<Parent>>,
    pub(super) delegation: Option<Delegation>,
    /// Made for a call on the manager itself, so nobody holds it afterwards.
    pub(super) is_one_off: bool,
}

/// What one model has been given, oldest first.
#[derive(Default)]
pub(super) struct Told {
    /// The deferred tools that it has found.
    pub(super) loaded: Mutex<Vec<String>>,
    /// The handles of jobs whose end it has not heard of.
    open_jobs: Mutex<Vec<String>>,
}

/// What all the handles of one conversation share.
#[derive(Default)]
pub(super) struct Exchange {
    random_id: OnceLock<String>,
    pub(super) calls: AtomicU64,
    pub(super) budget: Option<u64>,
    /// How many idempotency keys were made for calls that can come only once.
    pub(super) keys: AtomicU64,
    /// The per-caller limits, while the conversation is anonymous.
    pub(super) quota: OnceLock<Option<Arc<Quota>>>,
    /// The exchange, in another manager, that this one is part of.
    outer: Option<Arc<Exchange>>,
}

/// What a nested call inherits from the calls above it.
pub(super) struct Parent {
    pub(super) tool: Name,
    pub(super) call_id: CallId,
    pub(super) idempotency_key: String,
    /// How often this attempt has made each call, by its digest.
    pub(super) calls: Mutex<HashMap<String, usize>>,
    /// 1 for a call that a model's call makes.
    pub(super) depth: usize,
    pub(super) clock: Arc<Clock>,
    /// The concurrency limits of the tools above.
    pub(super) held: Vec<Arc<Limit>>,
}

/// Where a conversation was last delegated.
#[derive(Clone, Copy)]
pub(super) struct Delegation {
    /// The depth of the calls that the delegate's model makes.
    depth: usize,
    /// No call above runs in this manager.
    is_first_entry: bool,
}

pub(super) type Customize = Box<dyn Fn(&mut Offer<'_>) + Send + Sync>;

/// `None` is a tool that a hook hides.
pub(super) type Offers = HashMap<u64, Result<Option<Customized>, SetupError>>;

/// A tool as the `customize` hooks left it.
#[derive(Clone)]
pub(super) struct Customized {
    pub(super) spec: Arc<ToolSpec>,
    pub(super) checker: Arc<Checker>,
}

/// One tool as one conversation is about to see it. See [`customize`](crate::ToolManagerBuilder::customize).
///
/// ```
/// use tooldef::ToolManager;
///
/// struct Projects(Vec<String>);
///
/// let builder = ToolManager::builder().customize(|offer| {
///     if offer.spec().name() == "open_project" {
///         let Some(Projects(own)) = offer.conversation().value() else { return offer.hide() };
///         if own.is_empty() { return offer.hide() } // no call could pass an empty `enum`
///         let mut schema = offer.spec().input_schema().to_value();
///         schema["properties"]["project"]["enum"] = own.clone().into();
///         offer.set_input_schema(schema);
///     }
/// });
/// ```
#[derive(Debug)]
pub struct Offer<'a> {
    pub(super) conversation: &'a Conversation,
    pub(super) spec: Arc<ToolSpec>,
    pub(super) hidden: bool,
}

impl Exchange {
    fn new(manager: &ToolManager, outer: Option<Arc<Self>>) -> Arc<Self> {
        Arc::new(Self {
            budget: manager.core.settings.limits.calls_per_conversation,
            outer,
            ..Self::default()
        })
    }

    /// The outermost exchange, which gives the whole conversation its id.
    pub(super) fn root(&self) -> &Self {
        self.outer.as_ref().map_or(self, |outer| outer.root())
    }

    pub(super) fn random_id(&self) -> &str {
        self.root().random_id.get_or_init(random_id)
    }

    /// Counts a call. The error is the budget, if that is now spent.
    pub(super) fn charge(&self) -> Result<(), u64> {
        let outer = self.outer.as_ref().map_or(Ok(()), |outer| outer.charge());
        let earlier = self.calls.fetch_add(1, Ordering::Relaxed);
        self.budget
            .filter(|budget| earlier >= *budget)
            .map_or(outer, Err)
    }
}

impl Session {
    /// Points a call that a tool's own code has written at that tool's set, whatever its prefix.
    pub(super) fn in_own_set(&self, mut call: ToolCall) -> ToolCall {
        if let Some(parent) = &self.parent
            && let Some(name) = self
                .core()
                .registry
                .snapshot()
                .tools
                .sibling(&parent.tool, &call.name)
        {
            call.name = name;
        }
        call
    }

    pub(super) fn new(manager: &ToolManager) -> Self {
        Self {
            manager: manager.clone(),
            exchange: Exchange::new(manager, None),
            id: None,
            identity: Arc::default(),
            cancellation: Cancellation::new(),
            approver: None,
            asker: None,
            sinks: Vec::new(),
            pause_timeout: Duration::MAX,
            job_wait: None,
            offers: Arc::default(),
            told: Arc::default(),
            parent: None,
            delegation: None,
            is_one_off: false,
        }
    }

    /// The conversation of a call that is made on the manager itself.
    pub(super) fn one_off(manager: &ToolManager) -> Conversation {
        let session = Self {
            is_one_off: true,
            ..Self::new(manager)
        };
        session.into_conversation()
    }

    /// This session, for another model to go on with in `manager`.
    pub(super) fn delegate(&self, manager: &ToolManager) -> Self {
        let is_inner = |core: &Arc<Core>| Arc::ptr_eq(core, &manager.core);
        let mut chain: Vec<Arc<Core>> = Vec::new();
        for core in self
            .cores()
            .chain(manager.chain.iter().flat_map(|chain| &**chain))
        {
            if !is_inner(core) && !chain.iter().any(|known| Arc::ptr_eq(known, core)) {
                chain.push(core.clone());
            }
        }
        chain.push(manager.core.clone());
        let is_first_entry = !self.cores().any(is_inner);
        Self {
            manager: ToolManager {
                chain: (chain.len() > 1).then(|| chain.into()),
                ..manager.clone()
            },
            exchange: if is_first_entry {
                Exchange::new(manager, Some(self.exchange.clone()))
            } else {
                self.exchange.clone()
            },
            delegation: Some(Delegation {
                depth: self.depth(),
                is_first_entry,
            }),
            offers: Arc::default(),
            told: Arc::default(),
            ..self.clone()
        }
    }

    #[inline]
    pub(super) fn core(&self) -> &Core {
        &self.manager.core
    }

    #[inline]
    pub(super) fn settings(&self) -> &Settings {
        &self.core().settings
    }

    /// Every manager that has a say in a call, outermost first.
    #[inline]
    pub(super) fn cores(&self) -> impl DoubleEndedIterator<Item = &Arc<Core>> + Clone {
        let alone = std::slice::from_ref(&self.manager.core);
        self.manager.chain.as_deref().unwrap_or(alone).iter()
    }

    #[inline]
    pub(super) fn all_settings(&self) -> impl DoubleEndedIterator<Item = &Settings> + Clone {
        self.cores().map(|core| &core.settings)
    }

    pub(super) fn redactors(&self) -> impl Iterator<Item = &Redactor> {
        self.all_settings()
            .filter_map(|settings| settings.safety.redactor.as_ref())
    }

    pub(super) fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.redactors().fold(text.into(), |text, redactor| {
            redactor.redact(&text).into_owned().into()
        })
    }

    pub(super) fn redact_json(&self, json: &str) -> String {
        self.redactors().fold(json.to_owned(), |json, redactor| {
            redactor.redact_json(&json).into_owned()
        })
    }

    pub(super) fn approver(&self) -> Option<&Arc<dyn DynApprover>> {
        let managers = || {
            self.all_settings()
                .find_map(|settings| settings.safety.approver.as_ref())
        };
        self.approver.as_ref().or_else(managers)
    }

    pub(super) fn asker(&self) -> Option<&Arc<dyn DynAsker>> {
        let managers = || {
            self.all_settings()
                .find_map(|settings| settings.safety.asker.as_ref())
        };
        self.asker.as_ref().or_else(managers)
    }

    pub(super) fn caller(&self) -> Option<&str> {
        self.identity.caller.as_deref()
    }

    pub(super) fn values(&self) -> &Values {
        &self.identity.values
    }

    pub(super) fn id(&self) -> &str {
        self.id
            .as_deref()
            .unwrap_or_else(|| self.exchange.random_id())
    }

    /// Whose grants, remembered approvals and cached results these are.
    pub(super) fn owner(&self) -> Owner {
        match self.caller() {
            Some(name) => Owner::caller(name),
            None => Owner::anonymous(self.exchange.random_id()),
        }
    }

    /// Whose tickets and journal entries these are. An anonymous conversation has no name to be known
    /// by in another process, so the 128 bits of each ticket and key stand for it.
    pub(super) fn durable_owner(&self) -> Owner {
        self.caller()
            .map_or_else(|| Owner::anonymous(""), Owner::caller)
    }

    pub(super) fn grants(&self) -> Grants {
        Grants::new(self.settings().store.clone(), &self.owner())
    }

    /// A context for a tool's conditions, which run outside any attempt.
    pub(super) fn detached_context(&self, inputs: Inputs) -> Context {
        Context::of_given(Given {
            identity: self.identity.clone(),
            state: self.settings().state.clone(),
            inputs,
            ..Given::default()
        })
    }

    pub(super) fn open_jobs(&self) -> Vec<String> {
        lock(&self.told.open_jobs).clone()
    }

    pub(super) fn follow_job(&self, handle: &str) {
        let mut open = lock(&self.told.open_jobs);
        if !open.iter().any(|known| known == handle) {
            if open.len() == MAX_OPEN_JOBS {
                open.remove(0);
            }
            open.push(handle.to_owned());
        }
    }

    /// Says whether the job was open.
    pub(super) fn close_job(&self, handle: &str) -> bool {
        let mut open = lock(&self.told.open_jobs);
        let position = open.iter().position(|known| known == handle);
        position.map(|position| open.remove(position)).is_some()
    }

    /// How many running tools are above this handle's calls.
    pub(super) fn depth(&self) -> usize {
        self.parent.as_ref().map_or(0, |parent| parent.depth)
    }

    /// Whether this handle's calls are a tool's own, and not a model's.
    pub(super) fn is_called_by_tool(&self) -> bool {
        self.depth() > self.delegation.map_or(0, |delegation| delegation.depth)
    }

    /// Whether a call above holds permits of this manager's concurrency limits, which this handle's calls use.
    pub(super) fn inherits_permits(&self) -> bool {
        match self.delegation {
            Some(delegation) if delegation.is_first_entry => self.is_called_by_tool(),
            _ => self.depth() > 0,
        }
    }

    pub(super) fn into_conversation(self) -> Conversation {
        Conversation(Arc::new(self))
    }
}
