//! Waiting for a page, or for a person.

use serde::Serialize;
use serde_json::json;
use tokio::time::{Instant, sleep_until};
use url::Url;

use super::page::{Page, not_yet};
use crate::browser::fault::Fault;
use crate::browser::plan::{Chord, Condition, Signals, duration};

/// What a person is shown, and what ends the wait. `listen` in `page.js` reads it.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Prompt<'a> {
    message: String,
    button: bool,
    /// An empty list is any key.
    keys: Option<Vec<String>>,
    event: Option<&'a str>,
    storage_key: Option<&'a str>,
    #[serde(skip)]
    condition: Option<Condition<'a>>,
}

impl<'a> Prompt<'a> {
    pub(super) fn human(message: Option<&str>, condition: Condition<'a>) -> Self {
        let manual = matches!(condition, Condition::Manual);
        Self {
            message: message.unwrap_or("Waiting for you.").to_owned(),
            button: manual,
            condition: (!manual).then_some(condition),
            ..Self::default()
        }
    }

    pub(super) fn keypress(message: Option<&str>, key: Option<&Chord>) -> Self {
        Self {
            message: with_keys(message, key),
            keys: Some(key.map(Chord::names).unwrap_or_default()),
            ..Self::default()
        }
    }

    pub(super) fn event(message: Option<&str>, signals: &'a Signals) -> Result<Self, Fault> {
        Ok(Self {
            button: signals.show_overlay_button,
            event: signals.custom_event_name.as_deref(),
            storage_key: signals.local_storage_key.as_deref(),
            condition: signals.predicate_js.as_deref().map(Condition::Script),
            ..Self::keypress(message, Some(&signals.chord().map_err(Fault::new)?))
        })
    }
}

fn with_keys(message: Option<&str>, key: Option<&Chord>) -> String {
    let key = key.map_or("any key".to_owned(), |key| {
        key.names().join("+").replace(' ', "Space")
    });
    let message = message.unwrap_or("Waiting for you.");
    format!("{message} (Press {key} to go on.)")
}

impl Page<'_> {
    pub(super) async fn wait(&self, condition: &Condition<'_>) -> Result<(), Fault> {
        let Condition::Time(seconds) = condition else {
            return self.until(|| self.meets(condition)).await;
        };
        let end = seconds.map_or(self.deadline, |s| Instant::now() + duration(s));
        sleep_until(end.min(self.deadline)).await;
        match end > self.deadline {
            true => Err(Fault::new("timed out: the duration is too long")),
            false => Ok(()),
        }
    }

    pub(super) async fn await_person(&self, prompt: &Prompt<'_>) -> Result<(), Fault> {
        // Each attempt sets the prompt up again if the person has gone to another page.
        let listen = || async {
            match (
                self.run("listen", json!([prompt])).await?,
                &prompt.condition,
            ) {
                (true, _) => Ok(()),
                (false, Some(pause @ Condition::Time(_))) => self.wait(pause).await,
                (false, Some(condition)) => self.meets(condition).await,
                (false, None) => Err(not_yet("nobody said to go on")),
            }
        };
        let outcome = self.until(listen).await;
        _ = self.run::<()>("stopListening", json!([])).await;
        outcome
    }

    async fn meets(&self, condition: &Condition<'_>) -> Result<(), Fault> {
        let (met, fault) = match *condition {
            Condition::Visible(selector) => return self.visible(selector).await.map(drop),
            Condition::UrlIs(wanted) => {
                let (url, wanted) = (self.driver().url().await?, self.rounds.url(wanted));
                let met = Url::parse(&wanted).is_ok_and(|wanted| wanted == url);
                (met, format!("the URL is not `{wanted}`"))
            }
            Condition::UrlContains(part) => {
                let url = String::from(self.driver().url().await?);
                let (plain, escaped) = (self.rounds.text(part), self.rounds.url(part));
                let met = url.contains(&plain) || url.contains(&escaped);
                (met, format!("the URL does not contain `{plain}`"))
            }
            Condition::TitleContains(part) => {
                let part = self.rounds.text(part);
                let met = self.driver().title().await?.contains(&part);
                (met, format!("the title does not contain `{part}`"))
            }
            Condition::Script(script) => (
                self.holds(script).await?,
                "the script gives false".to_owned(),
            ),
            Condition::Time(_) | Condition::Manual => return Ok(()),
        };
        met.then_some(()).ok_or(not_yet(fault))
    }
}
