//! Where the manager meets a provider's format.

use std::sync::Arc;

use super::{Conversation, ToolManager};
use crate::format::{Definitions, Format, FormatError, FormatErrorKind, Reply, Report, Turn};
use crate::tool::{ToolCall, ToolSpec};

/// # Talking to a provider
impl Conversation {
    /// The tool array for a request. Each tool is adapted once, so this is cheap to call every turn.
    ///
    /// # Errors
    ///
    /// If the provider cannot take one of the tools, or this many; or if a
    /// [`customize`](super::ToolManagerBuilder::customize) hook fails.
    pub fn definitions(&self, format: Format) -> Result<Definitions, FormatError> {
        format.definitions(&self.specs()?)
    }

    /// What [`definitions`](Self::definitions) changes in each tool, or cannot express.
    ///
    /// # Errors
    ///
    /// If a [`customize`](super::ToolManagerBuilder::customize) hook fails.
    pub fn report(&self, format: Format) -> Result<Report, FormatError> {
        Ok(format.report(&self.specs()?))
    }

    /// Reads a response, runs its calls, and gives the messages to add to the history.
    ///
    /// This is [`Format::parse`], then [`answer`](Self::answer). The [`format`](mod@crate::format)
    /// module shows a whole exchange.
    ///
    /// # Errors
    ///
    /// If the body is a provider's error, is in another format, or is malformed. Nothing has run
    /// then. A call that goes wrong is no error: the model reads about it in the reply.
    pub async fn respond(&self, format: Format, body: &str) -> Result<Reply, FormatError> {
        Ok(self.answer(format.parse(body)?).await)
    }

    /// Runs a turn's calls as one [batch](Self::call_batch), and renders a result for each.
    pub async fn answer(&self, turn: Turn) -> Reply {
        let turn = turn.checked_against(&|name| self.offered_as(name).is_some());
        let results = self.call_batch(self.calls(&turn)).await;
        Reply::new(turn, results)
    }

    /// A turn's calls, ready to run: parameters have their real names again, and bare text has
    /// become its tool's arguments. [`Turn::reply`] takes their results.
    pub fn calls(&self, turn: &Turn) -> Vec<ToolCall> {
        let (format, mut calls) = (turn.format(), turn.calls().to_vec());
        if format.restores_calls() {
            for call in &mut calls {
                if let Some(spec) = self.offered_as(call.name()) {
                    format.restore(call, &spec);
                }
            }
        }
        calls
    }

    fn specs(&self) -> Result<Vec<Arc<ToolSpec>>, FormatError> {
        self.offered()
            .map_err(|error| FormatError::new(FormatErrorKind::Definitions, error.to_string()))
    }

    /// The tool that a call to `name` reaches, as this conversation was offered it.
    pub(crate) fn offered_as(&self, name: &str) -> Option<Arc<ToolSpec>> {
        let manager = self.manager();
        let settings = &manager.core.settings;
        if settings.customize.is_empty() {
            return manager.get(name);
        }
        let offer = |entry: &_| self.tailored(entry).ok().flatten();
        let snapshot = manager.core.registry.snapshot();
        let entry = snapshot.resolve(name, settings.repair, |entry| {
            manager.shows(entry) && offer(entry).is_some()
        })?;
        Some(offer(entry)?.spec)
    }
}

/// # Talking to a provider
impl ToolManager {
    /// The tool array for a request, to serialise as its `tools`; see [`Conversation::definitions`].
    ///
    /// # Errors
    ///
    /// If the provider cannot take one of the tools, or this many.
    pub fn definitions(&self, format: Format) -> Result<Definitions, FormatError> {
        self.conversation().definitions(format)
    }

    /// What a format changes in each tool, or cannot express; see [`Conversation::report`].
    ///
    /// # Errors
    ///
    /// If a [`customize`](super::ToolManagerBuilder::customize) hook fails.
    pub fn report(&self, format: Format) -> Result<Report, FormatError> {
        self.conversation().report(format)
    }

    /// Reads a response, runs its calls, and gives the messages to add to the history; see
    /// [`Conversation::respond`].
    ///
    /// # Errors
    ///
    /// If the body is a provider's error, is in another format, or is malformed.
    pub async fn respond(&self, format: Format, body: &str) -> Result<Reply, FormatError> {
        self.one_off().respond(format, body).await
    }

    /// Runs a turn's calls and renders their results; see [`Conversation::answer`].
    pub async fn answer(&self, turn: Turn) -> Reply {
        self.one_off().answer(turn).await
    }
}
