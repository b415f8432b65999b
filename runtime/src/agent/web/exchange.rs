//! One request's run, from the chat as it was saved to the chat as it is saved again.
//!
//! The chat is also saved before each batch and after it, so a process that dies forgets no call.

use std::pin::pin;

use futures_util::future::{Either, select};
use tokio::sync::watch;

use super::chunk::Chunk;
use super::error::{ChatError, ChatErrorKind};
use super::request::Posted;
use super::saved::Saved;
use super::stream::{MessageStream, Sender};
use crate::agent::{Agent, Run, RunError, RunEvent, Stop, Task};
use crate::model::History;
use crate::{Conversation, ResumeErrorKind};

pub(super) struct Exchange {
    agent: Agent,
    conversation: Conversation,
    saved: Saved,
}

/// The protocol's reason for finishing, or the error to show.
type Ending = Result<&'static str, String>;

impl Exchange {
    pub(super) fn new(agent: Agent, conversation: Conversation, saved: Saved) -> Self {
        Self {
            agent,
            conversation,
            saved,
        }
    }

    /// Takes in what was posted, and gives the stream and the future that writes it.
    pub(super) async fn start(
        mut self,
        posted: Posted,
        max_bytes: usize,
    ) -> Result<(MessageStream, impl Future<Output = ()> + Send), ChatError> {
        match self.accept(posted, max_bytes).await {
            Ok(task) => {
                let (sender, stream) = MessageStream::channel();
                Ok((stream, self.run(task, sender)))
            }
            Err(error) => {
                self.saved.lock.release().await;
                Err(error)
            }
        }
    }

    async fn accept(&mut self, posted: Posted, max_bytes: usize) -> Result<Task, ChatError> {
        let stale = |message| ChatError::new(ChatErrorKind::Stale, message);
        match posted {
            Posted::Prompt { .. } if self.saved.size() > max_bytes => {
                Err(ChatError::too_large("the chat", max_bytes))
            }
            Posted::Prompt { id, text } => {
                self.saved.record.page.update_jobs(&self.conversation).await;
                if !self.saved.record.page.has_message(&id) {
                    self.abandon().await?;
                    self.saved.record.history.push_user(&text);
                    self.saved.record.page.add_prompt(id, &text);
                } else if !self.saved.record.page.can_retry(&id, &text) {
                    return Err(stale("this message has been answered already"));
                }
                self.saved.record.page.begin();
                self.saved.save().await?;
                Ok(self.agent.proceed(self.saved.record.history.clone()))
            }
            Posted::Answers(parts) => {
                // Before the answers are in it: if this process dies, the page can give them again.
                if self.saved.record.paused.is_some() {
                    self.saved.save().await?;
                }
                let (record, by) = (&mut self.saved.record, self.conversation.caller());
                let task = record.paused.as_ref().and_then(|paused| {
                    let answers = record.page.take_answers(paused, &parts, by)?;
                    Some(self.agent.resume(paused, answers))
                });
                task.ok_or_else(|| stale("the chat is not waiting for any of these answers"))
            }
        }
    }

    /// Closes the calls of a run that is paused, if there is one, and puts them in the history.
    async fn abandon(&mut self) -> Result<(), ChatError> {
        let record = &mut self.saved.record;
        if let Some(paused) = &record.paused {
            let closed = self.agent.close(paused, &self.conversation).await;
            let (history, reply) = closed.map_err(ChatError::failed)?;
            (record.history, record.paused) = (history, None);
            record.page.results(reply.results());
        }
        Ok(())
    }

    async fn run(mut self, task: Task, sender: Sender) {
        let lock = self.saved.lock.clone();
        let concluded = {
            let held = pin!(lock.hold(|| sender.keep_alive()));
            match select(pin!(self.conclude(task, &sender)), held).await {
                Either::Left((concluded, _)) => concluded,
                Either::Right(((), concluding)) => concluding.await,
            }
        };
        let page = &mut self.saved.record.page;
        let ending = concluded.unwrap_or_else(|error| {
            // A question that was not saved cannot be answered.
            page.take_events();
            page.set_running();
            page.interrupt();
            Err(error.to_string())
        });
        page.write(match &ending {
            Ok(finish_reason) => Chunk::Finish { finish_reason },
            Err(error_text) => Chunk::Error { error_text },
        });
        // First, since a page may answer at once.
        lock.release().await;
        sender.finish(page.take_events());
    }

    /// Runs the task to its end, and saves that.
    async fn conclude(&mut self, task: Task, sender: &Sender) -> Result<Ending, ChatError> {
        let mut outcome = self.follow(task, sender).await?;
        let refusal = outcome.as_ref().err().map(RunError::error);
        let refusal = refusal.and_then(|error| error.as_resume_error());
        if refusal.is_some_and(|refusal| refusal.kind() == ResumeErrorKind::Gone) {
            // The model reads what became of the calls, and can tell the user.
            self.abandon().await?;
            let task = self.agent.proceed(self.saved.record.history.clone());
            outcome = self.follow(task, sender).await?;
        }

        let record = &mut self.saved.record;
        let (run, ending) = match outcome {
            Ok(run) => {
                let ending = ending(&run);
                (Some(run), ending)
            }
            Err(error) => match error.error().as_resume_error() {
                // Nothing was spent, so the page is asked again.
                Some(refusal) => (None, Err(refusal.to_string())),
                None => {
                    // The cause may name the provider's address, or quote its response.
                    tracing::error!(%error, "a chat's run failed");
                    (Some(error.into_run()), Err(Stop::Failed.to_string()))
                }
            },
        };
        record
            .page
            .end(run.as_ref().map_or(Stop::Paused, Run::stop));
        record.page.update_jobs(&self.conversation).await;
        if let Some(run) = run {
            (record.history, record.paused) = (run.history, run.paused.map(|paused| *paused));
        }
        if let Some(paused) = &record.paused {
            record.history = History::new();
            record.page.ask(paused);
        }
        self.saved.save().await?;
        Ok(ending)
    }

    /// Shows the task's events until it ends. If the chat cannot be saved, the task goes no further.
    async fn follow(
        &mut self,
        task: Task,
        sender: &Sender,
    ) -> Result<Result<Run, RunError>, ChatError> {
        let (checkpoints, checkpoint) = watch::channel(History::new());
        let mut task = task.conversation(self.conversation.clone());
        // A pause would let whoever is chatting decide in the approver's place.
        if !self.conversation.has_approver() {
            task = task.pausable();
        }
        let mut events = task.checkpoints(checkpoints).watch();
        loop {
            sender.send(self.saved.record.page.take_events());
            let event = match events.next().await {
                Some(RunEvent::End(outcome)) => return Ok(outcome),
                Some(event) => event,
                None => return Err(ChatError::failed("the run gave no end")),
            };
            let record = &mut self.saved.record;
            record.page.follow(&event, sender.is_behind());
            let has_calls = match &event {
                RunEvent::Turn(turn) => !turn.calls().is_empty(),
                RunEvent::Step(step) => !step.calls().is_empty(),
                _ => false,
            };
            if has_calls {
                sender.send(record.page.take_events());
                (record.history, record.paused) = (checkpoint.borrow().clone(), None);
                self.saved.save().await?;
            }
        }
    }
}

fn ending(run: &Run) -> Ending {
    match run.stop() {
        _ if run.answer().is_some() => Ok("stop"),
        Stop::Paused => Ok("tool-calls"),
        Stop::CutOff => Ok("length"),
        Stop::Cancelled => Ok("other"),
        stop => Err(stop.to_string()),
    }
}
