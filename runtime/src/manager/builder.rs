//! `ToolManagerBuilder`: tools and settings in, a checked manager out.

use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::builtin::ReadResult;
use super::cache::Cache;
use super::error::{SetupError, SetupErrorKind};
use super::limiter::Limiter;
use super::limits::Limits;
use super::listeners::Listeners;
use super::registry::{Entry, Registry};
use super::runner::JobRunner;
use super::settings::{ConfirmRule, Settings};
use super::state::{Core, Customize, Offer, ToolManager};
use super::{messages, wait_tool};
use crate::compress::Level;
use crate::event::Subscriber;
use crate::guard::{Approver, Around, Asker, CheckedCall, Next, Redactor, Verdict};
use crate::store::{Store, TimeoutStore};
use crate::tool::{
    AnyTool, Context, DynamicTool, RetryPolicy, Tool, ToolError, ToolOutput, ToolResult, ToolSpec,
    Toolset, private,
};

type Change = Box<dyn FnOnce(AnyTool) -> AnyTool + Send + Sync>;

/// Collects tools and settings for a [`ToolManager`]. Every fault shows at [`build`](Self::build).
///
/// ```
/// use std::sync::Mutex;
/// use std::time::Duration;
/// use tooldef::{ToolManager, tool};
///
/// #[derive(Default)]
/// struct Notes(Mutex<Vec<String>>);
///
/// /// Keep a note, and return how many there are.
/// #[tool]
/// async fn remember(note: String, #[state] notes: &Notes) -> usize {
///     let mut notes = notes.0.lock().unwrap();
///     notes.push(note);
///     notes.len()
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let tools = ToolManager::builder()
///     .tool(RememberTool) // or .discover()
///     .state(Notes::default())
///     .timeout(Duration::from_secs(5))
///     .build()?;
/// assert_eq!(tools.call("remember", r#"{"note": "Buy tea."}"#).await.text(), "1");
/// # Ok(()) }
/// ```
#[derive(Default)]
#[must_use]
pub struct ToolManagerBuilder {
    settings: Settings,
    customize: Vec<Customize>,
    faults: Vec<SetupError>,
    tools: Vec<AnyTool>,
    discovered: Vec<AnyTool>,
    changes: Vec<(String, Change)>,
    subscribers: Vec<std::sync::Mutex<Box<dyn Subscriber>>>,
}

/// # Tools
impl ToolManagerBuilder {
    /// Adds every `#[tool]` linked into the program, those of dependencies included.
    pub fn discover(self) -> Self {
        self.discover_where("in this program", |_| true, |_| Vec::new())
    }

    /// Adds the `#[tool]`s of one crate or module and the modules inside it: `module_path!()`, say,
    /// or `"my_crate::billing"`.
    pub fn discover_in(self, module: &str) -> Self {
        let is_inside = |spec: &ToolSpec| {
            let below = spec
                .signature
                .origin
                .and_then(|origin| origin.module.strip_prefix(module));
            below.is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
        };
        self.discover_where(&format!("in the module `{module}`"), is_inside, |spec| {
            spec.signature
                .origin
                .map(|origin| origin.module)
                .into_iter()
                .collect()
        })
    }

    /// Adds the `#[tool]`s that have this tag.
    pub fn discover_tagged(self, tag: &str) -> Self {
        let has_tag = |spec: &ToolSpec| spec.tags().any(|own| own == tag);
        self.discover_where(&format!("with the tag `{tag}`"), has_tag, |spec| {
            spec.tags().collect()
        })
    }

    /// Adds one tool. It does no harm if discovery finds the same one.
    pub fn tool(mut self, tool: impl Tool) -> Self {
        self.tools.push(tool.into_any());
        self
    }

    /// Adds the tools of a `#[toolset]` instance, or a `Vec<AnyTool>`.
    pub fn toolset(mut self, toolset: impl Toolset) -> Self {
        self.tools.extend(toolset.into_tools());
        self
    }

