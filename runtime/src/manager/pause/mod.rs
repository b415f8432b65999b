//! Batches that come back unfinished, and go on later, perhaps in another process.
//!
//! The program keeps a [`Paused`]. The store keeps a ticket with a copy of its open calls: resuming
//! spends the ticket, which only one process can, and runs only calls that match the copy.

mod record;

mod error;
mod paused;

mod answers;
mod ticket;
mod turn;

use std::collections::{HashMap, HashSet};

pub use answers::Answers;
pub use error::{ResumeError, ResumeErrorKind};
pub use paused::{Outcome, Paused, PendingCall};
pub(super) use turn::{saved_turn, with_turn};

use super::batch::{self, Job};
use super::call::{Arrival, Given, Hold, Key, PauseSlot, digest};
use super::journal::Journal;
use super::messages;
use super::state::Conversation;
use super::stored_result::StoredResult;
use crate::store::{StoreError, Version, random_id, secret_id};
use crate::tool::{ToolCall, ToolResult};
use record::{Entry, Fate, OpenCall};
use ticket::{Spent, TicketStore};

/// One call of a batch that may pause.
enum Step {
    Done(ToolResult),
    /// With the key that answers name it by.
    Open(String, Job),
}

/// A call's result, or the call if it is still open.
type Progress = Result<ToolResult, Box<OpenCall>>;

/// Runs a new batch as far as it can go.
pub(super) async fn start(
    conversation: &Conversation,
    calls: Vec<ToolCall>,
) -> Outcome<Vec<ToolResult>> {
    let mut keys = HashSet::new();
    let steps = calls.into_iter().map(|mut call| {
        batch::restore(conversation, &mut call);
        // An answer must never fit two calls.
        let key = if keys.insert(call.id().to_owned()) {
            call.id().to_owned()
        } else {
            random_id()
        };
        let idempotency_key = Key::new(&conversation.0, call.name(), call.arguments(), Some(&call));
        let pause = Some(Box::new(PauseSlot::new(
            idempotency_key,
            Arrival::First,
            None,
            None,
        )));
        Step::Open(key, Job { call, pause })
    });
    let progress = run_steps(conversation, steps.collect()).await;
    finish_or_pause(conversation, progress, None).await
}

pub(super) async fn resume(
    conversation: &Conversation,
    paused: &Paused,
    mut answers: Answers,
) -> Result<Outcome<Vec<ToolResult>>, ResumeError> {
    answers.check(&conversation.0, paused)?;
    let tickets = TicketStore::new(&conversation.0, &paused.ticket);
    let open: HashMap<_, _> = paused.open().map(|call| (&*call.key, call)).collect();
    let spent = tickets
        .spend(answers.0, &|call| open.get(&*call.key) == Some(&call))
        .await?;

    let Spent {
        arrival,
        calls,
        mut answers,
    } = spent;
    let mut originals: HashMap<_, _> = calls.iter().map(|call| (&*call.key, call)).collect();
    let steps = steps(paused, |open| match originals.remove(&*open.key) {
        Some(original) if original == open => Step::Open(
            open.key.clone(),
            open.job(&paused.ticket, arrival, answers.remove(&open.key)),
        ),
        _ => Step::Done(open.refusal(messages::approval_void())),
    });
    let progress = run_steps(conversation, steps).await;
    Ok(finish_or_pause(conversation, progress, Some(paused)).await)
}

/// Spends the ticket if it is still there, and gives every call the truest result that is known.
pub(super) async fn abandon(conversation: &Conversation, paused: &Paused) -> Vec<ToolResult> {
    let abandoned = |call: &OpenCall, was_resumed: bool| Given::Abandoned {
        may_have_run: was_resumed || call.has_started(),
    };
    let tickets = TicketStore::new(&conversation.0, &paused.ticket);
    let answers = paused
        .open()
        .map(|call| (call.key.clone(), abandoned(call, false)));
    let was_resumed = match tickets.spend(answers.collect(), &|_| true).await {
        Ok(Spent {
            arrival: Arrival::Resume,
            ..
        }) => {
            _ = tickets.note(Fate::Abandoned).await;
            false
        }
        // The journal outlasts the ticket, so it has whatever has started.
        Ok(_) => false,
        Err(error) => !error.was_never_resumed(),
    };
    let steps = steps(paused, |open| {
        let job = open.job(
            &paused.ticket,
            Arrival::Replay,
            Some(abandoned(open, was_resumed)),
        );
        Step::Open(open.key.clone(), job)
    });
    run_steps(conversation, steps)
        .await
        .into_iter()
        .flatten()
        .collect()
}

