//! Runs one job on a worker, with its progress as the heartbeat.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use temporalio_macros::activities;
use temporalio_sdk::ApplicationFailure;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use tokio::time::{MissedTickBehavior, interval};
use tooldef::event::EventKind;
use tooldef::job::{JobOutcome, JobRequest};
use tooldef::{Cancellation, Conversation, Progress, ToolError, ToolManager};

const MESSAGE_CHARS: usize = 1000;

pub type Prepare =
    dyn Fn(Conversation) -> BoxFuture<'static, Result<Conversation, ToolError>> + Send + Sync;

/// How a job ended.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Finished(Box<JobOutcome>),
    NotRun(String),
    Interrupted(String),
}

/// Temporal fails an activity whose heartbeat is too large.
fn shortened(progress: &Progress) -> Progress {
    match progress.message() {
        Some(text) => {
            (progress.clone()).with_message(String::from_iter(text.chars().take(MESSAGE_CHARS)))
        }
        None => progress.clone(),
    }
}

pub struct Activities {
    pub tools: ToolManager,
    pub prepare: Arc<Prepare>,
    pub interval: Duration,
    pub result_bytes: usize,
    /// Tells a shutdown from a cancellation, which reach an activity in the same way.
    pub stopping: Cancellation,
}

#[activities]
impl Activities {
    #[activity(name = "tooldef-tool-v1")]
    pub async fn run(
        self: Arc<Self>,
        ctx: ActivityContext,
        request: JobRequest,
    ) -> Result<Ending, ActivityError> {
        let ending = self.run_with_heartbeats(&ctx, &request).await;
        let failure = match &ending {
            Ending::Finished(outcome) => {
                let result = outcome.to_result();
                result.is_error().then(|| result.text().to_owned())
            }
            Ending::NotRun(why) => Some(why.clone()),
            Ending::Interrupted(_) => None,
        };
        let ending = match failure {
            Some(_) if ctx.is_cancelled() && self.stopping.is_cancelled() => {
                return Err(ApplicationFailure::new("it was shut down").into());
            }
            // Whatever this attempt says, the one before may have taken effect.
            Some(why) if ctx.info().attempt > 1 => Ending::Interrupted(format!(
                "The job's first worker was lost. The next one answered: {why}"
            )),
            _ => ending,
        };
        let (bytes, limit) = (serde_json::to_vec(&ending)?.len(), self.result_bytes);
        Ok(if bytes > limit {
            Ending::Interrupted(format!(
                "The tool ran, but its result has {bytes} bytes, and a worker can send {limit}."
            ))
        } else {
            ending
        })
    }
}

impl Activities {
    async fn run_with_heartbeats(&self, ctx: &ActivityContext, request: &JobRequest) -> Ending {
        let stop = Cancellation::new();
        let chat = (self.tools.conversation())
            .with_caller(request.caller().unwrap_or_default())
            .with_id(request.conversation_id())
            .with_cancellation(stop.clone());
        let (chat, mut events) = chat.with_events();
        let mut work = pin!(async {
            match stop.run_until_cancelled((self.prepare)(chat)).await {
                Some(Ok(chat)) => Ending::Finished(Box::new(chat.run_job(request).await)),
                Some(Err(error)) => {
                    tracing::error!(tool = request.name(), %error, "a job could not be prepared");
                    Ending::NotRun("The worker could not prepare the job.".into())
                }
                None => Ending::NotRun("The job was cancelled.".into()),
            }
        });

        // Temporal tells of a cancellation only in answer to a heartbeat, so a silent tool has them too.
        let period =
            (ctx.info().heartbeat_timeout).map_or(self.interval, |it| self.interval.min(it / 4));
        let (mut ticks, mut last) = (interval(period.max(Duration::from_millis(1))), None);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                biased;
                () = ctx.cancelled(), if !stop.is_cancelled() => stop.cancel(),
                _ = ticks.tick() => {
                    let beat: Option<Progress> = Option::clone(&last);
                    if let Err(error) = ctx.record_heartbeat(beat).await {
                        tracing::warn!(%error, "a heartbeat could not be sent");
                    }
                }
                ending = &mut work => return ending,
                Some(event) = events.next() => {
                    if let (EventKind::Progress(progress), None) = (event.kind(), event.parent_id()) {
                        last = Some(shortened(progress));
                    }
                }
            }
        }
    }
}
