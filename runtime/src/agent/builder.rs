//! `AgentBuilder`, and the settings that it checks.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use super::{Agent, AgentError, Inner};
use crate::event::{Capacity, Subscriber, Worker};
use crate::format::ToolChoice;
use crate::model::AnyModel;
use crate::{AnyTool, Deferral, Tool, ToolManager, Toolset};

/// How many loops a run may take. A loop is one turn of the model and the calls in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Loops {
    /// At most this many. A model that is still calling tools then is asked, without tools, to
    /// answer with what it has.
    Fixed(u32),
    /// As many as the model needs, up to this ceiling, where the run ends without an answer.
    UntilDone(u32),
}

impl Loops {
    pub(super) fn most(self) -> u32 {
        let (Self::Fixed(most) | Self::UntilDone(most)) = self;
        most
    }
}

/// Until done, with a ceiling of 25.
impl Default for Loops {
    fn default() -> Self {
        Self::UntilDone(25)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Settings {
    pub(super) name: String,
    pub(super) role: Option<String>,
    pub(super) goal: Option<String>,
    system: Option<String>,
    pub(super) loops: Loops,
    pub(super) tool_choice: ToolChoice,
    pub(super) max_calls: Option<u64>,
    pub(super) max_total_tokens: Option<u64>,
    pub(super) max_repeats: u32,
    pub(super) summarize: bool,
    pub(super) early_start: bool,
}

impl Settings {
    pub(super) fn system_prompt(&self) -> String {
        if let Some(system) = &self.system {
            return system.clone();
        }
        let described = self.role.is_some() || self.goal.is_some();
        let lines = [
            (described && self.name != UNNAMED).then(|| format!("Your name is {}.", self.name)),
            self.role.as_ref().map(|role| format!("Your role: {role}")),
            self.goal.as_ref().map(|goal| format!("Your goal: {goal}")),
        ];
        lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
    }
}

pub(super) const UNNAMED: &str = "agent";

/// Collects the settings of an [`Agent`].
///
/// ```
/// use tooldef::agent::{Agent, Loops};
/// # let (model, tools) = (tooldef::model::ScriptedModel::new(), tooldef::ToolManager::builder().build()?);
///
/// let agent = Agent::builder(model).role("Answers questions about orders.").manager(tools).loops(Loops::Fixed(5)).build()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct AgentBuilder {
    model: AnyModel,
    settings: Settings,
    manager: Option<ToolManager>,
    tools: Vec<AnyTool>,
    deferral: Option<Deferral>,
    subscribers: Vec<Mutex<Box<dyn Subscriber>>>,
}

impl AgentBuilder {
    pub(super) fn new(model: AnyModel) -> Self {
        let settings = Settings {
            name: UNNAMED.to_owned(),
            role: None,
            goal: None,
            system: None,
            loops: Loops::default(),
            tool_choice: ToolChoice::Auto,
            max_calls: None,
            max_total_tokens: None,
            max_repeats: 3,
            summarize: false,
            early_start: false,
        };
        Self {
            model,
            settings,
            manager: None,
            tools: Vec::new(),
            deferral: None,
            subscribers: Vec::new(),
        }
    }

    /// Names the agent. An [`AgentTool`](super::AgentTool) takes its name from this.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.settings.name = name.into();
        self
    }

    /// Says what the agent is, for its system prompt and its description as a tool.
    pub fn role(mut self, role: impl Into<String>) -> Self {
        self.settings.role = Some(role.into());
        self
    }

    /// Says what the agent is for, for its system prompt and its description as a tool.
    pub fn goal(mut self, goal: impl Into<String>) -> Self {
        self.settings.goal = Some(goal.into());
        self
    }

    /// The whole system prompt, in place of the one made from the name, role and goal.
    pub fn system(mut self, prompt: impl Into<String>) -> Self {
        self.settings.system = Some(prompt.into());
        self
    }

    /// Uses this manager, or view of one, which other agents may share.
    pub fn manager(mut self, manager: ToolManager) -> Self {
        self.manager = Some(manager);
        self
    }

    /// Adds a tool to a manager of the agent's own, which has the default settings.
    pub fn tool(mut self, tool: impl Tool) -> Self {
        self.tools.push(tool.into_any());
        self
    }

