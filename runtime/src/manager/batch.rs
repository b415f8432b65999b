//! Running calls side by side.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::Conversation;
use super::admission::{Claim, Gate};
use super::path::{Request, Scope};
use super::pause::PauseSlot;
use crate::tool::{ToolCall, ToolResult};

/// One call of a batch.
pub(super) struct Job {
    pub(super) call: ToolCall,
    pub(super) pause: Option<PauseSlot>,
}

impl Job {
    fn is_held(&self) -> bool {
        self.pause.as_ref().is_some_and(PauseSlot::is_held)
    }
}

/// # Batches
impl Conversation {
    /// Runs calls side by side, up to the batch limit, and returns one result for each, in call order.
    ///
    /// A sequential tool runs alone, after the calls before it and before those after it. The calls
    /// run inside the returned future, so dropping it stops them all.
    pub fn call_batch<I: IntoIterator<Item = ToolCall>>(
        &self,
        calls: I,
    ) -> impl Future<Output = Vec<ToolResult>> + Send + use<'_, I> {
        let jobs: Vec<_> = calls
            .into_iter()
            .map(|call| Job { call, pause: None })
            .collect();
        async move { self.run_jobs(&jobs).await.into_iter().flatten().collect() }
    }

    /// A job has no result only if it, or a barrier, is held.
    pub(super) async fn run_jobs(&self, jobs: &[Job]) -> Vec<Option<ToolResult>> {
        let limits = &self.manager().core.settings.limits;
        let (accepted, excess) = jobs.split_at(jobs.len().min(limits.batch_calls));
        let sequential: Vec<_> = accepted
            .iter()
            .map(|job| {
                let wrapped = self
                    .manager()
                    .wrapped(job.call.name(), job.call.arguments());
                self.manager()
                    .get(
                        wrapped
                            .as_ref()
                            .map_or(job.call.name(), |inner| &inner.name),
                    )
                    .is_some_and(|spec| spec.sequential)
            })
            .collect();

        // A barrier claims every place, and so also waits for blocking calls that outlived their timeout.
        let gate = (accepted.len() > limits.batch_concurrency || sequential.contains(&true))
            .then(|| Gate::with_places(limits.batch_concurrency));
        let mut results = vec![None; accepted.len()];
        let mut start = 0;
        while start < accepted.len() {
            let alone = sequential[start];
            let end = start
                + if alone {
                    1
                } else {
                    sequential[start..]
                        .iter()
                        .take_while(|barrier| !**barrier)
                        .count()
                };
            let claim = gate.clone().map(|gate| Claim {
                gate,
                places: if alone { limits.batch_concurrency } else { 1 },
            });
            let mut running = FuturesUnordered::new();
            for index in (start..end).filter(|index| !jobs[*index].is_held()) {
                running.push(self.run_job(index, &jobs[index], claim.as_ref()));
            }
            while let Some((index, result)) = running.next().await {
                results[index] = Some(result).filter(|_| !jobs[index].is_held());
            }
            if jobs[start..end].iter().any(Job::is_held) {
                break;
            }
            start = end;
        }

        for job in excess {
            let mut request = Request::from(&job.call);
            request.past_batch_limit = true;
            results.push(Some(Scope::of(self).call(request).await));
        }
        results
    }

    async fn run_job(&self, index: usize, job: &Job, claim: Option<&Claim>) -> (usize, ToolResult) {
        let mut request = Request::from(&job.call);
        (request.batch_claim, request.pause) = (claim, job.pause.as_ref());
        (index, Scope::of(self).call(request).await)
    }
}