fn steps(paused: &Paused, mut go_on: impl FnMut(&OpenCall) -> Step) -> Vec<Step> {
    let step = |entry: &Entry| match entry {
        Entry::Finished(result) => Step::Done(result.restore()),
        Entry::Open(open) => go_on(open),
    };
    paused.calls.iter().map(step).collect()
}

async fn run_steps(conversation: &Conversation, steps: Vec<Step>) -> Vec<Progress> {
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
    let results = batch::run(conversation, &jobs).await;
    let ran = results.into_iter().zip(keys).zip(jobs);
    let mut ran = ran.map(|((result, key), job)| {
        result.ok_or_else(|| Box::new(OpenCall::new(&conversation.0, key, job)))
    });
    done.into_iter()
        .filter_map(|result| result.map(Ok).or_else(|| ran.next()))
        .collect()
}

/// Pauses if any call is open. `earlier` is the state that was resumed to get here.
async fn finish_or_pause(
    conversation: &Conversation,
    progress: Vec<Progress>,
    earlier: Option<&Paused>,
) -> Outcome<Vec<ToolResult>> {
    let open: Vec<OpenCall> = progress
        .iter()
        .filter_map(|call| Some((**call.as_ref().err()?).clone()))
        .collect();
    if open.is_empty() {
        return Outcome::Finished(progress.into_iter().flatten().collect());
    }
    let issue = async {
        // Every repeat of one resume comes to the same ticket.
        let ticket = earlier.map_or_else(secret_id, |earlier| Ok(digest(&[&earlier.ticket])))?;
        let calls = TicketStore::new(&conversation.0, &ticket)
            .issue(open, earlier.is_none())
            .await?;
        if earlier.is_some() {
            prolong_entries(conversation, &calls).await?;
        }
        Ok((ticket, calls))
    };
    let (ticket, issued) = match issue.await {
        Ok(issued) => issued,
        Err(error) => {
            return Outcome::Finished(give_up(conversation, progress, earlier, &error).await);
        }
    };

    let limits = &conversation.0.settings().limits;
    let mut room = limits.paused_bytes;
    let mut issued: HashMap<_, _> = issued
        .into_iter()
        .map(|call| (call.key.clone(), call))
        .collect();
    let calls = progress.into_iter().map(|call| match call {
        Err(open) => Entry::Open(issued.remove(&open.key).unwrap_or(*open)),
        Ok(result) => {
            let stored = StoredResult::bounded(&result, room, limits.result_bytes);
            room = room.saturating_sub(result.stored_size());
            Entry::Finished(stored)
        }
    });
    Outcome::Paused(Paused {
        version: Version,
        ticket,
        turn: earlier.and_then(|earlier| earlier.turn.clone()),
        calls: calls.collect(),
    })
}

/// A second delivery pauses under a ticket of its own, which must not outlive the record that its calls have run.
async fn prolong_entries(
    conversation: &Conversation,
    calls: &[OpenCall],
) -> Result<(), StoreError> {
    let (settings, owner) = (conversation.0.settings(), conversation.0.durable_owner());
    for call in calls {
        if let (true, Some(key)) = (settings.journal, &call.idempotency_key) {
            Journal::new(settings, &owner, key).prolong().await?;
        }
    }
    Ok(())
}

/// Without a ticket there is no pause: pending calls are denied, and those behind them run.
async fn give_up(
    conversation: &Conversation,
    mut progress: Vec<Progress>,
    earlier: Option<&Paused>,
    error: &StoreError,
) -> Vec<ToolResult> {
    let has_started = |open: &OpenCall| {
        let mut earlier = earlier.into_iter().flat_map(Paused::open);
        open.hold.as_ref().is_some_and(Hold::is_midway)
            || earlier.any(|call| call.key == open.key && call.has_started())
    };
    while progress.iter().any(Result::is_err) {
        let steps = progress.into_iter().map(|call| match call {
            Ok(result) => Step::Done(result),
            Err(open) if has_started(&open) => {
                let lost = messages::outcome_unknown("it could not be kept pending");
                Step::Done(open.refusal(lost.with_source(error.to_string())))
            }
            Err(open) if open.hold.is_some() => {
                Step::Done(open.refusal(messages::not_kept(error.to_string())))
            }
            Err(open) => Step::Open(open.key.clone(), open.job("", Arrival::First, None)),
        });
        progress = run_steps(conversation, steps.collect()).await;
    }
    progress.into_iter().flatten().collect()
}