    /// Adds the tools of a `#[toolset]` instance, or a `Vec<AnyTool>`, like [`tool`](Self::tool).
    pub fn toolset(mut self, toolset: impl Toolset) -> Self {
        self.tools.extend(toolset.into_tools());
        self
    }

    /// Holds all but the pinned tools back until the model looks for them. A turn that only searches
    /// uses no loop, up to three times in a row.
    pub fn deferred(mut self, deferral: Deferral) -> Self {
        self.deferral = Some(deferral);
        self
    }

    /// How many loops a run may take. By default until done, with a ceiling of 25.
    pub fn loops(mut self, loops: Loops) -> Self {
        self.settings.loops = loops;
        self
    }

    /// Whether the model must call a tool. A demand holds for the first loop, since the model could
    /// never answer otherwise; [`ToolChoice::None`] holds for all.
    pub fn tool_choice(mut self, choice: ToolChoice) -> Self {
        self.settings.tool_choice = choice;
        self
    }

    /// How many tool calls a run may make, its sub-agents' included. A batch that would pass the
    /// limit is not run, and ends the run. No limit by default.
    pub fn max_calls(mut self, calls: u64) -> Self {
        self.settings.max_calls = Some(calls);
        self
    }

    /// How many tokens, in and out, a run may use before it makes no further request, its
    /// sub-agents' included. It goes by what the provider reports. No limit by default.
    pub fn max_total_tokens(mut self, tokens: u64) -> Self {
        self.settings.max_total_tokens = Some(tokens);
        self
    }

    /// In how many turns the very same call may fail, or a typed answer be invalid, before the run
    /// is stopped. 3 by default.
    pub fn max_repeats(mut self, turns: u32) -> Self {
        self.settings.max_repeats = turns;
        self
    }

    /// Whether the model is asked after each batch to sum up its results for a reader, in a request
    /// of its own that stays out of the history. Off by default.
    pub fn summarize(mut self, summarize: bool) -> Self {
        self.settings.summarize = summarize;
        self
    }

    /// Whether a `read_only` call begins as soon as its arguments have streamed, while the model still
    /// writes. The history is the same either way; [`EarlyStart`](crate::EarlyStart) says which calls
    /// qualify. Off by default.
    pub fn early_start(mut self, early: bool) -> Self {
        self.settings.early_start = early;
        self
    }

    /// Hands the events of this agent's calls, and of those nested in them, to `subscriber` on a
    /// thread of its own. [`Console`](crate::event::Console) prints them.
    pub fn subscriber(mut self, subscriber: impl Subscriber) -> Self {
        self.subscribers.push(Mutex::new(Box::new(subscriber)));
        self
    }

    /// Makes the agent.
    ///
    /// # Errors
    ///
    /// If it has both a manager and a list of tools, if the list has a fault, or if a setting cannot work.
    pub fn build(self) -> Result<Agent, AgentError> {
        let Self {
            model,
            settings,
            manager,
            tools,
            deferral,
            subscribers,
        } = self;
        if settings.loops.most() == 0 || settings.max_repeats == 0 {
            return Err(AgentError::setup(
                "`loops` and `max_repeats` must each be at least 1",
            ));
        }
        let mut tools = match manager {
            None => ToolManager::builder().toolset(tools).build()?,
            Some(manager) if tools.is_empty() => manager,
            Some(_) => {
                return Err(AgentError::setup(
                    "an agent takes a manager or a list of tools, not both; add the tools to the manager, \
                     and hide them from other agents with a view",
                ));
            }
        };
        if let Some(deferral) = deferral {
            tools = tools.deferred(deferral)?;
        }
        let spawn = |slot: Mutex<_>| {
            Worker::spawn(
                slot.into_inner().unwrap_or_else(PoisonError::into_inner),
                Capacity::DEFAULT,
            )
        };
        let spawned: Result<(Vec<_>, Vec<_>), _> = subscribers.into_iter().map(spawn).collect();
        let (sinks, _workers) = spawned.map_err(|error| {
            AgentError::setup(format!("cannot start a subscriber's thread: {error}"))
        })?;
        Ok(Agent(Arc::new(Inner {
            model,
            tools,
            settings,
            sinks,
            _workers,
        })))
    }
}

impl fmt::Debug for AgentBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AgentBuilder")
            .field("model", &self.model)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}