    /// Changes the spec of the tool called `name`, however that was added.
    ///
    /// ```
    /// # use tooldef::{DynamicTool, Rate, ToolManager};
    /// # let lookup = DynamicTool::text("lookup", "Look a word up.", |word, _| async move { Ok(word) });
    /// let tools = ToolManager::builder().tool(lookup).configure("lookup", |spec| spec.with_rate(Rate::per_second(5))).build()?;
    /// # Ok::<(), tooldef::SetupError>(())
    /// ```
    pub fn configure(
        self,
        name: &str,
        change: impl FnOnce(ToolSpec) -> ToolSpec + Send + Sync + 'static,
    ) -> Self {
        self.change_tool(name, |tool| tool.map_spec(change))
    }

    fn change_tool(
        mut self,
        name: &str,
        change: impl FnOnce(AnyTool) -> AnyTool + Send + Sync + 'static,
    ) -> Self {
        self.changes.push((name.to_owned(), Box::new(change)));
        self
    }

    /// Shares a value with every tool that has a `#[state]` parameter of its type.
    ///
    /// The type must match exactly: an `Arc<Pool>` is for `&Arc<Pool>`, and not for `&Pool`. A second
    /// value of one type replaces the first.
    pub fn state<T: Any + Send + Sync>(mut self, value: T) -> Self {
        Arc::make_mut(&mut self.settings.state).insert(value);
        self
    }

    /// Lets `hook` reword, constrain or hide each tool for each conversation. What it offers is what
    /// is enforced.
    pub fn customize(mut self, hook: impl Fn(&mut Offer<'_>) + Send + Sync + 'static) -> Self {
        self.customize.push(Box::new(hook));
        self
    }

    /// `choices` gives the filters that would find a tool, to be listed if this one finds none.
    fn discover_where(
        mut self,
        scope: &str,
        wanted: impl Fn(&ToolSpec) -> bool,
        choices: fn(&ToolSpec) -> Vec<&str>,
    ) -> Self {
        let (found, others): (Vec<_>, Vec<_>) = private::discover()
            .into_iter()
            .partition(|tool| wanted(&tool.spec));
        if found.is_empty() {
            let known = messages::choices(others.iter().flat_map(|tool| choices(&tool.spec)));
            let fault = format!(
                "found no #[tool] {scope}{known}; the tools of a library are linked only if the program names it, as in `use my_tools as _;`"
            );
            self.faults
                .push(SetupError::new(SetupErrorKind::NoMatch, fault));
        }
        self.discovered.extend(found);
        self
    }
}

/// # Running
impl ToolManagerBuilder {
    /// Whether arguments and names with exactly one sensible reading are repaired. On by default.
    pub fn repair(mut self, repair: bool) -> Self {
        self.settings.repair = repair;
        self
    }

    /// How long an attempt may run, unless its tool says otherwise. 60 s by default; `None` is no limit.
    /// A background tool has [`Limits::job_timeout`] in its place.
    pub fn timeout(mut self, timeout: impl Into<Option<Duration>>) -> Self {
        self.settings.timeout = timeout.into();
        self
    }

    /// The retry policy of tools that have none of their own.
    pub fn retry(mut self, policy: RetryPolicy) -> Self {
        self.settings.retry = policy;
        self
    }

    /// The limits on size, time and the number of calls.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.settings.limits = limits;
        self
    }

    /// Keeps the text of errors that came through `?` from the model. Messages written with
    /// [`ToolError::new`] still reach it.
    pub fn mask_errors(self) -> Self {
        self.map_errors(|_| messages::MASKED.to_owned())
    }

    /// Chooses what the model reads in place of the text of an error that came through `?`.
    pub fn map_errors(
        mut self,
        map: impl Fn(&ToolError) -> String + Send + Sync + 'static,
    ) -> Self {
        self.settings.map_error = Some(Box::new(map));
        self
    }

    /// For this long, answers a repeated call of a read-only tool from memory.
    ///
    /// The key is the tool, the caller and the arguments, and not the conversation's values. Guards
    /// and approval still apply.
    pub fn cache(mut self, time: Duration) -> Self {
        self.settings.cache_time = Some(time);
        self
    }

    /// Where grants, approvals, paused batches and the journal are kept. By default in this process's memory,
    /// so that a restart loses them.
    pub fn store(mut self, store: impl Store) -> Self {
        self.settings.store = Arc::new(store);
        self
    }

