//! What a page shows. A run's events become chunks, which go to the page and into the stored messages alike.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::chunk::{Chunk, Metadata, Payload};
use super::message::{Message, Part, Role, State, text_of};
use crate::agent::{PausedRun, RunEvent, Stop};
use crate::event::{Event, EventKind};
use crate::format::Delta;
use crate::guard::{Answer, Decision};
use crate::json::Json;
use crate::store::random_id;
use crate::{
    Answers, Conversation, ErrorKind, PendingCall, Status, ToolError, ToolOutput, ToolResult, Turn,
};

/// What a message's `stop` can be, beside the names of [`Stop`].
const RUNNING: &str = "running";
const INTERRUPTED: &str = "interrupted";

const TEXT: &str = "text";
const REASONING: &str = "reasoning";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Page {
    messages: Vec<Message>,
    /// Those of the latest turn, in order.
    calls: Vec<Call>,
    /// The calls of the last message that go on in the background.
    jobs: Vec<Job>,
    /// Whether a turn is streaming, and may still come to nothing.
    #[serde(skip)]
    is_writing: bool,
    /// What has yet to be sent.
    #[serde(skip)]
    events: String,
}

#[derive(Serialize, Deserialize)]
struct Call {
    id: Option<String>,
    /// The page's name for it: its id, unless it streamed without one or an earlier call of the chat had the same.
    shown_as: String,
}

#[derive(Serialize, Deserialize)]
struct Job {
    handle: String,
    shown_as: String,
    /// An event of its call, if that began in this run.
    #[serde(skip)]
    begun: Option<Event>,
}

/// # The chat
impl Page {
    pub(super) fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub(super) fn take_events(&mut self) -> String {
        std::mem::take(&mut self.events)
    }

    pub(super) fn has_message(&self, id: &str) -> bool {
        self.messages.iter().any(|message| message.id == id)
    }

    /// Whether this is the user's latest message, and its run broke off.
    pub(super) fn can_retry(&self, id: &str, text: &str) -> bool {
        let prompt = self.messages.iter().rfind(|it| it.role == Role::User);
        prompt.is_some_and(|prompt| prompt.id == id && text_of(&prompt.parts, TEXT) == [text])
            && [INTERRUPTED, Stop::Failed.as_str()].contains(&self.stop())
    }

    pub(super) fn add_prompt(&mut self, id: String, text: &str) {
        self.messages.push(Message::user(id, text));
    }

    /// Begins a message of the agent's. What is unsent was about earlier ones, which a stream cannot change.
    pub(super) fn begin(&mut self) {
        self.events.clear();
        self.jobs.clear();
        self.calls.clear();
        self.messages.push(Message::assistant(random_id()));
        self.resume();
    }

    /// Goes on with the last message.
    pub(super) fn resume(&mut self) {
        let id = self.messages.last().map(|message| message.id.clone());
        let message_id = &id.unwrap_or_default();
        self.write(Chunk::Start { message_id });
        self.set_running();
    }

    pub(super) fn set_running(&mut self) {
        self.set_stop(RUNNING);
    }

    /// Closes the last message, if its run is gone and never did.
    pub(super) fn interrupt(&mut self) {
        if self.stop() != RUNNING {
            return;
        }
        self.drop_turn();
        for position in 0..self.calls.len() {
            if !self.has_ended(position) {
                self.write(Chunk::ToolOutputError {
                    tool_call_id: &self.shown_as(position),
                    error_text: "The run was interrupted. The call may have taken effect.",
                    provider_executed: true,
                });
            }
        }
        self.set_stop(INTERRUPTED);
    }

    /// Says how the run has ended.
    pub(super) fn end(&mut self, stop: Stop) {
        self.drop_turn();
        self.set_stop(stop.as_str());
    }

    fn stop(&self) -> &str {
        let metadata = self.messages.last().and_then(|it| it.metadata.as_ref());
        metadata.map_or("", |metadata| &metadata.stop)
    }

