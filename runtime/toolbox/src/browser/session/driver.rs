//! The commands of W3C WebDriver, sent to one session.

use std::sync::{Mutex, MutexGuard, PoisonError};

use reqwest::Method;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::transport::{Endpoint, Transport};
use crate::browser::fault::{Cause, Fault, Weight};

/// How many dialogs one step may meet.
const MAX_DIALOGS: usize = 100;

pub(in crate::browser) struct Driver {
    transport: Transport,
    /// The path that the session's commands are under.
    session: String,
    dialogs: Mutex<Dialogs>,
}

/// What to do with an `alert`, a `confirm` or a `prompt`.
#[derive(Clone, Default)]
pub(in crate::browser) enum Answer {
    #[default]
    Dismiss,
    /// With any text for a `prompt`.
    Accept(Option<String>),
}

#[derive(Default)]
struct Dialogs {
    answer: Answer,
    seen: Vec<Dialog>,
}

/// One that has been answered.
pub(in crate::browser) struct Dialog {
    pub text: String,
    pub accepted: bool,
}

/// A reference to an element of the open page.
#[derive(Clone, Deserialize, Serialize)]
pub(in crate::browser) struct Element {
    #[serde(rename = "element-6066-11e4-a52e-4f735466cecf")]
    id: String,
}

impl Element {
    /// The path of one of its commands.
    pub(in crate::browser) fn path(&self, command: &str) -> String {
        format!("/element/{}/{command}", self.id)
    }
}

impl Driver {
    pub(super) async fn open(endpoint: Endpoint, capabilities: Value) -> Result<Self, Fault> {
        #[derive(Deserialize)]
        struct Opened {
            #[serde(rename = "sessionId")]
            id: String,
        }
        let transport = Transport::new(endpoint)?;
        let body = json!({"capabilities": {"alwaysMatch": capabilities, "firstMatch": [{}]}});
        let opened: Opened = decode(transport.send(Method::POST, "session", Some(&body)).await?)?;
        let session = format!("session/{}", opened.id);
        Ok(Self {
            transport,
            session,
            dialogs: Mutex::default(),
        })
    }

    pub(super) async fn quit(&self) {
        _ = self.send(Method::DELETE, "", None).await;
    }

    pub(super) fn quit_later(&self) {
        self.transport.delete_later(self.session.clone());
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Fault> {
        decode(self.send(Method::GET, path, None).await?)
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: Value) -> Result<T, Fault> {
        decode(self.send(Method::POST, path, Some(&body)).await?)
    }

    /// A `POST` whose answer is of no interest.
    pub async fn command(&self, path: &str, body: Value) -> Result<(), Fault> {
        self.post::<IgnoredAny>(path, body).await.map(drop)
    }

    /// Answers the dialogs that are in the command's way.
    async fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value, Fault> {
        loop {
            match self.send_once(method.clone(), path, body).await {
                Err(fault) if fault.cause == Cause::Dialog => self.close_dialog().await?,
                outcome => return outcome,
            }
        }
    }

    async fn send_once(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Value, Fault> {
        let path = format!("{}{path}", self.session);
        self.transport.send(method, &path, body).await
    }

    async fn close_dialog(&self) -> Result<(), Fault> {
        if self.dialogs().seen.len() >= MAX_DIALOGS {
            return Err(Fault::of(
                Weight::Browser,
                "the page opens dialogs without end",
            ));
        }
        let said = self.send_once(Method::GET, "/alert/text", None).await?;
        let answer = self.dialogs().answer.clone();
        if let Answer::Accept(Some(text)) = &answer {
            // Only a `prompt` takes it.
            let body = json!({ "text": text });
            _ = self
                .send_once(Method::POST, "/alert/text", Some(&body))
                .await;
        }
        let accepted = matches!(answer, Answer::Accept(_));
        let path = if accepted {
            "/alert/accept"
        } else {
            "/alert/dismiss"
        };
        self.send_once(Method::POST, path, Some(&json!({}))).await?;
        let text = said.as_str().unwrap_or_default().to_owned();
        self.dialogs().seen.push(Dialog { text, accepted });
        Ok(())
    }

    /// Sets the answer to dialogs until [`take_dialogs`](Self::take_dialogs).
    pub fn answer_dialogs(&self, answer: Answer) {
        self.dialogs().answer = answer;
    }

    /// Those that were answered since the last time. Later ones are dismissed.
    pub fn take_dialogs(&self) -> Vec<Dialog> {
        std::mem::take(&mut *self.dialogs()).seen
    }

    fn dialogs(&self) -> MutexGuard<'_, Dialogs> {
        self.dialogs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn url(&self) -> Result<Url, Fault> {
        let url: String = self.get("/url").await?;
        Url::parse(&url).map_err(|error| Fault::new(format!("the page has no URL: {error}")))
    }

    pub async fn title(&self) -> Result<String, Fault> {
        self.get("/title").await
    }

    pub async fn go_to(&self, url: &str) -> Result<(), Fault> {
        self.command("/url", json!({ "url": url })).await
    }

    /// Runs the body of a function, with an array of arguments.
    pub async fn execute<T: DeserializeOwned>(
        &self,
        script: &str,
        arguments: Value,
    ) -> Result<T, Fault> {
        let body = json!({"script": script, "args": arguments});
        self.post("/execute/sync", body).await
    }

    pub async fn clear(&self, field: &Element) -> Result<(), Fault> {
        self.command(&field.path("clear"), json!({})).await
    }

    pub async fn send_keys(&self, field: &Element, text: &str) -> Result<(), Fault> {
        let body = json!({ "text": text });
        self.command(&field.path("value"), body).await
    }

    /// Plays the actions of one device, which is `key` or `pointer`.
    pub async fn perform(&self, device: &str, actions: Vec<Value>) -> Result<(), Fault> {
        let body = json!({"actions": [{"type": device, "id": device, "actions": actions}]});
        self.command("/actions", body).await
    }
}

fn decode<T: DeserializeOwned>(value: Value) -> Result<T, Fault> {
    let unexpected = |error| Fault::new(format!("the driver's answer is unexpected: {error}"));
    serde_json::from_value(value).map_err(unexpected)
}
