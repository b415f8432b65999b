//! A model for tests, which gives the turns of a script.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::json;

use super::{Model, ModelError, ModelErrorKind, Request};
use crate::format::{Format, Turn, Usage};
use crate::panics::lock;

/// A model that gives the turns that you script, in order, and keeps the requests that it gets.
///
/// Clones share the script and the requests, so keep one to look at afterwards. Past the end of the
/// script, every request fails.
///
/// ```
/// use tooldef::model::{Model, Request, ScriptedModel};
///
/// # tokio::runtime::Builder::new_current_thread().build()?.block_on(async {
/// let model = ScriptedModel::new().call("tide", r#"{"port": "Oslo"}"#).say("It is low.");
/// let turn = model.complete(Request::new("How is the tide?")).await?;
/// assert_eq!(turn.calls()[0].name(), "tide");
/// assert_eq!((model.requests().len(), model.remaining()), (1, 1));
/// # Ok::<(), Box<dyn std::error::Error>>(()) })?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ScriptedModel {
    format: Format,
    script: Arc<Mutex<Script>>,
}

#[derive(Debug, Default)]
struct Script {
    turns: VecDeque<Result<Turn, ModelError>>,
    requests: Vec<Request>,
    calls: usize,
}

impl ScriptedModel {
    /// An empty script, in [`Format::OPENAI`].
    pub fn new() -> Self {
        Self {
            format: Format::OPENAI,
            script: Arc::default(),
        }
    }

    /// A script of recorded response bodies, or for a text protocol of bare texts.
    pub fn replaying(format: Format, bodies: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let model = Self {
            format,
            ..Self::new()
        };
        bodies
            .into_iter()
            .fold(model, |model, body| model.respond(body.as_ref()))
    }

    /// Adds a turn of text.
    pub fn say(self, text: &str) -> Self {
        self.respond(&json!({"role": "assistant", "content": text}).to_string())
    }

    /// Adds a turn that calls one tool. The arguments may be as broken as a model's.
    pub fn call(self, name: &str, arguments: &str) -> Self {
        self.calls([(name, arguments)])
    }

    /// Adds a turn that calls several tools. The script's calls have the ids `call_1`, `call_2` and so on.
    pub fn calls<'a>(self, calls: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let write = |(name, arguments)| {
            let mut script = self.script();
            script.calls += 1;
            json!({"id": format!("call_{}", script.calls), "type": "function", "function": {"name": name, "arguments": arguments}})
        };
        let calls: Vec<_> = calls.into_iter().map(write).collect();
        self.respond(
            &json!({"role": "assistant", "content": null, "tool_calls": calls}).to_string(),
        )
    }

    /// Adds a turn from a response body in the model's format.
    pub fn respond(self, body: &str) -> Self {
        let turn = self.format.parse(body).map_err(ModelError::from);
        self.script().turns.push_back(turn);
        self
    }

    /// Adds a failure.
    pub fn fail(self, error: ModelError) -> Self {
        self.script().turns.push_back(Err(error));
        self
    }

    /// Sets the tokens that the turn added last has used.
    pub fn using(self, usage: Usage) -> Self {
        if let Some(Ok(turn)) = self.script().turns.back_mut() {
            *turn = turn.clone().with_usage(usage);
        }
        self
    }

    /// The requests so far, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.script().requests.clone()
    }

    /// How many turns are left.
    pub fn remaining(&self) -> usize {
        self.script().turns.len()
    }

    fn script(&self) -> MutexGuard<'_, Script> {
        lock(&self.script)
    }
}

impl Default for ScriptedModel {
    fn default() -> Self {
        Self::new()
    }
}

impl Model for ScriptedModel {
    fn format(&self) -> Format {
        self.format
    }

    async fn complete(&self, request: Request) -> Result<Turn, ModelError> {
        request.history().to_json(&self.format)?;
        let mut script = self.script();
        script.requests.push(request.unwatched());
        let number = script.requests.len();
        let ended = || {
            ModelError::new(
                ModelErrorKind::Setup,
                format!("the script has no turn for request {number}"),
            )
        };
        script.turns.pop_front().ok_or_else(ended)?
    }
}
