//! The loop: ask the model, run its calls, and decide whether to go on.
//!
//! A turn joins the history only together with its results, and a model is asked only between
//! turns. So the history is valid wherever a run ends, and no failure of a model can rerun a tool.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::{Either, select};
use tokio::sync::watch;

use super::answer::{Expected, Reader};
use super::budget::{Budget, Spent};
use super::builder::Settings;
use super::early::Early;
use super::plan::{Plan, Start};
use super::tally::Tally;
use super::watch::{Audience, RunEvent};
use super::{Agent, AgentError, Loops, PausedRun, Run, RunError, Step, Stop};
use crate::event::{Event, Events};
use crate::format::ToolChoice;
use crate::model::{History, Model, ModelError, Request, Update};
use crate::store::{StoreError, Version};
use crate::tool::portable_name;
use crate::{
    Answers, Conversation, ErrorKind, Outcome, Paused, Reply, ToolError, ToolResult, Turn,
};

const SUMMARIZE: &str =
    "Sum up those results for the user, in a few plain sentences. Call no tool.";
const CONCLUDE: &str =
    "You can call no more tools. Give your final answer now, with what you have.";

/// The run that a call belongs to, as a value of its conversation.
#[derive(Clone)]
pub(super) struct Running {
    pub(super) agent: Agent,
    pub(super) budget: Arc<Budget>,
}

/// Why the loop ends.
enum Halt {
    Stop(Stop),
    Pause(Box<Paused>),
    Fail(AgentError),
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

impl From<StoreError> for Halt {
    fn from(error: StoreError) -> Self {
        Self::Fail(AgentError::jobs(error))
    }
}

struct Driver<T> {
    agent: Agent,
    chat: Conversation,
    /// Present if the audience or a subscriber wants them.
    tool_events: Option<Events>,
    audience: Audience<T>,
    pausable: bool,
    checkpoints: Option<watch::Sender<History>>,
    early: Early,
    system: String,
    budget: Arc<Budget>,
    tally: Tally,
    history: History,
    steps: Vec<Step>,
}

pub(super) async fn drive<T: Send + 'static>(
    plan: Plan,
    expected: Expected<T>,
    audience: Audience<T>,
) -> Result<Run<T>, RunError> {
    let (mut driver, resumed) = Driver::new(plan, &expected, audience);
    let outcome = match expected.reader() {
        Ok(reader) => driver.run(&reader, resumed).await,
        Err(error) => Err(Halt::Fail(error)),
    };
    driver.drop_early_calls().await;
    let outcome = match outcome {
        Err(Halt::Stop(stop)) => Err(driver.wind_down(stop).await),
        other => other,
    };
    driver.history = driver.history_now();
    match outcome {
        Ok((answer, stop)) => Ok(driver.finish(Some(answer), stop)),
        Err(Halt::Stop(stop)) => Ok(driver.finish(None, stop)),
        Err(Halt::Fail(error)) => Err(RunError::new(error, driver.finish(None, Stop::Failed))),
        Err(Halt::Pause(turn)) => {
            let paused = PausedRun {
                version: Version,
                history: driver.history.clone(),
                turn: *turn,
                tally: driver.tally.clone(),
                spent: driver.budget.spent(),
            };
            Ok(Run {
                paused: Some(Box::new(paused)),
                ..driver.finish(None, Stop::Paused)
            })
        }
    }
}

