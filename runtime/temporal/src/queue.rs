//! The sending side: starts a job's workflow, and follows it to its end.

use std::convert::Infallible;
use std::fmt;
use std::time::Duration;

use temporalio_client::errors::{
    WorkflowGetResultError, WorkflowInteractionError, WorkflowStartError,
};
use temporalio_client::tonic::Code;
use temporalio_client::{
    Client, ClientOptions, Connection, ConnectionOptions, Url, WorkflowCancelOptions,
    WorkflowDescribeOptions, WorkflowGetResultOptions, WorkflowHandle, WorkflowIdConflictPolicy,
    WorkflowIdReusePolicy, WorkflowStartOptions,
};
use temporalio_common::data_converters::{
    ActivitySerializationContext, DecodablePayloads, SerializationContextData,
};
use tokio::time::sleep;
use tooldef::job::{Dispatch, JobOutcome, JobRunner};
use tooldef::{Progress, ToolError};

use crate::activity::Ending;
use crate::workflow::{Input, JobWorkflow, LONGEST};
use crate::{TemporalError, TemporalErrorKind};

/// The wait before a request is sent again, once the client's own retries are used up.
const RETRY_WAIT: Duration = Duration::from_secs(1);
/// A job whose progress does not change is looked at less often, down to this many intervals.
const MAX_INTERVALS: u32 = 8;

type Handle = WorkflowHandle<Client, JobWorkflow>;

/// A task queue of Temporal's. As a manager's [`JobRunner`], it sends each background tool's calls there.
///
/// ```no_run
/// use tooldef::ToolManager;
/// use tooldef_temporal::TaskQueue;
///
/// # async fn run() -> Result<(), Box<dyn std::error::Error>> {
/// let queue = TaskQueue::connect("http://127.0.0.1:7233", "default", "exports").await?;
/// let tools = ToolManager::builder().discover().job_runner(queue).build()?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct TaskQueue {
    pub(crate) client: Client,
    pub(crate) name: String,
    heartbeat_timeout: Duration,
    pub(crate) progress_interval: Duration,
}

impl TaskQueue {
    /// The queue of this name, on a server that needs neither TLS nor a key.
    ///
    /// # Errors
    ///
    /// If the URL is not an `http://` one, or the server cannot be reached.
    pub async fn connect(
        url: &str,
        namespace: &str,
        name: impl Into<String>,
    ) -> Result<Self, TemporalError> {
        let url = Url::parse(url).ok().filter(|url| url.scheme() == "http");
        let url = url.ok_or_else(|| {
            TemporalError::config(
                "Temporal's URL must begin with http://; for TLS, give `TaskQueue::new` a client",
            )
        })?;
        let unreachable = |error: &dyn std::error::Error| {
            TemporalError::new(
                TemporalErrorKind::Unreachable,
                "Temporal cannot be reached",
                error,
            )
        };
        let connection = Connection::connect(ConnectionOptions::new(url).build()).await;
        let connection = connection.map_err(|error| unreachable(&error))?;
        let client = Client::new(connection, ClientOptions::new(namespace).build());
        Ok(Self::new(
            client.map_err(|error| unreachable(&error))?,
            name,
        ))
    }

    /// The queue of this name, through a client with your own settings for TLS, keys and encryption.
    ///
    /// ```
    /// use tooldef_temporal::TaskQueue;
    /// use tooldef_temporal::temporalio_client::{Client, ClientOptions, Connection, ConnectionOptions};
    ///
    /// async fn exports(options: ConnectionOptions) -> Result<TaskQueue, Box<dyn std::error::Error>> {
    ///     let client = Client::new(Connection::connect(options).await?, ClientOptions::new("shop").build())?;
    ///     Ok(TaskQueue::new(client, "exports"))
    /// }
    /// ```
    pub fn new(client: Client, name: impl Into<String>) -> Self {
        Self {
            client,
            name: name.into(),
            heartbeat_timeout: Duration::from_secs(30),
            progress_interval: Duration::from_secs(1),
        }
    }

    /// How long a worker may be silent before its job counts as lost. 30 s by default, and at least 1 s.
    pub fn heartbeat_timeout(mut self, time: Duration) -> Self {
        self.heartbeat_timeout = time.clamp(Duration::from_secs(1), LONGEST);
        self
    }

    /// How often a worker sends a job's progress, and its sender reads it. 1 s by default, and at least 10 ms.
    ///
    /// A cancellation takes as long to reach the tool.
    pub fn progress_interval(mut self, time: Duration) -> Self {
        self.progress_interval = time.clamp(Duration::from_millis(10), LONGEST);
        self
    }

