//! Batches that come back unfinished, and go on later, perhaps in another process.
//!
//! The host keeps a [`Paused`]. The store keeps a ticket with a copy of its open calls: resuming
//! takes the ticket, which only one process can, and runs only calls that match the copy.

mod error;
mod record;
mod slot;
mod state;
mod turn;

use std::collections::HashSet;

pub use error::{ResumeError, ResumeErrorKind};
pub(super) use record::Hold;
pub(super) use slot::PauseSlot;
pub use state::{Answers, Outcome, Paused, PendingCall};

use super::batch::Job;
use super::wait::within;
use super::{Conversation, wording};
use crate::guard::Owner;
use crate::store::{StoreError, random_id};
use crate::tool::{ToolCall, ToolResult};
use record::{Entry, OpenCall, Ticket, Version};

/// A call's place in a batch that may pause.
#[expect(
    clippy::large_enum_variant,
    reason = "a batch has few, and not for long"
)]
enum Step {
    Done(ToolResult),
    /// With the key that answers name it by.
    Open(String, Job),
}

/// # Pausing a batch
impl Conversation {
    /// Like [`call_batch`](Self::call_batch), but a call that needs approval, or whose tool is
    /// external, pauses the batch and asks no approver.
    ///
    /// The other calls run, except those that a sequential tool orders after a pending one.
    ///
    /// ```
    /// use tooldef::guard::Decision;
    /// use tooldef::{Answers, Outcome, Paused, ToolCall, ToolManager, serde_json, tool};
    ///
    /// /// Close an account.
    /// #[tool(confirm)]
    /// async fn close(account: u32) -> String {
    ///     format!("Closed {account}.")
    /// }
    ///
    /// # tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(async {
    /// let chat = ToolManager::builder().tool(CloseTool).build()?.conversation();
    /// let outcome = chat.call_batch_or_pause([ToolCall::new("close", r#"{"account":7}"#)]).await;
    /// let Outcome::Paused(paused) = outcome else { panic!("it needs approval") };
    /// let saved = serde_json::to_string(&paused)?;
    ///
    /// // Hours later, in any process that has the same store:
    /// let paused: Paused = serde_json::from_str(&saved)?;
    /// let answers = paused.pending().fold(Answers::new(), |answers, call| answers.decide(call.id(), Decision::approve()));
    /// let Outcome::Finished(results) = chat.resume(&paused, answers).await? else { panic!("all is answered") };
    /// assert_eq!(results[0].text(), "Closed 7.");
    /// # Ok::<(), Box<dyn std::error::Error>>(()) })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn call_batch_or_pause<I: IntoIterator<Item = ToolCall>>(
        &self,
        calls: I,
    ) -> impl Future<Output = Outcome<Vec<ToolResult>>> + Send + use<'_, I> {
        let mut keys = HashSet::new();
        let steps = calls.into_iter().map(|call| {
            // An answer must never fit two calls.
            let key = if keys.insert(call.id().to_owned()) {
                call.id().to_owned()
            } else {
                random_id()
            };
            Step::Open(
                key,
                Job {
                    call,
                    pause: Some(PauseSlot::default()),
                },
            )
        });
        self.advance(steps.collect())
    }

    /// Goes on with a paused batch. If a pending call has no answer yet, or a call that was waiting
    /// needs one, it pauses again with a new state.
    ///
    /// Calls that had finished do not run again. An approved call passes validation, guards and
    /// its grant again, and is denied if it is no longer the call that was shown.
    ///
    /// # Errors
    ///
    /// If this state has been resumed before, has expired, or is another caller's or another store's;
    /// if an answer fits no pending call; or if the store fails. Nothing has run then.
    pub async fn resume(
        &self,
        paused: &Paused,
        mut answers: Answers,
    ) -> Result<Outcome<Vec<ToolResult>>, ResumeError> {
        answers.check(paused)?;
        let key = self.ticket_key(&paused.ticket);
        let bytes = self
            .in_store(self.manager().store().take(&key))
            .await
            .map_err(ResumeError::store)?
            .ok_or_else(ResumeError::gone)?;
        let mut ticket: Ticket = match serde_json::from_slice(&bytes) {
            Ok(ticket) => ticket,
            Err(error) => {
                // A later release may have written it, and can still resume it.
                _ = self.save_ticket(&key, bytes).await;
                return Err(ResumeError::store(StoreError::new(error)));
            }
        };
        let steps = paused.calls.iter().map(|entry| match entry {
            Entry::Finished(result) => Step::Done(result.restore()),
            Entry::Open(open) => match ticket.calls.iter().position(|original| original == open) {
                Some(place) => {
                    ticket.calls.swap_remove(place);
                    let pause = Some(PauseSlot::resumed(open, answers.take(&open.key)));
                    Step::Open(
                        open.key.clone(),
                        Job {
                            call: open.call(),
                            pause,
                        },
                    )
                }
                None => Step::Done(open.refusal(wording::approval_void())),
            },
        });
        let steps = steps.collect();
        Ok(match self.advance(steps).await {
            Outcome::Paused(again) => Outcome::Paused(Paused {
                turn: paused.turn.clone(),
                ..again
            }),
            finished => finished,
        })
    }

    /// Runs what can run, and pauses if anything is left.
    async fn advance(&self, steps: Vec<Step>) -> Outcome<Vec<ToolResult>> {
        let entries = self.run_steps(steps).await;
        let open: Vec<_> = entries
            .iter()
            .filter_map(|entry| entry.as_ref().err())
            .map(|open| OpenCall::clone(open))
            .collect();
        if open.is_empty() {
            return Outcome::Finished(entries.into_iter().flatten().collect());
        }

        let ticket = random_id();
        let saved = match serde_json::to_vec(&Ticket {
            version: Version,
            calls: open,
        }) {
            Ok(bytes) => self.save_ticket(&self.ticket_key(&ticket), bytes).await,
            Err(error) => Err(StoreError::new(error)),
        };
        if let Err(error) = saved {
            return Outcome::Finished(self.give_up(entries, &error).await);
        }
        let calls = entries.into_iter().map(|entry| {
            entry.map_or_else(
                |open| Entry::Open(*open),
                |result| Entry::Finished((&result).into()),
            )
        });
        Outcome::Paused(Paused {
            version: Version,
            ticket,
            turn: None,
            calls: calls.collect(),
        })
    }

    /// Each step's result, or the call if it is still open.
    async fn run_steps(&self, steps: Vec<Step>) -> Vec<Result<ToolResult, Box<OpenCall>>> {
        let (mut done, mut keys, mut jobs) = (Vec::new(), Vec::new(), Vec::new());
        for step in steps {
            match step {
                Step::Done(result) => done.push(Some(result)),
                Step::Open(key, job) => {
                    done.push(None);
                    keys.push(key);
                    jobs.push(job);
                }
            }
        }
        let results = self.run_jobs(&jobs).await;
        let mut ran = results
            .into_iter()
            .zip(keys)
            .zip(jobs)
            .map(|((result, key), job)| result.ok_or_else(|| Box::new(OpenCall::new(key, job))));
        done.into_iter()
            .filter_map(|result| result.map(Ok).or_else(|| ran.next()))
            .collect()
    }

    /// Without a ticket there is no pause: pending calls are denied, and those behind them run.
    async fn give_up(
        &self,
        entries: Vec<Result<ToolResult, Box<OpenCall>>>,
        error: &StoreError,
    ) -> Vec<ToolResult> {
        let steps = entries.into_iter().map(|entry| match entry {
            Ok(result) => Step::Done(result),
            Err(open) if open.hold.is_some() => {
                Step::Done(open.refusal(wording::unchecked(error.to_string())))
            }
            Err(open) => Step::Open(
                String::new(),
                Job {
                    call: open.call(),
                    pause: None,
                },
            ),
        });
        self.run_steps(steps.collect())
            .await
            .into_iter()
            .flatten()
            .collect()
    }

    /// An anonymous conversation has no name to be known by in another process; the ticket's 128 bits stand for it.
    fn ticket_key(&self, ticket: &str) -> String {
        format!(
            "paused:{}:{ticket}",
            self.caller()
                .map_or_else(|| Owner::anonymous(""), Owner::caller)
        )
    }

    async fn save_ticket(&self, key: &str, bytes: Vec<u8>) -> Result<(), StoreError> {
        self.in_store(self.manager().store().put(
            key,
            bytes,
            self.manager().core.settings.limits.pause_timeout,
        ))
        .await
    }

    async fn in_store<T>(
        &self,
        work: impl Future<Output = Result<T, StoreError>> + Send,
    ) -> Result<T, StoreError> {
        let answer = within(
            self.manager().core.settings.limits.guard_timeout,
            None,
            work,
        )
        .await;
        answer.unwrap_or_else(|stop| Err(StoreError::new(format!("the store {stop}"))))
    }
}
