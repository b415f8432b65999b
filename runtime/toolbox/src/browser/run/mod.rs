//! Running a plan, step by step, within its limits.

mod data;
mod files;
mod fill;
mod input;
mod login;
mod navigate;
mod page;
mod perform;
mod pool;
mod report;
mod tabs;
mod visit;
mod wait;

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, timeout, timeout_at};
use tooldef::{Context, Progress, ToolError, ToolOutput};

use super::fault::{Cause, Fault, Weight};
use super::plan::{Action, ExtractType, Loop, Plan, Round, Rounds, SelectorType, Step};
use super::session::Session;
use super::{PERSON_TIME, START_TIME, Setup};
use page::Page;
use perform::Performer;
pub(super) use pool::Pool;
use report::{Finding, Report};
use visit::{Memory, Visit};

/// How long past its own timeout a driver may take to answer, before it counts as stuck.
const GRACE: Duration = Duration::from_secs(20);
/// How long one look at a page may take, however little time its step has.
const LOOK_TIME: Duration = Duration::from_secs(8);
/// For reading the last page.
const READ_TIME: Duration = Duration::from_secs(20);
/// The shortest entry of an outline, which bounds how many a page is asked for.
const ENTRY_BYTES: usize = 12;
const DISMISSED: &str =
    r#"dismissed ("dialog": "accept" presses OK, and "dialog_text" answers a prompt)"#;

pub(super) async fn run(
    setup: &Setup,
    plan: &Plan,
    ctx: &Context,
) -> Result<ToolOutput, ToolError> {
    let mut report = Report::new(setup.browser.max_output_bytes);
    let outcome = match setup.pool.as_ref().zip(pool::key(ctx)) {
        Some((pool, key)) => {
            let mut kept = pool.shelf(&key).lock_owned().await;
            let mut visit = kept.take();
            if let Some(open) = &visit
                && timeout(LOOK_TIME, open.is_alive()).await != Ok(true)
            {
                visit = None;
            }
            if visit.is_none() {
                report.note("This is a new browser, so no earlier page or login was in it");
            }
            let outcome = run_in(&mut visit, setup, plan, ctx, &mut report).await;
            *kept = visit;
            drop(kept);
            pool.rest(&key);
            outcome
        }
        None => {
            let mut visit = None;
            let outcome = run_in(&mut visit, setup, plan, ctx, &mut report).await;
            if let Some(visit) = visit {
                visit.session.close().await;
            }
            outcome
        }
    };
    if outcome.is_ok() && report.is_truncated() && ctx.wants_whole() {
        let limit = setup.browser.max_output_bytes;
        return Err(ToolError::new(format!(
            "The steps ran, but extracted over {limit} bytes, and a script gets all or none. Select less."
        )));
    }
    report.finish(outcome.err().map(|fault| fault.message))
}

/// Starts a browser if `open` has none, and leaves it there if it is fit for more.
async fn run_in(
    open: &mut Option<Visit>,
    setup: &Setup,
    plan: &Plan,
    ctx: &Context,
    report: &mut Report,
) -> Result<(), Fault> {
    let mut visit = match open.take() {
        Some(visit) => visit,
        None => (timeout(START_TIME, Visit::start(setup)).await)
            .unwrap_or_else(|_| Err(Fault::new("it took too long")))
            .map_err(|fault| fault.after("The browser did not start:"))?,
    };
    report.secrets = visit.secrets.clone();
    let mut run = Run {
        setup,
        session: &visit.session,
        memory: &mut visit.memory,
        ctx,
        report,
        rounds: Rounds::default(),
        deadline: Instant::now() + setup.browser.timeout,
        person_time: PERSON_TIME,
        steps_run: 0,
    };
    let is_fatal = |outcome: &Result<(), Fault>| matches!(outcome, Err(fault) if fault.weight == Weight::Browser);
    let outcome = run.steps(&plan.steps).await;
    let mut read = Ok(());
    if !is_fatal(&outcome) {
        let reading = timeout(READ_TIME, run.read_last_page(plan, outcome.is_ok())).await;
        read = reading.unwrap_or_else(|_| Err(stuck().at("Reading the page")));
        if !is_fatal(&read) {
            run.note_dialogs("After the steps");
        }
    }
    if is_fatal(&outcome) || is_fatal(&read) {
        visit.session.close().await;
    } else {
        visit.secrets = report.secrets.clone();
        *open = Some(visit);
    }
    outcome.and(read)
}

struct Run<'a> {
    setup: &'a Setup,
    session: &'a Session,
    memory: &'a mut Memory,
    ctx: &'a Context,
    report: &'a mut Report,
    rounds: Rounds,
    deadline: Instant,
    /// How much longer the call may wait for a person.
    person_time: Duration,
    steps_run: u32,
}

