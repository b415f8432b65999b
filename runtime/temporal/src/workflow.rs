//! The workflow of one job: a single activity, which is repeated only if the tool allows.
//!
//! Its name holds the version of its input and its result, which Temporal stores.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ActivityCancellationType, ActivityExecutionError, ActivityOptions, WorkflowContext,
    WorkflowResult,
};
use tooldef::job::JobRequest;

use crate::activity::{Activities, Ending};

/// A longer time is cut to ten years, which Temporal can add to the present.
pub const LONGEST: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);

#[derive(Serialize, Deserialize)]
pub struct Input {
    pub request: JobRequest,
    pub heartbeat_timeout: Duration,
}

#[workflow]
#[derive(Default)]
pub struct JobWorkflow;

#[workflow_methods]
impl JobWorkflow {
    #[run(name = "tooldef-job-v1")]
    pub async fn run(ctx: &mut WorkflowContext<Self>, input: Input) -> WorkflowResult<Ending> {
        let request = input.request;
        // The worker retries a tool's errors itself, so these attempts are for lost workers alone.
        // To Temporal, 0 is no limit.
        let attempts = match request.is_idempotent() {
            true => request.max_attempts().clamp(1, i32::MAX.cast_unsigned()),
            false => 1,
        };
        let options =
            ActivityOptions::with_schedule_to_close_timeout(request.job_timeout().min(LONGEST))
                .heartbeat_timeout(input.heartbeat_timeout)
                .retry_policy(RetryPolicy::builder().maximum_attempts(attempts).build())
                .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
                .build();
        Ok(
            match ctx
                .execute_activity(Activities::run, request, options)
                .await
            {
                Ok(ending) => ending,
                // A worker reports a cancelled job as an ending, so this one was still in the queue.
                Err(ActivityExecutionError::Cancelled(_)) if attempts == 1 => {
                    Ending::NotRun("The job was cancelled before a worker took it.".into())
                }
                Err(ActivityExecutionError::Cancelled(_)) => {
                    Ending::Interrupted("The job was cancelled.".into())
                }
                Err(error) => {
                    let cause = error.cause().map(|cause| cause.failure().message.clone());
                    let cause = cause.unwrap_or_else(|| error.to_string());
                    Ending::Interrupted(format!("The job's worker was lost ({cause})."))
                }
            },
        )
    }
}
