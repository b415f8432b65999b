//! `Run`: what a run did, and why it stopped.

use std::fmt;

use super::PausedRun;
use crate::format::Usage;
use crate::model::{History, ModelError};
use crate::{Reply, ToolCall, ToolResult, Turn};

/// What a run came to. `T` is the type of its answer.
///
/// ```
/// use tooldef::agent::Agent;
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let agent = Agent::builder(tooldef::model::ScriptedModel::new().say("Hello.")).build()?;
/// let run = agent.run("Say hello.").await?;
/// match run.answer() {
///     Some(answer) => println!("{answer} ({} tokens)", run.usage().output_tokens()),
///     None => println!("No answer: {}.", run.stop()),
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Run<T = String> {
    pub(super) answer: Option<T>,
    pub(super) stop: Stop,
    pub(super) steps: Vec<Step>,
    pub(super) usage: Usage,
    pub(super) history: History,
    pub(super) paused: Option<Box<PausedRun>>,
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stop {
    /// The model answered.
    Answered,
    /// The model was stopped in the middle of its answer, by a limit or a filter of the provider's.
    CutOff,
    /// The loops were used up. Under [`Loops::Fixed`](super::Loops::Fixed) there may still be an answer.
    LoopLimit,
    /// A batch would have passed the limit on calls.
    CallLimit,
    /// The tokens were used up.
    TokenLimit,
    /// The model kept repeating a call that fails.
    RepeatedFailure,
    /// The model's answers kept failing the schema of the type asked for.
    InvalidAnswer,
    /// The run was cancelled.
    Cancelled,
    /// A call waits for approval, an answer or an external result; see [`Run::paused`].
    Paused,
    /// The run failed. Only the run in a [`RunError`](super::RunError) has this.
    Failed,
}

/// One turn of the model, and what its calls gave.
#[derive(Clone, Debug)]
pub struct Step {
    pub(super) reply: Reply,
    pub(super) summary: Option<Result<String, ModelError>>,
}

impl<T> Run<T> {
    /// The answer, if the model got as far as a whole and valid one.
    pub fn answer(&self) -> Option<&T> {
        self.answer.as_ref()
    }

    /// The answer, to keep.
    pub fn into_answer(self) -> Option<T> {
        self.answer
    }

    /// What the model wrote in its last step, whether or not that is an answer.
    pub fn text(&self) -> &str {
        self.steps.last().map_or("", Step::text)
    }

    /// Why the run ended.
    pub fn stop(&self) -> Stop {
        self.stop
    }

    /// The finished steps, in order. Those of a resumed run start with the one that had paused.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The tokens of every request, those of summaries, of sub-agents and from before a pause included.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// The messages so far. However the run ended, every call in them has its result.
    pub fn history(&self) -> &History {
        &self.history
    }

    /// The messages so far, for the next run.
    pub fn into_history(self) -> History {
        self.history
    }

    /// What to keep and [resume](super::Agent::resume), if the run has paused.
    pub fn paused(&self) -> Option<&PausedRun> {
        self.paused.as_deref()
    }
}

impl Step {
    /// The model's turn, with its usage.
    pub fn turn(&self) -> &Turn {
        self.reply.turn()
    }

    /// What the model wrote for its reader.
    pub fn text(&self) -> &str {
        self.reply.text()
    }

    /// The calls as the model wrote them.
    pub fn calls(&self) -> &[ToolCall] {
        self.turn().calls()
    }

    /// One result for each call, in call order.
    pub fn results(&self) -> &[ToolResult] {
        self.reply.results()
    }

    /// The summary of the results, if one was asked for. Its failure does not fail the run.
    pub fn summary(&self) -> Option<Result<&str, &ModelError>> {
        self.summary.as_ref().map(Result::as_deref)
    }
}

impl Stop {
    /// A short name that stays the same between releases, for logs and pages: `loop_limit`, say.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Answered => "answered",
            Self::CutOff => "cut_off",
            Self::LoopLimit => "loop_limit",
            Self::CallLimit => "call_limit",
            Self::TokenLimit => "token_limit",
            Self::RepeatedFailure => "repeated_failure",
            Self::InvalidAnswer => "invalid_answer",
            Self::Cancelled => "cancelled",
            Self::Paused => "paused",
            Self::Failed => "failed",
        }
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Answered => "the model answered",
            Self::CutOff => "the answer was cut off",
            Self::LoopLimit => "the loop limit was reached",
            Self::CallLimit => "the limit on tool calls was reached",
            Self::TokenLimit => "the token limit was reached",
            Self::RepeatedFailure => "the model kept repeating a call that fails",
            Self::InvalidAnswer => "the model gave no answer of the type asked for",
            Self::Cancelled => "the run was cancelled",
            Self::Paused => "a call is pending",
            Self::Failed => "the run failed",
        })
    }
}