impl Run<'_> {
    async fn steps(&mut self, steps: &[Step]) -> Result<(), Fault> {
        for step in steps {
            match &step.action {
                Action::Loop(repeat) => Box::pin(self.repeat(step, repeat)).await?,
                _ => (self.step(step).await).map_err(|fault| self.blame(step, fault))?,
            }
        }
        Ok(())
    }

    fn blame(&self, step: &Step, fault: Fault) -> Fault {
        fault.at(&self.label(step))
    }

    fn label(&self, step: &Step) -> String {
        let rounds = Vec::from_iter(self.rounds.0.iter().map(|round| round.number.to_string()));
        if rounds.is_empty() {
            return step.label.clone();
        }
        format!("{} in round {}", step.label, rounds.join("."))
    }

    fn note_dialogs(&mut self, label: &str) {
        for dialog in self.session.driver.take_dialogs() {
            let done = if dialog.accepted {
                "accepted"
            } else {
                DISMISSED
            };
            self.report
                .note(&format!("{label}: a dialog was {done}: {}", dialog.text));
        }
    }

    async fn repeat(&mut self, step: &Step, repeat: &Loop) -> Result<(), Fault> {
        self.count_step().map_err(|fault| self.blame(step, fault))?;
        let end = step.timeout.map(|limit| Instant::now() + limit);
        for done in 0..repeat.rounds() {
            let goes_on = match &repeat.condition {
                _ if end.is_some_and(|end| Instant::now() >= end) => Err(Fault::new("timed out")),
                Some(script) => self.holds(script).await,
                None => Ok(true),
            };
            if !goes_on.map_err(|fault| self.blame(step, fault))? {
                break;
            }
            let value = repeat.values.as_ref().and_then(|values| values.get(done));
            let round = Round {
                number: done as i64 + 1,
                index: done as i64 + i64::from(repeat.start_index),
                value: value.map(|value| self.rounds.text(value)),
                value_name: repeat.value_name.clone(),
                fills: repeat.do_replace,
            };
            self.rounds.0.push(round);
            let outcome = self.steps(&step.body).await;
            self.rounds.0.pop();
            match outcome {
                Err(fault) if !repeat.break_on_error && fault.weight == Weight::Step => {
                    self.report.skip(&fault.message);
                }
                outcome => outcome?,
            }
        }
        if step.wait_for.is_some() {
            (self.step(step).await).map_err(|fault| self.blame(step, fault))?;
        }
        Ok(())
    }

    async fn holds(&mut self, script: &str) -> Result<bool, Fault> {
        self.count_step()?;
        let page = self.page(self.deadline);
        let ask = page.holds(script);
        timeout(READ_TIME, ask).await.unwrap_or(Err(stuck()))
    }

    fn count_step(&mut self) -> Result<(), Fault> {
        self.steps_run += 1;
        let limit = self.setup.browser.max_steps;
        if self.steps_run as usize > limit {
            let fault = format!("a call runs at most {limit} steps");
            return Err(Fault::of(Weight::Call, fault));
        }
        self.check_time()
    }

    fn check_time(&self) -> Result<(), Fault> {
        if Instant::now() < self.deadline {
            return Ok(());
        }
        let seconds = self.setup.browser.timeout.as_secs_f64();
        let fault = format!("the call's {seconds} seconds are up");
        Err(Fault::of(Weight::Call, fault))
    }

    async fn step(&mut self, step: &Step) -> Result<(), Fault> {
        self.count_step()?;
        let progress = Progress::new(self.steps_run).with_message(match step.action.message() {
            Some(message) => format!("{}: {message}", step.label),
            None => step.label.clone(),
        });
        self.ctx.progress(progress);
        if let Action::Authenticate(login) = &step.action
            && let Some(name) = &login.credential
            && let Some(credential) = self.setup.browser.credentials.get(name)
        {
            self.report.secrets.add(credential);
        }

        let start = Instant::now();
        let deadline = match step.action.awaits_person() {
            true => start + step.limit().min(self.person_time),
            false => (start + step.limit()).min(self.deadline),
        };
        let page = Page {
            setup: self.setup,
            session: self.session,
            rounds: &self.rounds,
            selector_type: step.selector_type,
            deadline,
        };
        let (memory, mut notes) = (&mut *self.memory, Vec::new());
        page.driver().answer_dialogs(step.dialog.clone());
        let work = async {
            let polls = !step.action.is_one_command();
            page.allow(if polls {
                LOOK_TIME
            } else {
                Duration::from_secs(1)
            })
            .await?;
            let outcome = Performer { page, memory }.perform(step).await;
            if matches!(&outcome, Err(fault) if fault.weight == Weight::Browser) {
                return outcome;
            }
            // What the step found counts only if it is from a page that may be read. And a refused
            // address explains a failure better than the browser can.
            page.allow(LOOK_TIME).await?;
            memory.tabs.update(&page, &mut notes).await?;
            match (page.inspect().await, outcome) {
                (Err(seen), Err(own))
                    if own.cause == Cause::Policy && seen.weight != Weight::Browser =>
                {
                    Err(own)
                }
                (seen, outcome) => seen.and(outcome),
            }
        };
        let mut outcome = timeout_at(deadline + GRACE, work).await;
        if let Ok(Ok(finding)) = &mut outcome {
            notes.extend(finding.note.take());
        }
        // Nothing is passed on from a page that must not be read.
        if !matches!(&outcome, Ok(Err(fault)) if fault.weight == Weight::Browser) {
            let label = self.label(step);
            self.note_dialogs(&label);
            for note in notes {
                self.report.note(&format!("{label}: {note}"));
            }
        }
        if step.action.awaits_person() {
            let waited = start.elapsed().min(self.person_time);
            self.person_time -= waited;
            self.deadline += waited;
        }
        let finding = outcome.unwrap_or(Err(stuck())).map_err(|fault| {
            match (fault.weight, self.check_time()) {
                (Weight::Passing | Weight::Step, Err(late)) => {
                    Fault::of(late.weight, format!("{}; {}", fault.message, late.message))
                }
                _ => fault.settled(),
            }
        })?;
        self.report.add(finding, !self.rounds.0.is_empty())
    }

    /// Extracts the selectors. If a call that went well has nothing else to show, the page's text.
    /// Unless the selectors say that the model knows the page, its outline.
    async fn read_last_page(&mut self, plan: &Plan, went_well: bool) -> Result<(), Fault> {
        let page = Page {
            setup: self.setup,
            session: self.session,
            rounds: &self.rounds,
            selector_type: SelectorType::Css,
            deadline: self.deadline,
        };
        let mut notes = Vec::new();
        let updated = self.memory.tabs.update(&page, &mut notes).await;
        updated.map_err(|fault| fault.at("Reading the page"))?;
        notes.iter().for_each(|note| self.report.note(note));
        let mut found = Vec::new();
        let mut outcome = Ok(());
        for (at, wanted) in plan.selectors.iter().enumerate() {
            let selector_type = wanted.selector_type;
            let page = Page {
                selector_type,
                ..page
            };
            let (what, attribute) = (wanted.what(), wanted.attribute.as_deref());
            let values = page.extract(&wanted.selector, what, attribute, wanted.multiple);
            match values.await {
                Ok(values) if wanted.multiple => found.push((wanted.name.clone(), values.into())),
                Ok(mut values) => found.push((wanted.name.clone(), values.pop().into())),
                Err(fault) => outcome = outcome.and(Err(fault.at(&format!("selectors[{at}]")))),
            }
        }
        let room = self.setup.browser.max_outline_bytes;
        let mut outline = None;
        if room > 0 && (plan.selectors.is_empty() || !went_well || outcome.is_err()) {
            // A page that breaks it is no cause to withhold the rest.
            outline = page.run("outline", json!([room / ENTRY_BYTES])).await.ok();
        }
        let describe = async {
            if went_well && plan.selectors.is_empty() && self.report.is_empty() {
                let mut text = page
                    .extract(":root", ExtractType::Text, None, false)
                    .await?;
                found.push(("text".to_owned(), Value::from(text.pop())));
            }
            let status = page.run("status", json!([])).await?;
            let (url, title) = (page.driver().url().await?, page.driver().title().await?);
            page.inspect().await?;
            Ok((url, title, status))
        };
        let described = describe.await.map_err(|f: Fault| f.at("Reading the page"));
        let (url, title, status) = described?;
        self.report.set_page(url.as_str(), &title, status);
        if let Some(outline) = outline {
            self.report.set_outline(outline, room);
        }
        for value in found {
            let value = Some(value);
            self.report.add(
                Finding {
                    value,
                    ..Finding::default()
                },
                false,
            )?;
        }
        outcome
    }

    fn page(&self, deadline: Instant) -> Page<'_> {
        Page {
            setup: self.setup,
            session: self.session,
            rounds: &self.rounds,
            selector_type: SelectorType::Css,
            deadline,
        }
    }
}

impl Page<'_> {
    /// Has the driver give up on a page or a script at the step's deadline, and so stay free for us.
    async fn allow(&self, at_least: Duration) -> Result<(), Fault> {
        let time = (self.deadline - Instant::now()).max(at_least).as_millis() as u64;
        let timeouts = json!({"script": time, "pageLoad": time});
        self.driver().command("/timeouts", timeouts).await
    }
}

fn stuck() -> Fault {
    Fault::of(
        Weight::Browser,
        "timed out: the browser has stopped answering",
    )
}