    fn set_stop(&mut self, stop: &str) {
        let message_metadata = Metadata { stop: stop.into() };
        self.write(Chunk::MessageMetadata { message_metadata });
    }

    pub(super) fn write(&mut self, chunk: Chunk<'_>) {
        self.events += &chunk.to_event();
        if let Some(message) = self.messages.last_mut() {
            message.apply(chunk);
        }
    }
}

/// # The model's turn
impl Page {
    /// `is_behind` leaves out what later events replace.
    pub(super) fn follow(&mut self, event: &RunEvent, is_behind: bool) {
        match event {
            RunEvent::Delta(delta) => self.delta(delta),
            RunEvent::Retry { .. } if self.is_writing => self.reset_step(),
            RunEvent::Turn(turn) => self.turn(turn),
            RunEvent::Tool(event) if is_behind && is_passing(event) => {}
            RunEvent::Tool(event) => self.tool_event(event),
            RunEvent::Step(step) => self.results(step.results()),
            RunEvent::Retry { .. } | RunEvent::End(_) => {}
        }
    }

    fn delta(&mut self, delta: &Delta) {
        self.start_step();
        match delta {
            Delta::Text(text) => self.say(TEXT, text),
            Delta::Reasoning(text) => self.say(REASONING, text),
            Delta::Call { index, id, name } if *index == self.calls.len() => {
                self.start_call(id.as_deref(), name);
            }
            Delta::Arguments { index, text } if *index < self.calls.len() => {
                self.write(Chunk::ToolInputDelta {
                    tool_call_id: &self.shown_as(*index),
                    input_text_delta: text,
                });
            }
            Delta::Call { .. } | Delta::Arguments { .. } => {}
        }
    }

    /// A turn can differ from its deltas: calls that came as text leave it, and repeated ones are dropped.
    fn turn(&mut self, turn: &Turn) {
        self.start_step();
        let is_kept = |(position, shown): (usize, &Call)| {
            let call = turn.calls().get(position);
            call.is_some_and(|call| shown.id.as_ref().is_none_or(|id| id == call.id()))
        };
        if self.said(TEXT) != turn.text() || !self.calls.iter().enumerate().all(is_kept) {
            let reasoning = self.said(REASONING);
            self.reset_step();
            self.say(REASONING, &reasoning);
            self.say(TEXT, turn.text());
        }
        self.end_saying();
        for (position, call) in turn.calls().iter().enumerate() {
            match self.calls.get_mut(position) {
                Some(shown) => shown.id = Some(call.id().to_owned()),
                None => self.start_call(Some(call.id()), call.name()),
            }
            self.input(position, call.name(), call.arguments(), true);
        }
        self.is_writing = false;
    }

    fn start_step(&mut self) {
        if !std::mem::replace(&mut self.is_writing, true) {
            self.calls.clear();
            self.write(Chunk::StartStep);
        }
    }

    fn reset_step(&mut self) {
        self.calls.clear();
        self.write(Chunk::ResetStep);
    }

    /// The history has nothing of a turn that did not end, so neither has the page.
    fn drop_turn(&mut self) {
        if std::mem::take(&mut self.is_writing) {
            self.reset_step();
        }
    }

    fn said(&self, kind: &str) -> String {
        text_of(self.messages.last().map_or(&[], Message::step), kind).concat()
    }

    fn say(&mut self, kind: &str, delta: &str) {
        if delta.is_empty() {
            return;
        }
        if self.saying().is_none_or(|(part, _)| part.kind != kind) {
            self.end_saying();
            let id = &self.parts().len().to_string();
            self.write(match kind {
                TEXT => Chunk::TextStart { id },
                _ => Chunk::ReasoningStart { id },
            });
        }
        let id = &self.saying().map(|(_, id)| id).unwrap_or_default();
        self.write(match kind {
            TEXT => Chunk::TextDelta { id, delta },
            _ => Chunk::ReasoningDelta { id, delta },
        });
    }

