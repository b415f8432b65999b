//! A small loop that drives tools with a model, and agents as tools. The manual has [a page on it](crate::guide::agent).
//!
//! ```
//! use tooldef::agent::{Agent, Stop};
//! use tooldef::model::ScriptedModel;
//! use tooldef::tool;
//!
//! /// Add two numbers.
//! #[tool]
//! async fn add(a: i64, b: i64) -> i64 {
//!     a + b
//! }
//!
//! # tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(async {
//! // In a program: `Client::from_env(Format::ANTHROPIC, "…")?`.
//! let model = ScriptedModel::new().call("add", r#"{"a": 2, "b": 3}"#).say("It is 5.");
//! let agent = Agent::builder(model).tool(AddTool).build()?;
//!
//! let run = agent.run("What is 2 + 3?").await?;
//! assert_eq!((run.stop(), run.text()), (Stop::Answered, "It is 5."));
//! assert_eq!(run.steps()[0].results()[0].text(), "5");
//! # Ok::<(), Box<dyn std::error::Error>>(()) })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod answer;
mod budget;
mod builder;
mod delegate;
mod driver;
mod early;
mod error;
mod paused;
mod plan;
mod run;
mod tally;
mod task;
mod watch;
pub mod web;

use std::fmt;
use std::sync::Arc;

pub use builder::{AgentBuilder, Loops};
pub use delegate::{AgentTool, CreateSubAgent};
pub use error::{AgentError, AgentErrorKind, RunError};
pub use paused::PausedRun;
pub use run::{Run, Step, Stop};
pub use task::Task;
pub use watch::{RunEvent, RunEvents};

use crate::event::{Sink, Worker};
use crate::model::{AnyModel, History, Model};
use crate::{Answers, Conversation, Reply, ToolManager};
use builder::Settings;
use plan::Start;

/// A model, its tools and its limits. It keeps nothing between runs, and any number may be under way.
/// Clones are cheap. [The module](crate::agent) has an example.
#[derive(Clone)]
pub struct Agent(Arc<Inner>);

struct Inner {
    model: AnyModel,
    tools: ToolManager,
    settings: Settings,
    /// Dropped before the workers, which wait for their queues to close.
    sinks: Vec<Sink>,
    _workers: Vec<Worker>,
}

impl Agent {
    /// Starts an agent with no tools and no system prompt.
    pub fn builder(model: impl Model) -> AgentBuilder {
        AgentBuilder::new(model.into_any())
    }

    /// Asks the agent something. Await the task, or first give it a history, a caller or a type of answer.
    ///
    /// # Errors
    ///
    /// The task fails with a [`RunError`] if the model gives no turn, or cannot take the tools. A tool that fails is no error.
    pub fn run(&self, prompt: impl Into<String>) -> Task {
        Task::new(self.clone(), Start::Prompt(prompt.into()))
    }

    /// Goes on from a history without a new prompt: after a limit, a cancellation or a failure.
    /// [`RunError`] has an example.
    pub fn proceed(&self, history: History) -> Task {
        Task::new(self.clone(), Start::History).history(history)
    }

    /// Goes on with a run that [paused](Task::pausable), in any process whose manager has the same
    /// store. Give the task a conversation with the same caller and its values, and the same type of answer.
    /// It can pause again. [`PausedRun`] has an example.
    ///
    /// # Errors
    ///
    /// The task fails as that of [`run`](Self::run) does, and wherever [`Conversation::resume`] would.
    pub fn resume(&self, paused: &PausedRun, answers: Answers) -> Task {
        Task::new(
            self.clone(),
            Start::Resume(Box::new(paused.clone()), answers),
        )
        .pausable()
    }

    /// Ends a paused run that has expired or will never be answered, and gives a history to go on from.
    ///
    /// Nothing runs: each open call gets the result that [`Conversation::abandon`] gives it.
    /// `conversation` has the caller that the run had, and is [`self.conversation()`](Self::conversation) if it had none.
    /// Another caller closes nothing, and is told that the open calls may have taken effect.
    ///
    /// ```
    /// # use tooldef::{DynamicTool, agent::Agent, model::ScriptedModel};
    /// # tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(async {
    /// # let pay = DynamicTool::text("pay", "Pay.", |to, _| async { Ok(to) }).map_spec(|spec| spec.with_confirmation(true));
    /// # let agent = Agent::builder(ScriptedModel::new().call("pay", r#"{"input": "Bob"}"#).say("Fine.")).tool(pay).build()?;
    /// let run = agent.run("Pay Bob.").pausable().await?;
    /// if let Some(paused) = run.paused() {
    ///     let history = agent.abandon(paused, &agent.conversation()).await?;
    ///     agent.run("Never mind.").history(history).await?;
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(()) })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the run was paused in another format than that of this agent's model, or is damaged.
    pub async fn abandon(
        &self,
        paused: &PausedRun,
        conversation: &Conversation,
    ) -> Result<History, AgentError> {
        Ok(self.close(paused, conversation).await?.0)
    }

    /// Abandons a run, and also gives the reply that its history now ends in.
    async fn close(
        &self,
        paused: &PausedRun,
        conversation: &Conversation,
    ) -> Result<(History, Reply), AgentError> {
        conversation.follow_jobs(&paused.history.jobs);
        let reply = conversation
            .abandon_reply(self.0.model.format(), &paused.turn)
            .await?;
        let mut history = paused.history.clone();
        history.push_reply(&reply);
        history.jobs = conversation.open_jobs();
        Ok((history, reply))
    }

    /// The agent's name.
    pub fn name(&self) -> &str {
        &self.0.settings.name
    }

    /// The agent's tools. Those that are added show in its next request, also in the middle of a run.
    pub fn tools(&self) -> &ToolManager {
        &self.0.tools
    }

    /// A conversation with the agent's tools, to give a caller and values and hand to [`Task::conversation`].
    pub fn conversation(&self) -> Conversation {
        self.0.tools.conversation()
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Agent")
            .field("name", &self.name())
            .field("model", &self.0.model)
            .field("tools", &self.0.tools)
            .finish_non_exhaustive()
    }
}
