//! `JobRunner`: where background tools run when it is not here, and what travels there and back.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::stored_result::StoredResult;
use crate::store::Version;
use crate::tool::{BoxFuture, Cancellation, Inputs, Progress, ToolError, ToolResult};

/// Has the calls of background tools run elsewhere, in place of this process.
///
/// The sender keeps guards, approval, the journal and the job's record. A worker passes the request to
/// [`Conversation::run_job`](crate::Conversation::run_job), which queues, runs and retries it.
///
/// ```
/// use tooldef::job::{Dispatch, JobOutcome, JobRunner};
/// use tooldef::{ToolError, ToolManager, tool};
///
/// /// Export the orders.
/// #[tool(background)]
/// async fn export() -> &'static str {
///     "orders.csv"
/// }
///
/// /// Stands for a queue with workers at its other end.
/// struct NextDoor(ToolManager);
///
/// impl JobRunner for NextDoor {
///     async fn run(&self, job: Dispatch) -> Result<JobOutcome, ToolError> {
///         if job.is_takeover() && !job.request().is_idempotent() {
///             return Err(ToolError::interrupted("Its worker is gone."));
///         }
///         let chat = self.0.conversation().with_cancellation(job.cancellation().clone());
///         Ok(chat.run_job(job.request()).await)
///     }
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let worker = ToolManager::builder().tool(ExportTool).build()?;
/// let tools = ToolManager::builder().tool(ExportTool).job_runner(NextDoor(worker)).build()?;
/// assert_eq!(tools.call("export", "{}").await.text(), "orders.csv");
/// # Ok(()) }
/// ```
pub trait JobRunner: Send + Sync + 'static {
    /// Has the job run, and waits for its end.
    ///
    /// At a [cancellation](Dispatch::cancellation) it has [`guard_timeout`](crate::Limits::guard_timeout)
    /// to pass that on and return. If the future is dropped before one, leave the job running: another
    /// replica may [take it over](Dispatch::is_takeover).
    ///
    /// # Errors
    ///
    /// [`ToolError::interrupted`] if the job may have started. Any other error says that it never did.
    fn run(&self, job: Dispatch) -> impl Future<Output = Result<JobOutcome, ToolError>> + Send;
}

pub(super) trait DynRunner: Send + Sync {
    fn run(&self, job: Dispatch) -> BoxFuture<'_, Result<JobOutcome, ToolError>>;
}

impl<R: JobRunner> DynRunner for R {
    fn run(&self, job: Dispatch) -> BoxFuture<'_, Result<JobOutcome, ToolError>> {
        Box::pin(JobRunner::run(self, job))
    }
}

/// A job as a [`JobRunner`] gets it: the request, and the line back to its caller. The trait has an example.
#[derive(Clone)]
pub struct Dispatch {
    pub(super) request: Arc<JobRequest>,
    pub(super) cancellation: Cancellation,
    pub(super) progress: Arc<dyn Fn(Progress) + Send + Sync>,
    pub(super) is_takeover: bool,
}

impl Dispatch {
    /// What to send to a worker.
    pub fn request(&self) -> &JobRequest {
        &self.request
    }

    /// The signal given when the job is cancelled or out of time, and not when this process ends.
    pub fn cancellation(&self) -> &Cancellation {
        &self.cancellation
    }

    /// Passes the worker's progress on to listeners, and to whoever reads the job.
    pub fn report_progress(&self, progress: Progress) {
        (self.progress)(progress);
    }

    /// Whether a process that is now gone may have sent the job already.
    ///
    /// Look for it by its idempotency key then, and start it anew only if it is idempotent.
    pub fn is_takeover(&self) -> bool {
        self.is_takeover
    }
}

impl fmt::Debug for Dispatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Dispatch")
            .field("request", &self.request)
            .field("is_takeover", &self.is_takeover)
            .finish_non_exhaustive()
    }
}

/// A call that has passed guards and approval, on its way to a worker.
///
/// It can be serialised, and carries a format version. Its arguments, plans and answers are not redacted.
/// [`JobRunner`] has an example.
#[derive(Clone, Serialize, Deserialize)]
pub struct JobRequest {
    pub(super) version: Version,
    pub(super) tool: String,
    pub(super) call_id: String,
    pub(super) key: String,
    pub(super) caller: Option<String>,
    pub(super) conversation_id: String,
    pub(super) arguments: String,
    pub(super) inputs: Inputs,
    pub(super) idempotent: bool,
    pub(super) attempts: u32,
    pub(super) timeout: Duration,
}

impl JobRequest {
    /// The tool's registered name.
    pub fn name(&self) -> &str {
        &self.tool
    }

    /// The call's id.
    pub fn call_id(&self) -> &str {
        &self.call_id
    }

    /// The key that the tool is given, which no other job has.
    pub fn idempotency_key(&self) -> &str {
        &self.key
    }

    /// Who called, unless the conversation was anonymous. A worker rebuilds the values from this.
    pub fn caller(&self) -> Option<&str> {
        self.caller.as_deref()
    }

    /// The [id](crate::Conversation::id) of the conversation that the call was made in.
    pub fn conversation_id(&self) -> &str {
        &self.conversation_id
    }

    /// Whether the job may be started again after its worker was lost.
    pub fn is_idempotent(&self) -> bool {
        self.idempotent
    }

    /// The most attempts that the tool's retry policy allows.
    pub fn max_attempts(&self) -> u32 {
        self.attempts
    }

    /// How long the whole job may take: [`Limits::job_timeout`](crate::Limits::job_timeout).
    /// The sender holds the job to it, and the runner should too; `run_job` does not.
    pub fn job_timeout(&self) -> Duration {
        self.timeout
    }
}

/// Leaves out the arguments, which may hold secrets.
impl fmt::Debug for JobRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JobRequest")
            .field("name", &self.tool)
            .field("idempotency_key", &self.key)
            .field("caller", &self.caller)
            .finish_non_exhaustive()
    }
}

/// How a job ended on its worker. It can be serialised, and carries a format version.
/// [`JobRunner`] has an example.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use = "the sender waits for it"]
pub struct JobOutcome {
    pub(super) version: Version,
    pub(super) result: StoredResult,
}

impl JobOutcome {
    /// A copy of the result, which no output guard has seen yet.
    pub fn to_result(&self) -> ToolResult {
        self.result.restore()
    }
}