    fn end_saying(&mut self) {
        match self.saying() {
            Some((part, id)) if part.kind == TEXT => self.write(Chunk::TextEnd { id: &id }),
            Some((_, id)) => self.write(Chunk::ReasoningEnd { id: &id }),
            None => {}
        }
    }

    /// The part that text or reasoning is being added to, and its id, which is its position.
    fn saying(&self) -> Option<(&Part, String)> {
        let (last, earlier) = self.parts().split_last()?;
        (last.state == Some(State::Streaming)).then(|| (last, earlier.len().to_string()))
    }

    fn parts(&self) -> &[Part] {
        self.messages.last().map_or(&[], |message| &message.parts)
    }
}

/// # Calls
impl Page {
    fn start_call(&mut self, id: Option<&str>, tool_name: &str) {
        self.end_saying();
        let is_new = |id: &&str| self.messages.iter().all(|it| it.call(id).is_none());
        let shown_as = id.filter(is_new).map_or_else(random_id, str::to_owned);
        self.write(Chunk::ToolInputStart {
            tool_call_id: &shown_as,
            tool_name,
            provider_executed: true,
        });
        let id = id.map(str::to_owned);
        self.calls.push(Call { id, shown_as });
    }

    fn input(&mut self, position: usize, tool_name: &str, arguments: &str, runs_here: bool) {
        let is_blank = arguments.trim().is_empty();
        self.write(Chunk::ToolInputAvailable {
            tool_call_id: &self.shown_as(position),
            tool_name,
            input: Payload::from_text(if is_blank { "{}" } else { arguments }),
            provider_executed: runs_here,
        });
    }

    fn tool_event(&mut self, event: &Event) {
        // A later turn may give another call the id of a job's.
        let is_it = |job: &&Job| (job.begun.as_ref()).is_some_and(|it| it.is_of_same_call(event));
        if let Some(job) = self.jobs.iter().find(is_it) {
            let (handle, shown_as) = (job.handle.clone(), job.shown_as.clone());
            return match event.result() {
                Some(result) => self.job_stands(&handle, Some(result)),
                None => self.so_far(&shown_as, event),
            };
        }
        let position = self.position(event.call_id());
        let Some(position) = position.filter(|_| event.parent_id().is_none()) else {
            return;
        };
        let shown_as = &self.shown_as(position);
        match event.kind() {
            // The step's end has the word on these, and a dropped early call may share its id with one that runs.
            EventKind::End(result) => match result.error_kind() {
                Some(ErrorKind::Pending | ErrorKind::Cancelled) => {}
                _ => self.result(shown_as, result),
            },
            EventKind::Background { handle } => self.start_job(shown_as, handle, Some(event)),
            _ if self.has_ended(position) => {}
            _ => self.so_far(shown_as, event),
        }
    }

    fn so_far(&mut self, tool_call_id: &str, event: &Event) {
        match event.kind() {
            EventKind::Partial { json, .. } => {
                self.output(tool_call_id, Payload::from_text(json), true);
            }
            EventKind::Progress(progress) => self.write(Chunk::DataProgress {
                data: Payload::of(&json!({
                    "toolCallId": tool_call_id,
                    "done": progress.done(),
                    "total": progress.total(),
                    "message": progress.message(),
                })),
                transient: true,
            }),
            _ => {}
        }
    }

    fn output(&mut self, tool_call_id: &str, output: Payload, preliminary: bool) {
        self.write(Chunk::ToolOutputAvailable {
            tool_call_id,
            output,
            provider_executed: true,
            preliminary,
        });
    }

    /// Ends the step, and shows those of its results that no event has brought.
    pub(super) fn results(&mut self, results: &[ToolResult]) {
        for (position, result) in results.iter().enumerate().take(self.calls.len()) {
            if !self.has_ended(position) {
                self.result(&self.shown_as(position), result);
            }
        }
        self.write(Chunk::FinishStep);
    }

