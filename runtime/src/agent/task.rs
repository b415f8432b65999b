//! `Task`: a run that has not started, and its options.

use std::fmt;
use std::pin::Pin;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use tokio::sync::watch;

use super::answer::Expected;
use super::plan::{Plan, Start};
use super::watch::{Audience, RunEvents};
use super::{Agent, Run, RunError, driver};
use crate::model::History;
use crate::{Cancellation, Conversation};

/// A run that has not started. Await it, or [`watch`](Self::watch) it.
///
/// Dropping it midway stops the model and the tools, and loses the history. To keep that, cancel.
///
/// ```
/// use tooldef::Cancellation;
/// use tooldef::agent::{Agent, Stop};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let agent = Agent::builder(tooldef::model::ScriptedModel::new()).build()?;
/// let signal = Cancellation::new();
/// let task = agent.run("Hello.").conversation(agent.conversation().with_caller("ada")).cancellation(signal.clone());
/// signal.cancel();
/// assert_eq!(task.await?.stop(), Stop::Cancelled);
/// # Ok(()) }
/// ```
#[must_use = "a task does nothing until it is awaited or watched"]
pub struct Task<T = String> {
    plan: Plan,
    expected: Expected<T>,
}

impl Task {
    pub(super) fn new(agent: Agent, start: Start) -> Self {
        let plan = Plan {
            agent,
            start,
            history: History::new(),
            conversation: None,
            cancellation: None,
            pausable: false,
            checkpoints: None,
        };
        Self {
            plan,
            expected: Expected::text(),
        }
    }

    /// Asks for an answer of this type.
    ///
    /// The model is given its schema. What it writes is repaired and validated like a tool's
    /// arguments, and if it is invalid the model is told why, which uses a loop.
    ///
    /// ```
    /// # use tooldef::{agent::Agent, model::ScriptedModel};
    /// #[derive(serde::Deserialize, schemars::JsonSchema)]
    /// struct City {
    ///     name: String,
    ///     people: u32,
    /// }
    ///
    /// # tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(async {
    /// # let agent = Agent::builder(ScriptedModel::new().say(r#"{"name": "Oslo", "people": 720000}"#)).build()?;
    /// let run = agent.run("Describe the capital of Norway.").typed::<City>().await?;
    /// assert_eq!(run.answer().map(|city| city.people), Some(720_000));
    /// # Ok::<(), Box<dyn std::error::Error>>(()) })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn typed<T: DeserializeOwned + JsonSchema>(self) -> Task<T> {
        Task {
            plan: self.plan,
            expected: Expected::typed(),
        }
    }
}

impl<T: Send + 'static> Task<T> {
    /// Continues this history: an earlier run's, say. A resumed run has its own, and ignores this.
    pub fn history(mut self, history: History) -> Self {
        self.plan.history = history;
        self
    }

    /// Makes the calls through this conversation, with its caller, values, approver, budget and
    /// cancellation. [`Agent::conversation`] makes one; one of another manager or view brings those tools.
    pub fn conversation(mut self, conversation: Conversation) -> Self {
        self.plan.conversation = Some(conversation);
        self
    }

    /// Follows this signal, in place of the conversation's. When it is given the run ends as
    /// [`Cancelled`](super::Stop::Cancelled), with a history that the provider will accept.
    pub fn cancellation(mut self, cancellation: Cancellation) -> Self {
        self.plan.cancellation = Some(cancellation);
        self
    }

    /// Makes a call that needs approval or an answer, or whose tool is external, [pause](Run::paused) the
    /// run in place of asking the approver or asker. A sub-agent's calls cannot pause, and still ask.
    pub fn pausable(mut self) -> Self {
        self.plan.pausable = true;
        self
    }

    pub(super) fn checkpoints(mut self, checkpoints: watch::Sender<History>) -> Self {
        self.plan.checkpoints = Some(checkpoints);
        self
    }

    /// Runs the task as a stream of text, partial arguments and results, which ends with the run.
    pub fn watch(self) -> RunEvents<T> {
        RunEvents::new(|audience| Box::pin(driver::drive(self.plan, self.expected, audience)))
    }
}

impl<T: Send + 'static> IntoFuture for Task<T> {
    type Output = Result<Run<T>, RunError>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(driver::drive(self.plan, self.expected, Audience::none()))
    }
}

impl<T> fmt::Debug for Task<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task")
            .field("agent", &self.plan.agent.name())
            .finish_non_exhaustive()
    }
}
