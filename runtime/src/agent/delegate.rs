//! Agents as tools.

use serde::Deserialize;

use super::builder::UNNAMED;
use super::driver::Running;
use super::{Agent, Loops, Run, Stop};
use crate::{
    Arguments, Context, Conversation, Schema, Status, Tool, ToolError, ToolOutput, ToolSpec, View,
};

const CREATE: &str = "create_sub_agent";
const MAX_NAME_BYTES: usize = 64;
const LOOPS_WITH_TOOLS: u32 = 5;

/// An agent as a tool for another, with one parameter, `task`.
///
/// Each call is a fresh run, in a [delegated](Conversation::delegate) conversation: the caller's
/// identity, guards, budget and cancellation hold for the agent's own calls, and the manager's
/// [`call_depth`](crate::Limits::call_depth) bounds how deeply agents nest. It has no timeout,
/// and is never retried.
///
/// ```
/// use tooldef::agent::{Agent, AgentTool};
/// use tooldef::model::ScriptedModel;
///
/// # let model = ScriptedModel::new();
/// let checker = Agent::builder(model.clone()).name("Fact Checker").role("Checks claims against sources.").build()?;
/// let editor = Agent::builder(model).tool(AgentTool::new(checker)).build()?;
/// assert_eq!(editor.tools().list()[0].name(), "fact_checker");
/// # Ok::<(), tooldef::agent::AgentError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct AgentTool {
    agent: Agent,
    name: String,
    description: String,
}

impl AgentTool {
    /// A tool that is named after the agent, or its role if it has no name, and described by its role and goal.
    pub fn new(agent: Agent) -> Self {
        let settings = &agent.0.settings;
        let title = settings
            .role
            .as_ref()
            .filter(|_| settings.name == UNNAMED)
            .unwrap_or(&settings.name);
        let lines = [
            Some(format!(
                "Hand a task to the agent \"{title}\", and get its answer."
            )),
            settings
                .role
                .as_ref()
                .filter(|role| *role != title)
                .map(|role| format!("Its role: {role}")),
            settings
                .goal
                .as_ref()
                .map(|goal| format!("Its goal: {goal}")),
        ];
        Self {
            name: tool_name(title),
            description: lines.into_iter().flatten().collect::<Vec<_>>().join("\n"),
            agent,
        }
    }

    /// Names the tool.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// Describes the tool.
    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.description = description.into();
        self
    }
}

impl Tool for AgentTool {
    fn spec(&self) -> ToolSpec {
        spec::<Handover>(&self.name, &self.description)
    }

    async fn call(&self, arguments: Arguments<'_>, ctx: &Context) -> Result<ToolOutput, ToolError> {
        let Handover { task } = arguments.parse()?;
        let chat = match Conversation::of(ctx) {
            Some(caller) => caller.delegate(self.agent.tools()),
            None => self.agent.conversation(),
        };
        hand_over(&self.agent, task, chat).await
    }
}

/// The tool `create_sub_agent`, with which an agent makes another and hands it a task.
///
/// The child gets the parent's model and its local tools: not remote or external ones. It has 5 loops,
/// or 1 if that leaves it no tools. Otherwise it is like an [`AgentTool`].
///
/// ```
/// use tooldef::agent::{Agent, CreateSubAgent};
/// # let model = tooldef::model::ScriptedModel::new();
///
/// let agent = Agent::builder(model).tool(CreateSubAgent::new().max_depth(1)).build()?;
/// # Ok::<(), tooldef::agent::AgentError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct CreateSubAgent {
    max_depth: usize,
    view: View,
}

impl CreateSubAgent {
    /// The tool, with at most 3 levels of agents below the first.
    pub fn new() -> Self {
        Self {
            max_depth: 3,
            view: View::new(),
        }
    }

    /// Sets how many levels of agents there may be below the first. The deepest are not offered this tool.
    pub fn max_depth(self, max_depth: usize) -> Self {
        Self { max_depth, ..self }
    }

    /// Gives a child only those of the parent's tools that this view lets through.
    pub fn view(self, view: View) -> Self {
        Self { view, ..self }
    }
}

impl Default for CreateSubAgent {
    fn default() -> Self {
        Self::new()
    }
}

impl Tool for CreateSubAgent {
    fn spec(&self) -> ToolSpec {
        let description = "Hand a self-contained task to a new agent that has your tools, and get its answer. \
                           Call this several times at once for tasks that do not depend on each other.";
        spec::<Creation>(CREATE, description)
    }

