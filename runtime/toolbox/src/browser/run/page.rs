//! The open page as one step sees it, and the waiting that every action shares.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::browser::Setup;
use crate::browser::fault::{Fault, Weight};
use crate::browser::plan::{ExtractType, Rounds, SelectorType};
use crate::browser::session::{Driver, Element, Session};

const SCRIPT: &str = concat!(include_str!("outline.js"), include_str!("page.js"));
pub(super) const POLL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub(super) struct Page<'a> {
    pub(super) setup: &'a Setup,
    pub(super) session: &'a Session,
    pub(super) rounds: &'a Rounds,
    pub(super) selector_type: SelectorType,
    pub(super) deadline: Instant,
}

impl Page<'_> {
    pub(super) fn driver(&self) -> &Driver {
        &self.session.driver
    }

    /// The same page, for selectors of ours.
    pub(super) fn in_css(self) -> Self {
        let selector_type = SelectorType::Css;
        Self {
            selector_type,
            ..self
        }
    }

    /// Runs an operation of `page.js`, with an array of arguments.
    pub(super) async fn run<T: DeserializeOwned>(
        &self,
        operation: &str,
        arguments: Value,
    ) -> Result<T, Fault> {
        let arguments = json!([operation, arguments]);
        let answer: Value = self.driver().execute(SCRIPT, arguments.clone()).await?;
        match T::deserialize(&answer) {
            Ok(answer) => Ok(answer),
            // A script that a dialog interrupts gives null.
            Err(_) => self.driver().execute(SCRIPT, arguments).await,
        }
    }

    /// Repeats `attempt` until it gives something, or the step's time is up.
    pub(super) async fn until<T, F: Future<Output = Result<T, Fault>>>(
        &self,
        attempt: impl Fn() -> F,
    ) -> Result<T, Fault> {
        loop {
            match attempt().await {
                Err(fault) if fault.weight == Weight::Passing => {
                    if Instant::now() >= self.deadline {
                        return Err(Fault::new(format!("timed out: {}", fault.message)));
                    }
                    sleep(POLL).await;
                }
                outcome => return outcome,
            }
        }
    }

    /// The first visible element that matches now.
    pub(super) async fn visible(&self, selector: &str) -> Result<Element, Fault> {
        self.find(selector, true).await
    }

    pub(super) async fn find(&self, selector: &str, visible: bool) -> Result<Element, Fault> {
        let selector = self.rounds.selector(selector, self.selector_type);
        let found = self.run("find", json!([[self.selector_type, selector], visible]));
        let found: Option<Element> = found.await?;
        found.ok_or_else(|| {
            let sort = if visible { "no visible" } else { "no" };
            not_yet(format!("{sort} element matches `{selector}`"))
        })
    }

    /// A value for each element that matches now, or for the first.
    pub(super) async fn extract(
        &self,
        selector: &str,
        what: ExtractType,
        attribute: Option<&str>,
        multiple: bool,
    ) -> Result<Vec<Value>, Fault> {
        let selector = self.rounds.selector(selector, self.selector_type);
        let limit = self.setup.browser.max_output_bytes;
        let arguments = json!([
            [self.selector_type, selector],
            what,
            attribute,
            multiple,
            limit
        ]);
        self.run("extract", arguments).await
    }

    /// Whether a script of the model's, a function body or one expression, gives a true value.
    pub(super) async fn holds(&self, script: &str) -> Result<bool, Fault> {
        let body = match script.contains("return") {
            true => script.to_owned(),
            false => format!("return ({}\n)", script.trim_end().trim_end_matches(';')),
        };
        let script = format!("return (async () => {{{body}\n}})().then(Boolean)");
        self.driver().execute(&script, json!([])).await
    }
}

pub(super) fn not_yet(message: impl Into<String>) -> Fault {
    Fault::of(Weight::Passing, message)
}
