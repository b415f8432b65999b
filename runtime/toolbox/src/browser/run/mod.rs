//! Running a plan, step by step, within its limits.

mod data;
mod files;
mod input;
mod login;
mod navigate;
mod page;
mod perform;
mod report;
mod wait;

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, timeout, timeout_at};
use tooldef::{Context, Progress, ToolError, ToolOutput};

use super::fault::{Cause, Fault, Weight};
use super::plan::{Action, ExtractType, Loop, Plan, Round, Rounds, SelectorType, Step};
use super::session::{Element, Session};
use super::{PERSON_TIME, START_TIME, Setup};
use page::Page;
use perform::Performer;
use report::{Finding, Report};

/// How long past its own timeout a driver may take to answer, before it counts as stuck.
const GRACE: Duration = Duration::from_secs(20);
/// How long one look at a page may take, however little time its step has.
const LOOK_TIME: Duration = Duration::from_secs(8);
/// For reading the last page.
const READ_TIME: Duration = Duration::from_secs(20);

pub(super) async fn run(
    setup: &Setup,
    plan: &Plan,
    ctx: &Context,
) -> Result<ToolOutput, ToolError> {
    let browser = &setup.browser;
    let mut report = Report::new(browser.max_output_bytes);
    let started = timeout(START_TIME, setup.launcher.start(browser)).await;
    let session = match started.unwrap_or_else(|_| Err(Fault::new("it took too long"))) {
        Ok(session) => session,
        Err(fault) => {
            return report.finish(Some(format!(
                "The browser did not start: {}",
                fault.message
            )));
        }
    };
    let mut run = Run {
        setup,
        session: &session,
        ctx,
        report: &mut report,
        rounds: Rounds::default(),
        typed: Vec::new(),
        deadline: Instant::now() + browser.timeout,
        person_time: PERSON_TIME,
        steps_run: 0,
    };
    let mut outcome = run.steps(&plan.steps).await;
    if !matches!(&outcome, Err(fault) if fault.weight == Weight::Browser) {
        let read = timeout(READ_TIME, run.read_last_page(plan, outcome.is_ok())).await;
        outcome = outcome.and(read.unwrap_or_else(|_| Err(stuck().at("Reading the page"))));
    }
    session.close().await;
    report.finish(outcome.err().map(|fault| fault.message))
}

struct Run<'a> {
    setup: &'a Setup,
    session: &'a Session,
    ctx: &'a Context,
    report: &'a mut Report,
    rounds: Rounds,
    /// Fields that may still hold a credential.
    typed: Vec<Element>,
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
        let rounds = Vec::from_iter(self.rounds.0.iter().map(|round| round.number.to_string()));
        match rounds.is_empty() {
            true => fault.at(&step.label),
            false => fault.at(&format!("{} in round {}", step.label, rounds.join("."))),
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
        let typed = &mut self.typed;
        let work = async {
            let polls = !step.action.is_one_command();
            page.allow(if polls {
                LOOK_TIME
            } else {
                Duration::from_secs(1)
            })
            .await?;
            let outcome = Performer { page, typed }.perform(step).await;
            if matches!(&outcome, Err(fault) if fault.weight == Weight::Browser) {
                return outcome;
            }
            // What the step found counts only if it is from a page that may be read. And a refused
            // address explains a failure better than the browser can.
            page.allow(LOOK_TIME).await?;
            match (page.inspect().await, outcome) {
                (Err(seen), Err(own))
                    if own.cause == Cause::Policy && seen.weight != Weight::Browser =>
                {
                    Err(own)
                }
                (seen, outcome) => seen.and(outcome),
            }
        };
        let outcome = timeout_at(deadline + GRACE, work).await;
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
    async fn read_last_page(&mut self, plan: &Plan, went_well: bool) -> Result<(), Fault> {
        let page = self.page(self.deadline);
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
        for value in found {
            let value = Some(value);
            self.report.add(Finding { value, image: None }, false)?;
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
