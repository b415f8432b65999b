//! Turns a manager into a worker of a task queue.

use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, WorkerOptions};
use tooldef::{Cancellation, Conversation, ToolError, ToolManager};

use crate::activity::{Activities, Prepare};
use crate::workflow::{JobWorkflow, LONGEST};
use crate::{TaskQueue, TemporalError, TemporalErrorKind};

/// The SDK's default for the kinds of task other than jobs.
const OTHER_SLOTS: usize = 100;

/// Runs a task queue's jobs on a manager's background tools.
///
/// It trusts the queue: guards and approval have had their say before a job is sent.
///
/// ```no_run
/// use tooldef::ToolManager;
/// use tooldef_temporal::{TaskQueue, Worker};
///
/// # async fn run() -> Result<(), Box<dyn std::error::Error>> {
/// let queue = TaskQueue::connect("http://127.0.0.1:7233", "default", "exports").await?;
/// Worker::new(queue, ToolManager::discover()?).concurrency(4).run().await?;
/// # Ok(()) }
/// ```
#[must_use]
pub struct Worker {
    queue: TaskQueue,
    tools: ToolManager,
    prepare: Arc<Prepare>,
    concurrency: usize,
    result_bytes: usize,
    shutdown: Cancellation,
    grace: Duration,
}

impl Worker {
    /// A worker for the background tools of `tools`. All workers of one queue need the same ones.
    pub fn new(queue: TaskQueue, tools: ToolManager) -> Self {
        Self {
            queue,
            tools,
            prepare: Arc::new(|chat| Box::pin(async { Ok(chat) })),
            concurrency: 100,
            result_bytes: 1_500_000,
            shutdown: Cancellation::new(),
            grace: Duration::from_secs(10),
        }
    }

    /// Has `hook` add the values to each job's conversation, which comes with its caller and id.
    ///
    /// Values do not travel with a job, and the hook cannot change its caller or id. If the hook fails, the job is not run and the error is logged.
    ///
    /// ```
    /// struct Tenant(String);
    ///
    /// fn with_tenant(worker: tooldef_temporal::Worker) -> tooldef_temporal::Worker {
    ///     worker.prepare(|chat| async move {
    ///         let (tenant, _user) = chat.caller().and_then(|it| it.split_once('/')).ok_or("no tenant")?;
    ///         let tenant = Tenant(tenant.to_owned());
    ///         Ok(chat.with_value(tenant))
    ///     })
    /// }
    /// ```
    pub fn prepare<Fut>(
        mut self,
        hook: impl Fn(Conversation) -> Fut + Send + Sync + 'static,
    ) -> Self
    where
        Fut: Future<Output = Result<Conversation, ToolError>> + Send + 'static,
    {
        self.prepare = Arc::new(move |chat| Box::pin(hook(chat)));
        self
    }

    /// How many jobs it takes at once. 100 by default, and at least 1. The rest stay in the queue.
    pub fn concurrency(mut self, jobs: usize) -> Self {
        self.concurrency = jobs.max(1);
        self
    }

    /// The size of a result as JSON, with its media. 1.5 MB by default, since Temporal takes 2 MB.
    ///
    /// A larger one becomes an error that says the tool ran.
    pub fn result_bytes(mut self, bytes: usize) -> Self {
        self.result_bytes = bytes;
        self
    }

    /// Stops taking jobs on this signal, and returns once those that it has are over.
    pub fn shutdown_on(mut self, signal: Cancellation) -> Self {
        self.shutdown = signal;
        self
    }

    /// How long running jobs get to finish at shutdown. 10 s by default.
    ///
    /// They are then cancelled, and those of idempotent tools go to another worker.
    pub fn grace(mut self, time: Duration) -> Self {
        self.grace = time.min(LONGEST);
        self
    }

    /// Takes jobs until it is [shut down](Self::shutdown_on).
    ///
    /// The future is not `Send`, so await it in `main` and do not spawn it.
    ///
    /// # Errors
    ///
    /// If Temporal refuses the worker, as for a namespace that does not exist.
    pub async fn run(self) -> Result<(), TemporalError> {
        let failed = |error: &dyn Error| {
            TemporalError::new(TemporalErrorKind::Worker, "the worker cannot run", error)
        };
        let interval = self.queue.progress_interval;
        let activities = Activities {
            tools: self.tools,
            prepare: self.prepare,
            interval,
            result_bytes: self.result_bytes,
            stopping: self.shutdown.clone(),
        };
        let slots = FixedSizeSlotSupplier::new;
        let tuner = TunerHolder::builder()
            .activity_task_slot_supplier(slots(self.concurrency))
            .workflow_task_slot_supplier(slots(OTHER_SLOTS))
            .local_activity_task_slot_supplier(slots(OTHER_SLOTS))
            .nexus_task_slot_supplier(slots(OTHER_SLOTS));
        let options = WorkerOptions::new(self.queue.name)
            .register_activities(activities)
            .register_workflow::<JobWorkflow>()
            .map_err(|error| failed(&error))?
            .tuner(tuner.build())
            // A cached workflow would wait for its dead worker, and this one takes no time to replay.
            .max_cached_workflows(0)
            .max_heartbeat_throttle_interval(interval)
            .graceful_shutdown_period(self.grace)
            .build();

        let runtime =
            Runtime::from_current_tokio(Default::default()).map_err(|error| failed(&error))?;
        let mut worker = temporalio_sdk::Worker::new(&runtime, self.queue.client, options)
            .map_err(|error| failed(&error))?;
        let shut_down = worker.shutdown_handle();
        let mut running = Box::pin(worker.run());
        let outcome = match self.shutdown.run_until_cancelled(&mut running).await {
            Some(outcome) => outcome,
            None => {
                shut_down();
                running.await
            }
        };
        outcome.map_err(|error| failed(&error))
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker")
            .field("queue", &self.queue)
            .field("concurrency", &self.concurrency)
            .finish_non_exhaustive()
    }
}