    async fn call(&self, arguments: Arguments<'_>, ctx: &Context) -> Result<ToolOutput, ToolError> {
        let Creation { task, role } = arguments.parse()?;
        let (Some(Running { agent, budget }), Some(caller)) = (ctx.value(), Conversation::of(ctx))
        else {
            return Err(ToolError::new("Only an agent can make a sub-agent."));
        };
        let depth = budget.depth() + 1;
        if depth > self.max_depth {
            return Err(ToolError::new(
                "No more levels of sub-agents are allowed. Do the task yourself.",
            ));
        }

        // The conversation's manager, which may be narrower than the agent's.
        let tools = caller.manager().view(self.view.clone()).map_err(|error| {
            ToolError::new("The tool is not set up correctly.").with_source(error)
        })?;
        let specs = tools.list();
        let is_this = |spec: &ToolSpec| spec.name() == ctx.tool_name();
        let is_local = |spec: &ToolSpec| !spec.is_external() && !spec.is_remote();
        let has_tools = specs
            .iter()
            .any(|spec| is_local(spec) && !spec.is_builtin() && !is_this(spec));
        let withheld = specs.iter().filter(|spec| {
            !has_tools || !is_local(spec) || is_this(spec) && depth == self.max_depth
        });
        let tools = tools.view(View::new().deny(withheld.map(|spec| spec.name())))?;

        let child = Agent::builder(agent.0.model.clone())
            .manager(tools)
            .loops(Loops::Fixed(if has_tools { LOOPS_WITH_TOOLS } else { 1 }))
            .max_repeats(agent.0.settings.max_repeats);
        let child = role
            .into_iter()
            .fold(child, |child, role| child.role(role))
            .build()?;
        let chat = caller.delegate(child.tools());
        chat.load(caller.loaded());
        hand_over(&child, task, chat).await
    }
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Handover {
    /// What to do, with all that the agent needs to know. It cannot see this conversation.
    #[schemars(length(min = 1))]
    task: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Creation {
    /// What to do, with all that the agent needs to know. It cannot see this conversation.
    #[schemars(length(min = 1))]
    task: String,
    /// What the agent is to be, and how it should work.
    role: Option<String>,
}

/// A run has limits of its own, and another attempt would repeat its calls.
fn spec<A: schemars::JsonSchema>(name: &str, description: &str) -> ToolSpec {
    ToolSpec::new(name, description, Schema::of::<A>())
        .with_timeout(None)
        .with_attempts(1)
}

async fn hand_over(
    agent: &Agent,
    task: String,
    chat: Conversation,
) -> Result<ToolOutput, ToolError> {
    let run = match agent.run(task).conversation(chat.clone()).await {
        Ok(run) => run,
        // The cause names the provider's address, which is no business of the model's.
        Err(error) => return Err(unanswered(error.run(), &chat).with_source(error)),
    };
    match (run.answer(), run.stop()) {
        (Some(answer), Stop::Answered) => Ok(ToolOutput::text(answer)),
        (Some(answer), stop) => Ok(ToolOutput::text(format!(
            "{answer}\n\n[This may be incomplete: {stop}.]"
        ))),
        (None, _) => Err(unanswered(&run, &chat)),
    }
}

fn unanswered(run: &Run, chat: &Conversation) -> ToolError {
    let mut message = format!("The agent gave no answer: {}.", run.stop());
    if !run.text().trim().is_empty() {
        message += &format!(" Its last words were:\n{}\n", run.text());
    }
    let mut results = run.steps().iter().flat_map(|step| step.results());
    let is_harmless = |name| {
        chat.manager()
            .get(name)
            .is_some_and(|spec| spec.is_read_only())
    };
    if results.any(|result| result.status() != Status::NotRun && !is_harmless(result.name())) {
        ToolError::interrupted(message)
    } else {
        ToolError::new(message)
    }
}

/// The title's words in snake case, as many as fit.
fn tool_name(title: &str) -> String {
    let title = title.to_lowercase();
    let words: Vec<_> = title
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let name = words.join("_");
    match name[..name.floor_char_boundary(MAX_NAME_BYTES)].trim_end_matches('_') {
        "" => UNNAMED.to_owned(),
        name => name.to_owned(),
    }
}