    fn result(&mut self, tool_call_id: &str, result: &ToolResult) {
        if !self.settle_approval(tool_call_id, result) {
            return self.write(Chunk::ToolOutputDenied { tool_call_id });
        }
        if let Some(handle) = result.job_handle() {
            return self.start_job(tool_call_id, handle, None);
        }
        let Some(output) = result.output() else {
            return self.write(Chunk::ToolOutputError {
                tool_call_id,
                error_text: result.text(),
                provider_executed: true,
            });
        };
        let value = match output.is_json() {
            true => Payload::from_text(output.as_str()),
            false => Payload::of(output.as_str()),
        };
        self.output(tool_call_id, value, false);
        for file in output.media().iter().chain(output.user_files()) {
            let url = format!("data:{};base64,{}", file.media_type(), file.to_base64());
            // A job's files come again when the model reads its result.
            if self.parts().iter().any(|it| it.url.as_ref() == Some(&url)) {
                continue;
            }
            let about = json!({"tooldef": {"toolCallId": tool_call_id, "filename": file.name()}});
            self.write(Chunk::File {
                url: &url,
                media_type: file.media_type(),
                provider_metadata: Payload::of(&about),
            });
        }
    }

    fn position(&self, id: &str) -> Option<usize> {
        let is_it = |call: &Call| call.id.as_deref() == Some(id);
        self.calls.iter().position(is_it)
    }

    fn shown_as(&self, position: usize) -> String {
        self.calls[position].shown_as.clone()
    }

    fn part(&self, position: usize) -> Option<&Part> {
        self.messages.last()?.call(&self.calls[position].shown_as)
    }

    fn has_ended(&self, position: usize) -> bool {
        self.part(position).is_some_and(Part::has_ended)
    }
}

/// # Background jobs
impl Page {
    fn start_job(&mut self, shown_as: &str, handle: &str, begun: Option<&Event>) {
        self.jobs.push(Job {
            handle: handle.to_owned(),
            shown_as: shown_as.to_owned(),
            begun: begun.cloned(),
        });
        self.job_stands(handle, None);
    }

    /// Asks how each job stands, since its events go to the run that began it, which may be over.
    pub(super) async fn update_jobs(&mut self, conversation: &Conversation) {
        let handles: Vec<_> = self.jobs.iter().map(|job| job.handle.clone()).collect();
        for handle in handles {
            let job = conversation.job(&handle).await.ok().flatten();
            self.job_stands(&handle, job.as_ref().and_then(|job| job.result()));
        }
    }

    /// Shows the job's result, or else its handle. That is not preliminary, since the SDK would then send no answers.
    fn job_stands(&mut self, handle: &str, result: Option<&ToolResult>) {
        let Some(position) = self.jobs.iter().position(|job| job.handle == handle) else {
            return;
        };
        let shown_as = self.jobs[position].shown_as.clone();
        if let Some(result) = result {
            self.jobs.remove(position);
            self.result(&shown_as, result);
        } else {
            let running = json!({"handle": handle, "status": Status::Running.as_str()});
            self.output(&shown_as, Payload::of(&running), false);
        }
    }
}

/// # Questions and answers
impl Page {
    /// Each request gets a new id, so that no answer to an earlier one can fit it.
    pub(super) fn ask(&mut self, paused: &PausedRun) {
        for call in paused.pending() {
            let Some(position) = self.position(call.id()) else {
                continue;
            };
            let Some(reason) = call.question() else {
                // The page runs a call each time that it is handed one.
                if self.part(position).and_then(|part| part.provider_executed) != Some(false) {
                    self.input(position, call.name(), call.arguments(), false);
                }
                continue;
            };
            self.input(position, call.name(), call.arguments(), true);
            self.write(Chunk::ToolApprovalRequest {
                tool_call_id: &self.shown_as(position),
                approval_id: &random_id(),
                reason,
                approval_descriptor: describe(&call),
            });
        }
    }