    /// Records each call that is not read-only in the store: its start before it runs, and its result
    /// afterwards. Off by default.
    ///
    /// | The journal holds | A second delivery or resume |
    /// |---|---|
    /// | a result | gets that result, and nothing runs |
    /// | a start, and its process is alive | waits for the result |
    /// | a start, and its process is gone | runs again with the same key if the tool is idempotent; otherwise it is interrupted, and "may have taken effect" |
    /// | nothing can be read or written | is not run |
    ///
    /// Entries go by the [idempotency key](crate::Context::idempotency_key), so give each conversation
    /// its [caller](crate::Conversation::with_caller) and [id](crate::Conversation::with_id). The store
    /// must implement [`Store::claim`].
    ///
    /// ```
    /// use std::sync::atomic::{AtomicU32, Ordering};
    /// use tooldef::{Format, ToolManager, tool};
    ///
    /// /// Pay the rent, and say how often it has been paid.
    /// #[tool]
    /// async fn pay_rent(#[state] paid: &AtomicU32) -> u32 {
    ///     paid.fetch_add(1, Ordering::SeqCst) + 1
    /// }
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let body = r#"{"id": "msg_7", "role": "assistant", "content": [
    ///     {"type": "tool_use", "id": "t1", "name": "pay_rent", "input": {}}]}"#;
    /// let tools = ToolManager::builder().tool(PayRentTool).state(AtomicU32::new(0)).journal(true).build()?;
    /// for _delivery in 0..2 {
    ///     let chat = tools.conversation().with_caller("ada").with_id("ticket-81");
    ///     assert_eq!(chat.respond(Format::ANTHROPIC, body).await?.results()[0].text(), "1");
    /// }
    /// # Ok(()) }
    /// ```
    pub fn journal(mut self, record: bool) -> Self {
        self.settings.journal = record;
        self
    }

    /// Has `runner` run the calls of background tools. By default they run in this process.
    pub fn job_runner(mut self, runner: impl JobRunner) -> Self {
        self.settings.runner = Some(Box::new(runner));
        self
    }

    /// Hands every call's events to `subscriber`, on a thread of its own.
    ///
    /// When the last clone of the manager is dropped, it waits up to a second for the subscriber to catch up.
    pub fn subscriber(mut self, subscriber: impl Subscriber) -> Self {
        self.subscribers
            .push(std::sync::Mutex::new(Box::new(subscriber)));
        self
    }

    /// Whether `tracing` spans record arguments and results. Off by default.
    pub fn trace_content(mut self, record: bool) -> Self {
        self.settings.trace_content = record;
        self
    }

    /// Checks the tools and settings, and makes the manager.
    ///
    /// # Errors
    ///
    /// Lists every duplicate name, missing state, unusable schema or example, discovery that found
    /// nothing, and setting that cannot work.
    pub fn build(mut self) -> Result<ToolManager, SetupError> {
        self.faults.extend(self.settings.compression.settle());
        if self.settings.compression.keeps_originals() {
            self = self.tool(ReadResult);
        }
        let mut tools = self.take_tools();
        tools.extend(wait_tool::needed_by(&tools, &self.settings.limits));
        let Self {
            mut settings,
            customize,
            mut faults,
            subscribers,
            ..
        } = self;
        settings.store = Arc::new(TimeoutStore::new(
            settings.store,
            settings.limits.guard_timeout,
        ));
        faults.extend(settings.faults());
        let entries = tools
            .into_iter()
            .filter_map(|tool| {
                Entry::new(tool, &settings)
                    .map_err(|fault| faults.push(fault))
                    .ok()
            })
            .collect();
        let registry = Registry::default();
        faults.extend(registry.update(&[], entries, |_| true).err());
        SetupError::if_any(faults)?;

        let subscribers = subscribers.into_iter().map(|slot| {
            slot.into_inner()
                .unwrap_or_else(std::sync::PoisonError::into_inner)
        });
        let limiter = Limiter::new(&settings.limits);
        let core = Core {
            is_plain: customize.is_empty()
                && !settings.safety.inspects_every_call()
                && !limiter.is_limiting()
                && settings.limits.calls_per_conversation.is_none()
                && settings.safety.redactor.is_none(),
            customize,
            listeners: Listeners::new(subscribers, settings.limits.event_queue)?,
            limiter,
            cache: settings
                .cache_time
                .map(|time| Cache::new(time, settings.limits.cache_bytes)),
            jobs: Arc::default(),
            registry,
            settings,
        };
        Ok(ToolManager {
            core: Arc::new(core),
            views: Arc::default(),
            deferral: None,
            chain: None,
        })
    }

