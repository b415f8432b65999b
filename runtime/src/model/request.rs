//! `Request`: what a model is asked, and the updates while it answers.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::{History, ModelError};
use crate::format::{Definitions, Delta, ToolChoice};

/// What a [`Model`](super::Model) is asked. The [module](super) has an example.
#[derive(Clone)]
#[must_use]
pub struct Request {
    history: History,
    system: Option<String>,
    tools: Option<Definitions>,
    tool_choice: ToolChoice,
    watcher: Option<Arc<dyn Fn(Update) + Send + Sync>>,
}

/// News of a request that is under way.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Update {
    /// More of the turn.
    Delta(Delta),
    /// The request failed, and is sent again after this wait. Its deltas so far are void.
    Retry(ModelError, Duration),
}

impl Request {
    /// A request with one message, from the user.
    pub fn new(prompt: impl Into<String>) -> Self {
        let mut history = History::new();
        history.push_user(prompt);
        Self::from_history(history)
    }

    /// A request for the turn that follows these messages.
    pub fn from_history(history: History) -> Self {
        Self {
            history,
            system: None,
            tools: None,
            tool_choice: ToolChoice::Auto,
            watcher: None,
        }
    }

    /// Sets the system prompt.
    pub fn with_system(mut self, system: impl Into<String>) -> Self {
        self.system = Some(system.into()).filter(|system| !system.trim().is_empty());
        self
    }

    /// Offers tools, whose definitions must be in the model's [`format`](super::Model::format).
    pub fn with_tools(mut self, tools: Definitions) -> Self {
        self.tools = Some(tools).filter(|tools| !tools.is_empty());
        self
    }

    /// Sets whether the model must call a tool.
    pub fn with_tool_choice(mut self, choice: ToolChoice) -> Self {
        self.tool_choice = choice;
        self
    }

    /// Asks for the turn to be streamed, and hands each update to `watcher`.
    pub fn with_watcher(mut self, watcher: impl Fn(Update) + Send + Sync + 'static) -> Self {
        self.watcher = Some(Arc::new(watcher));
        self
    }

    /// The messages so far.
    pub fn history(&self) -> &History {
        &self.history
    }

    /// The system prompt. A text protocol's [`Definitions::prompt`] is not part of it.
    pub fn system(&self) -> Option<&str> {
        self.system.as_deref()
    }

    /// The tools, if there is at least one.
    pub fn tools(&self) -> Option<&Definitions> {
        self.tools.as_ref()
    }

    /// Whether the model must call a tool.
    pub fn tool_choice(&self) -> &ToolChoice {
        &self.tool_choice
    }

    /// Whether anyone waits for updates, so that streaming is worth it.
    pub fn is_watched(&self) -> bool {
        self.watcher.is_some()
    }

    /// Tells the watcher, if there is one. A model that never does so works all the same.
    pub fn report(&self, update: Update) {
        if let Some(watcher) = &self.watcher {
            watcher(update);
        }
    }

    /// A request that is kept must not keep its watcher's channel open.
    pub(super) fn unwatched(self) -> Self {
        Self {
            watcher: None,
            ..self
        }
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("system", &self.system)
            .field("history", &self.history)
            .field("tools", &self.tools.as_ref().map_or(0, Definitions::len))
            .field("tool_choice", &self.tool_choice)
            .finish_non_exhaustive()
    }
}