    /// Returns once the job has a workflow, whether from now or from before.
    async fn start(&self, job: &Dispatch) -> Result<(), ToolError> {
        let (request, mut may_have_started) = (job.request(), job.is_takeover());
        loop {
            let input = Input {
                request: request.clone(),
                heartbeat_timeout: self.heartbeat_timeout,
            };
            let options = WorkflowStartOptions::new(&self.name, request.idempotency_key())
                .id_reuse_policy(WorkflowIdReusePolicy::RejectDuplicate)
                .id_conflict_policy(WorkflowIdConflictPolicy::UseExisting)
                .execution_timeout(request.job_timeout().min(LONGEST))
                .static_summary(request.name().to_owned())
                .build();
            let error = match self
                .client
                .start_workflow(JobWorkflow::run, input, options)
                .await
            {
                Ok(_) | Err(WorkflowStartError::AlreadyStarted { .. }) => return Ok(()),
                Err(error) => error,
            };
            match &error {
                WorkflowStartError::Rpc(status) if may_pass(status.code()) => {
                    tracing::warn!(%error, "a job could not be sent to Temporal");
                    may_have_started = true;
                }
                _ if may_have_started => return Err(lost(error)),
                _ => return Err(ToolError::new("Temporal has refused the job.").with_source(error)),
            }
            let waited = job
                .cancellation()
                .run_until_cancelled(sleep(RETRY_WAIT))
                .await;
            // The workflow may exist, and must then be cancelled.
            if waited.is_none() {
                return Ok(());
            }
        }
    }

    async fn relay_progress(&self, workflow: &Handle, job: &Dispatch) -> Infallible {
        let (mut last, mut intervals) = (None, 1);
        loop {
            sleep(self.progress_interval * intervals).await;
            intervals = MAX_INTERVALS.min(intervals * 2);
            if let Some(beat) = self.heartbeat(workflow).await
                && last.as_ref() != Some(&beat)
            {
                job.report_progress(beat.clone());
                (last, intervals) = (Some(beat), 1);
            }
        }
    }

    async fn heartbeat(&self, workflow: &Handle) -> Option<Progress> {
        let description = workflow.describe(WorkflowDescribeOptions::default()).await;
        let activity = description.ok()?.into_raw().pending_activities.pop()?;
        let details = DecodablePayloads::new(
            activity.heartbeat_details?.payloads,
            self.client
                .options()
                .data_converter
                .payload_converter()
                .clone(),
            SerializationContextData::Activity(ActivitySerializationContext::new()),
        );
        details.deserialize::<Option<Progress>>().ok()?
    }
}

impl JobRunner for TaskQueue {
    async fn run(&self, job: Dispatch) -> Result<JobOutcome, ToolError> {
        // Temporal forgets old workflows, so finding none does not prove that there was none.
        if !job.is_takeover() || job.request().is_idempotent() {
            self.start(&job).await?;
        }
        let workflow: Handle = self
            .client
            .get_workflow_handle(job.request().idempotency_key());
        let ending = tokio::select! {
            ending = ending(&workflow) => ending?,
            never = self.relay_progress(&workflow, &job) => match never {},
            never = relay_cancellation(&workflow, &job) => match never {},
        };
        match ending {
            Ending::Finished(outcome) => Ok(*outcome),
            Ending::NotRun(why) => Err(ToolError::new(why)),
            Ending::Interrupted(why) => Err(ToolError::interrupted(why)),
        }
    }
}

async fn ending(workflow: &Handle) -> Result<Ending, ToolError> {
    loop {
        let what = match workflow
            .get_result(WorkflowGetResultOptions::default())
            .await
        {
            Ok(ending) => return Ok(ending),
            Err(WorkflowGetResultError::Rpc(status)) if may_pass(status.code()) => {
                tracing::warn!(%status, "a job's workflow could not be read");
                sleep(RETRY_WAIT).await;
                continue;
            }
            Err(WorkflowGetResultError::Cancelled { .. }) => "was cancelled",
            Err(WorkflowGetResultError::Terminated { .. }) => "was terminated",
            Err(WorkflowGetResultError::TimedOut) => "timed out",
            Err(error) => return Err(lost(error)),
        };
        return Err(ToolError::interrupted(format!("The job {what}.")));
    }
}

async fn relay_cancellation(workflow: &Handle, job: &Dispatch) -> Infallible {
    job.cancellation().cancelled().await;
    loop {
        match workflow.cancel(WorkflowCancelOptions::default()).await {
            Ok(()) | Err(WorkflowInteractionError::NotFound(_)) => {
                return std::future::pending().await;
            }
            Err(error) => tracing::warn!(%error, "a job's workflow could not be cancelled"),
        }
        sleep(RETRY_WAIT).await;
    }
}

/// Whether the request may have been carried out, and may succeed later.
fn may_pass(code: Code) -> bool {
    !matches!(
        code,
        Code::FailedPrecondition
            | Code::InvalidArgument
            | Code::NotFound
            | Code::OutOfRange
            | Code::PermissionDenied
            | Code::Unauthenticated
            | Code::Unimplemented
    )
}

fn lost(cause: impl std::error::Error + Send + Sync + 'static) -> ToolError {
    ToolError::interrupted("Temporal cannot say how the job ended.").with_source(cause)
}

/// A client may hold a key.
impl fmt::Debug for TaskQueue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskQueue")
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}