    /// The tools added by hand and by discovery, each once, with the per-tool changes made.
    fn take_tools(&mut self) -> Vec<AnyTool> {
        let identity = |tool: &AnyTool| (tool.spec.name().to_owned(), tool.spec.signature.origin);
        let mut tools = std::mem::take(&mut self.tools);
        let mut seen: std::collections::HashSet<_> = tools.iter().map(identity).collect();
        tools.extend(
            self.discovered
                .drain(..)
                .filter(|tool| seen.insert(identity(tool))),
        );

        for (name, change) in self.changes.drain(..) {
            let named = (0..tools.len()).filter(|&index| tools[index].spec.name() == name);
            match named.min_by_key(|&index| tools[index].spec.is_fallback()) {
                Some(index) => {
                    let changed = change(tools.swap_remove(index));
                    tools.push(changed);
                }
                None => self.faults.push(messages::no_such_tool(
                    &name,
                    tools.iter().map(|tool| tool.spec.name()),
                )),
            }
        }
        tools
    }
}

/// # Guards and approval
///
/// The [`guard`](crate::guard) module has an example.
impl ToolManagerBuilder {
    /// Adds a guard that passes, blocks or rewrites each call before it runs.
    ///
    /// Guards are asked in the order added. After a rewrite, those that had passed are asked again,
    /// so that they have seen the arguments that run. A guard that has rewritten is not.
    pub fn before<Fut>(mut self, guard: impl Fn(CheckedCall) -> Fut + Send + Sync + 'static) -> Self
    where
        Fut: Future<Output = Result<Verdict, ToolError>> + Send + 'static,
    {
        self.settings
            .safety
            .before
            .push(Box::new(move |call| Box::pin(guard(call))));
        self
    }

    /// Adds a guard that passes, withholds or rewrites the result of each call that ran, errors included.
    pub fn after<Fut>(
        mut self,
        guard: impl Fn(CheckedCall, ToolResult) -> Fut + Send + Sync + 'static,
    ) -> Self
    where
        Fut: Future<Output = Result<Verdict, ToolError>> + Send + 'static,
    {
        self.settings
            .safety
            .after
            .push(Box::new(move |call, result| Box::pin(guard(call, result))));
        self
    }

    /// Wraps each attempt, inside its timeout. The first hook added is the outermost.
    ///
    /// ```
    /// # use tooldef::ToolManager;
    /// let builder = ToolManager::builder().around(|call, next| async move {
    ///     let started = std::time::Instant::now();
    ///     let outcome = next.run().await;
    ///     println!("{} took {:?}", call.name(), started.elapsed());
    ///     outcome
    /// });
    /// ```
    pub fn around<Fut>(
        mut self,
        hook: impl Fn(CheckedCall, Next) -> Fut + Send + Sync + 'static,
    ) -> Self
    where
        Fut: Future<Output = Result<ToolOutput, ToolError>> + Send + 'static,
    {
        let hook: Arc<Around> = Arc::new(move |call, next| Box::pin(hook(call, next)));
        let hooks = &mut self.settings.safety.around;
        *hooks = hooks.iter().cloned().chain([hook]).collect();
        self
    }

    /// Makes every call for which `applies` holds need approval.
    ///
    /// In `question`, `{name}` stands for that argument, plan or answer, `{tool}` for the tool's name and
    /// `{arguments}` for the whole object.
    pub fn confirm_if(
        mut self,
        question: impl Into<String>,
        applies: impl Fn(&CheckedCall) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.settings.safety.rules.push(ConfirmRule {
            question: question.into(),
            applies: Box::new(applies),
        });
        self
    }

    /// Who answers when a call needs approval. With none, such calls are denied.
    /// A method that can pause, such as [`respond_or_pause`](crate::Conversation::respond_or_pause), pauses instead.
    pub fn approver(mut self, approver: impl Approver) -> Self {
        self.settings.safety.approver = Some(Arc::new(approver));
        self
    }

    /// Who answers when a tool asks for a value. With none, such calls are denied.
    pub fn asker(mut self, asker: impl Asker) -> Self {
        self.settings.safety.asker = Some(Arc::new(asker));
        self
    }

    /// Whether a missing grant is put to the approver. By default the call is simply denied.
    pub fn ask_for_grants(mut self, ask: bool) -> Self {
        self.settings.safety.ask_for_grants = ask;
        self
    }

    /// Takes secrets out of every result, error, event and span.
    pub fn redact(mut self, redactor: Redactor) -> Self {
        self.settings.safety.redactor = Some(redactor);
        self
    }
}

/// # Compression
impl ToolManagerBuilder {
    /// The level for results that no other rule covers. [`Level::Minimal`] by default.
    ///
    /// With `TOOLDEF_COMPRESSION_DISABLED=1` in the environment at [`build`](Self::build), every
    /// level is [`Level::None`].
    pub fn compression(self, level: Level) -> Self {
        self.compression_for("*", level)
    }

