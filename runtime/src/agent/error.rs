//! Why an agent cannot be built, or a run fails.

use std::error::Error;
use std::fmt;

use crate::format::FormatError;
use crate::model::ModelError;
use crate::store::StoreError;
use crate::{ResumeError, SetupError};

use super::Run;

/// An agent could not be built, or a run could not go on. [`RunError`] has an example.
#[derive(Debug)]
pub struct AgentError(Cause);

#[derive(Debug)]
enum Cause {
    Setting(String),
    Tools(SetupError),
    Definitions(FormatError),
    Model(ModelError),
    Resume(ResumeError),
    Jobs(StoreError),
}

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AgentErrorKind {
    /// The agent's settings or tools cannot work, or not with its model's format.
    Setup,
    /// The model gave no turn.
    Model,
    /// A paused run was not resumed.
    Resume,
    /// The store failed while the run waited for its background jobs.
    Store,
}

impl AgentError {
    pub(super) fn setup(message: impl Into<String>) -> Self {
        Self(Cause::Setting(message.into()))
    }

    pub(super) fn definitions(error: FormatError) -> Self {
        Self(Cause::Definitions(error))
    }

    pub(super) fn jobs(error: StoreError) -> Self {
        Self(Cause::Jobs(error))
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> AgentErrorKind {
        match self.0 {
            Cause::Setting(_) | Cause::Tools(_) | Cause::Definitions(_) => AgentErrorKind::Setup,
            Cause::Model(_) => AgentErrorKind::Model,
            Cause::Resume(_) => AgentErrorKind::Resume,
            Cause::Jobs(_) => AgentErrorKind::Store,
        }
    }

    /// The model's error, if that is what went wrong.
    pub fn as_model_error(&self) -> Option<&ModelError> {
        match &self.0 {
            Cause::Model(error) => Some(error),
            _ => None,
        }
    }

    /// Why a paused run was not resumed, if that is what went wrong.
    pub fn as_resume_error(&self) -> Option<&ResumeError> {
        match &self.0 {
            Cause::Resume(error) => Some(error),
            _ => None,
        }
    }
}

impl From<SetupError> for AgentError {
    fn from(error: SetupError) -> Self {
        Self(Cause::Tools(error))
    }
}

impl From<ModelError> for AgentError {
    fn from(error: ModelError) -> Self {
        Self(Cause::Model(error))
    }
}

impl From<ResumeError> for AgentError {
    fn from(error: ResumeError) -> Self {
        Self(Cause::Resume(error))
    }
}

impl fmt::Display for AgentError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Cause::Setting(message) => message.fmt(f),
            Cause::Tools(error) => error.fmt(f),
            Cause::Definitions(error) => error.fmt(f),
            Cause::Model(error) => error.fmt(f),
            Cause::Resume(error) => error.fmt(f),
            Cause::Jobs(error) => write!(f, "the background jobs could not be read: {error}"),
        }
    }
}

impl Error for AgentError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.as_resume_error()?.source()
    }
}

/// A run failed. It holds all that had been done, so that [`Agent::proceed`](super::Agent::proceed)
/// can go on from there without running any tool again.
///
/// ```
/// use tooldef::agent::Agent;
/// use tooldef::model::{ModelError, ModelErrorKind, ScriptedModel};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let model = ScriptedModel::new().fail(ModelError::new(ModelErrorKind::Unavailable, "overloaded")).say("Hello.");
/// let agent = Agent::builder(model).build()?;
/// let error = agent.run("Say hello.").await.unwrap_err();
/// assert!(error.error().as_model_error().is_some_and(ModelError::is_transient));
/// assert_eq!(agent.proceed(error.into_run().into_history()).await?.text(), "Hello.");
/// # Ok(()) }
/// ```
pub struct RunError(Box<(AgentError, Run)>);

impl RunError {
    pub(super) fn new(error: AgentError, run: Run) -> Self {
        Self(Box::new((error, run)))
    }

    /// What went wrong.
    pub fn error(&self) -> &AgentError {
        &self.0.0
    }

    /// The run up to the failure.
    pub fn run(&self) -> &Run {
        &self.0.1
    }

    /// The run up to the failure, to keep.
    pub fn into_run(self) -> Run {
        self.0.1
    }
}

/// Leaves out the run, which would bury the cause when `main` returns this.
impl fmt::Debug for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunError")
            .field("error", self.error())
            .finish_non_exhaustive()
    }
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error().fmt(f)
    }
}

impl Error for RunError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.error().source()
    }
}