    /// Goes on with the last message if `posted` answers any of what it asks, and gives those answers.
    pub(super) fn take_answers(
        &mut self,
        paused: &PausedRun,
        posted: &[Part],
        by: Option<&str>,
    ) -> Option<Answers> {
        let answered = paused.pending().filter_map(|call| {
            let position = self.position(call.id())?;
            let sent =
                (posted.iter()).rfind(|part| part.is_call(&self.calls[position].shown_as))?;
            let fits = match (
                call.question(),
                &self.part(position)?.approval,
                &sent.approval,
            ) {
                (None, ..) => sent.has_ended(),
                (_, Some(asked), Some(given)) => asked.id == given.id && given.approved.is_some(),
                _ => false,
            };
            fits.then_some((call, sent))
        });
        let answered: Vec<_> = answered.collect();
        if answered.is_empty() {
            return None;
        }
        self.resume();
        let mut answers = Answers::new();
        for (call, sent) in answered {
            let Some(given) = sent.approval.as_ref().filter(|_| call.question().is_some()) else {
                answers = answers.supply(call.id(), outcome(sent));
                continue;
            };
            let (approved, reason) = (given.approved == Some(true), given.reason.as_deref());
            self.write(Chunk::ToolApprovalResponse {
                approval_id: &given.id,
                approved,
                reason,
            });
            let decided = |decision| by.into_iter().fold(decision, Decision::by);
            answers = match (approved, call.form()) {
                (false, _) => {
                    let denial = Decision::deny(reason.unwrap_or("The user declined."));
                    answers.decide(call.id(), decided(denial))
                }
                (true, None) => answers.decide(call.id(), decided(Decision::approve())),
                (true, Some(_)) => {
                    let answer = Answer::new(reason.unwrap_or_default());
                    answers.answer(call.id(), by.into_iter().fold(answer, Answer::by))
                }
            };
        }
        Some(answers)
    }

    /// Makes a call's approval agree with its result, and says whether it was given.
    ///
    /// They differ if nobody answered, or if the journal went by the answers of an earlier resume.
    fn settle_approval(&mut self, shown_as: &str, result: &ToolResult) -> bool {
        let part = self.messages.last().and_then(|it| it.call(shown_as));
        let Some(approval) = part.and_then(|part| part.approval.clone()) else {
            return true;
        };
        let was_stopped =
            result.status() == Status::NotRun || result.error_kind() == Some(ErrorKind::Denied);
        let approved = approval.approved == Some(true) || !was_stopped;
        if approval.approved != Some(approved) {
            self.write(Chunk::ToolApprovalResponse {
                approval_id: &approval.id,
                approved,
                reason: None,
            });
        }
        approved
    }
}

fn is_passing(event: &Event) -> bool {
    matches!(
        event.kind(),
        EventKind::Partial { .. } | EventKind::Progress(_)
    )
}

/// What a person needs beside the question: the form to fill in, and the plans and answers so far.
fn describe(call: &PendingCall<'_>) -> Payload {
    let parsed = |text| Json::parse(text).unwrap_or_else(|_| text.into());
    let inputs = call.inputs().map(|(name, json)| (name, parsed(json)));
    let descriptor = Json::object([
        (
            "form",
            call.form().map_or(Json::Null, |form| form.json().clone()),
        ),
        ("inputs", Json::object(inputs)),
        ("grant", call.grant().map_or(Json::Null, Json::from)),
    ]);
    Payload::from_text(&descriptor.to_string())
}

/// What the page says that an external tool gave.
fn outcome(sent: &Part) -> Result<ToolOutput, ToolError> {
    if sent.state != Some(State::OutputAvailable) {
        return Err(ToolError::new(
            sent.error_text.as_deref().unwrap_or("The tool failed."),
        ));
    }
    let json = sent.output.as_ref().map_or("null", Payload::as_str);
    match serde_json::from_str::<String>(json) {
        Ok(text) => Ok(ToolOutput::text(text)),
        Err(_) => ToolOutput::json(&sent.output),
    }
}