impl<T: Send + 'static> Driver<T> {
    fn new(
        plan: Plan,
        expected: &Expected<T>,
        audience: Audience<T>,
    ) -> (Self, Option<(Paused, Answers)>) {
        let Plan {
            agent,
            start,
            mut history,
            conversation,
            cancellation,
            pausable,
            checkpoints,
        } = plan;
        let (mut tally, mut spent, mut resumed) = (Tally::default(), Spent::default(), None);
        match start {
            Start::Prompt(prompt) => history.push_user(prompt),
            Start::History => {}
            Start::Resume(paused, answers) => {
                (history, tally, spent) = (paused.history, paused.tally, paused.spent);
                resumed = Some((paused.turn, answers));
            }
        }

        let chat = conversation.unwrap_or_else(|| agent.conversation());
        let above = chat.value::<Running>().map(|above| above.budget.clone());
        let budget = Arc::new(Budget::new(&agent.0.settings, spent, above));
        let chat = chat.with_value(Running {
            agent: agent.clone(),
            budget: budget.clone(),
        });
        let chat = cancellation
            .into_iter()
            .fold(chat, Conversation::with_cancellation);
        chat.load(&history.loaded);
        chat.follow_jobs(&history.jobs);
        let (chat, tool_events) = if audience.is_present() || !agent.0.sinks.is_empty() {
            let (chat, events) = chat.with_events();
            (chat, Some(events))
        } else {
            (chat, None)
        };

        let sections = [
            Some(agent.0.settings.system_prompt()).filter(|own| !own.is_empty()),
            expected.instructions(),
        ];
        let system = sections
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("\n\n");
        let steps = Vec::new();
        (
            Self {
                agent,
                chat,
                tool_events,
                audience,
                pausable,
                checkpoints,
                early: Early::default(),
                system,
                budget,
                tally,
                history,
                steps,
            },
            resumed,
        )
    }

    async fn run(
        &mut self,
        reader: &Reader<T>,
        resumed: Option<(Paused, Answers)>,
    ) -> Result<(T, Stop), Halt> {
        if let Some((paused, answers)) = resumed {
            let (chat, format) = (self.chat.clone(), self.agent.0.model.format());
            let outcome = self
                .observe(chat.resume_reply(format, &paused, answers))
                .await;
            self.settle(outcome.map_err(|error| Halt::Fail(error.into()))?)
                .await?;
        }
        while self.tally.loops < self.settings().loops.most() {
            let choice = self.tool_choice()?;
            let turn = self.next_turn(self.history.clone(), choice.clone()).await?;
            if !turn.calls().is_empty() {
                self.answer_calls(turn, &choice).await?;
                continue;
            }
            let reply = Reply::new(turn, Vec::new());
            let (is_final, answer) = (reply.is_final(), read(reader, reply.turn()));
            self.record(reply);
            self.announce();
            if is_final && answer.is_some() && self.hear_of_jobs().await? {
                // Waiting uses no loop. Each wait closes a job, so this ends.
                self.tally.loops = self.tally.loops.saturating_sub(1);
                continue;
            }
            match answer {
                _ if !is_final && self.is_stuck() => return Err(Stop::RepeatedFailure.into()),
                _ if !is_final => {}
                None => return Err(Stop::CutOff.into()),
                Some(Ok(answer)) => return Ok((answer, Stop::Answered)),
                Some(Err(complaint)) => {
                    self.tally.invalid_answers += 1;
                    if self.tally.invalid_answers >= self.settings().max_repeats {
                        return Err(Stop::InvalidAnswer.into());
                    }
                    self.history.push_user(complaint);
                }
            }
        }
        match self.settings().loops {
            Loops::Fixed(_) => self.conclude(reader).await,
            Loops::UntilDone(_) => Err(Stop::LoopLimit.into()),
        }
    }

    fn tool_choice(&self) -> Result<ToolChoice, Halt> {
        match &self.settings().tool_choice {
            ToolChoice::None => Ok(ToolChoice::None),
            _ if self.tally.loops > 0 => Ok(ToolChoice::Auto),
            ToolChoice::Tool(name) => {
                self.chat.load([name]);
                let offered = self
                    .chat
                    .offered()
                    .map_err(|error| Halt::Fail(error.into()))?;
                if !offered.iter().any(|spec| spec.name() == name) {
                    let fault =
                        format!("the tool choice is `{name}`, but no tool of that name is offered");
                    return Err(Halt::Fail(AgentError::setup(fault)));
                }
                Ok(ToolChoice::Tool(name.clone()))
            }
            other => Ok(other.clone()),
        }
    }

    /// Asks for a turn that the audience sees.
    async fn next_turn(&mut self, history: History, choice: ToolChoice) -> Result<Turn, Halt> {
        self.drop_early_calls().await;
        let starts_early = self.settings().early_start && choice != ToolChoice::None;
        if starts_early {
            let early = self.chat.early_start(self.agent.0.model.format());
            self.early = Early::new(early, self.pausable);
        }
        let mut request = self.request(history, choice)?;
        let streamed = Arc::new(AtomicBool::new(false));
        if self.audience.is_present() || starts_early {
            let (early, calls_left) = (self.early.clone(), self.budget.calls_left());
            let (audience, streamed) = (self.audience.clone(), streamed.clone());
            request = request.with_watcher(move |update| {
                early.follow(&update, calls_left);
                streamed.store(matches!(update, Update::Delta(_)), Ordering::Relaxed);
                audience.tell(|| match update {
                    Update::Delta(delta) => RunEvent::Delta(delta),
                    Update::Retry(error, wait) => RunEvent::Retry { error, wait },
                });
            });
        }
        let turn = self
            .ask(request)
            .await?
            .map_err(|error| Halt::Fail(error.into()))?;
        let turn = turn.checked_against(&|name| self.offers(name));
        if !streamed.load(Ordering::Relaxed) {
            self.audience.replay(&turn);
        }
        self.checkpoint(Some(&turn));
        self.audience.tell(|| RunEvent::Turn(turn.clone()));
        if self.checkpoints.is_some() {
            // The audience gets to save it before any call starts.
            tokio::task::yield_now().await;
        }
        Ok(turn)
    }

    /// The history, with what the conversation knows that the model has been given.
    fn history_now(&self) -> History {
        let mut history = self.history.clone();
        (history.loaded, history.jobs) = (self.chat.loaded(), self.chat.open_jobs());
        history
    }

    fn checkpoint(&self, unanswered: Option<&Turn>) {
        if let Some(checkpoints) = &self.checkpoints {
            let mut history = self.history_now();
            if let Some(turn) = unanswered {
                history.push_reply(&interrupt(turn.clone()));
            }
            checkpoints.send_replace(history);
        }
    }

    /// Stops the calls that began for a turn which was not answered, and passes on their events.
    async fn drop_early_calls(&mut self) {
        let early = self.early.take();
        if let Some(early) = early {
            self.observe(early.discard()).await;
        }
    }

    fn offers(&self, name: &str) -> bool {
        let offered = self.chat.offered().unwrap_or_default();
        offered
            .iter()
            .any(|spec| spec.name() == name || portable_name(spec.name()) == name)
    }

    /// The tools are sent even when they are forbidden, since providers cache them and check the history by them.
    fn request(&self, history: History, choice: ToolChoice) -> Result<Request, Halt> {
        let tools = self.chat.definitions(self.agent.0.model.format());
        let tools = tools.map_err(|error| Halt::Fail(AgentError::definitions(error)))?;
        Ok(Request::from_history(history)
            .with_system(&self.system)
            .with_tools(tools)
            .with_tool_choice(choice))
    }

    async fn ask(&self, request: Request) -> Result<Result<Turn, ModelError>, Stop> {
        let signal = self.chat.cancellation();
        if !self.budget.has_tokens() && !signal.is_cancelled() {
            return Err(Stop::TokenLimit);
        }
        let asked =
            signal.run_until_cancelled(async { self.agent.0.model.complete(request).await });
        let turn = asked.await.ok_or(Stop::Cancelled)?;
        Ok(turn.inspect(|turn| self.budget.add(turn.usage().unwrap_or_default())))
    }

    async fn answer_calls(&mut self, turn: Turn, choice: &ToolChoice) -> Result<(), Halt> {
        if *choice == ToolChoice::None {
            return self.settle(Outcome::Finished(forbid(turn))).await;
        }
        if !self.budget.try_calls(turn.calls().len() as u64) {
            self.record(refuse(
                turn,
                ErrorKind::LimitExceeded,
                "the run has reached its limit on tool calls",
            ));
            self.announce();
            return Err(Stop::CallLimit.into());
        }
        let chat = self.chat.clone();
        let early = self.early.take();
        let outcome = if let Some(early) = early {
            self.observe(early.answer(turn)).await
        } else if self.pausable {
            self.observe(chat.answer_or_pause(turn)).await
        } else {
            Outcome::Finished(self.observe(chat.answer(turn)).await)
        };
        self.settle(outcome).await
    }

    /// Takes in a batch's results, and stops the run if they call for it.
    async fn settle(&mut self, outcome: Outcome<Reply>) -> Result<(), Halt> {
        match outcome {
            Outcome::Finished(reply) => self.record(reply),
            Outcome::Paused(paused) => return Err(Halt::Pause(Box::new(paused))),
        }
        if self.settings().summarize {
            let summary = self.summarize().await;
            if let Some(step) = self.steps.last_mut() {
                step.summary = summary;
            }
        }
        self.announce();
        if self.chat.cancellation().is_cancelled() {
            Err(Stop::Cancelled.into())
        } else if self.is_stuck() {
            Err(Stop::RepeatedFailure.into())
        } else {
            Ok(())
        }
    }

    /// `None` if the run is about to stop, which its next request finds out again.
    async fn summarize(&self) -> Option<Result<String, ModelError>> {
        let mut history = self.history.clone();
        history.push_user(SUMMARIZE);
        let request = self.request(history, ToolChoice::None).ok()?;
        Some(
            self.ask(request)
                .await
                .ok()?
                .map(|turn| turn.text().to_owned()),
        )
    }

    /// Asks for an answer after the last loop.
    async fn conclude(&mut self, reader: &Reader<T>) -> Result<(T, Stop), Halt> {
        let endings = self.outlast_jobs().await?;
        let mut history = self.history.clone();
        history.push_user(endings + CONCLUDE);
        let reply = forbid(self.next_turn(history.clone(), ToolChoice::None).await?);
        let answer = read(reader, reply.turn()).filter(|_| reply.is_final());
        self.history = history;
        self.record(reply);
        self.announce();
        let answer = answer.and_then(Result::ok).ok_or(Stop::LoopLimit)?;
        Ok((answer, Stop::LoopLimit))
    }

    /// Waits for an open job to end, and tells the model. False if none is open.
    async fn hear_of_jobs(&mut self) -> Result<bool, Halt> {
        if self.chat.open_jobs().is_empty() {
            return Ok(false);
        }
        let (chat, format) = (self.chat.clone(), self.agent.0.model.format());
        match self.observe(chat.next_job_reply(format)).await? {
            Some(news) => self.history.push_reply(&news),
            None if chat.cancellation().is_cancelled() => return Err(Stop::Cancelled.into()),
            None => return Ok(false),
        }
        Ok(true)
    }

    /// Waits for all open jobs when the model can fetch no more results, and says how each has ended.
    /// They stay open, for a later run to read.
    async fn outlast_jobs(&mut self) -> Result<String, Halt> {
        let (chat, mut endings) = (self.chat.clone(), String::new());
        for handle in chat.open_jobs() {
            let job = self
                .observe(chat.wait_for_job(&handle, Duration::MAX))
                .await?;
            if let Some(status) = job.as_ref().and_then(|job| Some(job.result()?.status())) {
                let status = status.as_str();
                endings += &format!("The background job {handle} has ended: {status}.\n");
            } else if chat.cancellation().is_cancelled() {
                return Err(Stop::Cancelled.into());
            }
        }
        Ok(endings)
    }

    /// A run that stops without an answer leaves no job running: it waits for them, or if it is cancelled, cancels them.
    async fn wind_down(&mut self, stop: Stop) -> Halt {
        let halt = match stop {
            Stop::Cancelled => stop.into(),
            _ => self.outlast_jobs().await.err().unwrap_or(stop.into()),
        };
        if matches!(halt, Halt::Stop(Stop::Cancelled)) {
            for handle in self.chat.open_jobs() {
                if let Err(error) = self.chat.cancel_job(&handle).await {
                    return error.into();
                }
            }
        }
        halt
    }

    fn record(&mut self, reply: Reply) {
        self.history.push_reply(&reply);
        self.tally.count(&reply);
        self.steps.push(Step {
            reply,
            summary: None,
        });
    }

    fn announce(&self) {
        self.checkpoint(None);
        if let Some(step) = self.steps.last() {
            self.audience.tell(|| RunEvent::Step(step.clone()));
        }
    }

    /// Runs a batch, and passes on its events as they come.
    async fn observe<R>(&mut self, batch: impl Future<Output = R>) -> R {
        let Self {
            tool_events: Some(events),
            audience,
            agent,
            ..
        } = self
        else {
            return batch.await;
        };
        let pass_on = |event: Event| {
            agent.0.sinks.iter().for_each(|sink| _ = sink.send(&event));
            audience.tell(|| RunEvent::Tool(event));
        };
        let mut batch = pin!(batch);
        let outcome = loop {
            match select(pin!(events.next()), batch.as_mut()).await {
                Either::Left((Some(event), _)) => pass_on(event),
                Either::Left((None, batch)) => break batch.await,
                Either::Right((outcome, _)) => break outcome,
            }
        };
        std::iter::from_fn(|| events.try_next()).for_each(pass_on);
        outcome
    }

    fn is_stuck(&self) -> bool {
        self.tally.repeats() >= self.settings().max_repeats
    }

    fn settings(&self) -> &Settings {
        &self.agent.0.settings
    }

    fn finish<A>(self, answer: Option<A>, stop: Stop) -> Run<A> {
        Run {
            answer,
            stop,
            steps: self.steps,
            usage: self.budget.spent().usage(),
            history: self.history,
            paused: None,
        }
    }
}

/// `None` if the text is not whole.
fn read<T>(reader: &Reader<T>, turn: &Turn) -> Option<Result<T, String>> {
    turn.cut_off().is_none().then(|| reader.read(turn.text()))
}

/// Not every model or server heeds a tool choice.
fn forbid(turn: Turn) -> Reply {
    refuse(
        turn,
        ErrorKind::UnknownTool,
        "no tool may be called now. Answer with what you have",
    )
}

/// Answers each of a turn's calls without running it.
fn refuse(turn: Turn, kind: ErrorKind, why: &str) -> Reply {
    let error = ToolError::of_kind(kind, format!("The call was not run: {why}."));
    fail_all(turn, &error)
}

/// What is known of a turn's calls if their process dies.
fn interrupt(turn: Turn) -> Reply {
    let message = "The call has no result, since its run was interrupted. It may have taken effect: \
                   check before calling it again.";
    fail_all(turn, &ToolError::interrupted(message))
}

fn fail_all(turn: Turn, error: &ToolError) -> Reply {
    let calls = turn.calls().iter();
    let results: Vec<_> = calls
        .map(|call| ToolResult::refused(call.id.clone(), call.name().into(), error.clone()))
        .collect();
    Reply::new(turn, results)
}