    /// The level for one tool, or for those that match a pattern with `*` and `?`.
    ///
    /// An exact name wins, then the longest pattern. Rules also cover tools that are added later.
    ///
    /// ```
    /// use tooldef::{ToolManager, compress::Level};
    ///
    /// let builder = ToolManager::builder()
    ///     .compression(Level::Normal)
    ///     .compression_for("github_*", Level::Aggressive)
    ///     .compression_for("github_get_file", Level::None);
    /// ```
    pub fn compression_for(mut self, pattern: &str, level: Level) -> Self {
        self.settings.compression.rules.set(pattern, level.into());
        self
    }

    /// How many bytes a result may have at [`Level::Aggressive`], and a page of a recovered one.
    /// 16 KiB by default, and at least 512.
    pub fn compression_budget(mut self, bytes: usize) -> Self {
        self.settings.compression.budget = bytes;
        self
    }

    /// Reads levels from a TOML file, by convention `.tooldef/compressors.toml`.
    ///
    /// Its rules replace those in code that have the same pattern. A missing file, or a mistake in
    /// it, fails [`build`](Self::build).
    ///
    /// ```toml
    /// [tools]
    /// "*" = "normal"
    /// read_logs = { level = "aggressive", budget = 8000 }
    /// ```
    #[cfg(feature = "manifest")]
    pub fn compression_manifest(mut self, path: impl Into<std::path::PathBuf>) -> Self {
        self.settings.compression.manifests.push(path.into());
        self
    }

    /// Keeps the original of every result that is cut in the store, for an hour, and offers the
    /// tool `read_result`, with which the same caller can read it.
    ///
    /// Off by default, unless some tool's level is [`Level::Aggressive`].
    pub fn recovery(mut self, recover: bool) -> Self {
        self.settings.compression.recovery = Some(recover);
        self
    }
}

/// # Search
#[cfg(feature = "embeddings")]
impl ToolManagerBuilder {
    /// Makes search go by meaning as well as by words.
    pub fn embedder(mut self, embedder: impl crate::search::Embedder) -> Self {
        self.settings.ranking.semantic = Some(crate::search::Semantic::new(embedder));
        self
    }
}

/// # Testing
impl ToolManagerBuilder {
    /// Runs `stub` in place of the tool called `name`.
    ///
    /// The tool keeps its schema, flags and guards, and no longer needs its `#[state]`. The closure is
    /// like a [`DynamicTool`]'s, and sees the tool's defaults filled in.
    pub fn stub<A, O, Fut>(
        self,
        name: &str,
        stub: impl Fn(A, Context) -> Fut + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned,
        O: Into<ToolOutput>,
        Fut: Future<Output = Result<O, ToolError>> + Send + 'static,
    {
        self.change_tool(name, |tool| {
            let spec = tool.spec().edit(|spec| spec.signature.stub());
            DynamicTool::from_closure(spec, move |arguments, ctx| {
                Ok(stub(arguments.parse()?, ctx))
            })
            .into_any()
        })
    }
}

impl fmt::Debug for ToolManagerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolManagerBuilder")
            .field("tools", &self.tools)
            .field("discovered", &self.discovered)
            .finish_non_exhaustive()
    }
}
